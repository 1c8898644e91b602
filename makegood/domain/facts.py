"""The closed world of a message: all that it may state."""

from datetime import date
from enum import StrEnum
from typing import Literal, Self

from pydantic import AwareDatetime, NonNegativeInt, PositiveInt, model_validator

from makegood.domain.base import Frozen, Id, LocaleTag
from makegood.domain.money import Amount, Currency, SignedAmount, to_minor


class Outcome(StrEnum):
    REFUNDED = "refunded"
    ALREADY_REFUNDED = "already_refunded"
    DECLINED = "declined"
    ANSWERED = "answered"
    NEEDS_INFO = "needs_info"
    HANDLED_ELSEWHERE = "handled_elsewhere"


class Ground(StrEnum):
    """Why a claim was declined."""

    WINDOW_CLOSED = "window_closed"
    ORDER_STATE = "order_state"
    NOT_LATE_ENOUGH = "not_late_enough"
    STILL_ON_ITS_WAY = "still_on_its_way"
    NOTHING_OWED = "nothing_owed"
    REVIEWED = "reviewed"


class Question(StrEnum):
    """What the customer has yet to tell us."""

    ORDER = "order"
    ITEMS = "items"
    PROBLEM = "problem"
    PHOTO = "photo"


class NamedItem(Frozen):
    name: str
    quantity: PositiveInt = 1


class OrderChoice(Frozen):
    """One of the customer's own orders, as they would know it."""

    order_id: str
    placed_on: date | None = None
    items: tuple[NamedItem, ...] = ()
    has_more: bool = False


class Arrangement(StrEnum):
    """What a reviewer has seen to outside makegood."""

    REPLACEMENT = "replacement"
    CREDIT = "credit"
    RETURN = "return"


class LineKind(StrEnum):
    ITEM = "item"
    DISCOUNT = "discount"
    TAX = "tax"
    FEE = "fee"
    DELIVERY = "delivery"
    LATE_DELIVERY = "late_delivery"
    LATE_ORDER = "late_order"
    LATE_PARCEL = "late_parcel"
    ORDER = "order"
    GOODWILL = "goodwill"
    EARLIER = "earlier"
    # A reviewer's own sum, which no rule explains.
    REVIEWED = "reviewed"


class ReceiptLine(Frozen):
    """A part of a refund. `minutes` is the delay that earned it, if the record is that exact."""

    kind: LineKind
    amount: SignedAmount
    item: NamedItem | None = None
    percent: Amount | None = None
    minutes: NonNegativeInt | None = None


class UnmetClaim(Frozen):
    """`limit_minutes` is the rule's figure: the least delay, the window, or the wait for a lost order."""

    about: Literal["delay", "items", "order"] = "order"
    ground: Ground
    items: tuple[NamedItem, ...] = ()
    minutes_late: NonNegativeInt | None = None
    limit_minutes: NonNegativeInt | None = None


class Facts(Frozen):
    """What the shop confirmed and the policy decided.

    `amount` is the refund that the message speaks of, and the only sum that a writer may name.
    `lines` add up to it, and only the catalogue's own receipt may state them.
    `arrives_in_days` is in business days, `(0, 0)` is at once, and None allows no promise of a time.
    `rules` is the policy as applied, in English; `percentages` and `durations_minutes` are its figures.
    `some_refunded_before` means that `amount` leaves out claimed items which an earlier refund covered.
    """

    order_id: Id | None = None
    locale: LocaleTag = "en"
    outcome: Outcome = Outcome.REFUNDED
    amount: Amount | None = None
    currency: Currency | None = None
    arrives_in_days: tuple[NonNegativeInt, NonNegativeInt] | None = None
    refund_id: str | None = None
    refund_status: Literal["pending", "succeeded"] | None = None
    payment_method: str | None = None
    reasons: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    items: tuple[NamedItem, ...] = ()
    ground: Ground | None = None
    question: Question | None = None
    order_status: str | None = None
    delivery_status: str | None = None
    minutes_late: NonNegativeInt | None = None
    percentages: tuple[Amount, ...] = ()
    durations_minutes: tuple[NonNegativeInt, ...] = ()
    dates: tuple[date, ...] = ()
    customer_name: str | None = None
    # The operator's approved answers to the customer's questions, in the message's language.
    answers: tuple[str, ...] = ()
    # Something else that the customer asked has been passed on to a person.
    passed_on: bool = False
    # For a holding message: the customer reports illness, danger or legal action.
    urgent: bool = False
    some_refunded_before: bool = False
    lines: tuple[ReceiptLine, ...] = ()
    unmet: tuple[UnmetClaim, ...] = ()
    # The items that an earlier refund covered.
    refunded_before: tuple[NamedItem, ...] = ()
    # In the shop's time zone, and a date if the record has no time. `refunded_on` is an earlier refund's.
    due: AwareDatetime | date | None = None
    overdue: bool = False
    delivered: AwareDatetime | date | None = None
    refunded_on: date | None = None
    # The orders among which the customer is asked to choose.
    choices: tuple[OrderChoice, ...] = ()
    arranged: Arrangement | None = None
    # The sum of an arranged credit, in `currency`. It is no refund.
    credit: Amount | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.outcome is Outcome.REFUNDED and (self.amount is None or self.order_id is None):
            raise ValueError("a refunded outcome needs order_id, amount and currency")
        if self.amount is not None:
            if self.currency is None:
                raise ValueError("amount needs a currency")
            to_minor(self.amount, self.currency)
        if self.lines and sum(line.amount for line in self.lines) != self.amount:
            raise ValueError("lines must add up to amount")
        for line in self.lines:
            to_minor(line.amount, self.currency or "")
        if self.arrives_in_days and self.arrives_in_days[0] > self.arrives_in_days[1]:
            raise ValueError("arrives_in_days must be [soonest, latest]")
        return self
