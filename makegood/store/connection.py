"""The connection to Redis, and the way scripts are run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import redis
from redis.commands.core import Script

from makegood.domain.errors import StoreUnavailable
from makegood.settings.environment import Settings
from makegood.settings.redis import RedisAddress
from makegood.store.replicas import Replicas
from makegood.store.sentinels import MasterConnection, Sentinels, TlsMasterConnection
from makegood.store.troubles import Patience, one_line

_TIMEOUT_SECONDS = 5
_MAX_CONNECTIONS = 64


def _must_replicate(script: str) -> bool:
    """After these, a producer forgets the job or money leaves."""
    return script.startswith("submit") or script in ("intend", "sending", "reserve")


@cache
def _source(name: str) -> str:
    folder = files("makegood.store") / "lua"
    return "\n".join((folder / f"{part}.lua").read_text("utf-8") for part in ("prelude", name))


def _pool(address: RedisAddress, sentinels: Sentinels | None, patience: float) -> redis.ConnectionPool:
    options: dict[str, Any] = address.tls_options()
    if sentinels:
        options["connection_class"] = TlsMasterConnection if address.tls else MasterConnection
        options["sentinels"] = sentinels
    else:
        options["connection_class"] = redis.SSLConnection if address.tls else redis.Connection
        options["host"], options["port"] = address.hosts[0]
    return redis.BlockingConnectionPool(  # type: ignore[no-untyped-call]
        max_connections=_MAX_CONNECTIONS,
        db=address.database,
        username=address.username,
        password=address.password,
        decode_responses=True,
        protocol=2,
        socket_timeout=_TIMEOUT_SECONDS,
        socket_connect_timeout=_TIMEOUT_SECONDS,
        retry=Patience(patience),
        **options,
    )


class Connection:
    """`patience` is how many seconds to keep trying while Redis is down. Every script is safe to repeat."""

    def __init__(self, settings: Settings, *, patience: float = 0) -> None:
        self._address = settings.redis
        self._prefix = settings.key_prefix
        self.queue = settings.queue
        self._sentinels = Sentinels(self._address) if self._address.master else None
        pool = _pool(self._address, self._sentinels, patience)
        self._redis = redis.Redis.from_pool(pool)
        self._replicas = Replicas(
            pool, self._sentinels, channel=self.key("replicated"), required=settings.redis_require_replica
        )
        self._scripts: dict[str, Script] = {}

    def key(self, *parts: str) -> str:
        return ":".join((self._prefix, *parts))

    @contextmanager
    def commands(self) -> Iterator[Any]:
        """The client, with Redis's own troubles turned into `StoreUnavailable`."""
        try:
            yield self._redis
        except redis.RedisError as error:
            raise StoreUnavailable(one_line(self._address, error)) from None

    def run(self, script: str, **arguments: object) -> list[Any]:
        """Run `lua/{script}.lua`. The first item of the answer says how it went."""
        if script not in self._scripts:
            self._scripts[script] = self._redis.register_script(_source(script))
        # Left out rather than null, since cjson's null is truthy.
        given = {name: value for name, value in arguments.items() if value is not None}
        argv = [self._prefix, json.dumps(given, ensure_ascii=False)]
        with self.commands() as client:
            if script == "claim" and self._replicas.required:
                # The job stays queued. Claimed, it would lose lease after lease and escalate as a crash.
                self._replicas.require_one()
            if _must_replicate(script):
                answer = self._replicas.run(self._scripts[script], *argv)
            else:
                # Not loaded and then called: a failover between the two would find it missing again.
                try:
                    answer = client.evalsha(self._scripts[script].sha, 0, *argv)
                except redis.exceptions.NoScriptError:
                    answer = client.eval(_source(script), 0, *argv)
        return list(answer)

    def close(self) -> None:
        self._redis.close()
        if self._sentinels:
            self._sentinels.close()
