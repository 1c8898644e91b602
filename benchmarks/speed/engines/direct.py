"""No engine: the steps called one after another, on threads. Nothing is saved."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.speed.stage import THREADS, Json, Stage
from benchmarks.speed.steps import State, steps_of, tools

from . import Services


@contextmanager
def services(stage: Stage) -> Iterator[Services]:
    yield Services("", {}, "the steps called one after another; nothing is saved")


class Driver:
    def __init__(self, address: str) -> None:
        tools()
        self._threads = ThreadPoolExecutor(THREADS)

    def submit(self, jobs: list[Json]) -> None:
        self._running = self._threads.map(self._reply, jobs)

    def wait(self) -> None:
        self._replies = list(self._running)

    def replies(self, jobs: list[Json]) -> list[str | None]:
        return self._replies

    def _reply(self, job: Json) -> str | None:
        state: State = {"job": job}
        for step in steps_of(job):
            state |= step(state)
        return str(state["reply"])
