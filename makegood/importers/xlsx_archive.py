"""The parts of an xlsx file: its sheets, texts and styles.

openpyxl's streaming reader tells neither hidden rows, merged cells nor a formula without a result from
ordinary ones, and each of those would be a silent misread. So the XML is read here.
"""

import posixpath
import re
import tempfile
import weakref
import zipfile
import zlib
from array import array
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format

from makegood.domain.errors import InvalidInput
from makegood.importers.cells import MOST_COLUMNS, MOST_ROW_BYTES, ROW_LIMIT

TRUE = ("1", "true")
_MOST_BYTES = 1 << 30
_MOST_BYTES_AT_ONCE = 32 << 20
_MOST_RATIO = 200
# A cell is an element with a few more inside it.
_MOST_ELEMENTS_IN_ROW = 8 * MOST_COLUMNS
_MOST_ELEMENTS_AT_ONCE = 500_000
_MOST_SHEETS = 1000
_CHUNK = 1 << 14
_ESCAPE = re.compile(r"_x(00[0-7][0-9A-Fa-f])_")
# Built-in formats that differ by the reader's region: East Asian and Thai dates, and the local currency.
_REGIONAL_DATES = {*range(27, 37), *range(50, 59), *range(71, 82)}
_REGIONAL_MONEY = {5, 6, 7, 8, 42, 44}


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            # zipfile never unpacks more than a part declares, so these figures can be trusted.
            size = sum(part.file_size for part in archive.infolist())
            if size > min(_MOST_BYTES, max(_MOST_BYTES_AT_ONCE, _MOST_RATIO * path.stat().st_size)):
                raise InvalidInput(f"the workbook would unpack to {size >> 20} MB; save the sheet as CSV")
            yield archive
    except InvalidInput:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        ParseError,
        ArithmeticError,
        EOFError,
        LookupError,
        RuntimeError,
        ValueError,
    ):
        raise InvalidInput("the workbook is damaged or incomplete; save it again as xlsx or CSV") from None


def _events(archive: zipfile.ZipFile, part: str) -> Generator[tuple[int, list[tuple[str, Element]]]]:
    """The starts and ends of elements in each chunk of a part, with the chunk's size."""
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
    with archive.open(part) as file:
        tail, in_prolog = b"", True
        while chunk := file.read(_CHUNK):
            # No spreadsheet writes one, and its entities could be of any size.
            if in_prolog and b"<!DOCTYPE" in (tail + chunk).replace(b"\0", b""):
                raise ParseError("a document type")
            parser.feed(chunk)
            events = cast("list[tuple[str, Element]]", list(parser.read_events()))
            tail, in_prolog = chunk[-20:], in_prolog and not events
            yield len(chunk), events
    parser.close()
    yield 0, cast("list[tuple[str, Element]]", list(parser.read_events()))


def children(archive: zipfile.ZipFile, part: str, parent: str, child: str) -> Generator[Element]:
    """Each `child` of the element `parent`, dropped once it has been handed out."""
    holder, tag, depth, held_bytes, held_elements = None, None, 0, 0, 0
    with closing(_events(archive, part)) as chunks:
        for size, events in chunks:
            for event, element in events:
                if event == "start":
                    held_elements, depth = held_elements + 1, depth + 1
                    if holder is None and element.tag.endswith("}" + parent):
                        holder, tag, depth = element, element.tag.removesuffix(parent) + child, 0
                    continue
                depth -= 1
                if holder is not None and depth == 0 and element.tag == tag:
                    yield element
                    holder.clear()
                    held_bytes, held_elements = 0, 0
                elif element is holder:
                    return
            held_bytes += size
            if held_bytes > MOST_ROW_BYTES or held_elements > _MOST_ELEMENTS_IN_ROW:
                raise InvalidInput(f"a row has {ROW_LIMIT}; put each job in a row of its own")


def text_of(string: Element) -> str:
    """A plain or a styled text, without its phonetic guides."""
    runs = (run for run in string if not run.tag.endswith("}rPh"))
    text = "".join(part.text or "" for run in runs for part in run.iter() if part.tag.endswith("}t"))
    return unescape(text)


def unescape(text: str) -> str:
    if "_x" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return text.replace("\r\n", "\n").replace("\r", "\n")


