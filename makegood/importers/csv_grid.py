"""Reads CSV and its kin, with any common separator."""

import csv
import re
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

from makegood.domain.errors import InvalidInput
from makegood.importers.cells import Cell, Grid, GridRow, trim
from makegood.importers.encodings import Encoding
from makegood.importers.headers import MOST_TITLE_ROWS, likeness

_SEPARATORS = ",;\t|"
_SEP_LINE = re.compile(r'\ufeff?"?sep=([^"\n])"?[,;\t ]*\n?', re.IGNORECASE)


def open_csv(path: Path, encoding: Encoding) -> Grid:
    with path.open(encoding=encoding.codec) as file:
        declared = _SEP_LINE.fullmatch(file.readline(100))
    # Counting separators would be misled by a title, decimal commas or lists of items. The header is not.
    separator = max(
        (declared[1] if declared else "") + _SEPARATORS,
        key=lambda separator: _best_header(path, encoding.codec, separator),
    )
    lines = partial(_lines, path, encoding.codec, separator)
    return Grid(lines, (encoding.note,) if encoding.note else (), separator, encoding.doubt)


def _best_header(path: Path, codec: str, separator: str) -> tuple[int, int]:
    best = (0, 0)
    with closing(_lines(path, codec, separator, strict=False)) as lines, suppress(InvalidInput):
        for line in islice(lines, MOST_TITLE_ROWS):
            if known := likeness(line.cells):
                best = max(best, (known, len(line.cells)))
    return best


def _lines(path: Path, codec: str, separator: str, strict: bool = True) -> Generator[GridRow]:
    with path.open(encoding=codec) as file:
        first = file.readline().removeprefix("\ufeff")
        # A spreadsheet neither shows nor counts a `sep=` line.
        text = file if _SEP_LINE.fullmatch(first) else chain([first], file)
        number = 0
        try:
            for record in csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict):
                number += 1
                cells: list[Cell] = [trim(cell) for cell in record]
                if any(cells):
                    yield GridRow(number, cells)
        except csv.Error as error:
            # Reading on would let one stray quote swallow the rows after it.
            cause = "a cell is too long, or its" if "limit" in str(error) else "a cell's"
            raise InvalidInput(
                f"row {number + 1}: {cause} opening quote is not closed at its end; "
                'close it, and write a quote inside it as ""'
            ) from None
