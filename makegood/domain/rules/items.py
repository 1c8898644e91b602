"""Claims on items: each unit is refunded at what was paid for it, once."""

from collections import Counter
from collections.abc import Mapping, Sequence

from makegood.domain.base import changed
from makegood.domain.decisions import Grounds
from makegood.domain.facts import LineKind, NamedItem
from makegood.domain.lines import Key
from makegood.domain.orders import Claim, ClaimedItem
from makegood.domain.policy import ItemsRule, LatenessRule, Rule
from makegood.domain.rules.doubts import sum_doubts
from makegood.domain.rules.eligibility import ask_if_window_passed, stage_allows, window_allows
from makegood.domain.rules.history import item_rows
from makegood.domain.rules.parts import Part, Worksheet
from makegood.domain.statuses import DeliveryStatus, OrderStatus


def reckon_items(part: Part, rule: ItemsRule, sheet: Worksheet) -> None:
    index, history = sheet.bill.index, sheet.history
    claimed: Counter[str] = Counter()
    for item in part.claim.items:
        claimed[index.booked_name(item.id)] += item.quantity

    covered: Counter[str] = Counter()
    settled: list[str] = []
    for name, count in claimed.items():
        keys, ordered = index.meant_by(name), index.ordered(name)
        refunded = sum(history.units[key] for key in keys)
        earlier = f"{refunded} of {ordered} × {sheet.bill.name_of(keys)} refunded before"
        units = index.free_units(name, count, sheet.used)
        if history.uncertain.intersection(keys):
            part.duplicates.append(f"an earlier refund may have covered {sheet.bill.name_of(keys)}")
        elif refunded >= ordered:
            settled.append(name)
            part.rows.append((earlier, None))
            continue
        elif not units:
            # Another claim of this job has taken what was left.
            continue
        elif refunded:
            part.duplicates.append(earlier)
            part.rows.append((earlier, None))
        if not units and refunded:
            covered[name] = count
        elif units and _holds(part, rule, keys, units.total(), sheet):
            covered[name] = units.total()
            price_units(part, rule, name, units, sheet)
        elif units:
            refused = NamedItem(name=sheet.bill.name_of(keys), quantity=units.total())
            part.unmet[-1] = changed(part.unmet[-1], about="items", items=(refused,))

    if settled:
        rules = ("Some of the items claimed were refunded before, and are not refunded again.",)
        before = tuple(
            NamedItem(name=sheet.bill.name_of(index.meant_by(name)), quantity=claimed[name])
            for name in settled
        )
        part.grounds.append(Grounds(rules=rules, some_refunded_before=True, refunded_before=before))
    if covered:
        record(part, covered)
        part.cannot_price(*sum_doubts(sheet))
        part.unclear += sheet.tracking.time_doubts
        part.cite("The items concerned are refunded at the price paid for them.")
        _even_out(part, sheet)
        _fees(part, rule, sheet)
    elif settled and not part.declined_for:
        part.settled_by = history.covering(key for name in settled for key in index.meant_by(name))


def record(part: Part, covered: Mapping[str, int]) -> None:
    items = tuple(ClaimedItem(id=name, quantity=count) for name, count in covered.items())
    part.claim = Claim(reason=part.claim.reason, items=items)


def price_units(part: Part, rule: Rule, name: str, units: Counter[Key], sheet: Worksheet) -> None:
    """Add their rows to the part, and count them as used."""
    bill, keys = sheet.bill, sheet.bill.index.meant_by(name)
    shares, count = bill.shares(units, sheet.used), units.total()
    if count < bill.index.ordered(name) and (prices := bill.price_range(keys)):
        least, most = map(bill.show, prices)
        part.cannot_price(f"items: {name} stands on lines of different prices, from {least} to {most}")
    elif shares.paid < 0:
        part.cannot_price(f"items: {name} is a credit of {bill.show(-shares.paid)}")
    elif isinstance(rule, ItemsRule) and not any(bill.items[k].price or bill.items[k].paid for k in units):
        part.unclear.append(f"items: {name} has no price of its own, so it may be part of a bundle")
    item = NamedItem(name=bill.name_of([*units]), quantity=count)
    for kind, text, amount in item_rows(shares, rule, bill, f"{part.claim.reason}: {count} × {item.name}"):
        fee = rule.fee_percent if kind is LineKind.FEE and isinstance(rule, ItemsRule) else None
        part.rows.append((text, amount))
        part.lines.append(sheet.line(kind, amount, item if kind is LineKind.ITEM else None, fee))
    part.priced.append(units)
    sheet.used.update(units)


