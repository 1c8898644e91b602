"""Reads CSV and its kin, with any common separator."""

import csv
import re
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from makegood.domain.errors import InvalidInput
from makegood.importers.cells import MOST_COLUMNS, MOST_ROW_BYTES, ROW_LIMIT, Cell, Grid, GridRow, trim
from makegood.importers.encodings import Encoding
from makegood.importers.exports import AMAZON, recognise
from makegood.importers.headers import MOST_TITLE_ROWS, Named, key_of, likeness

_SEPARATORS = ",;\t|"
_SEP_LINE = re.compile(r'\ufeff?"?sep=([^"\n])"?[,;\t ]*\n?', re.IGNORECASE)


def open_csv(path: Path, encoding: Encoding, named: Named) -> Grid:
    with path.open(encoding=encoding.codec) as file:
        first = file.readline(1 << 16)
    declared = _SEP_LINE.fullmatch(first[:100])
    # Counting separators would be misled by a title, decimal commas or lists of items. The header is not.
    separator = max(
        (declared[1] if declared else "") + _SEPARATORS,
        key=lambda separator: _best_header(path, encoding.codec, separator, named),
    )
    amazon = separator == "\t" and recognise([key_of(name) for name in first.split("\t")]) is AMAZON
    quotes = not amazon or _quotes_pair_up(path, encoding.codec)
    lines = partial(_lines, path, encoding.codec, separator, quotes=quotes)
    return Grid(lines, (encoding.note,) if encoding.note else (), separator, encoding.doubt)


def _quotes_pair_up(path: Path, codec: str) -> bool:
    """Amazon quotes nothing, so a product's name may open a quote. A spreadsheet that saved it again does."""
    try:
        cells = (str(cell) for line in _lines(path, codec, "\t") for cell in line.cells)
        return not any("\t" in cell and "\n" in cell for cell in cells)
    except InvalidInput:
        return False


def _best_header(path: Path, codec: str, separator: str, named: Named) -> tuple[int, int]:
    best = (0, 0)
    with closing(_lines(path, codec, separator, strict=False)) as lines, suppress(InvalidInput):
        for line in islice(lines, MOST_TITLE_ROWS):
            if known := likeness(line.cells, named):
                best = max(best, (known, len(line.cells)))
    return best


def _lines(
    path: Path, codec: str, separator: str, *, strict: bool = True, quotes: bool = True
) -> Generator[GridRow]:
    number, size = 0, 0

    def too_long() -> InvalidInput:
        return InvalidInput(f"row {number + 1} has {ROW_LIMIT}; put each job in a row of its own")

    def text(file: TextIO) -> Iterator[str]:
        nonlocal size
        line = file.readline(MOST_ROW_BYTES + 2).removeprefix("\ufeff")
        # A spreadsheet neither shows nor counts a `sep=` line.
        if _SEP_LINE.fullmatch(line):
            line = file.readline(MOST_ROW_BYTES + 1)
        while line:
            if (size := size + len(line)) > MOST_ROW_BYTES:
                raise too_long()
            yield line
            line = file.readline(MOST_ROW_BYTES + 1)

    with path.open(encoding=codec) as file:
        records = csv.reader(
            text(file),
            delimiter=separator,
            skipinitialspace=True,
            strict=strict,
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        )
        try:
            for record in records:
                if len(record) > MOST_COLUMNS:
                    raise too_long()
                number, size = number + 1, 0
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
