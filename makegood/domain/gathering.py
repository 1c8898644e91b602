"""Gathers the facts for a message from what the shop confirmed and the policy decided."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any

from makegood.domain.book import Book
from makegood.domain.claims import claimed_units
from makegood.domain.deliveries import Delivery
from makegood.domain.facts import Facts, NamedItem, Outcome
from makegood.domain.lines import LineIndex
from makegood.domain.orders import Claim, Order
from makegood.domain.policy import Policy
from makegood.domain.progress import Progress
from makegood.domain.rules.tracking import CLOCK_SKEW, EARLIEST, Tracking
from makegood.domain.statuses import DeliveryStatus, OrderStatus

_UNDER_WAY = (DeliveryStatus.PREPARING, DeliveryStatus.IN_TRANSIT)


def gather(
    progress: Progress,
    policy: Policy,
    order: Order,
    book: Book,
    delivery: Callable[[], Delivery | None],
    *,
    now: datetime,
    zone: tzinfo = UTC,
) -> Facts:
    """`delivery` is called only if the message speaks of it. `zone` is the shop's."""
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
    facts["items"] = _named(claims, order)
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

    # The receipt explains the policy's sum, and no other.
    if not paying or sum(line.amount for line in facts.get("lines", ())) != facts["amount"]:
        facts["lines"] = ()
    if progress.refund and progress.outcome is not Outcome.REFUNDED:
        facts |= earlier_refund(progress.refund.id, order, book, now, zone)

    if progress.outcome in (Outcome.ANSWERED, Outcome.DECLINED):
        known = policy.order_status(order.status)
        facts["order_status"] = order.status if known in (None, OrderStatus.UNKNOWN) else str(known)
        if (shown := delivery()) and shown.status is not DeliveryStatus.UNKNOWN:
            facts["delivery_status"] = shown.status.value
            if known is not OrderStatus.CANCELLED:
                facts |= delivery_times(order, shown, now, zone)
    return Facts(**facts)


def _named(claims: Sequence[Claim], order: Order) -> tuple[NamedItem, ...]:
    names = order.names()
    return tuple(NamedItem(name=names.get(id_, id_), quantity=n) for id_, n in claimed_units(claims).items())


def earlier_refund(refund_id: str, order: Order, book: Book, now: datetime, zone: tzinfo) -> dict[str, Any]:
    """The facts of its day and its items."""
    shown, entry = order.refund(refund_id), book.by_refund_id(refund_id)
    made = shown and shown.created_at
    if made and not made.tzinfo:
        made = made.replace(tzinfo=zone)
    # Only an entry that began as our own intent was noted when it was made.
    if not made and entry and entry.order_id:
        made = entry.noted_at
    plausible = made and EARLIEST <= made <= now + CLOCK_SKEW
    claims = (entry and entry.claims) or ()
    # Items explain a refund only if it was for nothing else.
    itemised = all(claim.items for claim in claims) and all(
        map(LineIndex(order).meant_by, claimed_units(claims))
    )
    return {
        "refunded_on": made.astimezone(zone).date() if made and plausible else None,
        "refunded_before": _named(claims, order) if itemised else (),
    }


def delivery_times(order: Order, delivery: Delivery, now: datetime, zone: tzinfo) -> dict[str, Any]:
    """When the whole order came or is due. Nothing, unless the record is clear about every parcel."""
    tracking = Tracking(order, delivery, LineIndex(order), now)
    if tracking.time_doubts or tracking.unpacked or any(tracking.status_doubts()):
        return {}
    coming = [parcel for parcel in tracking.parcels if not parcel.arrived]
    times = [p.promised_at for p in coming] if coming else [p.delivered_by for p in tracking.parcels]
    known = [when for when in times if when]
    if len(known) < len(times) or any(parcel.status not in _UNDER_WAY for parcel in coming):
        return {}
    last = max(known)
    return {"due": _told(last, zone), "overdue": last < now} if coming else {"delivered": _told(last, zone)}


def _told(when: datetime, zone: tzinfo) -> date:
    """A record that gave only a day holds that day's last moment."""
    return when.date() if when.time() == time.max else when.astimezone(zone).replace(second=0, microsecond=0)
