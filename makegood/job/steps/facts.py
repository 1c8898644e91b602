"""Gathers the facts for a message from what the shop confirmed and the policy decided."""

from typing import Any

from makegood.domain.claims import claimed_units
from makegood.domain.facts import Facts, NamedItem, Outcome
from makegood.domain.statuses import DeliveryStatus
from makegood.job.context import Context
from makegood.job.orders import Read


def gather(ctx: Context, read: Read | None) -> Facts:
    progress = ctx.job.progress
    facts: dict[str, Any] = {
        "locale": progress.locale,
        "outcome": progress.outcome,
        "question": progress.question,
    }
    if read is None:
        return Facts(**facts)

    order = read.order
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
        facts |= {"amount": money.amount, "currency": money.currency, "payment_method": order.payment.method}
        if progress.refund:
            facts["refund_status"] = progress.refund.status.value
        if facts.get("refund_status") != "pending":
            facts["arrives_in_days"] = ctx.worker.config.policy.arrival(order.payment.method)

    if progress.outcome in (Outcome.ANSWERED, Outcome.DECLINED):
        facts["order_status"] = order.status
        if (delivery := read.delivery()) and delivery.status is not DeliveryStatus.UNKNOWN:
            facts["delivery_status"] = delivery.status.value
    return Facts(**facts)
