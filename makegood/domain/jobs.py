"""A job as a producer submits it, and as it is reported back."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, AwareDatetime, Field, StrictBool, ValidationError, model_validator

from makegood.domain.base import Frozen, Id, LocaleTag, digest
from makegood.domain.errors import InvalidInput, problems_in
from makegood.domain.escalations import Escalation, MoneyMoved, Reason
from makegood.domain.facts import Outcome
from makegood.domain.money import Amount, Currency, to_minor
from makegood.domain.orders import Claim, ClaimedItem, guest_key
from makegood.domain.statuses import RefundStatus

GOODWILL = "goodwill"
MAX_MESSAGE_CHARACTERS = 20_000
MAX_JOBS_AT_ONCE = 1000
MAX_METADATA_BYTES = 16_384
MAX_METADATA_DEPTH = 16
_ADDRESS = re.compile(r'[^\s@<>(),;:"\\]+@[^\s@<>(),;:"\\]+')


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    ESCALATED = "escalated"
    DONE = "done"
    CANCELLED = "cancelled"

    @property
    def at_rest(self) -> bool:
        """Whether workers are through with the job, for good or until a person acts."""
        return self in (Status.ESCALATED, Status.DONE, Status.CANCELLED)


def _web_link(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.netloc or not url.isprintable():
        raise ValueError("must be an http or https link")
    return url


def _address(email: str) -> str:
    if not (email.isprintable() and _ADDRESS.fullmatch(email)):
        raise ValueError("must be one e-mail address, with no name")
    return email


WebLink = Annotated[str, Field(max_length=2000), AfterValidator(_web_link)]
Address = Annotated[str, Field(max_length=254), AfterValidator(_address)]


def _as_json(value: object, depth: int = 0) -> object:
    if depth > MAX_METADATA_DEPTH:
        raise ValueError(f"is nested more than {MAX_METADATA_DEPTH} deep")
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _as_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, depth + 1) for item in value]
    if isinstance(value, Decimal | float):
        number = Decimal(str(value))
        if not number.is_finite() or Decimal(repr(float(number))) != number:
            raise ValueError("holds a number that would not come back unchanged; send it as a string")
        return float(number)
    if value is None or isinstance(value, str | int):
        return value
    raise ValueError("must hold only JSON values")


def _metadata(value: object) -> object:
    value = _as_json(value)
    try:
        size = len(json.dumps(value, ensure_ascii=False).encode())
    except UnicodeEncodeError:
        raise ValueError("holds text that is not valid Unicode") from None
    if size > MAX_METADATA_BYTES:
        raise ValueError(f"must be at most {MAX_METADATA_BYTES} bytes of JSON")
    return value


class Attachment(Frozen):
    """Reviewers get the link. makegood never fetches it."""

    name: Annotated[str, Field(min_length=1, max_length=255)]
    url: WebLink


class JobRequest(Frozen):
    """A job, as submitted."""

    id: Id
    order_id: Id | None = None
    customer_id: Id | None = None
    message: Annotated[str, Field(max_length=MAX_MESSAGE_CHARACTERS)] | None = None
    reason: Id | None = None
    items: Annotated[tuple[ClaimedItem, ...], Field(max_length=500)] = ()
    amount: Amount | None = None
    currency: Currency | None = None
    refund_id: Id | None = None
    locale: LocaleTag | None = None
    wording: Literal["approved"] | None = None
    cost_cap_usd: Amount | None = None
    dry_run: StrictBool = False
    ticket_url: WebLink | None = None
    metadata: Annotated[Any, AfterValidator(_metadata)] = None
    thread: Id | None = None
    email: Address | None = None
    reply_by: Literal["email"] | None = None
    attachments: Annotated[tuple[Attachment, ...], Field(max_length=20)] = ()

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not (self.reason or self.refund_id or (self.message or "").strip() or self.attachments):
            raise ValueError("reason: give a reason, a refund_id or the customer's message")
        if self.order_id is None and (self.reason or self.refund_id):
            raise ValueError("order_id: required with a reason or a refund_id")
        if not (self.order_id or self.customer_id or self.email or self.thread):
            raise ValueError(
                "order_id: give an order_id, a customer_id or an email, or the thread that has one"
            )
        if self.items and not self.reason:
            raise ValueError("items: need a reason")
        if self.reason != GOODWILL or self.refund_id:
            if self.amount is not None or self.currency is not None:
                raise ValueError("amount: only a goodwill refund names an amount and a currency")
        elif not self.amount or self.currency is None:
            raise ValueError("amount: a goodwill refund needs an amount above zero and a currency")
        else:
            try:
                to_minor(self.amount, self.currency)
            except ValueError as error:
                raise ValueError(f"amount: {error}") from None
        return self

    @property
    def claims(self) -> tuple[Claim, ...]:
        return (Claim(reason=self.reason, items=self.items),) if self.reason else ()

    @property
    def conversation(self) -> str | None:
        """Its thread. A job that is answered by mail always has one, for the customer's answer to join."""
        return self.thread or (digest("thread", self.id) if self.reply_by else None)

    @property
    def customer_key(self) -> str | None:
        """Stands for the customer in an index, where no address may."""
        return self.customer_id or (guest_key(self.email) if self.email else None)


def read_request(job: object) -> JobRequest:
    if not isinstance(job, Mapping | JobRequest):
        raise InvalidInput("a job must be an object with an id")
    try:
        return JobRequest.model_validate(job)
    except ValidationError as error:
        raise InvalidInput(*problems_in(error)) from None


def fingerprint(request: JobRequest) -> str:
    """Equal for equal content, however its numbers were spelled and whatever fields are added later."""
    content = request.model_dump(mode="json", exclude_defaults=True)
    for name in content.keys() & {"amount", "cost_cap_usd"}:
        content[name] = f"{Decimal(content[name]).normalize():f}"
    return digest(content)


class Refund(Frozen):
    """A refund that the shop shows on the order."""

    id: str
    amount: Amount
    currency: str
    status: RefundStatus


class Preview(Frozen):
    """What a dry run would have done: an outcome with its reply, or an escalation."""

    outcome: Outcome | None = None
    amount: Amount | None = None
    currency: str | None = None
    reply: str | None = None
    escalation: Reason | None = None
    detail: str | None = None


class Job(Frozen):
    """A job, as reported."""

    id: str
    status: Status
    outcome: Outcome | None
    refund: Refund | None
    reply: str | None
    escalation: Escalation | None
    cost_usd: Amount
    money_moved: MoneyMoved
    waiting_for: str | None
    order_id: str | None
    customer_id: str | None
    producer: str
    batch: str | None
    dry_run: bool
    preview: Preview | None
    ticket_url: str | None
    metadata: Any
    # For a case that makegood opened itself: the job that was reopened, or that asked for more.
    follow_up_of: str | None = None
    thread: str | None = None
    # The case that this message was added to, since a person had its thread.
    joined: str | None = None
    accepted_at: AwareDatetime
    updated_at: AwareDatetime


class Receipt(Frozen):
    """What became of one job of several that were sent together. A conflict has no `job`."""

    id: str
    result: Literal["accepted", "same", "conflict"]
    job: Job | None


def conflict_over(ids: list[str]) -> str:
    named = ", ".join(ids[:10]) + (f" and {len(ids) - 10} more" if len(ids) > 10 else "")
    return f"job {named} exists with other content or another producer; use a new id"
