"""Gathers the facts for a message from what the shop confirmed and the policy decided."""

from collections.abc import Callable
from typing import Any

from makegood.domain.claims import claimed_units
from makegood.domain.deliveries import Delivery
from makegood.domain.facts import Facts, NamedItem, Outcome
from makegood.domain.orders import Order
from makegood.domain.policy import Policy
from makegood.domain.progress import Progress
from makegood.domain.statuses import DeliveryStatus, OrderStatus


def gather(
    progress: Progress, policy: Policy, order: Order, delivery: Callable[[], Delivery | None]
) -> Facts:
    """`delivery` is called only if the message speaks of it."""
    facts: dict[str, Any] = {
        "locale": progress.locale,
        "outcome": progress.outcome,
        "question": progress.question,
    }
    facts["order_id"] = order.name
    decision = progress.decision
    paying = progress.intent or (decision if progress.outcome is Outcome.REFUNDED else None)
    claims = paying.claims if paying else progress.claims
    facts["reasons"] = tuple(dict.fromkeys(claim.reason for claim in claims))
    facts["items"] = tuple(
        NamedItem(name=order.name_of(item_id), quantity=count)
        for item_id, count in claimed_units(claims).items()
    )
    if decision and progress.outcome not in (Outcome.ANSWERED, Outcome.NEEDS_INFO):
        facts |= dict(decision.grounds) | {"ground": decision.declined_for}

    # A dry run has no refund, and speaks of the one that it would make.
    if money := progress.refund or paying:
        method = order.method_refunded(paying.split if paying else {})
        facts |= {"amount": money.amount, "currency": money.currency, "payment_method": method}
        if progress.refund:
            facts["refund_status"] = progress.refund.status.value
        if facts.get("refund_status") != "pending":
            facts["arrives_in_days"] = policy.arrival(method) if method or len(order.payments) < 2 else None

    if progress.outcome in (Outcome.ANSWERED, Outcome.DECLINED):
        known = policy.order_status(order.status)
        facts["order_status"] = order.status if known in (None, OrderStatus.UNKNOWN) else str(known)
        if (shown := delivery()) and shown.status is not DeliveryStatus.UNKNOWN:
            facts["delivery_status"] = shown.status.value
    return Facts(**facts)
