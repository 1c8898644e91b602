"""makegood's real workers and operations on a real Redis, with the simulator's clock and dice."""

import random
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from pydantic_core import to_json

from makegood.gateways import plugins
from makegood.job import reconcile
from makegood.job.worker import Worker
from makegood.operations.service import Service
from makegood.sandbox.environment import isolated
from makegood.sandbox.redis import LocalRedis
from makegood.settings.config import Config
from makegood.settings.environment import Settings, WorkerSettings
from makegood.store.fleet.workers import Fleet
from makegood.store.jobs import leases
from makegood.store.redis import scripts
from makegood.store.redis.connection import Connection

from .connector import Connector
from .entitlement import STRICT, USUAL, Terms
from .shop import KEY_LIFETIME_SECONDS, Traits

if TYPE_CHECKING:
    from .history import History

LEASE_SECONDS = 10
_LUA_CLOCK = "clock[1] * 1000 + math.floor(clock[2] / 1000)"
_SETTINGS: dict[str, Any] = {
    "shop": f"{Connector.__module__}:Connector",
    "shop_url": "http://shop.invalid",
    "shop_key_lifetime_seconds": KEY_LIFETIME_SECONDS,
    "writer": "template",
    "lease_seconds": LEASE_SECONDS,
    # Lower than the defaults, so that short histories reach them.
    "max_retries": 3,
    "max_crashes": 2,
    "retry_base_seconds": 4,
    "max_wait_seconds": 3600,
}


class Deployment:
    """It outlives a history, since building a worker takes longer than running one."""

    def __init__(self, redis: LocalRedis, folder: Path) -> None:
        self._redis = redis.client()
        self._link: scripts.Link = self._redis.connection_pool.get_connection()
        self.service = Service(Settings(redis_url=redis.url))
        self._url = redis.url
        self._workers: dict[object, Worker] = {}
        self._configs: dict[str, Config] = {}
        for place, terms in enumerate((USUAL, STRICT)):
            (overlay := folder / f"config-{place}").mkdir()
            (overlay / "policy.toml").write_text(terms.file, "utf-8")
            self._configs[terms.file] = config = Config(overlay)
            config.verifier = self.service.config.verifier
        # It is pure, and most messages have been seen before.
        verifier = self.service.config.verifier
        verifier.check = cache(verifier.check)  # type: ignore[method-assign]

    def begin(self, history: "History") -> None:
        Connector.history = history
        # For the jitter of a backoff. Tokens and versions stay random, since they are only compared.
        random.seed(history.seed)
        self.command("FLUSHDB")

    def worker(self, name: str, shop: Traits, terms: Terms, *, dry_run: bool) -> Worker:
        """A process of its own, which shares only what has no state."""
        kind = (shop.honours_keys, shop.says_so and (shop.keeps_references,), shop.delivery_apart)
        if (key := (kind, terms.file, dry_run)) not in self._workers:
            own: dict[str, Any] = {"redis_url": self._url, "shop_idempotent": shop.honours_keys}
            settings = WorkerSettings(**_SETTINGS, **own, dry_run=dry_run)
            self._workers[key] = Worker(settings, self._configs[terms.file])
        worker = copy(self._workers[key])
        worker.leases = leases.Leases(worker.connection, worker=name, seconds=LEASE_SECONDS)
        worker.fleet = Fleet(worker.connection)
        return worker

    def execute(self, script: str, arguments: dict[str, Any]) -> list[Any]:
        """As `Connection.run` does it, but on one socket, since the pool would take a tenth of the time."""
        given = {name: value for name, value in arguments.items() if value is not None}
        given["simulated_now"] = Connector.history.scheduler.now
        argv = (self.service.settings.key_prefix.encode(), to_json(given))
        return list(scripts.evaluate(self._link, scripts.script_named(script), argv)[0])

    def command(self, *words: object) -> Any:
        self._link.send_command(*words)
        return self._link.read_response()

    def close(self) -> None:
        for worker in self._workers.values():
            worker.connection.close()
        self.service.close()
        self._redis.close()


@contextmanager
def deployed() -> Iterator[Deployment]:
    """Everything in which the simulation differs from production is replaced here."""

    def read_source(path: str, real: Any = scripts.read_source) -> str:
        source: str = real(path)
        assert path != "include/clock" or _LUA_CLOCK in source
        return source.replace(_LUA_CLOCK, "arg.simulated_now")

    replaced: list[tuple[object, str, object]] = [
        (scripts, "read_source", read_source),
        (leases, "time", SimpleNamespace(monotonic=lambda: Connector.history.scheduler.now / 1000)),
        (reconcile, "datetime", SimpleNamespace(now=lambda zone: Connector.history.scheduler.moment)),
        (plugins, "time_limited", lambda plugin, service, seconds: plugin),
        (Connection, "run", lambda _, script, **arguments: Connector.history.script(script, arguments)),
    ]
    with ExitStack() as stack:
        stack.enter_context(patch.dict("os.environ", isolated(), clear=True))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="makegood-simulation-")))
        redis = stack.enter_context(
            LocalRedis(folder / "redis", options=["--appendonly", "no", "--save", ""])
        )
        deployment = Deployment(redis, folder)
        stack.callback(deployment.close)
        stack.callback(random.setstate, random.getstate())
        stack.callback(scripts.script_named.cache_clear)
        for owner, name, replacement in replaced:
            stack.enter_context(patch.object(owner, name, replacement))
        scripts.script_named.cache_clear()
        yield deployment
