"""makegood as shipped: the client, `makegood worker` with events on, and Redis syncing every write."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from redis import Redis

from benchmarks.speed.stage import Json, Stage, await_counted, redis_setup
from makegood import Client
from makegood.store.redis import connection

from . import POLL_SECONDS, Services


@contextmanager
def services(stage: Stage) -> Iterator[Services]:
    with stage.redis() as redis, stage.worker(redis) as worker, redis.client() as store:
        assert redis.process
        setup = (
            "Client.submit, and `makegood worker` with Flower's events and its log on, woken by BRPOP; "
            f"two pools of at most {connection._MAX_CONNECTIONS}; {redis_setup(redis)}"
        )
        pids = {"worker": worker.pid, "database": redis.process.pid}
        yield Services(redis.url, pids, setup, partial(await_counted, store))


class Driver:
    def __init__(self, address: str) -> None:
        self._client = Client(address)
        self._redis = Redis.from_url(address, protocol=2)

    def submit(self, jobs: list[Json]) -> None:
        for job in jobs:
            self._client.submit(job)

    def wait(self) -> None:
        while self._redis.exists(*(f"makegood:status:{name}" for name in ("queued", "running", "waiting"))):
            time.sleep(POLL_SECONDS)

    def replies(self, jobs: list[Json]) -> list[str | None]:
        return [self._client.get(job["id"]).reply for job in jobs]
