"""makegood's own few states, and the common words that shops have for them."""

import re
from enum import StrEnum
from typing import TypeVar

S = TypeVar("S", bound=StrEnum)

UNKNOWN_WORD = "is not a word that the policy knows"


class OrderStatus(StrEnum):
    PENDING = "pending"
    PARTIALLY_SHIPPED = "partially_shipped"
    SHIPPED = "shipped"
    DELIVERED = "delivered"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"


class DeliveryStatus(StrEnum):
    PREPARING = "preparing"
    IN_TRANSIT = "in_transit"
    DELIVERED = "delivered"
    FAILED = "failed"
    UNKNOWN = "unknown"


class RefundStatus(StrEnum):
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"


def plain_word(word: str) -> str:
    """`In Transit`, `in-transit` and `IN_TRANSIT` are one word."""
    return re.sub(r"[\s_-]+", "_", word.strip().casefold())


def _by_word(words: dict[S, str]) -> dict[str, S]:
    return {word: status for status, more in words.items() for word in (status.value, *more.split())}


ORDER_WORDS = _by_word(
    {
        OrderStatus.PENDING: "new placed confirmed accepted processing preparing packed unfulfilled "
        "not_fulfilled awaiting_fulfillment awaiting_shipment",
        OrderStatus.PARTIALLY_SHIPPED: "partially_fulfilled partially_delivered",
        OrderStatus.SHIPPED: "processed fulfilled dispatched in_transit on_the_way out_for_delivery",
        OrderStatus.DELIVERED: "complete completed",
        OrderStatus.CANCELLED: "canceled",
    }
)
# These speak of an order's money, and leave it to its delivery to say how far it has come.
REFUNDED_WORDS = frozenset({"refunded", "partially_refunded"})
PAYMENT_WORDS = REFUNDED_WORDS | {"paid"}

# `picked_up` and `collected` are left to the policy: they may be said of the courier or of the customer.
DELIVERY_WORDS = _by_word(
    {
        DeliveryStatus.PREPARING: "pending processing packed label_created label_printed pre_transit",
        DeliveryStatus.IN_TRANSIT: "shipped dispatched transit on_the_way en_route out_for_delivery delayed",
        DeliveryStatus.DELIVERED: "complete completed",
        DeliveryStatus.FAILED: "failure lost undeliverable",
    }
)
REFUND_WORDS = _by_word(
    {
        RefundStatus.PENDING: "queued processing in_progress submitted requires_action",
        RefundStatus.SUCCEEDED: "success successful complete completed refunded settled",
        RefundStatus.FAILED: "failure canceled cancelled voided declined rejected",
    }
)
