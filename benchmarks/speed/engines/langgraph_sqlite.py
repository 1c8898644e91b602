"""LangGraph with its checkpoints in SQLite."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks.speed.stage import Json, Stage

from . import Services, direct, graph


@contextmanager
def services(stage: Stage) -> Iterator[Services]:
    setup = (
        f"{graph.SETUP}; SqliteSaver, 1 connection; SQLite {sqlite3.sqlite_version}, WAL, synchronous=FULL"
    )
    yield Services(f"{tempfile.mkdtemp(dir=stage.folder)}/checkpoints.sqlite", {}, setup)


class Driver(direct.Driver):
    def __init__(self, address: str) -> None:
        database = sqlite3.connect(address, check_same_thread=False)
        # SQLite's default, but a build may change it.
        database.execute("PRAGMA synchronous=FULL")
        self._graph = graph.compiled(SqliteSaver(database))
        super().__init__(address)

    def _reply(self, job: Json) -> str | None:
        return graph.reply(self._graph, job)
