"""Picks a workbook's sheet, and reads its cells."""

import re
import zipfile
from collections.abc import Generator
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from makegood.domain.errors import InvalidInput
from makegood.importers.cells import (
    MOST_COLUMNS,
    MOST_ROW_BYTES,
    ROW_LIMIT,
    Cell,
    Grid,
    GridRow,
    Number,
    Unusable,
    quote,
    trim,
)
from makegood.importers.headers import Named, find_header
from makegood.importers.xlsx_archive import (
    TRUE,
    Sheet,
    Style,
    Workbook,
    children,
    open_archive,
    read_workbook,
    text_of,
    unescape,
)

_PLAIN = Style()
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):([A-Z]+)(\d+)["']""")
_MERGED = Unusable("", "is merged with the row above; unmerge the cells and fill in each row")
_NO_RESULT = Unusable("", "is a formula with no saved result; open the file in a spreadsheet and save it")
_MOST_MERGES = 100_000
# Shared texts, merged cells and the gaps in a row cost the file nothing. So the size of a sheet as read is
# held to the file's, with a row and a cell counted as so many characters.
_ROW_SIZE, _CELL_SIZE = 256, 16
_LEAST_ALLOWED, _ALLOWED_PER_BYTE = 16 << 20, 1000
_DATE = "was turned into a date or time; format the column as text and type the value again"

# The first and last row that a merged cell covers without holding its value, and its column.
_Merge = tuple[int, int, int]


def open_xlsx(path: Path, wanted: str | None, named: Named) -> Grid:
    with open_archive(path) as archive:
        book = read_workbook(archive)
        sheet = _named(book, wanted) if wanted else _the_one_with_jobs(path, book, named)
        merges = _merges(archive, sheet)
    others = [other for other in book.sheets if other is not sheet]
    notes = (f"Read the sheet {quote(sheet.name)}, and not {_names(others)}.",) if others else ()
    return Grid(partial(_lines, path, book, sheet, merges), notes)


def _names(sheets: list[Sheet]) -> str:
    return ", ".join(quote(sheet.name) + (" (hidden)" if sheet.hidden else "") for sheet in sheets)


def _named(book: Workbook, wanted: str) -> Sheet:
    for sheet in book.sheets:
        if sheet.name.strip().casefold() == wanted.strip().casefold():
            return sheet
    raise InvalidInput(f"--sheet: there is no sheet {quote(wanted)}, only {_names(book.sheets)}")


def _the_one_with_jobs(path: Path, book: Workbook, named: Named) -> Sheet:
    visible = [sheet for sheet in book.sheets if not sheet.hidden]
    if len(book.sheets) == 1:
        return book.sheets[0]
    likely = []
    for sheet in visible:
        with closing(_lines(path, book, sheet, [])) as lines:
            if find_header(lines, named):
                likely.append(sheet)
    if len(likely) > 1:
        raise InvalidInput(f"several sheets could hold the jobs: {_names(likely)}; choose one with --sheet")
    if not likely:
        raise InvalidInput(
            f'no visible sheet has a header with "Order ID" or "Customer ID": {_names(book.sheets)}; '
            "add one, or choose a sheet with --sheet"
        )
    return likely[0]


def _merges(archive: zipfile.ZipFile, sheet: Sheet) -> list[_Merge]:
    # They are listed after the rows. Searching the bytes saves parsing the sheet one more time.
    merges, tail = set(), b""
    with archive.open(sheet.part) as file:
        while chunk := file.read(1 << 16):
            for left, top, _, bottom in _MERGE.findall(tail + chunk):
                if int(bottom) > int(top):
                    merges.add((int(top) + 1, int(bottom), column_index_from_string(left.decode()) - 1))
            if len(merges) > _MOST_MERGES:
                raise InvalidInput(f"the sheet has over {_MOST_MERGES:,} merged cells; unmerge them")
            tail = chunk[-100:]
    return sorted(merges, reverse=True)


