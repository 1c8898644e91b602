"""Reads one JSON object, an array of them, or JSON Lines."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NoReturn, TextIO

from pydantic import ValidationError

from makegood.domain.base import M
from makegood.domain.errors import InvalidInput, explain
from makegood.domain.money import json_number
from makegood.settings.text import decode

_BLANK = re.compile(r"[\s\ufeff\x1a]*")
_NEXT_RECORD = re.compile(r"[^\n]*(?:\s*\n\ufeff?(?=\{)|\s*\Z)")
_CHUNK = 1 << 16
MOST_AT_ONCE = 32 << 20
_MOST_VALUES = 3_000_000
_TOO_LARGE = (
    f"a line or an array has over {MOST_AT_ONCE >> 20} MB or {_MOST_VALUES:,} values; "
    "write JSON Lines, with one object on each"
)


@dataclass(frozen=True)
class Row:
    """`place` says where in the file it stands, as in "line 3"."""

    place: str
    value: object

    def read_as(self, model: type[M], source: str) -> M:
        """`source` names the file in an error."""
        try:
            return model.model_validate(self.value)
        except ValidationError as error:
            raise InvalidInput(f"{source}: {self.place}: {explain(error)}") from None


@dataclass(frozen=True)
class Broken:
    """A line of JSON Lines that cannot be read. `message` is the problem with its place."""

    place: str
    problem: str
    message: str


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
    parse_float=json_number, parse_constant=_no_constant, object_pairs_hook=_without_repeats
)


def read_json(data: bytes, most: int | None = None) -> list[Row]:
    try:
        text = decode(data)
    except ValueError as error:
        raise InvalidInput(str(error)) from None
    return list(islice(sound_rows(io.StringIO(text)), most))


def sound_rows(file: TextIO) -> Iterator[Row]:
    for row in stream_json(file):
        if isinstance(row, Broken):
            raise InvalidInput(row.message)
        yield row


def stream_json(file: TextIO) -> Iterator[Row | Broken]:
    """Holds one value at a time. A fault raises InvalidInput, unless the next line starts afresh."""
    text, position, counted, line, ended = "", 0, 0, 1, False
    while True:
        position = _after_blanks(text, position)
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, position = _DECODER.raw_decode(text, position)
        except (ValueError, ArithmeticError, RecursionError) as error:
            following = _NEXT_RECORD.match(text, position)
            # The text ends at a line's end, so a value that is merely cut off fails at the very end.
            cut_off = isinstance(error, json.JSONDecodeError) and error.pos == len(text)
            if not ended and (cut_off or (following and following.end() == len(text))):
                start = text.rfind("\n", 0, position) + 1
                more = file.read(max(_CHUNK, min(len(text) - start, MOST_AT_ONCE - len(text) + start)))
                more += file.readline(MOST_AT_ONCE + 1)
                text, position, ended = text[start:] + more, position - start, not more
                if len(text) > MOST_AT_ONCE or sum(map(text.count, ",[{")) > _MOST_VALUES:
                    raise InvalidInput(f"line {line}: {_TOO_LARGE}") from None
                counted = position
                continue
            if position == len(text):
                return
            broken = _broken(error, line, text.count("\n", 0, position) + 1)
            if not following or text[position] == "[":
                raise InvalidInput(broken.message) from None
            yield broken
            position = following.end()
            continue
        if isinstance(value, list):
            yield from (Row(f"entry {number}", item) for number, item in enumerate(value, 1))
        else:
            yield Row(f"line {line}", value)


def _broken(error: Exception, line: int, line_in_text: int) -> Broken:
    place = f"line {line}"
    if not isinstance(error, json.JSONDecodeError):
        problem = "nested too deeply" if isinstance(error, RecursionError) else str(error)
        if isinstance(error, ArithmeticError):
            problem = "a number is too large"
        return Broken(place, problem, f"{place}: {problem}")
    cause = f"not JSON ({_cause(error)})"
    found = f"line {line + error.lineno - line_in_text}, column {error.colno}"
    if error.lineno == line_in_text:
        return Broken(place, f"{cause} at column {error.colno}", f"{found}: {cause}")
    # An unfinished line is only noticed on the next, so its start is named too.
    return Broken(place, "not JSON (the line is unfinished)", f"{found}: {cause}, in what starts on {place}")


def _cause(error: json.JSONDecodeError) -> str:
    """The decoder's words, or plainer ones for the slips of typing by hand."""
    here = error.doc[error.pos : error.pos + 2]
    if here.startswith(("//", "/*", "#")):
        return "comments are not allowed"
    if here == "``":
        return "remove the lines with ```"
    if here.startswith(("'", "“", "”", "‘")):
        return 'text needs straight double quotes, "like this"'
    if here.startswith(("}", "]")) and error.doc[: error.pos].rstrip().endswith(","):
        return "remove the comma before the closing bracket"
    return error.msg.removesuffix(" at")


def _after_blanks(text: str, position: int) -> int:
    blanks = _BLANK.match(text, position)
    assert blanks
    return blanks.end()
