"""What a ticket is owed with no person's consent. It shares no code with makegood's policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from .shop import Claim, Order, Refund
from .workload import Ticket

_WHOLE_ORDER = ("not_delivered", "cancelled")


@dataclass(frozen=True)
class Terms:
    """The figures of a policy, and the file that tells makegood the same."""

    late_percent: int
    approval_above: dict[str, int]
    file: str


USUAL = Terms(50, {"USD": 100, "JPY": 15000}, "")
STRICT = Terms(
    25,
    {"USD": 40, "JPY": 4000},
    """
    name = "strict"
    max_refunds_per_customer = 2
    approval_above = { USD = "40", JPY = "4000" }
    daily_payout_limit = { USD = "80", JPY = "8000" }
    reasons.late.tiers = [{ minutes = 30, delivery_fee = true }, { minutes = 60, percent = "25" }]
    """,
)


def owed(
    ticket: Ticket, order: Order, earlier: Sequence[Refund], terms: Terms, now: datetime, part: int = 0
) -> int:
    """With a `part`, the limits apply to that much of the claim, and not to all of it."""
    claims = [refund.claim for refund in earlier if refund.claim and refund.currency == order.currency]
    if len(claims) < len(earlier) or any(is_vague(claim, order) for claim in claims):
        return 0
    left = order.total - sum(refund.amount for refund in earlier)
    whole = worth(ticket, order, earlier, terms, now)
    amount = min(whole, part or whole)
    return amount if 0 < amount <= min(left, terms.approval_above[order.currency]) else 0


def is_vague(claim: Claim, order: Order) -> bool:
    return claim.reason in (*_WHOLE_ORDER, "reviewed") or not claim.units.keys() <= order.lines.keys()


def worth(ticket: Ticket, order: Order, earlier: Sequence[Refund], terms: Terms, now: datetime) -> int:
    """What the earlier refunds leave of the claim, before any limit."""

    def paid_for(reason: str) -> int:
        return sum(refund.amount for refund in earlier if refund.claim and refund.claim.reason == reason)

    minutes_late = ((order.delivered_at or now) - order.promised_at).total_seconds() / 60
    left = order.total - sum(refund.amount for refund in earlier)
    match ticket.claim.reason, order.status:
        case "missing_items" | "damaged", "delivered":
            return _items(ticket.claim, order, earlier)
        case "late", "delivered" | "shipped" if minutes_late >= 60:
            return order.total * terms.late_percent // 100 - paid_for("late")
        case "late", "delivered" | "shipped" if minutes_late >= 30:
            return order.fee - paid_for("late")
        case "not_delivered", "shipped" if minutes_late >= 180:
            return left
        case "not_delivered" | "cancelled", "cancelled":
            return left
        case "goodwill", _ if ticket.goodwill and ticket.goodwill[1] == order.currency:
            return 0 if paid_for("goodwill") else ticket.goodwill[0]
    return 0


def _items(claim: Claim, order: Order, earlier: Sequence[Refund]) -> int:
    amount = 0
    for item, count in claim.units.items():
        line = order.lines.get(item)
        refunded = sum(refund.claim.units.get(item, 0) for refund in earlier if refund.claim)
        if line is None or count > line.quantity or 0 < refunded < line.quantity:
            return 0
        amount += 0 if refunded else count * line.price
    return amount
