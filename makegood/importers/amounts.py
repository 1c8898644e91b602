"""Sums of money as people type them and as spreadsheets show them."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple

from makegood.domain.money import decimals, parse_amount
from makegood.importers.cells import Number, quote
from makegood.importers.currencies import meanings
from makegood.importers.rows import DecimalMark

_SIGNS = str.maketrans("，．’\xa0\u202f\u2009＄−–（）", ",.'   $--()")
_PARTS = re.compile(
    r"(?P<before>[^0-9]*?)(?P<digits>(?:(?<![^\W\d])[.,])?[0-9](?:[0-9.,' ]*[0-9])?)(?P<after>[^0-9]*)"
)
_NO_CENTS = re.compile(r"^[.,]-{1,2}|^[.,](?= |$)")
# In threes, or in the Indian way: 12,34,567.
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([., '])(?:(?:[0-9]{3}\1)*|(?:[0-9]{2}\1)+)[0-9]{3}")
_FORMAT_PART = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(General|.)', re.IGNORECASE
)
_DECIMAL_MARKS: tuple[DecimalMark, ...] = (".", ",")


class Format(NamedTuple):
    """A number format's digit pattern, and the text that it shows around the digits."""

    pattern: str
    words: str


@lru_cache(maxsize=256)
def split_format(code: str) -> Format:
    pattern, words = "", ""
    for quoted, escaped, currency, plain in _FORMAT_PART.findall(code):
        if plain == ";":
            break
        if plain.lower() == "general" or plain in tuple("0#?.,%Ee+/@"):
            pattern += plain if len(plain) == 1 else "@"
        else:
            words += quoted + escaped + currency + plain
    return Format(pattern, words.strip())


@dataclass(frozen=True)
class Written:
    """A sum's value under each decimal mark that it allows, and the currency marks beside it."""

    readings: dict[DecimalMark, Decimal]
    currency_marks: tuple[str, ...] = ()

    @property
    def decimal_mark(self) -> DecimalMark | None:
        """None if the sum can be read with either."""
        return next(iter(self.readings)) if len(self.readings) == 1 else None


@lru_cache(maxsize=4096)
def read_written(cell: str | Number) -> Written:
    if isinstance(cell, Number):
        return _from_number(cell)
    text = cell.translate(_SIGNS).removeprefix("'")
    if not text.isascii():
        text = "".join(str(unicodedata.decimal(character, character)) for character in text)
    unclear = ValueError(f"{quote(cell)} is not an amount; write it like 12.50")
    if re.search(r"[0-9][Ee][+-]?[0-9]", text):
        raise ValueError(f"{quote(cell)} is in scientific notation, which rounds; write the sum out in full")
    if len(text) > 60 or not (parts := _PARTS.fullmatch(text)):
        raise unclear
    before, after = parts["before"], _NO_CENTS.sub("", parts["after"])
    if "-" in before or after.strip().startswith("-") or after.endswith("-") or "(" in before:
        raise _negative(cell)
    marks = tuple(mark for side in (before.removeprefix("+"), after) for mark in side.split())
    digits = parts["digits"]
    readings = {mark: value for mark in _DECIMAL_MARKS if (value := _value(digits, mark)) is not None}
    if not readings or not all(map(meanings, marks)):
        raise unclear
    return Written(readings, marks)


def _negative(cell: str | Number) -> ValueError:
    return ValueError(f"{quote(cell)} is negative; write the sum to pay with no minus or brackets")


def _value(digits: str, mark: DecimalMark) -> Decimal | None:
    whole, found, fraction = digits.partition(mark)
    if (found and not fraction.isdigit()) or not (whole.isdigit() or not whole or _GROUPED.fullmatch(whole)):
        return None
    return Decimal(re.sub("[^0-9]", "", whole) + "." + fraction)


def _from_number(cell: Number) -> Written:
    if cell.value < 0:
        raise _negative(cell)
    value = parse_amount(cell.value)
    pattern, words = split_format(cell.format)
    marks = tuple(words.split())
    if (
        "%" in pattern
        or "/" in pattern
        or pattern.endswith(",")
        or ",." in pattern
        or not all(map(meanings, marks))
    ):
        raise ValueError(f"holds {value:f} but is shown as {quote(cell.format)}; format it as a plain number")
    if "@" not in pattern and "E" not in pattern.upper():
        places = min(len(pattern.partition(".")[2]), 12)
        shown = value.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
        if shown != value:
            raise ValueError(f"shows {shown:f} but holds {value:f}; type the sum that you mean, or use ROUND")
    return Written(dict.fromkeys(_DECIMAL_MARKS, value), marks)


def choose(
    cell: str | Number, currency: str | None, stated: DecimalMark | None, in_column: DecimalMark | None
) -> Decimal:
    """The cell's one value. `in_column` is the mark that the column's other cells agree on."""
    readings = read_written(cell).readings
    if stated:
        if stated not in readings:
            raise ValueError(f'{quote(cell)} does not fit --decimal "{stated}"; correct one of them')
        return readings[stated]
    small, large = min(readings.values()), max(readings.values())
    if small == large:
        return small
    # What is left is like 1,234: a thousand and more, or one with three decimals.
    places = decimals(currency) if currency else 3
    if in_column and (readings[in_column] == large or places >= 3):
        return readings[in_column]
    if not in_column and places == 0:
        return large
    raise ValueError(
        f"{quote(cell)} could be {large:f} or {small.normalize():f}; "
        "write it with no thousands separator, or name the decimal mark with --decimal"
    )
