"""Works out what each claim is worth under its rule, line by line."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction

from makegood.domain.book import Entry
from makegood.domain.decisions import Grounds, Situation
from makegood.domain.facts import Ground
from makegood.domain.money import half_up
from makegood.domain.orders import Claim, ClaimedItem, Delivery, Order
from makegood.domain.policy import (
    WHOLE_ORDER,
    ItemsRule,
    LatenessRule,
    Policy,
    RemainderRule,
    Rule,
    StatedRule,
    Tier,
    UndeliveredRule,
)
from makegood.domain.shares import shares_of
from makegood.domain.statuses import DeliveryStatus


@dataclass
class Part:
    """One claim's share of a decision. Sums are in minor units."""

    claim: Claim
    lines: list[tuple[str, int | None]] = field(default_factory=list)
    grounds: Grounds = field(default_factory=Grounds)
    declined_for: Ground | None = None
    # The earlier refunds that leave nothing of this claim to pay.
    settled_by: list[Entry] = field(default_factory=list)
    # Why a person must look: it may be a duplicate, or it cannot be paid on the claim's word alone.
    doubt: str | None = None
    needs_approval: str | None = None

    @property
    def owed(self) -> int:
        return sum(amount or 0 for _, amount in self.lines)

    def decline(self, ground: Ground, rule: str, *durations_minutes: int) -> None:
        self.declined_for = ground
        self.grounds += Grounds(rules=(rule,), durations_minutes=durations_minutes)
        self.lines = [(f"{self.claim.reason}: {rule}", None)]


def reckon(situation: Situation, policy: Policy) -> list[Part]:
    """A part for each claim. A claim on all that is left takes in the others."""
    parts = []
    taken: Counter[str] = Counter()
    for claim in situation.claims:
        rule = policy.reasons[claim.reason]
        part = _reckon_claim(claim, rule, situation, policy, taken)
        if part.owed:
            if isinstance(rule, WHOLE_ORDER):
                return [part]
            for item in part.claim.items:
                taken[item.id] += item.quantity
        parts.append(part)
    return parts


def _reckon_claim(
    claim: Claim, rule: Rule, situation: Situation, policy: Policy, taken: Counter[str]
) -> Part:
    part = Part(claim)
    match rule:
        case ItemsRule():
            _items(part, rule, situation, taken)
        case LatenessRule():
            _lateness(part, rule, situation, policy)
        case UndeliveredRule():
            _undelivered(part, rule, situation)
        case RemainderRule():
            _remainder(part, situation, "The order is refunded in full, less any earlier refund.")
        case StatedRule():
            _stated(part, situation)
    if part.settled_by:
        return part
    if refusal := _ineligible(claim, rule, situation, policy):
        return refusal
    if (
        situation.inferred
        and rule.when_inferred == "approval"
        and situation.order.status not in rule.trusted_states
    ):
        part.needs_approval = f"only the customer's words say that the reason is {claim.reason}"
    return part


def _ineligible(claim: Claim, rule: Rule, situation: Situation, policy: Policy) -> Part | None:
    part = Part(claim)
    days = policy.claim_window_days if rule.claim_window_days is None else rule.claim_window_days
    start = _window_start(situation)
    if not rule.covers(situation.order.status):
        part.decline(
            Ground.ORDER_STATE, f"This reason does not apply while an order is {situation.order.status}."
        )
    elif start and situation.accepted_at - start > timedelta(days=days):
        part.decline(Ground.WINDOW_CLOSED, f"A claim must be made within {days} days.", days * 24 * 60)
    return part if part.declined_for else None


def _window_start(situation: Situation) -> datetime | None:
    if delivery := situation.delivery:
        return delivery.delivered_at or delivery.promised_at or situation.order.placed_at
    return situation.order.placed_at


def _items(part: Part, rule: ItemsRule, situation: Situation, taken: Counter[str]) -> None:
    order, book = situation.order, situation.book
    covered: Counter[str] = Counter()
    for item in part.claim.items:
        name, ordered, refunded = order.name_of(item.id), order.units(item.id), book.refunded_units(item.id)
        if refunded:
            part.doubt = f"{refunded} of {ordered} × {name} refunded before"
            part.lines.append((part.doubt, None))
        skip = refunded + taken[item.id] + covered[item.id]
        if (count := min(item.quantity, ordered - skip)) > 0:
            covered[item.id] += count
            part.lines += _item_lines(order, rule, part.claim.reason, item.id, skip, count)
    if not covered:
        ids = [item.id for item in part.claim.items]
        part.settled_by = [entry for entry in book.live if any(map(entry.units, ids))]
        return

    part.claim = Claim(
        reason=part.claim.reason, items=tuple(ClaimedItem(id=i, quantity=n) for i, n in covered.items())
    )
    part.grounds = Grounds(rules=("The items concerned are refunded at the price paid for them.",))
    if rule.fee_percent:
        fee = f"A fee of {rule.fee_percent:f}% is kept."
        part.grounds += Grounds(rules=(fee,), percentages=(rule.fee_percent,))
    nothing_kept = all(
        book.refunded_units(line.id) + taken[line.id] + covered[line.id] >= order.units(line.id)
        for line in order.items
    )
    if rule.delivery_fee_with_last_item and nothing_kept and order.delivery_fee:
        part.lines.append(("the delivery fee, as no item is kept", order.minor(order.delivery_fee)))
        part.grounds += Grounds(rules=("The delivery fee is refunded too.",))


