"""What only a pass over a whole table shows: how to read its columns, and what to tell the user."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from makegood.domain.errors import InvalidInput
from makegood.domain.sums import DecimalMark
from makegood.importers.amounts import read_written
from makegood.importers.cells import Grid, GridRow, column_letter, quote
from makegood.importers.columns import Columns, option
from makegood.importers.headers import key_of
from makegood.importers.rows import Hints
from makegood.importers.table_jobs import SUM_FIELDS
from makegood.importers.values import KEPT_DIGITS, PLACEHOLDERS, count_in, has_size, is_long_and_intact

MOST_LISTED = 5


@dataclass
class _Rows:
    """The first few of some rows, and how many there are."""

    first: list[str] = field(default_factory=list)
    count: int = 0

    def add(self, number: int, text: str = "") -> None:
        self.count += 1
        if self.count <= MOST_LISTED:
            self.first.append(f"{number} {quote(text)}" if text else str(number))

    def __str__(self) -> str:
        more = f" and {self.count - MOST_LISTED} more" if self.count > MOST_LISTED else ""
        return f"row{'s' if self.count > 1 else ''} {', '.join(self.first)}{more}"


class Survey:
    def __init__(self, grid: Grid, columns: Columns) -> None:
        self._grid, self._columns = grid, columns
        self._last_field = max(columns.fields.values(), default=0)
        self._jobs = 0
        self._ids_count_rows = "id" in columns.fields
        self._left_out: dict[str, _Rows] = defaultdict(_Rows)
        self._short, self._with_placeholders = _Rows(), _Rows()
        self._sized = _Rows()
        self._numbers: set[int] = set()
        self._headless: set[int] = set()
        self._marks_seen: dict[str, set[DecimalMark]] = defaultdict(set)
        self.intact_ids: set[str] = set()

    @property
    def decimal_marks(self) -> dict[str, DecimalMark]:
        """By field, where the column's cells agree on one."""
        return {name: next(iter(marks)) for name, marks in self._marks_seen.items() if len(marks) == 1}

    def leave_out(self, what: str, number: int, text: str) -> None:
        self._left_out[what].add(number, text)

    def add(self, line: GridRow) -> None:
        """Take in a row that is a job."""
        cells, columns = line.cells, self._columns
        self._jobs += 1
        if self._grid.separator and len(cells) <= self._last_field:
            self._short.add(line.number)
        if len(cells) > len(columns.names) or not all(columns.names):
            self._headless.update(i for i, cell in enumerate(cells) if cell and not columns.has_header(i))
        by_field = {name: cells[index] for name, index in columns.fields.items() if index < len(cells)}
        self._ids_count_rows = self._ids_count_rows and str(by_field.get("id")) == str(self._jobs)
        texts = {name: cell for name, cell in by_field.items() if cell and isinstance(cell, str)}
        if any(text.lower() in PLACEHOLDERS for text in texts.values()):
            self._with_placeholders.add(line.number)
        if "items" in by_field and by_field["items"] and not by_field.get("quantity"):
            if columns.lists_codes and has_size(by_field["items"]):
                self._sized.add(line.number, str(by_field["items"]))
            self._numbers.update(
                index
                for index, cell in enumerate(cells)
                if (index in columns.others or not columns.has_header(index))
                and count_in(cell) not in (None, 1)
            )
        for name, text in texts.items():
            if self._grid.doubt and not text.isascii():
                raise InvalidInput(f"row {line.number}, {columns.label(name)}: {self._grid.doubt}")
            if name in SUM_FIELDS:
                with suppress(ValueError):
                    if mark := read_written(text).decimal_mark:
                        self._marks_seen[name].add(mark)
            elif len(text) > KEPT_DIGITS and is_long_and_intact(text):
                self.intact_ids.add(name)

    def notes(self, hints: Hints) -> Iterator[str]:
        columns = self._columns
        if columns.export:
            yield (
                f"This is {columns.export.name}, with the order in {columns.label('order_id')}. Its sums and "
                "other details are left out."
            )
        if "items" in columns.export_fields:
            yield (
                f"A reason that concerns items claims each row's {columns.label('items')}, as many as "
                f"{columns.label('quantity')} says. Each such row gets a refund and a message of its own."
            )
        for what, rows in self._left_out.items():
            yield f"Left out {what}: {rows}."
        for name, marks in self._marks_seen.items():
            if "," in marks and not hints.decimal:
                how = "is a comma" if len(marks) == 1 else "is a comma in some rows and a point in others"
                yield f"In {columns.label(name)}, the decimal mark {how}."
        headless = [f"column {column_letter(index)}" for index in sorted(self._headless)]
        if others := [*map(quote, columns.others.values()), *headless]:
            yield f"Not understood, and only kept in each job's metadata: {', '.join(others)}."
        for index in sorted(self._numbers.difference(columns.counts))[:MOST_LISTED]:
            if not columns.has_header(index):
                yield f"The numbers in column {column_letter(index)} are not read as quantities."
            elif key_of(columns.names[index]) not in columns.named:
                name = columns.names[index]
                yield f"If {quote(name)} is the quantity, add {option('quantity', name)}."
        if self._sized.count:
            yield f"Read as one item with its size, and not as a quantity: {self._sized}."
        if self._short.count:
            yield f"Cells missing at the end count as empty: {self._short}."
        if self._with_placeholders.count:
            yield f'Cells such as "-" or "N/A" count as empty: {self._with_placeholders}.'
        if self._ids_count_rows and self._jobs > 1:
            yield (
                f"The ids in {columns.label('id')} only count the rows, so another file's will clash with "
                "them. Without that column, each id comes from the row's claim."
            )
