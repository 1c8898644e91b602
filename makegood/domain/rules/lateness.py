"""Claims of lateness: each parcel earns the tier that it has reached."""

from typing import NamedTuple

from makegood.domain.base import changed
from makegood.domain.decisions import Grounds
from makegood.domain.facts import Ground, LineKind
from makegood.domain.policy import LatenessRule, Tier
from makegood.domain.rules.doubts import parcel_doubts, sum_doubts
from makegood.domain.rules.eligibility import order_allows, window_allows
from makegood.domain.rules.parts import DAY, Part, Worksheet, in_words
from makegood.domain.rules.tracking import TrackedParcel


class _Late(NamedTuple):
    parcel: TrackedParcel
    minutes: int
    tier: Tier


def reckon_lateness(part: Part, rule: LatenessRule, sheet: Worksheet) -> None:
    tracking = sheet.tracking
    part.cannot_price(*sum_doubts(sheet), *tracking.time_doubts, *parcel_doubts(sheet))
    # What is refunded as lost is not also late.
    parcels = [parcel for parcel in tracking.parcels if not parcel.units or parcel.units - sheet.lost]
    delays = [] if part.unpriced else [(parcel, _delay(part, rule, parcel, sheet)) for parcel in parcels]
    known = [minutes for _, minutes in delays if minutes is not None]
    # What has not been sent may be the very thing that is late.
    all_known = known and len(known) == len(delays) and (sheet.stages.said_delivered or not tracking.unpacked)
    late = [_Late(parcel, n, tier) for parcel, n in delays if n and (tier := rule.tier(n))]

    if late and not part.unpriced:
        # That it was paid before is the better answer, even once the window has closed.
        trial = Part(part.claim)
        _earn(trial, late, sheet)
        if trial.settled_by:
            part.rows, part.settled_by = trial.rows, trial.settled_by
            return
    if not (part.unpriced or order_allows(part, rule, sheet)):
        return

    if tracking.parcels and not parcels:
        part.decline(Ground.NOTHING_OWED, "What is refunded as lost earns nothing more for lateness.")
    elif part.unpriced or not (late or all_known):
        if not part.unpriced:
            part.needs_approval.append("the shop's delivery record does not show how late the order was")
        if sheet.history.for_lateness:
            part.duplicates.append("an earlier refund covered lateness")
    elif not late:
        least = rule.tiers[0].minutes
        part.grounds.append(_how_late(max(known)))
        part.decline(Ground.NOT_LATE_ENOUGH, f"A delay is refunded from {in_words(least)}.", least)
        if all(map(_is_timed, parcels)):
            part.unmet[-1] = changed(part.unmet[-1], minutes_late=max(known))
    elif late := [
        one for one in late if not one.parcel.arrived or window_allows(part, rule, [one.parcel], sheet)
    ]:
        _earn(part, late, sheet)
        sheet.paid_for_lateness += part.owed


def _delay(part: Part, rule: LatenessRule, parcel: TrackedParcel, sheet: Worksheet) -> int | None:
    # A record that was never closed would make a delivered order later by the minute.
    if sheet.stages.said_delivered and not parcel.arrived:
        return None
    now = sheet.situation.now
    least, most = parcel.minutes_late(now), parcel.minutes_late(now, at_most=True)
    if rule.tier(least or 0) != rule.tier(most or 0):
        part.cannot_price(
            f"{parcel.field}.delivered_at: it is only a day, so the delay is {least} to {most} minutes"
        )
    return least


def _is_timed(parcel: TrackedParcel) -> bool:
    """If only the day of delivery is known, its delay is the least that it can be, and no fact to tell."""
    return parcel.delivered_at == parcel.delivered_by


def _how_late(minutes: int) -> Grounds:
    if not (days := minutes // DAY * DAY):
        return Grounds(minutes_late=minutes)
    rule = f"Counted in full days, the delay is {in_words(days)}."
    return Grounds(rules=(rule,), minutes_late=minutes, durations_minutes=(days,))


def _earn(part: Part, late: list[_Late], sheet: Worksheet) -> None:
    latest = max(late, key=lambda one: one.minutes)
    part.grounds.append(_how_late(latest.minutes))
    with_fee = next((one for one in late if one.tier.delivery_fee), None)
    all_alike = len(late) == len(sheet.tracking.parcels) and len({one.tier for one in late}) == 1
    if all_alike and not sheet.tracking.unpacked:
        _add_tier(part, latest, sheet.bill.total, LineKind.LATE_ORDER, sheet, with_fee=True)
    else:
        for one in late:
            value = max(0, sheet.bill.shares(one.parcel.units, {}).paid)
            _add_tier(part, one, value, LineKind.LATE_PARCEL, sheet, with_fee=one is with_fee)
    _take_off_earlier(part, sheet, with_fee=with_fee is not None)


def _add_tier(
    part: Part, late: _Late, value: int, kind: LineKind, sheet: Worksheet, *, with_fee: bool
) -> None:
    parcel, minutes, tier = late
    value_is = "the order's total" if kind is LineKind.LATE_ORDER else "what was paid for the late parcel"
    told = minutes if _is_timed(parcel) else None
    pieces = {}
    if tier.delivery_fee and with_fee:
        pieces["the delivery fee"] = sheet.bill.delivery
        part.lines.append(sheet.line(LineKind.LATE_DELIVERY, sheet.bill.delivery, minutes=told))
    if tier.percent:
        pieces[f"{tier.percent:f}% of {value_is}"] = share = sheet.bill.percent_of(value, tier.percent)
        part.lines.append(sheet.line(kind, share, percent=tier.percent, minutes=told))
    if not pieces:
        return
    what, delay = " and ".join(pieces), in_words(minutes if tier.minutes % DAY else minutes // DAY * DAY)
    part.rows.append((f"{part.claim.reason}: {delay}, which earns {what}", sum(pieces.values())))
    part.grounds.append(
        Grounds(
            rules=(f"From {in_words(tier.minutes)} late, the refund is {what}.",),
            durations_minutes=(tier.minutes,),
            percentages=(tier.percent,) if tier.percent else (),
        )
    )


def _take_off_earlier(part: Part, sheet: Worksheet, *, with_fee: bool) -> None:
    earlier = [*sheet.history.for_lateness, *(sheet.history.for_delivery if with_fee else ())]
    if not earlier:
        return
    taken_off = sum(paid for _, paid in earlier)
    if taken_off + sheet.history.lateness_margin >= part.owed:
        taken_off = part.owed
    part.rows.append(("less what was already paid for lateness", -taken_off))
    part.lines.append(sheet.line(LineKind.EARLIER, -taken_off))
    part.cite("What was refunded earlier for the delay or the delivery is taken off.")
    if not part.owed:
        part.settled_by = [entry for entry, _ in earlier]
    elif not all(paid for _, paid in sheet.history.for_lateness):
        part.duplicates.append("an earlier refund covered lateness, for a sum that cannot be told apart")
