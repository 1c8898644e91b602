"""When the money arrives, and every other stretch of time or date in a message."""

import re
from collections.abc import Iterator
from fractions import Fraction

from makegood.domain.facts import Facts, Outcome
from makegood.domain.findings import Finding
from makegood.messages.parsing.clauses import clause, unasserted
from makegood.messages.parsing.dates import WrittenDate
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import Page, Span, overlaps
from makegood.messages.parsing.quantities import DAY, Kind, Quantity
from makegood.messages.phrases import arrival_phrase, day_figures

# How far, in characters, a word may stand from a figure and still be read as bound to it.
_TOUCHING = 2
_NEAR = 12
_A_FEW_MINUTES = 15
_ROUNDED_UP = Fraction(4, 3)

_Fault = tuple[str, Span, str]


def business_days(quantity: Quantity, lexicon: Lexicon) -> tuple[Fraction | None, Fraction] | None:
    """The ends of a figure that may be in business days. With no word for them, plain days must do."""
    if quantity.value is None:
        return None
    if quantity.kind is Kind.BUSINESS_DAYS:
        return quantity.lowest, quantity.value
    lenient = not lexicon.knows_business_days and not quantity.number.in_words
    in_days = quantity.kind is Kind.BARE or (quantity.kind is Kind.DURATION and quantity.unit == DAY)
    if lenient and in_days:
        return quantity.lowest and quantity.lowest / quantity.unit, quantity.value / quantity.unit
    return None


def is_arrival(quantity: Quantity, facts: Facts, lexicon: Lexicon) -> bool:
    """Whether the figure is the arrival time, or its upper end alone."""
    days, ends = facts.arrives_in_days, business_days(quantity, lexicon)
    if days is None or days == (0, 0) or ends is None:
        return False
    return ends[1] == days[1] and (ends[0] is None or ends[0] == days[0])


def check_times(
    page: Page, quantities: list[Quantity], dates: list[WrittenDate], facts: Facts, lexicon: Lexicon
) -> Iterator[Finding]:
    figures = [each.span for each in quantities if each.is_figure] + [written.span for written in dates]
    arrivals = [each.span for each in quantities if is_arrival(each, facts, lexicon)]
    others = [each for each in quantities if each.span not in arrivals and not _glosses(page, each, arrivals)]
    faults = [
        *_stretched(page, arrivals, lexicon),
        *filter(None, (_fault_in_figure(page, each, facts, lexicon) for each in others)),
        *_borrowed(page, others, facts, lexicon),
        *_faults_in_dates(page, dates, arrivals, facts, lexicon),
        *_faults_in_words(page, figures, facts, lexicon),
    ]
    for check, span, fault in faults:
        if check == "arrival":
            right, remedy = _remedy(facts.arrives_in_days, lexicon)
            yield page.finding(check, span, f"{fault}; {remedy}", right)
        else:
            yield page.finding(check, span, f"{fault}; remove it")
    needed = facts.outcome is Outcome.REFUNDED and facts.arrives_in_days not in (None, (0, 0))
    unreported = all(check != "arrival" for check, _, _ in faults)
    if needed and unreported and not any(_states_arrival(page, each, facts, lexicon) for each in quantities):
        right, remedy = _remedy(facts.arrives_in_days, lexicon)
        yield Finding(check="arrival", message=f"The arrival time is missing; {remedy}.", expected=right)


def _glosses(page: Page, quantity: Quantity, arrivals: list[Span]) -> bool:
    """True of the vague days in "it takes a few days, normally 3-5 business days"."""
    vague_days = quantity.value is None and quantity.number.parts == 1 and quantity.unit == DAY
    return vague_days and quantity.number.in_words and overlaps(page.sentence(quantity.span), arrivals)


def _states_arrival(page: Page, quantity: Quantity, facts: Facts, lexicon: Lexicon) -> bool:
    """The upper end of a range is enough only as a limit: "within 5", but not "in 5"."""
    if facts.arrives_in_days is None or not is_arrival(quantity, facts, lexicon):
        return False
    soonest, latest = facts.arrives_in_days
    whole = quantity.lowest is not None or soonest in (0, latest)
    return whole or _beside(lexicon.at_most, page, quantity.span, _NEAR)


def _stretched(page: Page, arrivals: list[Span], lexicon: Lexicon) -> Iterator[_Fault]:
    """Only the first mention promises. A later one is "if it takes more than 5 business days"."""
    for span in arrivals[:1]:
        # A word that opens the next sentence is no hedge, but the stop of an abbreviation ends nothing.
        own = page.without([(span[1], len(page.text))]) if _ends_sentence(page, span) else page
        if _beside(lexicon.more_than, own, span, _TOUCHING) and not unasserted(page, span, lexicon):
            yield "arrival", span, "is given as the least time, not the whole"


