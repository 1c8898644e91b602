"""The same jobs on each engine in turn, round after round, counting the CPU of all its processes."""

import importlib
import json
import multiprocessing
import os
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Any, cast

from makegood.sandbox.process import wait_until

from .engines import Driver, Engine
from .gauges import cpu_seconds
from .stage import Json, Kind, Stage

ENGINES = ("direct", "makegood", "langgraph", "dbos")
_WARM_UP_JOBS = 100

_driver: Driver


@dataclass(frozen=True)
class Lap:
    jobs_per_second: float
    # Per job, by process.
    cpu_ms: dict[str, float]
    # What a job asked of the shop and the model, and what it replied.
    work: object


def measure(rounds: int = 6, jobs: int = 250, engines: tuple[str, ...] = ENGINES) -> Iterator[str]:
    """Laps are short and many, since a shared machine's speed drifts by more than the engines differ."""
    with Stage() as stage:
        runners = {name: stage.enter_context(_runner(stage, name)) for name in engines}
        for kind in Kind:
            laps: dict[str, list[Lap]] = {name: [] for name in engines}
            for runner in runners.values():
                runner.lap(kind, _WARM_UP_JOBS)
            for number in range(rounds):
                first = number % len(engines)
                for name in engines[first:] + engines[:first]:
                    laps[name].append(runners[name].lap(kind, jobs))
            work = laps["direct"][0].work
            if differing := [name for name, own in laps.items() if any(lap.work != work for lap in own)]:
                raise SystemExit(f"{', '.join(differing)} did other work than the direct run")
            yield f"{kind}: median (range) of {rounds} rounds of {jobs} jobs"
            yield from _table(laps)


@dataclass(frozen=True)
class _Runner:
    stage: Stage
    driver: ProcessPoolExecutor
    pids: dict[str, int]

    def lap(self, kind: Kind, count: int) -> Lap:
        jobs = self.stage.jobs(kind, count)
        before, started = {part: cpu_seconds(pid) for part, pid in self.pids.items()}, time.monotonic()
        self.driver.submit(_call, "submit", jobs).result()
        calls = count * (2 if kind is Kind.STATED else 4)
        wait_until(lambda: len(self.stage.model.calls) >= calls, timeout=60, what="the last verdict")
        self.driver.submit(_call, "wait").result()
        seconds = time.monotonic() - started
        cpu_ms = {part: 1000 * (cpu_seconds(pid) - before[part]) / count for part, pid in self.pids.items()}
        self.stage.require_paid_once(jobs)
        replies = self.driver.submit(_call, "replies", jobs).result()
        return Lap(count / seconds, cpu_ms, _work(self.stage, jobs, replies))


@contextmanager
def _runner(stage: Stage, name: str) -> Iterator[_Runner]:
    with (
        _engine(name).services(stage) as services,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as driver,
    ):
        pid = driver.submit(_start, name, services.address, stage.env()).result()
        yield _Runner(stage, driver, {"driver": pid, **services.pids})


def _engine(name: str) -> Engine:
    return cast(Engine, importlib.import_module(f".engines.{name}", __package__))


def _start(name: str, address: str, env: dict[str, str]) -> int:
    global _driver
    os.environ.clear()
    os.environ.update(env)
    _driver = _engine(name).Driver(address)
    return os.getpid()


def _call(method: str, *jobs: list[Json]) -> Any:
    return getattr(_driver, method)(*jobs)


def _work(stage: Stage, jobs: list[Json], replies: list[str | None]) -> object:
    """The same for two engines only if they made the same calls and gave the same replies."""
    written = [
        (call.order_id, json.dumps(call.request))
        for call in stage.model.calls
        if not call.request.get("tools")
    ]
    written += [(job["order_id"], reply or "") for job, reply in zip(jobs, replies, strict=True)]
    return (
        Counter(text.replace(str(order_id), "ORDER") for order_id, text in written),
        Counter(call.role for call in stage.model.calls),
        Counter(request.route for request in stage.shop.requests),
    )


def _table(laps: dict[str, list[Lap]]) -> Iterator[str]:
    totals = {name: [sum(lap.cpu_ms.values()) for lap in own] for name, own in laps.items()}
    engine = {
        name: [a - b for a, b in zip(own, totals["direct"], strict=True)] for name, own in totals.items()
    }
    rates = {name: [lap.jobs_per_second for lap in own] for name, own in laps.items()}
    yield f"  {'':10}{'jobs/s':>20}{'CPU ms/job':>20}{'of it, engine':>20}  by process"
    for name, own in laps.items():
        parts = ", ".join(f"{part} {median(lap.cpu_ms[part] for lap in own):.1f}" for part in own[0].cpu_ms)
        figures = _spread(rates[name], 0) + _spread(totals[name], 1) + _spread(engine[name], 1)
        yield f"  {name:10}{figures}  {parts}"
    for peer in sorted(laps.keys() - {"direct", "makegood"}):
        share = [ours / theirs for ours, theirs in zip(engine["makegood"], engine[peer], strict=True)]
        lead = [ours / theirs for ours, theirs in zip(rates["makegood"], rates[peer], strict=True)]
        yield f"  {'/' + peer:10}{_spread(lead, 2)}{'':20}{_spread(share, 2)}  makegood's, round by round"


def _spread(values: list[float], places: int) -> str:
    return f"{median(values):.{places}f} ({min(values):.{places}f}-{max(values):.{places}f})".rjust(20)
