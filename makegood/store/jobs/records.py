"""Stored jobs, events and ledger rows, as they are read back."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, TypeAdapter

from makegood.domain.base import Frozen, digest
from makegood.domain.cost import Usage, usd
from makegood.domain.errors import NewerFormat
from makegood.domain.escalations import Escalation, MoneyMoved
from makegood.domain.facts import Outcome
from makegood.domain.jobs import Job, JobRequest, Status
from makegood.domain.mail import Mail
from makegood.domain.money import Amount
from makegood.domain.progress import Progress
from makegood.domain.states import Move, Remark
from makegood.store.formats import FORMAT, upgraded

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_JSON_OBJECT = TypeAdapter(dict[str, Any])


def moment(milliseconds: int | str) -> datetime:
    return EPOCH + timedelta(milliseconds=int(milliseconds))


def milliseconds(seconds: float) -> int:
    return math.ceil(seconds * 1000)


def pairs(flat: list[str]) -> dict[str, str]:
    """A hash, as a script returns it."""
    return dict(zip(flat[::2], flat[1::2], strict=True))


def thread_key(producer: str, thread: str) -> str:
    """Each producer's threads are its own, whatever it calls them."""
    return digest(producer, thread)


def stored(model: Frozen) -> str:
    return model.model_dump_json(exclude_defaults=True)


Moment = Annotated[
    datetime, BeforeValidator(lambda value: moment(value) if isinstance(value, int) else value)
]


class Event(Frozen):
    """A line of the audit trail."""

    at: Moment
    type: str
    by: str | None = None
    detail: str | None = None


# One that is yet to be stored. Redis gives it its time.
NewEvent = dict[str, str]


def event(kind: Move | Remark, detail: str | None = None, by: str | None = None) -> NewEvent:
    return {name: value for name, value in {"type": kind, "detail": detail, "by": by}.items() if value}


class LedgerRow(Frozen):
    """One attempt at a model call. While its outcome is unknown, it is `estimated` at its worst case."""

    number: int
    at: Moment
    step: str
    model: str
    state: Literal["estimated", "settled", "unbilled"]
    usage: Usage | None = None
    cost_usd: Amount
    request_id: str | None = None


@dataclass(frozen=True)
class Record:
    """A job's hash. Its parts are parsed when first used."""

    id: str
    fields: Mapping[str, str]

    def count(self, name: Literal["revision", "crashes", "spent", "tokens"]) -> int:
        return int(self.fields.get(name, 0))

    @property
    def readable(self) -> bool:
        return int(self.fields["format"]) <= FORMAT

    def require_readable(self) -> "Record":
        if not self.readable:
            raise NewerFormat(f"job {self.id}")
        return self

    @property
    def status(self) -> Status:
        return Status(self.fields["status"])

    @property
    def producer(self) -> str:
        return self.fields["producer"]

    @property
    def accepted_at(self) -> datetime:
        return moment(self.fields["accepted_at"])

    @property
    def dry_run(self) -> bool:
        return self.fields["dry_run"] == "1"

    @property
    def thread(self) -> str | None:
        return self.fields.get("thread")

    @property
    def erased(self) -> bool:
        return "erased_at" in self.fields

    @property
    def stripped(self) -> bool:
        """Whether erasure or retention has taken the producer's text."""
        return self.erased or "trimmed_at" in self.fields

    @cached_property
    def request(self) -> JobRequest:
        return JobRequest.model_validate_json(self.fields["request"])

    @cached_property
    def progress(self) -> Progress:
        progress = _JSON_OBJECT.validate_json(self.fields.get("progress", "{}"))
        return Progress.model_validate(upgraded(progress, int(self.fields["format"])))

    @cached_property
    def escalation(self) -> Escalation | None:
        return Escalation.model_validate_json(text) if (text := self.fields.get("escalation")) else None

    @cached_property
    def mail(self) -> Mail | None:
        return Mail.model_validate_json(text) if (text := self.fields.get("mail")) else None

    def report(self) -> Job:
        request, progress = self.request, self.progress
        done = self.status is Status.DONE and not self.dry_run
        moved = MoneyMoved.NO if self.dry_run else progress.money_moved
        return Job(
            id=self.id,
            status=self.status,
            outcome=progress.outcome if done else None,
            refund=progress.refund if done or moved is MoneyMoved.YES else None,
            reply=progress.reply if done and progress.outcome is not Outcome.HANDLED_ELSEWHERE else None,
            escalation=self.escalation,
            cost_usd=usd(self.count("spent")),
            money_moved=self.escalation.money_moved if self.escalation else moved,
            waiting_for=self.fields.get("waiting_for") if self.status is Status.WAITING else None,
            order_id=request.order_id or (progress.order and progress.order.id),
            customer_id=request.customer_id or (progress.order and progress.order.customer_id),
            producer=self.producer,
            batch=self.fields.get("batch"),
            dry_run=self.dry_run,
            preview=progress.preview,
            ticket_url=request.ticket_url,
            metadata=request.metadata,
            follow_up_of=progress.follow_up_of,
            thread=request.thread,
            joined=progress.joined,
            accepted_at=self.accepted_at,
            updated_at=moment(self.fields["updated_at"]),
        )
