"""The fields of Stripe's objects that makegood reads."""

from typing import Generic, TypeVar

from pydantic import BaseModel, StrictInt

from makegood.domain.money import Currency
from makegood.domain.statuses import RefundStatus
from makegood.gateways.payments.stripe.metadata import REFERENCE

T = TypeVar("T")

# Any other, such as `requires_action` or one not yet invented, is pending: not paid, but holding its share.
_ENDED = {"succeeded": RefundStatus.SUCCEEDED, "failed": RefundStatus.FAILED, "canceled": RefundStatus.FAILED}


class Record(BaseModel):
    # Of the request that brought it, which Stripe's support asks for.
    request_id: str | None = None


class Page(Record, Generic[T]):
    data: list[T]
    has_more: bool


class NextAction(BaseModel):
    type: str


class Refund(Record):
    id: str
    amount: StrictInt
    currency: Currency
    status: str | None = None
    metadata: dict[str, str] | None = None
    pending_reason: str | None = None
    failure_reason: str | None = None
    next_action: NextAction | None = None
    created: int | None = None

    @property
    def reference(self) -> str | None:
        return (self.metadata or {}).get(REFERENCE)

    @property
    def state(self) -> RefundStatus:
        return _ENDED.get(self.status or "", RefundStatus.PENDING)

    @property
    def status_reason(self) -> str | None:
        if self.state is RefundStatus.SUCCEEDED:
            return None
        if self.status == "requires_action":
            action = f" ({self.next_action.type})" if self.next_action else ""
            return f"Stripe is waiting for the customer's bank details{action}"
        reason = self.failure_reason if self.state is RefundStatus.FAILED else self.pending_reason
        return f"Stripe says {self.status or 'nothing of its status'}" + (f": {reason}" if reason else "")


class Charge(BaseModel):
    status: str
    amount: StrictInt
    captured: bool
    amount_captured: StrictInt | None = None
    disputed: bool = False
    balance_transaction: str | None = None
    # The newest few.
    refunds: Page[Refund] | None = None

    @property
    def taken(self) -> int:
        """What the customer was charged, which may be less than was held on their card."""
        if not self.captured or self.status == "failed":
            return 0
        return self.amount if self.amount_captured is None else self.amount_captured


class Payment(Record):
    """A payment intent. One with `transfer_data` is a destination charge."""

    currency: Currency
    transfer_data: dict[str, object] | None = None
    application_fee_amount: StrictInt | None = None


class PaymentWithCharge(Payment):
    status: str | None = None
    latest_charge: Charge | None = None


class Dispute(BaseModel):
    status: str


class BalanceTransaction(Record):
    amount: StrictInt
    currency: Currency
