"""The cells of a table, as the CSV and xlsx readers hand them on."""

import re
from collections.abc import Callable, Generator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Number:
    """A workbook's numeric cell, with the format in which it is shown."""

    value: Decimal
    format: str = "General"

    def __str__(self) -> str:
        digits = f"{self.value:f}"
        return digits.zfill(len(self.format)) if set(self.format) == {"0"} and digits.isdigit() else digits


@dataclass(frozen=True, slots=True)
class Unusable:
    """A cell that may go into metadata as `text`, but that no field of a job may come from."""

    text: str
    why: str

    def __str__(self) -> str:
        return self.text


Cell = str | Number | Unusable

# A spreadsheet's own limit.
MOST_COLUMNS = 16_384
MOST_ROW_BYTES = 4 << 20
ROW_LIMIT = f"over {MOST_COLUMNS:,} cells or {MOST_ROW_BYTES >> 20} MB"


class GridRow(NamedTuple):
    """A row that is not empty, numbered as a spreadsheet shows it. Its cells are trimmed."""

    number: int
    cells: list[Cell]
    hidden: bool = False

    def text(self, index: int) -> str:
        return str(self.cells[index]) if index < len(self.cells) else ""


@dataclass(frozen=True)
class Grid:
    """`separator` is None for a workbook. `doubt` stops the import if a job's text is not ASCII."""

    lines: Callable[[], Generator[GridRow]]
    notes: tuple[str, ...] = ()
    separator: str | None = None
    doubt: str | None = None


_INVISIBLE = "\ufeff\u200b\u200e\u200f\u202a\u202c\u202d\u2060\x1a\0"
_EDGES = _INVISIBLE + "".join(character for character in map(chr, range(0x3001)) if character.isspace())
_DIGIT = re.compile(r"\d")


def trim(text: str) -> str:
    """Without the spaces and invisible marks that copying and pasting leaves at the ends."""
    return text.strip(_EDGES)


def has_digit(cell: Cell) -> bool:
    return _DIGIT.search(str(cell)) is not None


def quote(cell: Cell) -> str:
    """A cell for a message: short, on one line, and with nothing that a terminal would obey."""
    text = str(cell)
    short = text if len(text) <= 40 else text[:39] + "…"
    return '"' + "".join(character if character.isprintable() else " " for character in short) + '"'


def column_letter(index: int) -> str:
    before, last = divmod(index, 26)
    return (column_letter(before - 1) if before else "") + chr(ord("A") + last)
