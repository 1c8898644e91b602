"""LangGraph with its checkpoints in Postgres, through a connection pool."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from benchmarks.speed.postgres import postgres
from benchmarks.speed.stage import THREADS, Json, Stage

from . import Services, direct, graph


@contextmanager
def services(stage: Stage) -> Iterator[Services]:
    with postgres() as server:
        setup = f"{graph.SETUP}; a PostgresSaver for each thread, on a pool of {THREADS}; {server.setup}"
        yield Services(server.url, {"database": server.pid}, setup)


class Driver(direct.Driver):
    def __init__(self, address: str) -> None:
        options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        pool = ConnectionPool(address, min_size=THREADS, kwargs=options, open=True)
        PostgresSaver(pool).setup()
        # A saver holds a lock around each query, so with only one the threads would share one connection.
        self._graphs: SimpleQueue[object] = SimpleQueue()
        for _ in range(THREADS):
            self._graphs.put(graph.compiled(PostgresSaver(pool)))
        super().__init__(address)

    def _reply(self, job: Json) -> str | None:
        own = self._graphs.get()
        try:
            return graph.reply(own, job)
        finally:
            self._graphs.put(own)
