"""A batch that pays, in `approved` wording, against the same jobs with a writer."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import harmonic_mean, mean

from makegood.sandbox.environment import MAKEGOOD
from makegood.sandbox.process import Process
from makegood.sandbox.redis import LocalRedis

from .gauges import cpu_seconds, megabytes
from .stage import THREADS, Json, Kind, Stage, await_done, ends

# Each sample with a writer is this many times smaller than the batch.
_SAMPLE = 50
_SMALLEST = 20


@dataclass(frozen=True)
class _Run:
    jobs: int
    intake_seconds: float
    whole_seconds: float
    # From the end of the first tenth to the last end, so that a small batch is not charged for its start.
    jobs_per_second: float
    cpu_ms: float
    model_calls: int
    # Each worker's, by how many jobs had ended.
    megabytes: list[tuple[int, list[float]]]

    def __str__(self) -> str:
        return (
            f"{self.jobs:,} paid, {self.model_calls:,} model calls, {self.jobs_per_second:.1f} jobs/s, "
            f"{self.cpu_ms:.1f} ms of workers' CPU a job; "
            f"intake {self.intake_seconds:.1f} s, all of it {self.whole_seconds:.0f} s"
        )


def measure(size: int = 50_000, workers: int = 2) -> Iterator[str]:
    """The workers have a model throughout. A sample on each side evens out the machine's drift."""
    size, sample = max(size, _SMALLEST), max(size // _SAMPLE, _SMALLEST)
    with Stage() as stage, stage.redis() as redis, ExitStack() as running:
        fleet = [running.enter_context(stage.worker(redis)) for _ in range(workers)]
        yield f"`makegood enqueue --batch`, {workers} workers of {THREADS} threads, jobs with a stated reason"
        before = _run(stage, redis, fleet, sample)
        yield f"mixed, before: {before}"
        batch = _run(stage, redis, fleet, size, wording="approved")
        if batch.model_calls:
            raise SystemExit(f"the batch in `approved` wording made {batch.model_calls} model calls")
        yield f"approved: {batch}"
        for done, sizes in batch.megabytes:
            yield f"  memory after job {done:,}: {', '.join(f'{one:.1f} MB' for one in sizes)}"
        early, *_, late = (mean(sizes) for _, sizes in batch.megabytes)
        yield f"  late against early: {late - early:+.1f} MB a worker, {late / early - 1:+.1%}"
        after = _run(stage, redis, fleet, sample)
        yield f"mixed, after: {after}"
    mixed = harmonic_mean([before.jobs_per_second, after.jobs_per_second])
    yield f"approved against mixed at {mixed:.1f} jobs/s: {batch.jobs_per_second / mixed:.2f} times"


def _run(stage: Stage, redis: LocalRedis, fleet: list[Process], count: int, **fields: str) -> _Run:
    jobs = [job | fields for job in stage.jobs(Kind.STATED, count)]
    earlier, cpu_before = len(ends(redis)), sum(cpu_seconds(worker.pid) for worker in fleet)
    started = time.monotonic()
    _enqueue(stage, redis, jobs)
    intake_seconds, memory = time.monotonic() - started, []
    for wanted in (count // 10, count // 2, count):
        done = await_done(redis, earlier + wanted) - earlier
        memory.append((done, [megabytes(worker.pid) for worker in fleet]))
    whole_seconds = time.monotonic() - started
    cpu_ms = 1000 * (sum(cpu_seconds(worker.pid) for worker in fleet) - cpu_before) / count
    stage.require_paid_once(jobs)
    steady = ends(redis)[earlier + count // 10 :]
    rate = (len(steady) - 1) / (steady[-1] - steady[0])
    return _Run(count, intake_seconds, whole_seconds, rate, cpu_ms, len(stage.model.requests), memory)


def _enqueue(stage: Stage, redis: LocalRedis, jobs: list[Json]) -> None:
    file = stage.folder / f"{jobs[0]['id']}.jsonl"
    with file.open("w") as out:
        out.writelines(f"{json.dumps(job)}\n" for job in jobs)
    argv = [*MAKEGOOD, "enqueue", "--yes", f"--batch={file.stem}", str(file)]
    ended = subprocess.run(argv, env=stage.env(redis.url), capture_output=True, text=True)
    if ended.returncode:
        raise SystemExit(f"enqueue failed: {ended.stderr}")
