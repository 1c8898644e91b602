"""Finds the jobs in a table: below its header, among its totals and remarks."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice

from makegood.domain.errors import InvalidInput
from makegood.importers.cells import Grid, GridRow, has_digit, quote
from makegood.importers.columns import Columns, read_header
from makegood.importers.headers import find_header, likeness
from makegood.importers.order_lines import adds_no_claim
from makegood.importers.rows import Hints, JobFile, JobRow, UnclearColumns
from makegood.importers.survey import MOST_LISTED, Survey
from makegood.importers.table_jobs import ID_FIELDS, RowReader

_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|итого|всего|รวม|รวมทั้งหมด|รวมทั้งสิ้น|ยอดรวม|合计|总计|小计)"
    r"( [^\W\d]+)?\s*(\(.*\))?\s*[:：]?",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=_+:* ]{3,}|```\w*")
_COMMENT = re.compile(r"#+ +[^\W\d]|//")
_REPEATED_HEADER = "the repeated header"


def read_table(grid: Grid, hints: Hints) -> JobFile:
    with closing(grid.lines()) as lines:
        header = find_header(lines, hints.named)
    if header is None:
        raise InvalidInput(_no_header(grid))
    columns = read_header(header, hints.named)
    reader = RowReader(columns, hints, grid.separator, {}, frozenset())
    try:
        survey = _surveyed(grid, header, reader)
    except InvalidInput as error:
        raise InvalidInput(*columns.problems, *error.args) from None
    reader = replace(reader, decimal_marks=survey.decimal_marks, intact_ids=frozenset(survey.intact_ids))
    if columns.problems:
        raise UnclearColumns(columns.problems, columns.in_doubt, _jobs(grid, header, reader))
    return JobFile("table", (*grid.notes, *survey.notes(hints)), partial(_jobs, grid, header, reader))


def _surveyed(grid: Grid, header: GridRow, reader: RowReader) -> Survey:
    survey = Survey(grid, reader.columns)
    for line, what in _sorted_out(grid, header, reader):
        if what:
            first_cell = "" if what == _REPEATED_HEADER else str(next(filter(None, line.cells)))
            survey.leave_out(what, line.number, first_cell)
        elif not reader.misshapen(line):
            survey.add(line)
    return survey


def _no_header(grid: Grid) -> str:
    with closing(grid.lines()) as lines:
        first = next(lines, None)
    if first is None:
        return "holds no jobs"
    if grid.doubt:
        return grid.doubt
    found = ", ".join(map(quote, islice(filter(None, first.cells), MOST_LISTED)))
    return (
        'found no header row with "Order ID" or "Customer ID"; add one, or name the column with '
        f"--column order_id=HEADER (row {first.number} has {found})"
    )


def _jobs(grid: Grid, header: GridRow, reader: RowReader) -> Iterator[JobRow]:
    for line, skipped in _sorted_out(grid, header, reader):
        if not skipped:
            yield reader.read(line)


def _sorted_out(grid: Grid, header: GridRow, reader: RowReader) -> Iterator[tuple[GridRow, str | None]]:
    """Each row but the header, with what it is if it is no job."""
    columns, above = reader.columns, None
    key = columns.fields.get("order_id", columns.fields.get("customer_id", 0))
    for line in grid.lines():
        if line.number < header.number:
            yield line, "what stands above the header"
        elif line.number > header.number:
            # Nearly every row is told by this alone, which keeps a pass fast.
            ordinary = key < len(line.cells) and has_digit(cell := line.cells[key]) and " " not in str(cell)
            what = None if ordinary else _not_a_job(line, columns, key)
            if columns.lists_lines and not (what or reader.misshapen(line)):
                what = adds_no_claim(line, above, columns, reader.hints)
                above = above if what else line
            yield line, what


def _not_a_job(line: GridRow, columns: Columns, key: int) -> str | None:
    texts = {index: str(cell) for index, cell in enumerate(line.cells) if cell}
    if columns.repeated_by(line.cells):
        return _REPEATED_HEADER
    if not any(map(has_digit, texts.values())) and likeness(line.cells, columns.named) > 1:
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
