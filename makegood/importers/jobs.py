"""Reads a file of jobs, whatever its format."""

import csv
from collections.abc import Iterator
from pathlib import Path

from makegood.domain.errors import InvalidInput
from makegood.domain.jobs import read_request
from makegood.importers.derived_ids import derive_id
from makegood.importers.json_rows import read_json
from makegood.importers.rows import Hints, JobFile, JobRow, add_defaults

__all__ = ["Hints", "JobFile", "JobRow", "read_jobs"]


def read_jobs(path: Path, hints: Hints = Hints()) -> JobFile:  # noqa: B008
    data = path.read_bytes()
    is_json = data.lstrip()[:1] in (b"{", b"[") or not data.isascii()

    def row(place: str, job: object, derived: bool = False) -> JobRow:
        try:
            return JobRow(place, read_request(job), None, derived)
        except InvalidInput as error:
            return JobRow(place, None, str(error))

    def rows() -> Iterator[JobRow]:
        if is_json:
            yield from (row(each.place, each.value) for each in read_json(data))
            return
        for number, cells in enumerate(csv.DictReader(data.decode().splitlines()), 2):
            job: dict[str, object] = {name: cell for name, cell in cells.items() if cell}
            add_defaults(job, hints.defaults)
            yield row(f"row {number}", {"id": derive_id(job)} | job, "id" not in job)

    return JobFile("json" if is_json else "table", (), rows)
