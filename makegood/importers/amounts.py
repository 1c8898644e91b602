"""Sums of money in the cells of a table."""

import re
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple

from makegood.domain.currency_marks import meanings
from makegood.domain.money import decimals, parse_amount
from makegood.domain.sums import DECIMAL_MARKS, NEGATIVE, DecimalMark, Written, marks_in, readings_of
from makegood.importers.cells import Number, quote

_FORMAT_PART = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(General|.)', re.IGNORECASE
)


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


@lru_cache(maxsize=4096)
def read_written(cell: str | Number) -> Written:
    if isinstance(cell, Number):
        return _from_number(cell)
    try:
        return readings_of(cell)
    except ValueError as error:
        raise ValueError(f"{quote(cell)} {error}") from None


def _from_number(cell: Number) -> Written:
    if cell.value < 0:
        raise ValueError(f"{quote(cell)} {NEGATIVE}")
    value = parse_amount(cell.value)
    pattern, words = split_format(cell.format)
    marks = tuple(marks_in(words))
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
    return Written(dict.fromkeys(DECIMAL_MARKS, value), marks)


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