class SharedTexts:
    """The texts of all cells, which a workbook keeps in one list. They are held on disk."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._ends = array("Q", [0])
        weakref.finalize(self, self._file.close)

    def add(self, text: str) -> None:
        self._ends.append(self._ends[-1] + self._file.write(text.encode()))

    def __getitem__(self, index: int) -> str:
        if index < 0:
            raise IndexError(index)
        self._file.seek(self._ends[index])
        return self._file.read(self._ends[index + 1] - self._ends[index]).decode()


@dataclass(frozen=True)
class Style:
    format: str = "General"
    is_date: bool = False
    struck: bool = False


@dataclass(frozen=True)
class Sheet:
    name: str
    part: str
    hidden: bool


@dataclass(frozen=True)
class Workbook:
    sheets: list[Sheet]
    texts: SharedTexts
    styles: dict[str, Style]
    dates_from_1904: bool
    awaits_calculation: bool


def read_workbook(archive: zipfile.ZipFile) -> Workbook:
    main = _links(archive, "").get("officeDocument", {}) if "_rels/.rels" in archive.namelist() else {}
    part = next(iter(main.values()), "")
    if not part.endswith(".xml") or not (book := _tree(archive, part)).tag.endswith("}workbook"):
        raise InvalidInput("this is an archive or a document, but not xlsx; save the sheet as xlsx or CSV")
    links = _links(archive, part)
    sheets = []
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for name, value in sheet.items() if name.endswith("}id")), "")
        if target := links.get("worksheet", {}).get(link):
            sheets.append(Sheet(sheet.attrib["name"], target, sheet.get("state", "visible") != "visible"))
    if len(sheets) > _MOST_SHEETS:
        raise InvalidInput(f"the workbook has over {_MOST_SHEETS} sheets; save the one with the jobs as CSV")
    if len({sheet.part for sheet in sheets}) < len(sheets) or len(links.get("sharedStrings", {})) > 1:
        raise ParseError("a part is listed twice")
    texts = SharedTexts()
    for target in links.get("sharedStrings", {}).values():
        for string in children(archive, target, "sst", "si"):
            texts.add(text_of(string))
    styles = next((_styles(_tree(archive, target)) for target in links.get("styles", {}).values()), {})
    return Workbook(
        sheets,
        texts,
        styles,
        dates_from_1904=any(each.get("date1904") in TRUE for each in book),
        awaits_calculation=any(each.get("fullCalcOnLoad") in TRUE for each in book),
    )


def _tree(archive: zipfile.ZipFile, part: str) -> Element:
    too_many = InvalidInput("the workbook has too many styles or names; save the sheet as CSV")
    if archive.getinfo(part).file_size > _MOST_BYTES_AT_ONCE:
        raise too_many
    elements: list[Element] = []
    with closing(_events(archive, part)) as chunks:
        for _, events in chunks:
            elements += (element for event, element in events if event == "start")
            if len(elements) > _MOST_ELEMENTS_AT_ONCE:
                raise too_many
    return elements[0]


def _links(archive: zipfile.ZipFile, part: str) -> dict[str, dict[str, str]]:
    """The parts that a part refers to, by kind and then by id."""
    folder, name = posixpath.split(part)
    links: dict[str, dict[str, str]] = {}
    for link in _tree(archive, posixpath.join(folder, "_rels", f"{name}.rels")):
        target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        links.setdefault(posixpath.basename(link.attrib["Type"]), {})[link.attrib["Id"]] = target
    return links


def _styles(root: Element) -> dict[str, Style]:
    formats = {
        number: code.replace('"$"', "") if number in _REGIONAL_MONEY else code
        for number, code in BUILTIN_FORMATS.items()
    }
    for each in root.iterfind("{*}numFmts/{*}numFmt"):
        formats[int(each.attrib["numFmtId"])] = each.attrib["formatCode"]
    struck = {
        str(index)
        for index, font in enumerate(root.iterfind("{*}fonts/{*}font"))
        if any(strike.get("val", "1") in TRUE for strike in font.iterfind("{*}strike"))
    }
    styles = {}
    for index, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        number = int(style.get("numFmtId", 0))
        code = formats.get(number, "General")
        is_date = is_date_format(code) if number in formats else number in _REGIONAL_DATES
        styles[str(index)] = Style(code, is_date, style.get("fontId") in struck)
    return styles
