"""One worker with many jobs in flight, against a model that takes 3 seconds a call."""

import time
from collections.abc import Iterator
from statistics import mean

from makegood import Client

from .gauges import cpu_seconds, megabytes
from .stage import Kind, Stage, await_done, ends

_CALL_SECONDS = 3
_CALLS_A_JOB = 2
_WAVES = 10


def measure(size: int = 500) -> Iterator[str]:
    with Stage(_CALL_SECONDS) as stage, stage.redis() as redis, stage.worker(redis, size) as worker:
        jobs = stage.jobs(Kind.STATED, _WAVES * size)
        cpu_before, started = cpu_seconds(worker.pid), time.time()
        with Client(redis.url) as client:
            client.submit_many(jobs)
        await_done(redis, len(jobs))
        stage.require_paid_once(jobs)
        cpu_ms = 1000 * (cpu_seconds(worker.pid) - cpu_before) / len(jobs)
        ended = ends(redis)
        peak = megabytes(worker.pid, peak=True)

    ideal = size / (_CALLS_A_JOB * _CALL_SECONDS)
    # From the second wave to the last, when every slot is taken all the time.
    span = mean(ended[-size:]) - mean(ended[size : 2 * size])
    steady, whole = (_WAVES - 2) * size / span, len(jobs) / (ended[-1] - started)
    yield f"{size} in flight, {len(jobs):,} jobs; the ideal is {ideal:.1f} jobs/s"
    yield f"  with every slot taken: {steady:.1f} jobs/s, {steady / ideal:.1%}"
    yield f"  from the first submit to the last end: {whole:.1f} jobs/s, {whole / ideal:.1%}"
    yield f"  worker: peak memory {peak:.0f} MB, {cpu_ms:.1f} ms of CPU a job"