def _item_lines(
    order: Order, rule: ItemsRule, reason: str, item_id: str, skip: int, count: int
) -> list[tuple[str, int]]:
    shares = shares_of(order, item_id, skip=skip, count=count)
    lines = [(f"{reason}: {count} × {order.name_of(item_id)}", shares.price)]
    if rule.less_discount and shares.discount:
        lines.append(("less its share of the discount", -shares.discount))
    if rule.plus_tax and shares.tax:
        lines.append(("plus its share of the tax", shares.tax))
    if rule.fee_percent:
        fee = _percent_of(sum(amount for _, amount in lines), rule.fee_percent)
        lines.append((f"less a fee of {rule.fee_percent:f}%", -fee))
    return lines


def _percent_of(minor: int, percent: Decimal) -> int:
    return half_up(minor * Fraction(percent) / 100)


def minutes_late(delivery: Delivery | None, now: datetime) -> int | None:
    """Whole minutes past the promised time, so far if it is still on its way. None if that is unknown."""
    if delivery is None or delivery.promised_at is None or delivery.status is DeliveryStatus.FAILED:
        return None
    end = delivery.delivered_at if delivery.status is DeliveryStatus.DELIVERED else now
    return None if end is None else max(0, (end - delivery.promised_at) // timedelta(minutes=1))


def _lateness(part: Part, rule: LatenessRule, situation: Situation, policy: Policy) -> None:
    minutes = minutes_late(situation.delivery, situation.now)
    arrived = situation.delivery is not None and situation.delivery.status is DeliveryStatus.DELIVERED
    # A record that was never closed would make a delivered order later by the minute.
    if minutes is None or (situation.order.status == "delivered" and not arrived):
        part.needs_approval = "the shop's delivery record does not show how late the order was"
        return
    part.grounds = Grounds(minutes_late=minutes)
    reached = [tier for tier in rule.tiers if minutes >= tier.minutes]
    if not reached:
        least = rule.tiers[0].minutes
        part.decline(Ground.NOT_LATE_ENOUGH, f"A delay is refunded from {least} minutes.", least)
        return

    tier = reached[-1]
    worth, what = _tier_worth(tier, situation.order)
    part.lines.append((f"{part.claim.reason}: {minutes} minutes, which earns {what}", worth))
    part.grounds += Grounds(
        rules=(f"From {tier.minutes} minutes late, the refund is {what}.",),
        durations_minutes=(tier.minutes,),
        percentages=(tier.percent,) if tier.percent else (),
    )
    earlier = [
        (e, paid)
        for e in situation.book.live
        if (paid := _paid_for_lateness(e, situation, policy)) is not None
    ]
    if not earlier:
        return
    part.lines.append(("less what was already paid for lateness", -min(worth, sum(p for _, p in earlier))))
    part.grounds += Grounds(rules=("What was refunded earlier for the delay is taken off.",))
    if not part.owed:
        part.settled_by = [entry for entry, _ in earlier]
    elif not all(paid for _, paid in earlier):
        part.doubt = "an earlier refund covered lateness, for a sum that cannot be told apart"


def _tier_worth(tier: Tier, order: Order) -> tuple[int, str]:
    pieces = {}
    if tier.delivery_fee:
        pieces["the delivery fee"] = order.minor(order.delivery_fee)
    if tier.percent:
        pieces[f"{tier.percent:f}% of the order's total"] = _percent_of(
            order.minor(order.total_paid), tier.percent
        )
    return sum(pieces.values()), " and ".join(pieces)


def _paid_for_lateness(entry: Entry, situation: Situation, policy: Policy) -> int | None:
    """The entry's amount less the items that it also covered; None if it was not for lateness."""
    rules = [(claim, policy.reasons.get(claim.reason)) for claim in entry.claims or ()]
    if not any(isinstance(rule, LatenessRule) for _, rule in rules):
        return None
    earlier = situation.book.live[: situation.book.live.index(entry)]
    paid = situation.order.minor(entry.amount)
    taken: Counter[str] = Counter()
    for claim, rule in rules:
        if not isinstance(rule, ItemsRule):
            continue
        for item in claim.items:
            skip = taken[item.id] + sum(other.units(item.id) for other in earlier)
            paid -= sum(n for _, n in _item_lines(situation.order, rule, "", item.id, skip, item.quantity))
            taken[item.id] += item.quantity
    return max(0, paid)


def _undelivered(part: Part, rule: UndeliveredRule, situation: Situation) -> None:
    delivery, overdue = situation.delivery, rule.overdue_hours * 60
    if situation.order.status == "delivered" or (delivery and delivery.status is DeliveryStatus.DELIVERED):
        part.needs_approval = "the shop says that the order was delivered"
    elif delivery is None or delivery.status is not DeliveryStatus.FAILED:
        if (minutes := minutes_late(delivery, situation.now)) is None:
            part.needs_approval = "the shop does not say when the order was due"
        elif minutes < overdue:
            wait = f"An order counts as lost once it is {rule.overdue_hours} hours overdue."
            part.decline(Ground.STILL_ON_ITS_WAY, wait, overdue)
            return
    _remainder(part, situation, "An order that never arrived is refunded in full, less any earlier refund.")


def _remainder(part: Part, situation: Situation, rule: str) -> None:
    paid, left = situation.order.minor(situation.order.total_paid), situation.book.left(situation.order)
    part.lines.append((f"{part.claim.reason}: all that was paid", paid))
    if left < paid:
        part.lines.append(("less earlier refunds", left - paid))
    part.grounds = Grounds(rules=(rule,))


def _stated(part: Part, situation: Situation) -> None:
    part.grounds = Grounds(rules=("This refund is a gesture of goodwill.",))
    assert situation.stated_amount
    part.lines.append((f"{part.claim.reason}: as stated", situation.order.minor(situation.stated_amount)))
    if any(
        claim.reason == part.claim.reason for entry in situation.book.live for claim in entry.claims or ()
    ):
        part.doubt = "the order already has a goodwill refund"
