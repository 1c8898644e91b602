"""Orders, their payments and their refunds, as the shop protocol describes them."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from makegood.domain.base import Frozen, Id, LocaleTag, digest
from makegood.domain.deliveries import Delivery
from makegood.domain.money import Amount, Currency, SignedAmount, from_minor, nearest_minor, parse_amount
from makegood.domain.shop_fields import Count, FromShop, IfReadable, Quantity, Text, WithStatus
from makegood.domain.statuses import REFUND_WORDS, RefundStatus, plain_word


class ClaimedItem(Frozen):
    id: Id
    quantity: Annotated[Count, Field(ge=1)] = 1


class Claim(Frozen):
    """One reason for a refund, and the units that it concerns."""

    reason: Id
    items: tuple[ClaimedItem, ...] = ()


class _ShopItem(FromShop):
    id: Id
    quantity: Count


class _ShopClaim(FromShop):
    reason: Id
    items: tuple[_ShopItem, ...] = ()


def _claims_if_readable(value: Any) -> tuple[Claim, ...] | None:
    # Claims that cannot be read count as none, which makes the refund a possible duplicate of anything.
    try:
        read = [_ShopClaim.model_validate(claim, from_attributes=True) for claim in value]
        return tuple(Claim.model_validate(claim.model_dump()) for claim in read) or None
    except (ValidationError, TypeError):
        return None


class ShopRefund(WithStatus):
    _WORDS = REFUND_WORDS

    id: Id
    amount: Amount
    status: RefundStatus
    reference: Annotated[Text | None, IfReadable] = None
    claims: Annotated[tuple[Claim, ...] | None, BeforeValidator(_claims_if_readable)] = None
    currency: Annotated[Currency | None, IfReadable] = None
    # When the shop or provider made it. A time with no zone is in the shop's own.
    created_at: Annotated[datetime | None, IfReadable] = None
    # Why it is pending, or why it failed. Only reviewers see it.
    status_reason: Annotated[Text | None, IfReadable] = None
    # The provider's own id for the call that made it, which its support will ask for.
    request_id: Annotated[Id | None, IfReadable] = None


class OrderLine(FromShop):
    """`total` is what was paid for the whole line, and outranks the other sums."""

    # A line with no id, such as gift wrap, counts towards the total but cannot be claimed.
    id: Annotated[Id, IfReadable, AfterValidator(lambda name: name or "")] = ""
    sku: Annotated[Id | None, IfReadable] = None
    name: Text = ""
    quantity: Quantity
    unit_price: SignedAmount
    discount: Amount | None = None
    tax: SignedAmount | None = None
    total: SignedAmount | None = None
    # How many units the shop has received back.
    returned: Annotated[Count, IfReadable, AfterValidator(lambda count: count or 0)] = 0

    @property
    def units(self) -> int:
        """How many can be claimed. A weighed line is claimed whole, as one."""
        return max(0, self.quantity) if isinstance(self.quantity, int) else int(self.quantity > 0)


class Payment(FromShop):
    method: Text | None = None
    # The payment's id at the shop or a separate provider, such as a Stripe payment intent.
    id: Annotated[Id | None, IfReadable] = Field(
        default=None, validation_alias=AliasChoices("payment_intent", "id")
    )


class PartPayment(Payment):
    """One of several that add up to `total_paid`. `refunded` is what has gone back to it, if known."""

    amount: Amount
    refunded: Amount | None = None


class Dispute(FromShop):
    """`status` is `open`, `lost` or `won`."""

    status: Text

    @property
    def is_live(self) -> bool:
        """Any word but `won` may mean that the bank takes the money back."""
        return plain_word(self.status) != "won"


class Customer(FromShop):
    name: Annotated[Text | None, IfReadable] = None
    email: Annotated[Text | None, IfReadable] = None


def none_if_guest(customer_id: object) -> object:
    return None if str(customer_id).strip() in ("", "0") else customer_id


def guest_key(email: str) -> str:
    """Stands for a guest where a customer's id would, and outlives the erasure of their address."""
    return f"guest-{digest(email.strip().casefold())}"


def _without_hash(number: str | None) -> str | None:
    return number and number.removeprefix("#")


