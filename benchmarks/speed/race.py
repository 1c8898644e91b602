"""The same jobs on each engine in turn, round after round, counting the CPU of all its processes."""

import gc
import importlib
import json
import multiprocessing
import os
import platform
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Any, cast

from .engines import POLL_SECONDS, Driver, Engine, Services
from .gauges import cpu_seconds
from .stage import THREADS, Json, Kind, Stage

PEERS = ("langgraph_sqlite", "langgraph_postgres", "dbos")
_WARM_UP_JOBS = 64
_STALLED_SECONDS = 10
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+")

_driver: Driver


@dataclass(frozen=True)
class Lap:
    jobs_per_second: float
    # Per job, by process.
    cpu_ms: dict[str, float]
    # What a job asked of the shop and the model, and what it replied.
    work: Counter[str]


def measure(
    size: int = 160, rounds: int = 5, kinds: Sequence[str] = ("stated", "words"), peers: Sequence[str] = PEERS
) -> Iterator[str]:
    """Laps are short and many, since a shared machine's speed drifts by more than the engines differ."""
    if unknown := [peer for peer in peers if peer not in PEERS]:
        raise SystemExit(f"{unknown[0]} is not one of {', '.join(PEERS)}")
    engines = ("direct", "makegood", *peers)
    with Stage() as stage:
        runners = {name: stage.enter_context(_runner(stage, name)) for name in engines}
        yield from _settings(runners)
        for kind in (Kind[name.upper()] for name in kinds):
            laps: dict[str, list[Lap]] = {name: [] for name in engines}
            for runner in runners.values():
                runner.lap(kind, min(size, _WARM_UP_JOBS))
            for number in range(rounds):
                first = number % len(engines)
                for name in engines[first:] + engines[:first]:
                    laps[name].append(runners[name].lap(kind, size))
            require_same_work(laps)
            yield f"{kind}: median (range) of {rounds} rounds of {size} jobs"
            yield from table(laps)


def require_same_work(laps: dict[str, list[Lap]]) -> None:
    work = laps["direct"][0].work
    for name, own in laps.items():
        for lap in own:
            if lap.work != work:
                raise SystemExit(
                    f"{name} did other work than the direct run\n"
                    f"only {name}: {dict(lap.work - work)}\nonly the direct run: {dict(work - lap.work)}"
                )


def _settings(runners: dict[str, "_Runner"]) -> Iterator[str]:
    yield f"shared: Python {platform.python_version()} on {len(os.sched_getaffinity(0))} cores"
    yield f"  one process of {THREADS} threads does the work; jobs are handed over one by one"
    yield f"  {runners['direct'].driver.submit(_interpreter).result()}"
    yield "  makegood's gateways: httpx and the anthropic SDK, a kept connection for each call in flight"
    yield "  makegood's policy, prompts and checks, in `mixed` wording; a model that answers at once"
    yield "  every store syncs a write before it answers, on one disk; servers are on loopback, without TLS"
    yield f"  after the last verdict, a queue is polled for the end every {1000 * POLL_SECONDS:g} ms"
    for name, runner in runners.items():
        yield f"{name}: {runner.services.setup}"


def _interpreter() -> str:
    """Every engine's working process calls `process.tune`, which sets these."""
    return (
        f"GC thresholds {gc.get_threshold()}, start-up objects frozen; "
        f"threads switch every {1000 * sys.getswitchinterval():g} ms"
    )


@dataclass(frozen=True)
class _Runner:
    stage: Stage
    driver: ProcessPoolExecutor
    pids: dict[str, int]
    services: Services

    def lap(self, kind: Kind, count: int) -> Lap:
        jobs = self.stage.jobs(kind, count)
        before, started = {part: cpu_seconds(pid) for part, pid in self.pids.items()}, time.monotonic()
        self.driver.submit(_call, "submit", jobs).result()
        self._await_verdicts(count)
        self.driver.submit(_call, "wait").result(timeout=60)
        seconds = time.monotonic() - started
        self.services.settle(jobs)
        cpu_ms = {part: 1000 * (cpu_seconds(pid) - before[part]) / count for part, pid in self.pids.items()}
        self.stage.require_paid_once(jobs)
        replies = self.driver.submit(_call, "replies", jobs).result()
        return Lap(count / seconds, cpu_ms, _work(self.stage, jobs, replies))

    def _await_verdicts(self, count: int) -> None:
        """Gives up once the model hears nothing for a while, so that the driver can say what went wrong."""
        calls, seen, since = self.stage.model.calls, 0, time.monotonic()
        while count > 0 and time.monotonic() - since < _STALLED_SECONDS:
            time.sleep(POLL_SECONDS)
            if new := calls[seen:]:
                seen, since = seen + len(new), time.monotonic()
                count -= sum(call.role == "judge" for call in new)


@contextmanager
def _runner(stage: Stage, name: str) -> Iterator[_Runner]:
    with (
        _engine(name).services(stage) as services,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as driver,
    ):
        pid = driver.submit(_start, name, services.address, stage.env()).result()
        yield _Runner(stage, driver, {"driver": pid, **services.pids}, services)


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


def _work(stage: Stage, jobs: list[Json], replies: list[str | None]) -> Counter[str]:
    """The same for two engines only if they made the same calls and gave the same replies."""
    done = [(call.order_id, json.dumps(call.request)) for call in stage.model.calls]
    done += [(request.order_id, f"shop: {request.route}") for request in stage.shop.requests]
    done += [(job["order_id"], f"reply: {reply}") for job, reply in zip(jobs, replies, strict=True)]
    # The sample orders are dated from the moment that they are made.
    return Counter(_TIME.sub("TIME", text.replace(str(order_id), "ORDER")) for order_id, text in done)


def table(laps: dict[str, list[Lap]]) -> Iterator[str]:
    totals = {name: [sum(lap.cpu_ms.values()) for lap in own] for name, own in laps.items()}
    engine = {
        name: [a - b for a, b in zip(own, totals["direct"], strict=True)] for name, own in totals.items()
    }
    rates = {name: [lap.jobs_per_second for lap in own] for name, own in laps.items()}
    yield f"  {'':20}{'jobs/s':>20}{'CPU ms/job':>20}{'of it, engine':>20}  by process"
    for name, own in laps.items():
        parts = ", ".join(f"{part} {median(lap.cpu_ms[part] for lap in own):.1f}" for part in own[0].cpu_ms)
        figures = _spread(rates[name], 0) + _spread(totals[name], 1) + _spread(engine[name], 1)
        yield f"  {name:20}{figures}  {parts}"
    peers = sorted(laps.keys() - {"direct", "makegood"}, key=lambda peer: -median(rates[peer]))
    leads = {}
    for peer in peers:
        share = [ours / theirs for ours, theirs in zip(engine["makegood"], engine[peer], strict=True)]
        lead = [ours / theirs for ours, theirs in zip(rates["makegood"], rates[peer], strict=True)]
        yield f"  {'/' + peer:20}{_spread(lead, 2)}{'':20}{_spread(share, 2)}  makegood's, round by round"
        leads[peer] = _spread(lead, 2).strip()
    savers = [peer for peer in peers if peer.startswith("langgraph")]
    for title, best in (("LangGraph's faster saver", savers[:1]), ("the better peer", peers[:1])):
        for peer in best:
            yield f"  against {title}, {peer}: {leads[peer]} times the jobs/s"


def _spread(values: list[float], places: int) -> str:
    return f"{median(values):.{places}f} ({min(values):.{places}f}-{max(values):.{places}f})".rjust(20)
