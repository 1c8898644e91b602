"""What the policy is asked, and what it answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from pydantic import Field

from makegood.domain.base import Frozen
from makegood.domain.book import Book
from makegood.domain.deliveries import Delivery
from makegood.domain.escalations import Reason
from makegood.domain.facts import Ground, NamedItem, ReceiptLine, UnmetClaim
from makegood.domain.money import Amount
from makegood.domain.orders import Claim, Order


class Approval(Frozen):
    """A reviewer's consent to pay `amount`, on the order as they saw it. approvals.py says when it stands."""

    amount: Amount
    seal: str
    by: str
    # The states of the book's entries, and the order's status, which the seal covers.
    saw: tuple[str, ...] | None = None
    order_status: str | None = None
    # What the policy's sum was for. Empty if it had none, so that the refund could be for anything.
    claims: tuple[Claim, ...] = ()
    own_sum: bool = False


@dataclass(frozen=True, kw_only=True)
class Situation:
    order: Order
    delivery: Delivery | None
    book: Book
    claims: tuple[Claim, ...]
    accepted_at: datetime
    now: datetime
    inferred: bool = False
    stated_amount: Decimal | None = None
    stated_currency: str | None = None
    approval: Approval | None = None


class Ruling(StrEnum):
    PAY = "pay"
    WAIT = "wait"
    DECLINE = "decline"
    ALREADY_REFUNDED = "already_refunded"
    ESCALATE = "escalate"


class ReckoningRow(Frozen):
    """A line of a reckoning. The amounts of all lines add up to the decision's."""

    text: str
    amount: Decimal | None = None


class Grounds(Frozen):
    """What a message may say of a decision. Each field is as in `Facts`, and `rules` name no sum."""

    rules: tuple[str, ...] = ()
    minutes_late: int | None = None
    percentages: tuple[Amount, ...] = ()
    durations_minutes: tuple[int, ...] = ()
    # Some of what is claimed is left out, as an earlier refund covered it.
    some_refunded_before: bool = False
    refunded_before: tuple[NamedItem, ...] = ()
    lines: tuple[ReceiptLine, ...] = ()
    unmet: tuple[UnmetClaim, ...] = ()

    @classmethod
    def joined(cls, several: Iterable["Grounds"]) -> "Grounds":
        each = list(several)
        return cls(
            rules=tuple(dict.fromkeys(rule for one in each for rule in one.rules)),
            minutes_late=next((one.minutes_late for one in each if one.minutes_late is not None), None),
            percentages=tuple(dict.fromkeys(n for one in each for n in one.percentages)),
            durations_minutes=tuple(dict.fromkeys(n for one in each for n in one.durations_minutes)),
            some_refunded_before=any(one.some_refunded_before for one in each),
            refunded_before=tuple(dict.fromkeys(item for one in each for item in one.refunded_before)),
            lines=tuple(line for one in each for line in one.lines),
            unmet=tuple(dict.fromkeys(claim for one in each for claim in one.unmet)),
        )


class RefundLine(Frozen):
    """What a refund pays for an order's line (`item` is its id), for the delivery, or for neither."""

    reason: str
    amount: Amount
    item: str | None = None
    sku: str | None = None
    name: str | None = None
    quantity: int = 0
    delivery: bool = False


class Breakdown(Frozen):
    """The lines add up to the refund. `tax` is all the tax within them, and `delivery` is without its own."""

    lines: tuple[RefundLine, ...]
    tax: Amount
    delivery: Amount


class Decision(Frozen):
    """`claims` are what `amount` covers; `settled_by` names the earlier refunds, if already refunded."""

    ruling: Ruling
    policy_version: str
    currency: str
    amount: Amount | None = None
    claims: tuple[Claim, ...] = ()
    # If the order has several payments: how much of `amount` goes back to each, by its id.
    split: dict[str, Amount] = Field(default_factory=dict)
    reckoning: tuple[ReckoningRow, ...] = ()
    # Only of a sum that is to be paid.
    breakdown: Breakdown | None = None
    grounds: Grounds = Grounds()
    declined_for: Ground | None = None
    settled_by: tuple[str, ...] = ()
    reason: Reason | None = None
    detail: str = ""
