"""Orders, deliveries and refunds, as the shop protocol describes them."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from makegood.domain.base import Frozen, Id, LocaleTag, digest
from makegood.domain.money import Amount, Currency, SignedAmount, from_minor, nearest_minor, parse_signed
from makegood.domain.statuses import DELIVERY_WORDS, REFUND_WORDS, DeliveryStatus, RefundStatus, plain_word

_MOST_UNITS = 1_000_000
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    return value


Count = Annotated[int, Field(ge=0, le=_MOST_UNITS), BeforeValidator(_not_a_boolean)]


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


_IfReadable = WrapValidator(_none_if_unreadable)


class _FromShop(Frozen):
    """Unknown fields are ignored, and null means absent."""

    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, Mapping) else data


class _WithStatus(_FromShop):
    """`status` is one of makegood's own. `status_word` is what the shop said, which a policy may map."""

    _WORDS: ClassVar[Mapping[str, StrEnum]]

    status_word: str = Field(default="", exclude=True, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _read_status(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and isinstance(word := data.get("status"), str):
            return {**data, "status": cls._WORDS.get(plain_word(word), "unknown"), "status_word": str(word)}
        return data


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


class ShopRefund(_WithStatus):
    _WORDS = REFUND_WORDS

    id: Id
    amount: Amount
    status: RefundStatus
    reference: Annotated[str | None, _IfReadable] = None
    claims: Annotated[tuple[Claim, ...] | None, BeforeValidator(_claims_if_readable)] = None
    currency: Annotated[Currency | None, _IfReadable] = None
    # Why it is pending, or why it failed. Only reviewers see it.
    status_reason: Annotated[str | None, _IfReadable] = None
    # The provider's own id for the call that made it, which its support will ask for.
    request_id: Annotated[Id | None, _IfReadable] = None


def _whole_if_it_can_be(quantity: Decimal) -> int | Decimal:
    if abs(quantity) > _MOST_UNITS:
        raise ValueError(f"must be at most {_MOST_UNITS:,}")
    return int(quantity) if quantity == quantity.to_integral_value() else quantity


Quantity = Annotated[int | Decimal, BeforeValidator(lambda value: _whole_if_it_can_be(parse_signed(value)))]


class OrderLine(_FromShop):
    """`total` is what was paid for the whole line, and outranks the other sums."""

    # A line with no id, such as gift wrap, counts towards the total but cannot be claimed.
    id: Annotated[Id, _IfReadable, AfterValidator(lambda name: name or "")] = ""
    sku: Annotated[Id | None, _IfReadable] = None
    name: str = ""
    quantity: Quantity
    unit_price: SignedAmount
    discount: Amount | None = None
    tax: SignedAmount | None = None
    total: SignedAmount | None = None
    # How many units the shop has received back.
    returned: Annotated[Count, _IfReadable, AfterValidator(lambda count: count or 0)] = 0

    @property
    def units(self) -> int:
        """How many can be claimed. A weighed line is claimed whole, as one."""
        return max(0, self.quantity) if isinstance(self.quantity, int) else int(self.quantity > 0)


class Payment(_FromShop):
    method: str | None = None
    # The payment's id at the shop or a separate provider, such as a Stripe payment intent.
    id: Annotated[Id | None, _IfReadable] = Field(
        default=None, validation_alias=AliasChoices("payment_intent", "id")
    )


class PartPayment(Payment):
    """One of several that add up to `total_paid`. `refunded` is what has gone back to it, if known."""

    amount: Amount
    refunded: Amount | None = None


class Dispute(_FromShop):
    """`status` is `open`, `lost` or `won`."""

    status: str

    @property
    def is_live(self) -> bool:
        """Any word but `won` may mean that the bank takes the money back."""
        return plain_word(self.status) != "won"


class Customer(_FromShop):
    name: Annotated[str | None, _IfReadable] = None
    email: Annotated[str | None, _IfReadable] = None


def _is_day(value: object) -> bool:
    return type(value) is date or (isinstance(value, str) and _DAY.fullmatch(value) is not None)


class ParcelItem(_FromShop):
    id: Id
    quantity: Quantity = 1


class Parcel(_WithStatus):
    """Times with no zone are in the shop's own, until `Dialect` has placed them."""

    _WORDS = DELIVERY_WORDS

    status: DeliveryStatus
    items: tuple[ParcelItem, ...] = ()
    promised_at: datetime | None = None
    delivered_at: datetime | None = None
    # `delivered_at` was given as a date, and is that day's start.
    only_day_delivered: bool = Field(default=False, exclude=True, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _note_a_day(cls, data: Any) -> Any:
        is_day = isinstance(data, Mapping) and _is_day(data.get("delivered_at"))
        return {**data, "only_day_delivered": True} if is_day else data

    @field_validator("promised_at", mode="before")
    @classmethod
    def _kept_until_the_day_ends(cls, value: object) -> object:
        return datetime.combine(date.fromisoformat(str(value)), time.max) if _is_day(value) else value


class Delivery(Parcel):
    """The whole order's. With no `parcels`, it is the only one."""

    parcels: tuple[Parcel, ...] = ()
    # What could not be read, as "field: what is wrong".
    faults: tuple[str, ...] = ()

    @field_validator("items", mode="before")
    @classmethod
    def _holds_everything(cls, _: object) -> tuple[()]:
        return ()


def none_if_guest(customer_id: object) -> object:
    return None if str(customer_id).strip() in ("", "0") else customer_id


def guest_key(email: str) -> str:
    """Stands for a guest where a customer's id would, and outlives the erasure of their address."""
    return f"guest-{digest(email.strip().casefold())}"


def _without_hash(number: str | None) -> str | None:
    return number and number.removeprefix("#")


class Order(_FromShop):
    """`status` is the shop's own word, which the policy maps."""

    id: Id
    number: Annotated[Id | None, _IfReadable, AfterValidator(_without_hash)] = None
    customer_id: Annotated[Id | None, BeforeValidator(none_if_guest)] = None
    customer: Annotated[Customer | None, _IfReadable] = None
    status: str
    currency: Currency
    items: tuple[OrderLine, ...]
    total_paid: Amount
    refunds: tuple[ShopRefund, ...]
    locale: Annotated[LocaleTag | None, _IfReadable] = None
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
    faults: tuple[str, ...] = ()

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
        email = self.customer and self.customer.email
        return self.customer_id or (guest_key(email) if email else None)

    def belongs_to(self, customer_id: str) -> bool:
        """A guest's address serves as their id."""
        return self.customer_key in (customer_id, guest_key(customer_id))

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
        by_id = (line.name for line in self.items if line.id == item_id and line.name)
        by_sku = (line.name for line in self.items if line.sku == item_id and line.name)
        return next(by_id, None) or next(by_sku, item_id)

    def method_refunded(self, split: Mapping[str, Decimal]) -> str | None:
        """The payment method that a refund goes back to. None if it goes to several kinds, or may have."""
        paid_to = [one for one in self.payments if one.id in split or not split] if self.payments[1:] else []
        methods = {one.method for one in paid_to} or {self.payment.method}
        return methods.pop() if len(methods) == 1 else None


def _rounded(amount: Decimal, info: ValidationInfo, currency: str | None = None) -> Decimal:
    currency = currency or info.data.get("currency")
    return from_minor(nearest_minor(amount, currency), currency) if currency else amount


def plain_spelling(order_id: str) -> str:
    """The same for all the spellings under which a shop may find one order."""
    return order_id.casefold().lstrip("#0")


def same_order(one: str, other: str) -> bool:
    return plain_spelling(one) == plain_spelling(other)