def _fault_in_figure(page: Page, quantity: Quantity, facts: Facts, lexicon: Lexicon) -> _Fault | None:
    span, days = quantity.span, facts.arrives_in_days
    if quantity.kind is Kind.BUSINESS_DAYS:
        return "arrival", span, "is not the arrival time"
    if quantity.kind is not Kind.DURATION:
        return None
    backed = _backed(page, quantity, facts, lexicon)
    if not backed and days and quantity.unit == DAY and quantity.value == days[1] * DAY:
        return "arrival", span, "means calendar days, not business days"
    if facts.amount is not None and _about_payout(page, span, lexicon):
        return "arrival", span, "is not the arrival time"
    if not backed:
        return "duration", span, "is a stretch of time that the facts do not give"
    return None


def _borrowed(page: Page, quantities: list[Quantity], facts: Facts, lexicon: Lexicon) -> Iterator[_Fault]:
    """A policy's figure, given once as the rule and again as something else: "we reply in 48 hours"."""
    times = [each for each in quantities if each.kind is Kind.DURATION and each.value != facts.minutes_late]
    rules = [each for each in times if lexicon.policy.search(page.text, *page.sentence(each.span))]
    for each in times:
        if each not in rules and any(each.value == rule.value for rule in rules):
            yield "duration", each.span, "may only describe the lateness or the claim window"


def _ends_sentence(page: Page, span: Span) -> bool:
    after = page.cased[span[1] : span[1] + 3]
    return page.sentence(span)[1] == span[1] and not after[1:].lstrip()[:1].islower()


def _faults_in_dates(
    page: Page, dates: list[WrittenDate], arrivals: list[Span], facts: Facts, lexicon: Lexicon
) -> Iterator[_Fault]:
    for written in dates:
        if not any(written.means(known) for known in facts.dates):
            yield "date", written.span, "is a date that the facts do not give"
        elif overlaps(clause(page, written.span, lexicon), arrivals):
            continue  # "The refund of 3 May should arrive within 5 business days."
        elif facts.amount is not None and _about_payout(page, written.span, lexicon):
            yield "arrival", written.span, "is not the arrival time"


def _faults_in_words(page: Page, figures: list[Span], facts: Facts, lexicon: Lexicon) -> Iterator[_Fault]:
    for hit in lexicon.deadlines.finditer(page.text):
        if not overlaps(hit.span(), figures):
            yield "date", hit.span(), "is a time that the facts do not give"
    if facts.arrives_in_days == (0, 0) or facts.amount is None:
        return
    for hit in lexicon.at_once.finditer(page.text):
        start, end = clause(page, hit.span(), lexicon)
        cues = lexicon.payout.finditer(page.text, start, end)
        near = any(_distance(cue.span(), hit.span()) <= 2 * _NEAR for cue in cues)
        if near and not unasserted(page, hit.span(), lexicon):
            yield "arrival", hit.span(), "promises the money at once"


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
    late = facts.minutes_late
    if not late:
        return False
    if quantity.value is None:
        return quantity.number.in_words and quantity.unit == 1 and late <= _A_FEW_MINUTES
    # Words and whole hours round: "nearly an hour" is true of 50 minutes, and "over 60 minutes" of 70.
    if (quantity.number.in_words or quantity.unit > 1) and late / 2 < quantity.value <= late * _ROUNDED_UP:
        return True
    return quantity.value < late and _beside(lexicon.more_than, page, quantity.span, _TOUCHING)


def _beside(words: re.Pattern[str], page: Page, span: Span, reach: int) -> bool:
    hits = words.finditer(page.text, max(span[0] - reach - 25, 0), span[1] + reach + 25)
    return any(_distance(hit.span(), span) <= reach for hit in hits)


def _distance(one: Span, other: Span) -> int:
    return max(one[0] - other[1], other[0] - one[1], 0)


def _about_payout(page: Page, span: Span, lexicon: Lexicon) -> bool:
    """Whether a time is said of the money's way back, and not of the lateness or the claim window."""
    start, end = clause(page, span, lexicon)
    payout = [hit.span() for hit in lexicon.payout.finditer(page.text, start, end)]
    if not payout:
        return False
    policy = [hit.span() for hit in lexicon.policy.finditer(page.text, start, end)]
    cues = [(cue, True) for cue in payout] + [(cue, False) for cue in policy]
    if touching := [of_money for cue, of_money in cues if _distance(cue, span) <= 1]:
        return any(touching)
    # Words of payout that lead up to the figure govern it. Failing those, the nearest words do.
    leading = [(cue[1], of_money) for cue, of_money in cues if cue[1] <= span[0]]
    if leading and max(leading)[1]:
        return True
    return min(cues, key=lambda entry: _distance(entry[0], span))[1]