def _lines(path: Path, book: Workbook, sheet: Sheet, merges: list[_Merge]) -> Generator[GridRow]:
    ahead, number = list(merges), 0
    merged_until: dict[int, int] = {}
    allowed = max(_LEAST_ALLOWED, _ALLOWED_PER_BYTE * path.stat().st_size)
    with open_archive(path) as archive, closing(children(archive, sheet.part, "sheetData", "row")) as rows:
        for row in rows:
            number = int(row.get("r", number + 1))
            found, size = _cells(row, number, book)
            while found and ahead and ahead[-1][0] <= number:
                _, last, column = ahead.pop()
                merged_until[column] = last
            if found:
                merged_until = {column: last for column, last in merged_until.items() if number <= last}
                found |= dict.fromkeys(merged_until, _MERGED)
            cells = [found.get(column, "") for column in range(max(found, default=-1) + 1)]
            allowed -= size + _ROW_SIZE + _CELL_SIZE * max(len(cells), len(row))
            if allowed < 0:
                raise InvalidInput(
                    f"by row {number}, the sheet holds far more than a file of its size does; "
                    "delete the rows and columns that you do not need, or save it as CSV"
                )
            if cells:
                yield GridRow(number, cells, row.get("hidden") in TRUE or row.get("ht") == "0")


def _cells(row: Element, number: int, book: Workbook) -> tuple[dict[int, Cell], int]:
    """Those that are not empty, by column, and the length of their text."""
    found, column, size = {}, -1, 0
    for element in row:
        letters = element.get("r", "").rstrip("0123456789")
        column = column_index_from_string(letters) - 1 if letters else column + 1
        if len(element) and (cell := _cell(element, book)):
            found[column] = cell
            size += len(str(cell))
        if column >= MOST_COLUMNS or size > MOST_ROW_BYTES:
            raise InvalidInput(f"row {number} has {ROW_LIMIT}; put each job in a row of its own")
    return found, size


def _cell(element: Element, book: Workbook) -> Cell:
    kind, style = element.get("t", "n"), book.styles.get(element.get("s", "0"), _PLAIN)
    stored, is_formula = None, False
    for part in element:
        if part.tag.endswith("}v"):
            stored = part.text or ""
        elif part.tag.endswith("}is"):
            stored = text_of(part)
        elif part.tag.endswith("}f"):
            is_formula = True
    # Libraries that write a formula without working it out leave nothing, or a zero, as its result.
    if is_formula and (
        stored is None or (kind != "str" and not stored) or (book.awaits_calculation and stored == "0")
    ):
        return _NO_RESULT
    cell = _value(kind, stored, style, book) if stored else ""
    if cell and style.struck:
        return Unusable(str(cell), "is struck through; delete the row, or remove the line")
    return cell


def _value(kind: str, stored: str, style: Style, book: Workbook) -> Cell:
    match kind:
        case "s":
            return trim(book.texts[int(stored)])
        case "inlineStr":
            return trim(stored)
        case "str":
            return trim(unescape(stored))
        case "b":
            return "TRUE" if stored in TRUE else "FALSE"
        case "e":
            return Unusable(stored, f"holds the error {quote(stored)}; mend the formula")
        case "d":
            return Unusable(stored, _DATE)
    if style.is_date:
        try:
            moment = from_excel(float(stored), MAC_EPOCH if book.dates_from_1904 else WINDOWS_EPOCH)
        except (OverflowError, ValueError):
            return Unusable(stored, _DATE)
        return Unusable(str(moment).removesuffix(" 00:00:00"), _DATE)
    # A spreadsheet keeps 15 digits, and the rest is noise: 6.95 is stored as 6.9500000000000002.
    value = Decimal(f"{float(stored):.15g}")
    return Number(value, style.format) if value.is_finite() else Unusable(stored, "is not a number")