def came_back(claim: Claim, sheet: Worksheet) -> bool:
    """Whether the shop has received back every unit that is claimed, besides those refunded before."""
    return all(_came_back(sheet.bill.index.meant_by(item.id), item.quantity, sheet) for item in claim.items)


def _came_back(keys: Sequence[Key], count: int, sheet: Worksheet) -> bool:
    return count <= sum(sheet.bill.items[key].returned - sheet.history.units[key] for key in keys)


def _holds(part: Part, rule: ItemsRule, keys: Sequence[Key], count: int, sheet: Worksheet) -> bool:
    stages = sheet.stages.of_items(keys, count)
    if rule.trusted_if_returned and _came_back(keys, count, sheet):
        stages = [(OrderStatus.DELIVERED, *stages[0][1:])]
    if not stage_allows(part, rule, stages, sheet):
        return False
    parcels = sheet.tracking.holding(keys)
    states = {stage[0] for stage in stages}
    delivered = sheet.stages.said_delivered or states == {OrderStatus.DELIVERED}
    failed = any(parcel.status is DeliveryStatus.FAILED for parcel in parcels)
    never_arrived = states <= {OrderStatus.PENDING, OrderStatus.CANCELLED} or (failed and not delivered)
    if never_arrived or part.needs_approval:
        return True
    if failed or not (delivered or all(parcel.arrived for parcel in parcels)):
        ask_if_window_passed(part, rule, parcels, sheet)
        return True
    return window_allows(part, rule, parcels, sheet)


def _even_out(part: Part, sheet: Worksheet) -> None:
    """The last unit brings the refunds to exactly what the items cost."""
    rounding = sheet.history.rounding
    if 0 < abs(rounding) < part.owed and not sheet.bill.index.units - sheet.used:
        part.rows.append(("rounding in earlier refunds", -rounding))
        # The customer sees it in the last item's price.
        last = max(n for n, line in enumerate(part.lines) if line.kind is LineKind.ITEM)
        evened = sheet.order.minor(part.lines[last].amount) - rounding
        part.lines[last] = sheet.line(LineKind.ITEM, evened, part.lines[last].item)


def _fees(part: Part, rule: ItemsRule, sheet: Worksheet) -> None:
    if rule.fee_percent:
        fee = f"A fee of {rule.fee_percent:f}% is kept."
        part.grounds.append(Grounds(rules=(fee,), percentages=(rule.fee_percent,)))
    if not rule.delivery_fee_with_last_item or sheet.bill.index.units - sheet.used:
        return
    if (paid_back := delivery_paid_back(sheet)) < sheet.bill.delivery:
        part.rows.append(("the delivery fee, as no item is kept", sheet.bill.delivery))
        part.lines.append(sheet.line(LineKind.DELIVERY, sheet.bill.delivery))
        if paid_back:
            part.rows.append(("less what was refunded of it before", -paid_back))
            part.lines.append(sheet.line(LineKind.EARLIER, -paid_back))
        part.cite("The delivery fee is refunded too.")


def delivery_paid_back(sheet: Worksheet) -> int:
    """What counts as refunded of the delivery fee. It may be more than the fee."""
    paid_back = sum(paid for _, paid in sheet.history.for_delivery)
    lateness = [one for one in sheet.policy.reasons.values() if isinstance(one, LatenessRule)]
    if any(tier.delivery_fee for one in lateness for tier in one.tiers):
        paid_back += sheet.paid_for_lateness
    return paid_back
