import pytest

from makegood.importers.headers import read_named
from makegood.importers.jobs import Hints, read_jobs

ITEM_REASONS = frozenset({"damaged", "returned"})


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes from a file with no extension. Other keywords than the hints' are defaults."""

    def read(content, *, encoding=None, decimal=None, sheet=None, columns=(), **defaults):
        path = tmp_path / "jobs"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_jobs(path, Hints(encoding, decimal, sheet, defaults, read_named(columns), ITEM_REASONS))

    return read


@pytest.fixture
def jobs(read):
    """The requests of a file that has no bad row."""

    def jobs(content, **hints):
        rows = list(read(content, **hints))
        assert [row.problem for row in rows if row.problem] == []
        return [row.request for row in rows]

    return jobs


@pytest.fixture
def problem(read):
    """The place and problem of a file's one bad row."""

    def problem(content, **hints):
        (row,) = (row for row in read(content, **hints) if row.request is None)
        return f"{row.place}: {row.problem}"

    return problem
