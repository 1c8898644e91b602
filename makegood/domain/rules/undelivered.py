"""Claims that an order never came: all that is left of it, or the parcels that are lost."""

from collections import Counter
from collections.abc import Sequence

from makegood.domain.facts import Ground, LineKind
from makegood.domain.lines import Key
from makegood.domain.policy import UndeliveredRule
from makegood.domain.rules.doubts import parcel_doubts, sum_doubts
from makegood.domain.rules.eligibility import order_allows
from makegood.domain.rules.items import price_units, record
from makegood.domain.rules.parts import HOUR, Part, Worksheet, in_words
from makegood.domain.rules.tracking import TrackedParcel
from makegood.domain.statuses import DeliveryStatus, OrderStatus

_IN_FULL = "An order that never arrived is refunded in full, less any earlier refund."
_UNDATED = "the shop does not say when the order was due"


def reckon_undelivered(part: Part, rule: UndeliveredRule, sheet: Worksheet) -> None:
    tracking, now, overdue = sheet.tracking, sheet.situation.now, rule.overdue_hours * HOUR
    part.cannot_price(*parcel_doubts(sheet))
    part.unclear += tracking.time_doubts
    if part.unpriced or not order_allows(part, rule, sheet):
        return

    cancelled = sheet.stages.status is OrderStatus.CANCELLED
    lost, undated, coming = [], [], []
    for parcel in (parcel for parcel in tracking.parcels if not parcel.arrived):
        minutes = parcel.minutes_late(now)
        never_sent = cancelled and parcel.status is DeliveryStatus.PREPARING
        is_overdue = minutes is not None and minutes >= overdue
        if parcel.status is DeliveryStatus.FAILED or never_sent or is_overdue:
            lost.append(parcel)
        elif minutes is None:
            undated.append(parcel)
        else:
            coming.append(parcel)

    if sheet.stages.said_delivered or (tracking.parcels and not (lost or undated or coming)):
        if tracking.unpacked and not sheet.stages.said_delivered:
            part.needs_approval.append("every parcel was delivered, but some items are in none")
            _some(part, rule, tracking.unpacked, sheet)
            return
        part.needs_approval.append("the shop says that the order was delivered")
        _parcels(part, rule, lost or undated or coming, sheet)
    elif lost:
        _parcels(part, rule, lost, sheet)
        if part.settled_by and undated:
            part.duplicates.append(f"a lost parcel was refunded before, and for another {_UNDATED}")
            part.settled_by = []
    elif undated or not (coming or cancelled):
        part.needs_approval.append(_UNDATED)
        _parcels(part, rule, undated, sheet)
    elif cancelled:
        if coming:
            part.needs_approval.append("the order is cancelled, but its delivery is on its way")
        _parcels(part, rule, coming, sheet)
    else:
        wait = f"An order counts as lost once it is {in_words(overdue, unit=HOUR)} overdue."
        part.decline(Ground.STILL_ON_ITS_WAY, wait, overdue)


def reckon_remainder(part: Part, sheet: Worksheet, rule: str) -> None:
    part.takes_all = True
    part.cannot_price(*sum_doubts(sheet))
    part.rows.append((f"{part.claim.reason}: all that was paid", sheet.bill.total))
    part.lines.append(sheet.line(LineKind.ORDER, sheet.bill.total))
    if sheet.left < sheet.bill.total:
        part.rows.append(("less earlier refunds", sheet.left - sheet.bill.total))
        part.lines.append(sheet.line(LineKind.EARLIER, sheet.left - sheet.bill.total))
    part.cite(rule)


def _parcels(part: Part, rule: UndeliveredRule, parcels: Sequence[TrackedParcel], sheet: Worksheet) -> None:
    tracking = sheet.tracking
    if not parcels or (len(parcels) == len(tracking.parcels) and not tracking.unpacked):
        reckon_remainder(part, sheet, _IN_FULL)
        return
    units: Counter[Key] = Counter()
    for parcel in parcels:
        units.update(parcel.units)
    _some(part, rule, units, sheet)


def _some(part: Part, rule: UndeliveredRule, lost: Counter[Key], sheet: Worksheet) -> None:
    """The refund names these units, so that the book can tell one parcel from another."""
    bill, history = sheet.bill, sheet.history
    covered: Counter[str] = Counter()
    for key, count in sorted((lost - history.lost_units).items()):
        if (count := min(count, bill.index.units[key] - sheet.used[key])) <= 0:
            continue
        if history.units[key] > history.lost_units[key] or key in history.uncertain:
            earlier = f"{history.units[key]} of {bill.index.units[key]} × {bill.name_of([key])}"
            part.duplicates.append(f"{earlier} refunded before")
        name = bill.index.name_for(key)
        covered[name] += count
        price_units(part, rule, name, Counter({key: count}), sheet)
        sheet.lost[key] += count
    if not covered:
        part.settled_by = history.covering(lost)
        return
    record(part, covered)
    part.cannot_price(*sum_doubts(sheet))
    part.cite("A parcel that never arrived is refunded at the price paid for the items in it.")
    if history.for_lateness:
        part.duplicates.append("an earlier refund covered lateness, perhaps of this parcel")
