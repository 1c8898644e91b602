"""Sums of money as people write them: in the console, a command, a request or a spreadsheet."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from makegood.domain.currency_marks import meanings
from makegood.domain.money import decimals, parse_amount

DecimalMark = Literal[".", ","]
DECIMAL_MARKS: tuple[DecimalMark, ...] = (".", ",")
LONGEST_SUM = 60
NEGATIVE = "is negative; write the sum to pay with no minus or brackets"

_UNCLEAR = "is not an amount; write it like 12.50"
# Phones and right-to-left text add the invisible marks of direction.
_SIGNS = str.maketrans("，．’\xa0\u202f\u2009＄−–（）٬", ",.'   $--()'", "\u200e\u200f\u061c")
_ARABIC_DECIMAL_MARK = "٫"
_PARTS = re.compile(
    r"(?P<before>[^0-9]*?)(?P<digits>(?:(?<![^\W\d])[.,])?[0-9](?:[0-9.,' ]*[0-9])?)(?P<after>[^0-9]*)"
)
_NO_CENTS = re.compile(r"^[.,]-{1,2}|^[.,](?= |$)")
# In threes, or in the Indian way: 12,34,567.
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([., '])(?:(?:[0-9]{3}\1)*|(?:[0-9]{2}\1)+)[0-9]{3}")
# These are paid in whole units, and their people put a point between thousands.
_POINT_BETWEEN_THOUSANDS = ("CLP", "COP", "IDR", "ISK", "PYG", "VND")


@dataclass(frozen=True)
class Written:
    """A sum's value under each decimal mark that it allows, and the currency marks beside it."""

    readings: dict[DecimalMark, Decimal]
    currency_marks: tuple[str, ...] = ()

    @property
    def decimal_mark(self) -> DecimalMark | None:
        """None if the sum can be read with either."""
        return next(iter(self.readings)) if len(self.readings) == 1 else None


def readings_of(text: str) -> Written:
    """Raises `ValueError` with the rest of a sentence that starts with the text."""
    text = text.translate(_SIGNS).replace(_ARABIC_DECIMAL_MARK, ".").removeprefix("'")
    if not text.isascii():
        text = "".join(str(unicodedata.decimal(character, character)) for character in text)
    if re.search(r"[0-9][Ee][+-]?[0-9]", text):
        raise ValueError("is in scientific notation, which rounds; write the sum out in full")
    if len(text) > LONGEST_SUM or not (parts := _PARTS.fullmatch(text)):
        raise ValueError(_UNCLEAR)
    before, after = parts["before"], _NO_CENTS.sub("", parts["after"])
    if "-" in before or after.strip().startswith("-") or after.endswith("-") or "(" in before:
        raise ValueError(NEGATIVE)
    marks = tuple(mark for side in (before.removeprefix("+"), after) for mark in marks_in(side))
    digits = parts["digits"]
    readings = {mark: value for mark in DECIMAL_MARKS if (value := _value(digits, mark)) is not None}
    if not readings or not all(map(meanings, marks)):
        raise ValueError(_UNCLEAR)
    return Written(readings, marks)


def marks_in(text: str) -> list[str]:
    """The words beside a sum. One mark may be written in two, as "US $" is."""
    words = text.split()
    return words if all(map(meanings, words)) or not meanings("".join(words)) else ["".join(words)]


def read_sum(text: str, currency: str, *, places: int | None = None) -> Decimal:
    """The one value that the text can have in this currency. `places` are its decimals, if not the usual."""
    text = text.strip()
    try:
        written = readings_of(text)
        if foreign := [mark for mark in written.currency_marks if currency not in meanings(mark)]:
            raise ValueError(f"is in {foreign[0]}, but this sum must be in {currency}")
        return parse_amount(_one_value(written, "," in text.translate(_SIGNS), currency, places))
    except ValueError as error:
        shown = "".join(filter(str.isprintable, text[:LONGEST_SUM]))
        raise ValueError(f'"{shown}" {error}') from None


def _one_value(written: Written, by_comma: bool, currency: str, places: int | None) -> Decimal:
    small, large = min(written.readings.values()), max(written.readings.values())
    places = decimals(currency) if places is None else places
    # What has two values is like 1.200 or 1,200: a thousand and more, or one with three decimals.
    if small == large or (places >= 3 and not by_comma):
        return small
    if currency in _POINT_BETWEEN_THOUSANDS or (places == 0 and by_comma):
        return large
    raise ValueError(f"could be {large:f} or {small.normalize():f}; write it with no thousands separator")


def _value(digits: str, mark: DecimalMark) -> Decimal | None:
    whole, found, fraction = digits.partition(mark)
    if (found and not fraction.isdigit()) or not (whole.isdigit() or not whole or _GROUPED.fullmatch(whole)):
        return None
    return Decimal(re.sub("[^0-9]", "", whole) + "." + fraction)
