"""Whether a reason holds at all: the order's stage, and the claim window."""

from collections.abc import Sequence
from datetime import timedelta

from makegood.domain.facts import Ground
from makegood.domain.policy import Rule
from makegood.domain.rules.parts import DAY, Part, Worksheet
from makegood.domain.rules.stages import Stage
from makegood.domain.rules.tracking import TrackedParcel


def stage_allows(part: Part, rule: Rule, stages: Sequence[Stage], sheet: Worksheet) -> bool:
    """False once it has declined. Where the record cannot tell, the claim goes on, for a person."""
    covered = [rule.covers(stage) for stage in stages]
    if all(covered) or not sheet.stages.is_known:
        return True
    if any(covered):
        parcels = dict.fromkeys(parcel.word or parcel.status for parcel in sheet.tracking.parcels)
        delivery = f"its delivery is {' and '.join(parcels)}" if parcels else "it has no delivery record"
        part.unclear.append(
            f'status: the order is "{sheet.order.status}" and {delivery}, '
            f"which leaves open whether {part.claim.reason} applies"
        )
        return True
    if any(word in rule.approval_states for stage in stages for word in stage):
        part.needs_approval.append(f"the shop shows what is claimed as {stages[0][0]}")
        return True
    part.decline(Ground.ORDER_STATE, f"This reason does not apply while an order is {stages[0][0]}.")
    return False


def window_allows(part: Part, rule: Rule, parcels: Sequence[TrackedParcel], sheet: Worksheet) -> bool:
    """False once it has declined. Ask only about what has arrived: no window closes on the rest."""
    if (days := _window_passed(rule, parcels, sheet)) is None:
        return True
    if sheet.tracking.time_doubts:
        part.unclear += sheet.tracking.time_doubts
        return True
    part.decline(Ground.WINDOW_CLOSED, f"A claim must be made within {days} days.", days * DAY)
    return False


def ask_if_window_passed(part: Part, rule: Rule, parcels: Sequence[TrackedParcel], sheet: Worksheet) -> None:
    """For what may or may not have arrived."""
    if (days := _window_passed(rule, parcels, sheet)) is not None:
        part.needs_approval.append(
            f"the claim window of {days} days has closed if the order arrived, which its record leaves open"
        )


def order_allows(part: Part, rule: Rule, sheet: Worksheet) -> bool:
    """Both checks, for a claim that names no items."""
    parcels = sheet.tracking.parcels
    arrived = all(parcel.arrived for parcel in parcels) if parcels else sheet.stages.said_delivered
    arrived = arrived and (sheet.stages.said_delivered or not sheet.tracking.unpacked)
    if not stage_allows(part, rule, sheet.stages.of_order, sheet):
        return False
    if arrived:
        return window_allows(part, rule, parcels, sheet)
    if sheet.stages.said_delivered:
        ask_if_window_passed(part, rule, parcels, sheet)
    return True


def _window_passed(rule: Rule, parcels: Sequence[TrackedParcel], sheet: Worksheet) -> int | None:
    """The window's days, if the claim came after them."""
    days = sheet.policy.claim_window_days if rule.claim_window_days is None else rule.claim_window_days
    times = (parcel.delivered_by or sheet.tracking.delivered_by or parcel.promised_at for parcel in parcels)
    start = max(filter(None, times), default=sheet.order.placed_at)
    return days if start and sheet.situation.accepted_at - start > timedelta(days=days) else None
