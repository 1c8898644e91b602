"""Gives each number its unit: a sum, a stretch of time, a percentage, a count, or none."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from fractions import Fraction

from makegood.messages.language import Unit
from makegood.messages.parsing.currencies import Codes
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.numbers import Number
from makegood.messages.parsing.page import Page, Span

DAY = 24 * 60
_MINUTES: dict[Unit, Fraction] = {
    "second": Fraction(1, 60),
    "minute": Fraction(1),
    "hour": Fraction(60),
    "day": Fraction(DAY),
    "week": Fraction(7 * DAY),
    "month": Fraction(30 * DAY),
    "year": Fraction(365 * DAY),
}
_HALF = Fraction(1, 2)


class Kind(Enum):
    MONEY = auto()
    DURATION = auto()
    BUSINESS_DAYS = auto()
    PERCENT = auto()
    COUNT = auto()
    MEASURE = auto()
    BARE = auto()


@dataclass(frozen=True, slots=True)
class Quantity:
    """`value` is in major units, minutes or business days. In a range it is the upper end, above `lowest`.

    `unit` is the worth of the unit as written: 60 for an hour, 1/100 for a cent.
    """

    kind: Kind
    start: int
    end: int
    value: Fraction | None
    number: Number
    unit: Fraction = Fraction(1)
    lowest: Fraction | None = None
    currencies: Codes = frozenset()

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def is_figure(self) -> bool:
        return self.kind in (Kind.MONEY, Kind.DURATION, Kind.BUSINESS_DAYS, Kind.PERCENT)


def read_quantities(page: Page, lexicon: Lexicon) -> list[Quantity]:
    found: list[Quantity] = []
    for number in lexicon.numbers.read(page.text):
        floor = found[-1].end if found else 0
        if number.start < floor:
            continue
        quantity = _money(page, lexicon, number, floor) or _other(page, lexicon, number, floor)
        if number.article and not quantity.is_figure:
            continue
        if found and (whole := _compound(page, lexicon, found[-1], quantity)):
            found[-1] = whole
        else:
            found.append(quantity)
    found = _join_ranges(page, lexicon, found)
    rest = page.without(quantity.span for quantity in found if quantity.is_figure).text
    for kind, table in (
        (Kind.BUSINESS_DAYS, lexicon.next_business_day),
        (Kind.DURATION, lexicon.spans),
        (Kind.PERCENT, lexicon.shares),
    ):
        for span, value in table.all(rest):
            found.append(
                Quantity(kind, *span, Fraction(value), Number(*span, Fraction(value), in_words=True))
            )
    return found


def _money(page: Page, lexicon: Lexicon, number: Number, floor: int) -> Quantity | None:
    text, value = page.text, number.value
    before = None if number.in_words else lexicon.currencies.before(page, number.start, floor)
    unit_start = _unit_start(text, lexicon, number.end)
    after = lexicon.currencies.after(page, number.end)
    if not after and not before and unit_start > number.end:
        after = lexicon.currencies.after(page, unit_start)
    if after and _opens_the_next(text, number, after[0]):
        after = None
    if not before and _ends_an_id(text, lexicon, number):
        return None
    if number.article and text[number.end : number.end + 1] == "$":
        return None  # The A of "A$46.50" is part of the symbol.
    if not before and not after:
        return _in_subunits(text, lexicon, number, unit_start)
    start, end = before[0] if before else number.start, after[0] if after else number.end
    marks = [mark[1] for mark in (before, after) if mark]
    if after and (second := lexicon.currencies.after(page, end)):
        end, marks = second[0], [*marks, second[1]]
    if not after and text[end : end + 1].isalpha() and (lexicon.spaces or text[end].isascii()):
        end, value = end + 1, None  # "$5k"
    if value and start and page.text[start - 1] == "-" and text[max(start - 2, 0) : start - 1] in ("", " "):
        start, value = start - 1, -value
    return Quantity(Kind.MONEY, start, end, value, number, currencies=Codes.intersection(*marks))


def _opens_the_next(text: str, number: Number, mark_end: int) -> bool:
    """True of the marks in "a $5 refund", "two $5 items" and "a USD 5 refund"."""
    if number.article:
        return text[mark_end : mark_end + 2].strip()[:1].isdigit()
    return (
        text[number.end] == " "
        and not text[mark_end - 1].isalpha()
        and text[mark_end : mark_end + 1].isdigit()
    )


def _in_subunits(text: str, lexicon: Lexicon, number: Number, unit_start: int) -> Quantity | None:
    """A sum such as "50 cents"."""
    hit = lexicon.subunits.at(text, unit_start)
    if not hit or lexicon.units.at(text, unit_start):
        return None
    end, subunit = hit
    unit = Fraction(1, subunit.per_unit)
    value = number.value and number.value * unit
    return Quantity(Kind.MONEY, number.start, end, value, number, unit, currencies=Codes(subunit.currencies))


def _other(page: Page, lexicon: Lexicon, number: Number, floor: int) -> Quantity:
    text, value, end = page.text, number.value, number.end
    bare = Quantity(Kind.BARE, number.start, end, value, number)
    if _ends_an_id(text, lexicon, number):
        return bare
    if value is not None and (half := lexicon.and_a_half.match(text, end)):
        value, end = value + _HALF, half.end()
    start = _unit_start(text, lexicon, end)
    if hit := lexicon.units.at(text, start):
        end, unit = hit
        if value is not None and (half := lexicon.and_a_half.match(text, end)):
            value, end = value + _HALF, half.end()
        if unit == "business_day":
            return replace(bare, kind=Kind.BUSINESS_DAYS, end=end, value=value)
        size = _MINUTES[unit]
        return replace(bare, kind=Kind.DURATION, end=end, value=value and value * size, unit=size)
    if sign := lexicon.percent.match(text, start):
        return replace(bare, kind=Kind.PERCENT, end=sign.end(), value=value)
    if sign := lexicon.percent_before.search(text, max(floor, number.start - 12), number.start):
        return replace(bare, kind=Kind.PERCENT, start=sign.start())
    for kind, words in ((Kind.MEASURE, lexicon.measures), (Kind.COUNT, lexicon.counters)):
        if word := words.match(text, start) or words.match(text, end):
            return replace(bare, kind=kind, end=word.end())
    return bare


def _unit_start(text: str, lexicon: Lexicon, end: int) -> int:
    gap = lexicon.before_unit.match(text, end)
    return gap.end() if gap else end


def _ends_an_id(text: str, lexicon: Lexicon, number: Number) -> bool:
    """True of the 7 in "B-7", and not of the 5 in "3-to-5"."""
    head = text[max(number.start - 6, 0) : number.start]
    last = head.removesuffix("-")[-1:]
    if number.in_words or not (last.isascii() and last.isalpha()):
        return False
    return not any(char.isdigit() and lexicon.range.fullmatch(head, at + 1) for at, char in enumerate(head))


def _compound(page: Page, lexicon: Lexicon, first: Quantity, second: Quantity) -> Quantity | None:
    """Joins "12 dollars and 50 cents", "twelve dollars fifty", "1 hour 10 minutes" and "1 h 10"."""
    gap = page.text[first.end : second.start]
    if first.value is None or second.value is None or not lexicon.joiner.fullmatch(gap):
        return None
    if first.kind is second.kind and second.unit < first.unit and second.value < first.unit:
        if first.kind is Kind.MONEY and not first.currencies & second.currencies:
            return None
        return replace(first, end=second.end, value=first.value + second.value, unit=second.unit)
    after_hours = first.unit == _MINUTES["hour"] and page.text[first.end - 1] == "h" and gap in ("", " ")
    if after_hours and second.kind is Kind.BARE and second.value < first.unit:
        return replace(first, end=second.end, value=first.value + second.value, unit=_MINUTES["minute"])
    spoken = first.number.in_words and second.number.in_words and gap == (" " if lexicon.spaces else "")
    if spoken and first.kind is Kind.MONEY and second.kind is Kind.BARE:
        tenths = not lexicon.spaces and second.number.parts == 1
        return replace(
            first, end=second.end, value=first.value + second.value * first.unit / (10 if tenths else 100)
        )
    return None


def _join_ranges(page: Page, lexicon: Lexicon, quantities: list[Quantity]) -> list[Quantity]:
    # From the right, since the unit stands after the upper end.
    joined: list[Quantity] = []
    for low in reversed(quantities):
        high = joined[-1] if joined else None
        if high and low.value is not None and _is_range(page.text[low.end : high.start], lexicon, low, high):
            lowest = low.value if low.kind is high.kind else low.value * high.unit
            joined[-1] = replace(high, start=low.start, lowest=lowest)
        else:
            joined.append(low)
    return joined[::-1]


def _is_range(gap: str, lexicon: Lexicon, low: Quantity, high: Quantity) -> bool:
    if high.lowest is not None or not lexicon.range.fullmatch(gap):
        return False
    if high.kind is Kind.MONEY:
        return low.kind is Kind.BARE and low.number.in_words and high.number.in_words
    if high.kind is Kind.BARE:
        return low.kind is Kind.BARE and not lexicon.knows_business_days
    return high.is_figure and low.kind in (Kind.BARE, Kind.COUNT, high.kind)
