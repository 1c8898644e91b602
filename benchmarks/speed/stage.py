"""What every measurement runs against: a shop and a stand-in model, in this process and never counted."""

import itertools
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any

from redis import Redis

from makegood.sandbox.environment import MAKEGOOD, isolated
from makegood.sandbox.model import StandInModel
from makegood.sandbox.process import Process, wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.sandbox.samples import sample_order
from makegood.sandbox.shop import SampleShop

Json = dict[str, Any]

THREADS = 16
OWED = "12.50"
# Not round, so that no sum or limit holds the same digits.
_ORDER_NUMBERS = itertools.count(3_141_593)
_STALLED_SECONDS = 90


class Kind(StrEnum):
    STATED = "stated reason"
    WORDS = "own words"


_CLAIMS: dict[Kind, Json] = {
    Kind.STATED: {"reason": "missing_items", "items": [{"id": "burger", "quantity": 1}]},
    Kind.WORDS: {"message": "My burger was missing from the bag."},
}


class Stage(ExitStack):
    def __init__(self, latency: float = 0) -> None:
        super().__init__()
        # The servers have a thread for each call in flight, and should not spend the cores on switching.
        sys.setswitchinterval(0.05)
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="makegood-bench-")))
        self.shop = self.enter_context(SampleShop())
        self.model = self.enter_context(StandInModel(latency=latency))
        (self.folder / "config").mkdir()
        (self.folder / "config/policy.toml").write_text('daily_payout_limit.USD = "1000000000"')

    def jobs(self, kind: Kind, count: int) -> list[Json]:
        """Each is on a new order of a new customer. The servers forget all earlier ones."""
        self.shop.reset()
        self.model.reset()
        order_ids = [f"A-{next(_ORDER_NUMBERS)}" for _ in range(count)]
        for order_id in order_ids:
            self.shop.add(*sample_order(order_id, "en", 0))
        return [{"id": f"job-{order_id}", "order_id": order_id, **_CLAIMS[kind]} for order_id in order_ids]

    def require_paid_once(self, jobs: list[Json]) -> None:
        paid = sorted((refund["order_id"], refund["amount"]) for refund in self.shop.paid)
        if paid != [(job["order_id"], OWED) for job in jobs]:
            raise SystemExit(
                f"the shop paid {len(paid)} refunds, which are not those of the {len(jobs)} jobs"
            )

    def env(self, redis_url: str = "redis://unused.invalid") -> dict[str, str]:
        return isolated(
            MAKEGOOD_REDIS_URL=redis_url,
            MAKEGOOD_SHOP_URL=self.shop.url,
            MAKEGOOD_CONFIG_DIR=str(self.folder / "config"),
            ANTHROPIC_API_KEY="stand-in",
            ANTHROPIC_BASE_URL=self.model.url,
        )

    def redis(self) -> LocalRedis:
        return LocalRedis(Path(tempfile.mkdtemp(dir=self.folder)))

    @contextmanager
    def worker(self, redis: LocalRedis, threads: int = THREADS, wording: str = "mixed") -> Iterator[Process]:
        argv = [*MAKEGOOD, "worker", f"--concurrency={threads}"]
        env = self.env(redis.url) | {"MAKEGOOD_WORDING": wording}
        with Process(argv, env=env, log=Path(tempfile.mkdtemp(dir=self.folder)) / "worker.log") as worker:
            await_line(worker, " ready.")
            yield worker


def await_line(process: Process, words: str) -> None:
    wait_until(lambda: words in process.output() or not process.running, timeout=90, what=repr(words))
    if not process.running:
        raise SystemExit(process.output())


def await_done(redis: LocalRedis, count: int) -> int:
    """How many are done, once that is `count` or more. It waits for as long as jobs keep ending."""
    with redis.client() as store:
        done, since = 0, time.monotonic()
        while (now_done := store.zcard("makegood:status:done")) < count:
            if now_done > done:
                done, since = now_done, time.monotonic()
            elif store.exists("makegood:status:escalated"):
                raise SystemExit(f"a job was escalated: {store.hvals('makegood:queue_entries')[:1]}")
            elif time.monotonic() - since > _STALLED_SECONDS:
                raise SystemExit(f"{done} of {count} jobs are done, and none for {_STALLED_SECONDS} s")
            time.sleep(0.05)
    return int(now_done)


def await_counted(store: Redis, jobs: list[Json]) -> None:
    """The last that happens to a finished job is that it is counted in the day's tallies."""
    keys = [f"makegood:tallied:{job['id']}" for job in jobs]
    wait_until(lambda: store.exists(*keys) == len(keys), timeout=_STALLED_SECONDS, what="the tallies")


def ends(redis: LocalRedis) -> list[float]:
    """When each finished job ended, in seconds by Redis's clock, the earliest first."""
    with redis.client() as store:
        return [float(at) / 1000 for _, at in store.zrange("makegood:status:done", 0, -1, withscores=True)]


def mark_of(job: Json) -> str:
    """The digits that the ids of the job, its order and its customer share."""
    return str(job["order_id"]).removeprefix("A-")


def redis_setup(redis: LocalRedis) -> str:
    with redis.client() as store:
        durability = store.config_get("appendonly") | store.config_get("appendfsync")
        return ", ".join([f"Redis {store.info()['redis_version']}", *map(" ".join, durability.items())])
