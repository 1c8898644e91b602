"""Reads one JSON object, an array of them, or JSON Lines."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import NoReturn

from makegood.domain.errors import InvalidInput
from makegood.settings.files import decode

_BLANK = re.compile(r"[\s\ufeff]*")


@dataclass(frozen=True)
class Row:
    """`place` says where in the file it stands, as in "line 3"."""

    place: str
    value: object


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field {name!r} is given twice")
        fields[name] = value
    return fields


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


_DECODER = json.JSONDecoder(
    parse_float=Decimal, parse_constant=_no_constant, object_pairs_hook=_without_repeats
)


def read_json(data: bytes) -> list[Row]:
    try:
        text = decode(data)
    except ValueError as error:
        raise InvalidInput(str(error)) from None
    rows = []
    line, counted, position = 1, 0, 0
    while (position := _after_blanks(text, position)) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            # An unfinished line is only noticed on the next, so its start is named too.
            start = f", in what starts on line {line}" if error.lineno != line else ""
            raise InvalidInput(
                f"line {error.lineno}, column {error.colno}: not JSON ({error.msg}){start}"
            ) from None
        except (ValueError, ArithmeticError) as error:
            raise InvalidInput(f"line {line}: {error}") from None
        except RecursionError:
            raise InvalidInput(f"line {line}: nested too deeply") from None
        if isinstance(value, list):
            rows += [Row(f"entry {number}", item) for number, item in enumerate(value, 1)]
        else:
            rows.append(Row(f"line {line}", value))
    return rows


def _after_blanks(text: str, position: int) -> int:
    blanks = _BLANK.match(text, position)
    assert blanks
    return blanks.end()
