"""Orders, deliveries and refunds, as the shop protocol describes them."""

from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    AwareDatetime,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from makegood.domain.base import Frozen, Id, LocaleTag
from makegood.domain.money import Amount, Currency, to_minor


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    return value


Count = Annotated[int, Field(ge=0, le=1_000_000), BeforeValidator(_not_a_boolean)]


class ClaimedItem(Frozen):
    id: Id
    quantity: Annotated[Count, Field(ge=1)] = 1


class Claim(Frozen):
    """One reason for a refund, and the units that it concerns."""

    reason: Id
    items: tuple[ClaimedItem, ...] = ()


def _none_if_unreadable(value: object, read: ValidatorFunctionWrapHandler) -> object:
    try:
        return read(value) or None
    except ValidationError:
        return None


class _FromShop(Frozen):
    """Unknown fields are ignored, and null means absent."""

    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class _ShopItem(_FromShop):
    id: Id
    quantity: Count


class _ShopClaim(_FromShop):
    reason: Id
    items: tuple[_ShopItem, ...] = ()


def _claims_if_readable(value: Any) -> tuple[Claim, ...] | None:
    # Claims that cannot be read count as none, which makes the refund a possible duplicate of anything.
    try:
        read = [_ShopClaim.model_validate(claim, from_attributes=True) for claim in value]
        return tuple(Claim.model_validate(claim.model_dump()) for claim in read) or None
    except (ValidationError, TypeError):
        return None


class RefundStatus(StrEnum):
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class ShopRefund(_FromShop):
    id: Id
    amount: Amount
    status: RefundStatus
    reference: Annotated[str | None, WrapValidator(_none_if_unreadable)] = None
    claims: Annotated[tuple[Claim, ...] | None, BeforeValidator(_claims_if_readable)] = None


class OrderLine(_FromShop):
    id: Id
    name: str = ""
    quantity: Count
    unit_price: Amount


class Payment(_FromShop):
    method: str | None = None
    # The payment's id at a separate provider, such as a Stripe payment intent.
    id: Annotated[Id | None, WrapValidator(_none_if_unreadable)] = Field(
        default=None, validation_alias=AliasChoices("payment_intent", "id")
    )


class Order(_FromShop):
    id: Id
    customer_id: Id
    status: str
    currency: Currency
    items: tuple[OrderLine, ...]
    total_paid: Amount
    refunds: tuple[ShopRefund, ...]
    locale: Annotated[LocaleTag | None, WrapValidator(_none_if_unreadable)] = None
    placed_at: AwareDatetime | None = None
    payment: Payment = Payment()
    discount: Amount = Decimal(0)
    tax: Amount = Decimal(0)
    delivery_fee: Amount = Decimal(0)

    @model_validator(mode="after")
    def _whole_minor_units(self) -> Self:
        sums = [self.total_paid, self.discount, self.tax, self.delivery_fee]
        for amount in sums + [refund.amount for refund in self.refunds]:
            self.minor(amount)
        return self

    def minor(self, amount: Decimal) -> int:
        return to_minor(amount, self.currency)

    def units(self, item_id: str) -> int:
        return sum(line.quantity for line in self.items if line.id == item_id)

    def refund(self, refund_id: str | None, reference: str | None = None) -> ShopRefund | None:
        """The refund with this id, or else the one with this reference."""
        by_id = (refund for refund in self.refunds if refund.id == refund_id)
        by_reference = (refund for refund in self.refunds if reference and refund.reference == reference)
        return next(by_id, None) or next(by_reference, None)

    def name_of(self, item_id: str) -> str:
        return next((line.name for line in self.items if line.id == item_id and line.name), item_id)


def same_order(one: str, other: str) -> bool:
    """Shops often find an order under several spellings. The book goes by the one in their reply."""
    return one.casefold().lstrip("#0") == other.casefold().lstrip("#0")


class DeliveryStatus(StrEnum):
    PREPARING = "preparing"
    IN_TRANSIT = "in_transit"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(_FromShop):
    status: DeliveryStatus
    promised_at: AwareDatetime | None = None
    delivered_at: AwareDatetime | None = None
