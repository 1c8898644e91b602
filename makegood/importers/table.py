"""Finds the jobs in a table: below its header, among its totals and remarks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from makegood.domain.errors import InvalidInput
from makegood.importers.amounts import read_written
from makegood.importers.cells import Grid, Line, column_letter, has_digit, quote
from makegood.importers.headers import Columns, find_header, likeness, read_header
from makegood.importers.rows import DecimalMark, Hints, JobFile, JobRow
from makegood.importers.table_jobs import ID_FIELDS, RowReader
from makegood.importers.values import KEPT_DIGITS, PLACEHOLDERS, is_long_and_intact

_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|итого|всего|รวม|รวมทั้งหมด|รวมทั้งสิ้น|ยอดรวม|合计|总计|小计)"
    r"( [^\W\d]+)?\s*(\(.*\))?\s*[:：]?",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=_+:* ]{3,}|```\w*")
_COMMENT = re.compile(r"#+ +[^\W\d]|//")
_MOST_LISTED = 5


@dataclass
class _Rows:
    """The first few of some rows, and how many there are."""

    first: list[str] = field(default_factory=list)
    count: int = 0

    def add(self, number: int, text: str = "") -> None:
        self.count += 1
        if self.count <= _MOST_LISTED:
            self.first.append(f"{number} {quote(text)}" if text else str(number))

    def __str__(self) -> str:
        more = f" and {self.count - _MOST_LISTED} more" if self.count > _MOST_LISTED else ""
        return f"row{'s' if self.count > 1 else ''} {', '.join(self.first)}{more}"


def read_table(grid: Grid, hints: Hints) -> JobFile:
    with closing(grid.lines()) as lines:
        header = find_header(lines)
    if header is None:
        raise InvalidInput(_no_header(grid))
    reader = RowReader(read_header(header), hints, grid.separator, {}, set())
    notes = _survey(grid, header, reader)
    return JobFile("table", (*grid.notes, *notes), partial(_jobs, grid, header, reader))


def _no_header(grid: Grid) -> str:
    with closing(grid.lines()) as lines:
        first = next(lines, None)
    if first is None:
        return "holds no jobs"
    if grid.doubt:
        return grid.doubt
    found = ", ".join(map(quote, islice(filter(None, first.cells), _MOST_LISTED)))
    return f'found no header row with "Order ID" or "Customer ID"; add one (row {first.number} has {found})'


def _jobs(grid: Grid, header: Line, reader: RowReader) -> Iterator[JobRow]:
    for line, skipped in _sorted_out(grid, header, reader.columns):
        if not skipped:
            yield reader.read(line)


def _sorted_out(grid: Grid, header: Line, columns: Columns) -> Iterator[tuple[Line, str | None]]:
    """Each row but the header, with what it is if it is no job."""
    key = columns.fields.get("order_id", columns.fields.get("customer_id", 0))
    for line in grid.lines():
        if line.number < header.number:
            yield line, "what stands above the header"
        elif line.number > header.number:
            # Nearly every row is told by this alone, which keeps a pass fast.
            ordinary = key < len(line.cells) and has_digit(cell := line.cells[key]) and " " not in str(cell)
            yield line, None if ordinary else _not_a_job(line, columns, key)


def _not_a_job(line: Line, columns: Columns, key: int) -> str | None:
    texts = {index: str(cell) for index, cell in enumerate(line.cells) if cell}
    if columns.repeated_by(line.cells):
        return "the repeated header"
    if likeness(line.cells) > 1 and find_header([line]) and not any(map(has_digit, texts.values())):
        raise InvalidInput(
            f"row {line.number} starts a table with other columns; put it in a file of its own"
        )
    if all(_RULE.fullmatch(text) for text in texts.values()):
        return "the ruled line"
    labels = [index for index, text in texts.items() if _TOTAL.fullmatch(text)]
    claims = [columns.fields.get(name) for name in (*ID_FIELDS, "reason", "message")]
    if labels and all(index in labels or index not in texts for index in claims):
        return "the totals"
    (index, text), *more = texts.items()
    if index == 0 and columns.fields.get("message") != 0 and _COMMENT.match(text):
        return "the remark"
    # A sentence alone in a row is no order's id, though --reason would make a job of it.
    is_sentence = len(text.split()) > 2 or ": " in text
    if not more and is_sentence and index in (0, key) and columns.fields.get("message") != index:
        # One that starts with an id may be a row with the wrong separator, and must not vanish.
        return None if has_digit(text.split()[0]) or re.search(r"\d[,;\t|]\S", text) else "the remark"
    return None


def _survey(grid: Grid, header: Line, reader: RowReader) -> list[str]:
    """One pass that teaches the reader what only whole columns show, and returns the notes."""
    columns = reader.columns
    skipped: dict[str, _Rows] = defaultdict(_Rows)
    short, blanked = _Rows(), _Rows()
    marks: dict[str, set[DecimalMark]] = defaultdict(set)
    unnamed: set[int] = set()
    last_field, counts_rows, jobs = max(columns.fields.values()), "id" in columns.fields, 0
    for line, what in _sorted_out(grid, header, columns):
        cells = line.cells
        if what:
            skipped[what].add(line.number, "" if "repeated" in what else str(next(filter(None, cells))))
            continue
        if reader.misshapen(line):
            continue
        jobs += 1
        if grid.separator and len(cells) <= last_field:
            short.add(line.number)
        if len(cells) > len(columns.names) or not all(columns.names):
            named = len(columns.names)
            unnamed.update(i for i, cell in enumerate(cells) if cell and (i >= named or not columns.names[i]))
        placeholder = False
        for name, index in columns.fields.items():
            cell = cells[index] if index < len(cells) else ""
            if name == "id" and counts_rows:
                counts_rows = str(cell) == str(jobs)
            if not cell or not isinstance(cell, str):
                continue
            if grid.doubt and not cell.isascii():
                raise InvalidInput(f"row {line.number}, {columns.label(name)}: {grid.doubt}")
            if cell.lower() in PLACEHOLDERS:
                placeholder = True
            elif name in ("amount", "cost_cap_usd"):
                with suppress(ValueError):
                    if mark := read_written(cell).proves:
                        marks[name].add(mark)
            elif len(cell) > KEPT_DIGITS and is_long_and_intact(cell):
                reader.intact_ids.add(name)
        if placeholder:
            blanked.add(line.number)
    reader.marks.update({name: next(iter(found)) for name, found in marks.items() if len(found) == 1})

    notes = [f"Left out {what}: {rows}." for what, rows in skipped.items()]
    for name, found in marks.items():
        if "," in found and not reader.hints.decimal:
            how = "is a comma" if len(found) == 1 else "is a comma in some rows and a point in others"
            notes.append(f"In {columns.label(name)}, the decimal mark {how}.")
    if others := [
        *map(quote, columns.others.values()),
        *(f"column {column_letter(i)}" for i in sorted(unnamed)),
    ]:
        notes.append(f"Not understood, and only kept in each job's metadata: {', '.join(others)}.")
    if short.count:
        notes.append(f"Cells missing at the end count as empty: {short}.")
    if blanked.count:
        notes.append(f'Cells such as "-" or "N/A" count as empty: {blanked}.')
    if counts_rows and jobs > 1:
        notes.append(
            f"The ids in {columns.label('id')} only count the rows, so another file's will clash with them. "
            "Without that column, each id comes from the row's claim."
        )
    return notes
