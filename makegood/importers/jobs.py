"""Reads a file of jobs, whatever its format."""

import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from makegood.domain.currency_marks import meanings
from makegood.domain.errors import InvalidInput
from makegood.domain.jobs import read_request
from makegood.importers.cells import quote
from makegood.importers.csv_grid import open_csv
from makegood.importers.encodings import find_encoding
from makegood.importers.json_rows import Broken, stream_json
from makegood.importers.rows import Hints, JobFile, JobRow, add_defaults
from makegood.importers.table import read_table
from makegood.importers.values import read_locale, read_reason
from makegood.settings.text import unicode_encoding

__all__ = ["Hints", "JobFile", "JobRow", "read_jobs"]

_NO_HINTS = Hints()
_CHANGED = "the file was changed while it was being read; try again"
# A table's title may start with a bracket too. Comments are let by so that the error is about them.
_JSON = re.compile(
    r'(?:[\s\ufeff]|(?://|#|```)[^\n]*\n|/\*.*?\*/)*+(?:\{|\[\s*(?:[\[\]{"/]|\d+\s*[,\]]|$))', re.DOTALL
)
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls file, or has a password; save it as xlsx without one, or as CSV",
    b"%PDF-": "a PDF; export the table as xlsx or CSV",
    b"\x1f\x8b": "compressed; unpack it first",
}
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table|meta|head)", re.IGNORECASE)


def read_jobs(path: Path, hints: Hints = _NO_HINTS) -> JobFile:
    """The format is told by the content. A fault of the whole file raises InvalidInput, here and now."""
    hints = _tidied(hints)
    with _reading():
        version = _version(path)
        file = _open(path, hints)

    def rows() -> Iterator[JobRow]:
        with _reading():
            # What is submitted must be what was previewed.
            if _version(path) != version:
                raise InvalidInput(_CHANGED)
            yield from file

    return JobFile(file.kind, file.notes, rows)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(error.strerror or "cannot be read") from None
    except UnicodeError:
        raise InvalidInput(_CHANGED) from None


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInput("is not a file; name one, or - for standard input")
    return status.st_size, status.st_mtime_ns


def _tidied(hints: Hints) -> Hints:
    defaults = dict(hints.defaults)
    for name, read in (("reason", read_reason), ("locale", read_locale)):
        if name in defaults:
            defaults[name] = read(defaults[name].strip())
    if "currency" in defaults:
        codes = meanings(defaults["currency"].strip())
        if len(codes) != 1:
            raise InvalidInput(f"--currency: {quote(defaults['currency'])} is not a code such as USD")
        defaults["currency"] = codes[0]
    return replace(hints, defaults=defaults)


def _open(path: Path, hints: Hints) -> JobFile:
    with path.open("rb") as file:
        head = file.read(1 << 16)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        # openpyxl is slow to load, and only this format needs it.
        from makegood.importers.xlsx_grid import open_xlsx

        return read_table(open_xlsx(path, hints.sheet, hints.named), hints)
    for start, what in _OTHER_FORMATS.items():
        if head.startswith(start):
            raise InvalidInput(f"this is {what}")
    text = head.decode(unicode_encoding(head), "ignore")
    if _MARKUP.match(text):
        raise InvalidInput("this is a web page or XML; open it in a spreadsheet and save it as xlsx or CSV")
    if hints.sheet:
        raise InvalidInput("--sheet is for xlsx, and this file is not")
    is_json = _JSON.match(text) is not None
    encoding = find_encoding(path, hints.encoding, guess=not is_json)
    if not is_json:
        return read_table(open_csv(path, encoding, hints.named), hints)
    if hints.named:
        raise InvalidInput("--column is for tables, and this file is JSON")
    with path.open(encoding=encoding.codec) as lines:
        for _ in stream_json(lines):
            pass
    notes = (encoding.note,) if encoding.note else ()
    return JobFile("json", notes, partial(_json_jobs, path, encoding.codec, hints))


def _json_jobs(path: Path, codec: str, hints: Hints) -> Iterator[JobRow]:
    with path.open(encoding=codec) as file:
        for row in stream_json(file):
            if isinstance(row, Broken):
                yield JobRow(row.place, problem=row.problem)
                continue
            if isinstance(row.value, dict):
                add_defaults(row.value, hints.defaults)
            try:
                job = JobRow(row.place, read_request(row.value))
            except InvalidInput as error:
                job = JobRow(row.place, problem=str(error))
            yield job
