"""When the money arrives, and every other stretch of time or date in a message."""

import re
from collections.abc import Iterator
from fractions import Fraction

from makegood.domain.facts import Facts, Outcome
from makegood.domain.findings import Finding
from makegood.verify.dates import WrittenDate
from makegood.verify.lexicon import Lexicon
from makegood.verify.page import Page, Span, overlaps
from makegood.verify.phrases import arrival_phrase, day_figures
from makegood.verify.quantities import DAY, Kind, Quantity
from makegood.verify.statements import clause, negated

# How far, in characters, a word may stand from a figure and still be read as bound to it.
_TOUCHING = 2
_NEAR = 12


def business_days(quantity: Quantity, lexicon: Lexicon) -> tuple[Fraction | None, Fraction] | None:
    """The ends of a figure that may be in business days. With no word for them, plain days must do."""
    if quantity.value is None:
        return None
    lenient = not lexicon.knows_business_days and not quantity.number.in_words
    in_days = quantity.kind is Kind.BARE or (quantity.kind is Kind.DURATION and quantity.unit == DAY)
    if quantity.kind is Kind.BUSINESS_DAYS or (lenient and in_days):
        return quantity.lowest and quantity.lowest / quantity.unit, quantity.value / quantity.unit
    return None


def is_arrival(quantity: Quantity, facts: Facts, lexicon: Lexicon) -> bool:
    """Whether the figure is the arrival time, or its upper end alone."""
    days, ends = facts.arrives_in_days, business_days(quantity, lexicon)
    return days is not None and days != (0, 0) and ends in (days, (None, days[1]))


def check_times(
    page: Page, quantities: list[Quantity], dates: list[WrittenDate], facts: Facts, lexicon: Lexicon
) -> Iterator[Finding]:
    days = facts.arrives_in_days
    right, remedy = _remedy(days, lexicon)
    faults: list[tuple[str, Span, str]] = []
    stated = False
    for each in quantities:
        if days and is_arrival(each, facts, lexicon):
            if _beside(lexicon.more_than, page, each.span, _TOUCHING) and not _conditional(
                page, each, lexicon
            ):
                faults.append(("arrival", each.span, "is given as the least time, not the whole"))
            whole = each.lowest is not None or days[0] in (0, days[1])
            stated = stated or whole or _beside(lexicon.at_most, page, each.span, _NEAR)
        elif each.kind is Kind.BUSINESS_DAYS:
            faults.append(("arrival", each.span, "is not the arrival time"))
        elif each.kind is Kind.DURATION:
            if (
                days
                and each.unit == DAY
                and each.value == days[1] * DAY
                and not _backed(page, each, facts, lexicon)
            ):
                faults.append(("arrival", each.span, "means calendar days, not business days"))
            elif _about_payout(page, each.span, lexicon):
                faults.append(("arrival", each.span, "is not the arrival time"))
            elif not _backed(page, each, facts, lexicon):
                faults.append(("duration", each.span, "is a stretch of time that the facts do not give"))
            elif lexicon.language.time.policy and not lexicon.policy.search(
                page.text, *page.sentence(each.span)
            ):
                faults.append(("duration", each.span, "may only describe the lateness or the claim window"))
    for written in dates:
        if not any(written.means(known) for known in facts.dates):
            faults.append(("date", written.span, "is a date that the facts do not give"))
        elif _about_payout(page, written.span, lexicon):
            faults.append(("arrival", written.span, "is not the arrival time"))
    figures = [each.span for each in quantities if each.is_figure] + [written.span for written in dates]
    for hit in lexicon.deadlines.finditer(page.text):
        if not overlaps(hit.span(), figures):
            faults.append(("date", hit.span(), "is a time that the facts do not give"))
    if days != (0, 0):
        for hit in lexicon.at_once.finditer(page.text):
            about_money = lexicon.payout.search(page.text, *clause(page, hit.span(), lexicon))
            if about_money and not negated(page, hit.span(), lexicon):
                faults.append(("arrival", hit.span(), "promises the money at once"))

    for check, span, fault in faults:
        if check == "arrival":
            yield page.finding(check, span, f"{fault}; {remedy}", right)
        else:
            yield page.finding(check, span, f"{fault}; remove it")
    needed = facts.outcome is Outcome.REFUNDED and days not in (None, (0, 0))
    if needed and not stated and all(check != "arrival" for check, _, _ in faults):
        yield Finding(check="arrival", message=f"The arrival time is missing; {remedy}.", expected=right)


def _remedy(days: tuple[int, int] | None, lexicon: Lexicon) -> tuple[str | None, str]:
    if days is None:
        return None, "promise no time"
    if days == (0, 0):
        return arrival_phrase(days, lexicon) or "at once", "say that the money arrives at once"
    right = arrival_phrase(days, lexicon) or f"{day_figures(days)} business days"
    return right, f"give the time as {right}"


def _backed(page: Page, quantity: Quantity, facts: Facts, lexicon: Lexicon) -> bool:
    known = {*facts.durations_minutes, facts.minutes_late} - {None}
    if quantity.value in known and (quantity.lowest is None or quantity.lowest in known):
        return True
    # "Over an hour late" is true of 70 minutes.
    return (
        quantity.value is not None
        and quantity.value < (facts.minutes_late or 0)
        and _beside(lexicon.more_than, page, quantity.span, _TOUCHING)
    )


def _conditional(page: Page, quantity: Quantity, lexicon: Lexicon) -> bool:
    """True of "if it takes more than 5 business days"."""
    return negated(page, quantity.span, lexicon)


def _beside(words: re.Pattern[str], page: Page, span: Span, reach: int) -> bool:
    hits = words.finditer(page.text, max(span[0] - reach - 25, 0), span[1] + reach + 25)
    return any(_distance(hit.span(), span) <= reach for hit in hits)


def _distance(one: Span, other: Span) -> int:
    return max(one[0] - other[1], other[0] - one[1], 0)


def _about_payout(page: Page, span: Span, lexicon: Lexicon) -> bool:
    """Whether a time is said of the money's way back, and not of the lateness or the claim window."""
    start, end = page.sentence(span)
    payout = [hit.span() for hit in lexicon.payout.finditer(page.text, start, end)]
    if not payout:
        return False
    policy = [hit.span() for hit in lexicon.policy.finditer(page.text, start, end)]
    own_start, own_end = clause(page, span, lexicon)
    if any(own_start <= cue[0] < own_end and _distance(cue, span) <= 1 for cue in policy):
        return False
    cues = [(cue, True) for cue in payout] + [(cue, False) for cue in policy]
    # The last cue in its own clause before the figure governs it; failing that, the nearest one.
    if leading := [(cue[1], of_money) for cue, of_money in cues if own_start < cue[1] <= span[0]]:
        if max(leading)[1]:
            return True
    own = [entry for entry in cues if overlaps(entry[0], [(own_start, own_end)])]
    return min(own or cues, key=lambda entry: _distance(entry[0], span))[1]
