"""makegood's own few states, and the common words that shops have for them."""

import re
from enum import StrEnum
from typing import TypeVar

S = TypeVar("S", bound=StrEnum)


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


DELIVERY_WORDS = _by_word(
    {
        DeliveryStatus.PREPARING: "pending processing packed label_created",
        DeliveryStatus.IN_TRANSIT: "shipped dispatched out_for_delivery",
        DeliveryStatus.DELIVERED: "picked_up",
        DeliveryStatus.FAILED: "failure lost",
    }
)
REFUND_WORDS = _by_word(
    {
        RefundStatus.PENDING: "queued processing requires_action",
        RefundStatus.SUCCEEDED: "success completed refunded",
        RefundStatus.FAILED: "failure canceled cancelled voided declined rejected",
    }
)
