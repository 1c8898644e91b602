"""DBOS: a workflow of steps, enqueued by a client and run from a queue in Postgres by a worker process."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from dbos import DBOS, DBOSClient

from benchmarks.speed.postgres import postgres
from benchmarks.speed.stage import THREADS, Json, Stage, await_line
from benchmarks.speed.steps import STEPS, State, steps_of, tools
from makegood.sandbox.process import Process

from . import POLL_SECONDS, Services

_QUEUE = "refunds"
# At its default of a second, it would start only THREADS jobs a second. Less than this gains nothing.
_QUEUE_POLL_SECONDS = 0.05
# Its default, which is more than its threads can use.
_POOL = 20


@contextmanager
def services(stage: Stage) -> Iterator[Services]:
    with postgres() as server:
        argv = [sys.executable, "-m", __name__, server.url]
        setup = (
            f"DBOS {version('dbos')}, a queue polled every {1000 * _QUEUE_POLL_SECONDS:g} ms, "
            f"a pool of {_POOL}; {server.setup}"
        )
        with Process(argv, env=stage.env(), log=stage.folder / "dbos.log") as worker:
            await_line(worker, "listening")
            yield Services(server.url, {"worker": worker.pid, "database": server.pid}, setup)


class Driver:
    def __init__(self, address: str) -> None:
        self._client = DBOSClient(system_database_url=address)

    def submit(self, jobs: list[Json]) -> None:
        for job in jobs:
            self._client.enqueue(
                {"workflow_name": "refund", "queue_name": _QUEUE, "workflow_id": job["id"]}, job
            )

    def wait(self) -> None:
        while self._client.list_queued_workflows(limit=1, load_input=False, load_output=False):
            time.sleep(POLL_SECONDS)

    def replies(self, jobs: list[Json]) -> list[str | None]:
        return [self._client.retrieve_workflow(job["id"]).get_result() for job in jobs]


def work(url: str) -> None:
    DBOS(
        config={
            "name": "refunds",
            "system_database_url": url,
            "sys_db_pool_size": _POOL,
            "log_level": "WARNING",
        }
    )
    durable = {step: DBOS.step()(step) for step in STEPS}

    def refund(job: Json) -> str:
        state: State = {"job": job}
        for step in steps_of(job):
            state |= durable[step](state)
        return str(state["reply"])

    DBOS.workflow(name="refund")(refund)
    DBOS.launch()
    tools()
    DBOS.register_queue(_QUEUE, worker_concurrency=THREADS, polling_interval_sec=_QUEUE_POLL_SECONDS)
    print("listening", flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    work(sys.argv[1])
