"""Reads a shop's records in that shop's own terms: its words for states, and its time zone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any, TypeVar

from pydantic import ValidationError

from makegood.domain.base import changed
from makegood.domain.deliveries import Delivery, Parcel
from makegood.domain.errors import problems_in
from makegood.domain.orders import Order, ShopRefund
from makegood.domain.statuses import DeliveryStatus, RefundStatus, plain_word

P = TypeVar("P", bound=Parcel)

# Without these, not even a reviewer can know what is left to pay.
_ESSENTIAL = {"id", "customer_id", "currency", "total_paid", "refunds"}


@dataclass(frozen=True)
class Dialect:
    """The words are an operator's own, in their plain form. They outrank the common ones."""

    timezone: tzinfo = UTC
    delivery_words: Mapping[str, DeliveryStatus] = field(default_factory=dict)
    refund_words: Mapping[str, RefundStatus] = field(default_factory=dict)

    def order(self, data: object) -> Order:
        """Fields that cannot be read become `faults`. Raises `ValidationError` if one is essential."""
        if isinstance(data, Mapping) and data.get("delivery") is not None:
            # Read apart, so that its faults stop only the claims that depend on it.
            data = {**data, "delivery": self.delivery(data["delivery"])}
        try:
            order = Order.model_validate(data)
        except ValidationError as error:
            order = _readable_part(data, error)
        return changed(
            order,
            placed_at=self._placed(order.placed_at),
            refunds=tuple(map(self.refund, order.refunds)),
            delivery=order.delivery and self.delivery(order.delivery),
        )

    def delivery(self, data: object) -> Delivery:
        try:
            delivery = Delivery.model_validate(data)
        except ValidationError as error:
            faults = tuple(f"delivery.{problem}" for problem in problems_in(error))
            return Delivery(status=DeliveryStatus.UNKNOWN, faults=faults)
        return changed(self._parcel(delivery), parcels=tuple(map(self._parcel, delivery.parcels)))

    def refund(self, data: object) -> ShopRefund:
        refund = ShopRefund.model_validate(data)
        return changed(refund, status=self.refund_words.get(plain_word(refund.status_word), refund.status))

    def _parcel(self, parcel: P) -> P:
        return changed(
            parcel,
            status=self.delivery_words.get(plain_word(parcel.status_word), parcel.status),
            promised_at=self._placed(parcel.promised_at),
            delivered_at=self._placed(parcel.delivered_at),
        )

    def _placed(self, when: datetime | None) -> datetime | None:
        return when.replace(tzinfo=self.timezone) if when and when.tzinfo is None else when


def _readable_part(data: Any, error: ValidationError) -> Order:
    unreadable = {problem["loc"][0] if problem["loc"] else "id" for problem in error.errors()}
    if unreadable & _ESSENTIAL:
        raise error
    rest = {name: value for name, value in data.items() if name not in unreadable and value is not None}
    faults = (*rest.get("faults", ()), *problems_in(error))
    if "payment" in unreadable and "payment" not in data:
        rest.pop("payments", None)
    return Order.model_validate({"status": "unknown", "items": ()} | rest | {"faults": faults})
