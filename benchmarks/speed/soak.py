"""One worker's memory over 10,000 jobs, half of each kind, and what they leave in Redis."""

from collections.abc import Iterator

from makegood import Client
from makegood.sandbox.redis import LocalRedis

from .gauges import cpu_seconds, megabytes
from .stage import Kind, Stage, await_done

_JOBS = 10_000
_AT_A_TIME = 1_000


def measure() -> Iterator[str]:
    with Stage() as stage, stage.redis() as redis, stage.worker(redis) as worker, Client(redis.url) as client:
        assert redis.process
        done, stored = 0, dict.fromkeys(Kind, 0)
        while done < _JOBS:
            for kind in Kind:
                jobs, before = stage.jobs(kind, _AT_A_TIME), _bytes_used(redis)
                client.submit_many(jobs)
                await_done(redis, done := done + _AT_A_TIME)
                stage.require_paid_once(jobs)
                stored[kind] += _bytes_used(redis) - before
            yield f"after job {done:6,}: worker {megabytes(worker.pid):.1f} MB"
        for kind, size in stored.items():
            yield f"Redis holds {size / (done / len(Kind)) / 1000:.2f} KB for a finished job with {kind}"
        yield f"Redis used {1000 * cpu_seconds(redis.process.pid) / done:.2f} ms of CPU a job"


def _bytes_used(redis: LocalRedis) -> int:
    with redis.client() as store:
        return int(store.info("memory")["used_memory"])