class Order(FromShop):
    """`status` is the shop's own word, which the policy maps."""

    id: Id
    number: Annotated[Id | None, IfReadable, AfterValidator(_without_hash)] = None
    customer_id: Annotated[Id | None, BeforeValidator(none_if_guest)] = None
    customer: Annotated[Customer | None, IfReadable] = None
    status: Text
    currency: Currency
    items: tuple[OrderLine, ...]
    total_paid: Amount
    refunds: tuple[ShopRefund, ...]
    locale: Annotated[LocaleTag | None, IfReadable] = None
    placed_at: datetime | None = None
    payment: Payment = Payment()
    payments: tuple[PartPayment, ...] = ()
    dispute: Dispute | None = None
    discount: Amount = Decimal(0)
    tax: Amount = Decimal(0)
    tax_included: bool = False
    delivery_fee: Amount = Decimal(0)
    delivery_discount: Amount = Decimal(0)
    delivery_tax: Amount = Decimal(0)
    tip: Amount = Decimal(0)
    # From a connector that reads it with the order.
    delivery: Delivery | None = None
    # What could not be read or is unclear, as "field: what is wrong". Any of these calls for a person.
    faults: tuple[Text, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _sole_payment(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and not data.get("payment"):
            payments = data.get("payments")
            if isinstance(payments, list | tuple) and len(payments) == 1:
                sole = payments[0]
                return {**data, "payment": dict(sole) if isinstance(sole, Payment) else sole}
        return data

    @field_validator("total_paid")
    @classmethod
    def _payable_total(cls, total: Decimal, info: ValidationInfo) -> Decimal:
        return _rounded(total, info)

    @field_validator("refunds")
    @classmethod
    def _payable_refunds(cls, refunds: tuple[ShopRefund, ...], info: ValidationInfo) -> object:
        return tuple(r.model_copy(update={"amount": _rounded(r.amount, info, r.currency)}) for r in refunds)

    @property
    def name(self) -> str:
        """What its customer calls it."""
        return self.number or self.id

    @property
    def customer_key(self) -> str | None:
        """Whom the order counts towards. None for a guest who left no address."""
        return self.customer_id or (guest_key(self.email) if self.email else None)

    @property
    def email(self) -> str | None:
        return (self.customer.email or "").strip() or None if self.customer else None

    def has_address(self, email: str) -> bool:
        return bool(self.email) and guest_key(self.email or "") == guest_key(email)

    def belongs_to(self, customer_id: str) -> bool:
        """A guest's address serves as their id, and an address's digest for anyone who was erased."""
        by_digest = self.email is not None and guest_key(self.email) == customer_id
        return by_digest or self.customer_key in (customer_id, guest_key(customer_id))

    def may_be_claimed_by(self, customer_id: str | None) -> bool:
        """A job that names this order may name no customer, or a guest by the id that all guests have."""
        if customer_id is None or self.belongs_to(customer_id):
            return True
        return self.customer_id is None and none_if_guest(customer_id) is None

    def is_called(self, name: str) -> bool:
        return any(same_order(own, name) for own in (self.id, self.number) if own)

    def minor(self, amount: Decimal | Fraction) -> int:
        """A shop's sums may be finer than its currency, so this rounds."""
        return nearest_minor(amount, self.currency)

    def units(self, item_id: str) -> int:
        return sum(line.units for line in self.items if line.id == item_id)

    def refund(self, refund_id: str | None, reference: str | None = None) -> ShopRefund | None:
        """The refund with this id, or else the one with this reference."""
        by_id = (refund for refund in self.refunds if refund.id == refund_id)
        by_reference = (refund for refund in self.refunds if reference and refund.reference == reference)
        return next(by_id, None) or next(by_reference, None)

    def name_of(self, item_id: str) -> str:
        return self.names().get(item_id, item_id)

    def names(self) -> dict[str | None, str]:
        """The name of the first line with each id, or else with each sku."""
        lines = [line for line in reversed(self.items) if line.name]
        return {line.sku: line.name for line in lines} | {line.id: line.name for line in lines}

    def method_refunded(self, split: Mapping[str, Decimal]) -> str | None:
        """The payment method that a refund goes back to. None if it goes to several kinds, or may have."""
        paid_to = [one for one in self.payments if one.id in split or not split] if self.payments[1:] else []
        methods = {one.method for one in paid_to} or {self.payment.method}
        return methods.pop() if len(methods) == 1 else None


def _rounded(amount: Decimal, info: ValidationInfo, currency: str | None = None) -> Decimal:
    currency = currency or info.data.get("currency")
    # Rounding may take it past the largest sum that can be stored.
    return parse_amount(from_minor(nearest_minor(amount, currency), currency)) if currency else amount


def plain_spelling(order_id: str) -> str:
    """The same for all the spellings under which a shop may find one order."""
    return order_id.casefold().lstrip("#0")


def same_order(one: str, other: str) -> bool:
    return plain_spelling(one) == plain_spelling(other)
