"""The connection to Redis, and the way scripts are run."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import redis
from pydantic_core import to_json

from makegood.domain.errors import ConfigError, StoreUnavailable
from makegood.settings.environment import Settings
from makegood.settings.redis import RedisAddress
from makegood.store.redis.errors import RetryFor, Unfit, refuses_writes, unavailable
from makegood.store.redis.fitness import require_access, require_fit
from makegood.store.redis.replicas import Replicas
from makegood.store.redis.scripts import Link, evaluate, script_named
from makegood.store.redis.sentinels import MasterConnection, Sentinels, TlsMasterConnection

_TIMEOUT_SECONDS = 5
_MAX_CONNECTIONS = 32
# After these, a producer forgets the job or money leaves.
_REPLICATED = ("submit", "intend", "sending", "reserve")
# A `makegood pause` that waits for Redis to take writes again has this long to get in before any refund.
_HEAD_START_SECONDS = 1.0


def operation_id() -> str:
    """Lets a script tell that it is being repeated."""
    return secrets.token_hex(8)


class _Pool(redis.BlockingConnectionPool):
    def ensure_connection(self, connection: Link) -> None:
        """A connection that the server has closed is left to the command's retries.

        redis-py would look before each command, and give up outside any retry if the server died twice.
        """
        connection.connect()


def _pool(address: RedisAddress, sentinels: Sentinels | None, patience: float) -> redis.ConnectionPool:
    options: dict[str, Any] = address.tls_options()
    if sentinels:
        options["connection_class"] = TlsMasterConnection if address.tls else MasterConnection
        options["sentinels"] = sentinels
    else:
        options["connection_class"] = redis.SSLConnection if address.tls else redis.Connection
        options["host"], options["port"] = address.hosts[0]
    return _Pool(  # type: ignore[no-untyped-call]
        max_connections=_MAX_CONNECTIONS,
        db=address.database,
        username=address.username,
        password=address.password,
        decode_responses=True,
        # Whoever holds a connection gives it back once their patience ends.
        timeout=None,
        # Or one damaged record would fail every page that lists it.
        encoding_errors="replace",
        protocol=2,
        socket_timeout=_TIMEOUT_SECONDS,
        socket_connect_timeout=_TIMEOUT_SECONDS,
        retry=RetryFor(patience),
        **options,
    )


def _with_link(pool: redis.ConnectionPool, work: Callable[[Link], Any]) -> Any:
    """A try that is cut short starts over, since a new connection may lead to another server."""
    link: Link = pool.get_connection()
    try:
        return link.retry.call_with_retry(lambda: work(link), lambda _: link.disconnect())
    except BaseException:
        # It may have been left with replies unread.
        link.disconnect()
        raise
    finally:
        pool.release(link)


class Connection:
    """`patience` is how many seconds to keep trying while Redis is down. Every script is safe to repeat."""

    def __init__(self, settings: Settings, *, patience: float = 0) -> None:
        self._address = settings.redis
        self._prefix = settings.key_prefix
        self.queue = settings.queue
        self._sentinels = Sentinels(self._address) if self._address.master else None
        self._redis = redis.Redis.from_pool(_pool(self._address, self._sentinels, patience))
        # A pool of their own, so that a heartbeat never waits for a replica.
        self._replicated = _pool(self._address, self._sentinels, patience)
        self._replicas = Replicas(
            self._sentinels, channel=self.key("replicated"), required=settings.redis_require_replica
        )
        self._known_fit = False
        self._no_refunds_until = 0.0

    def key(self, *parts: str) -> str:
        return ":".join((self._prefix, *parts))

    @contextmanager
    def commands(self) -> Iterator[Any]:
        """The client, with Redis's own troubles turned into `StoreUnavailable`."""
        try:
            if not self._known_fit:
                _with_link(self._redis.connection_pool, lambda link: require_fit(link, self._prefix))
                self._known_fit = True
            yield self._redis
        except redis.RedisError as error:
            raise unavailable(self._address, error) from None

    def require_writes(self) -> None:
        """Raises `StoreUnavailable` unless a job could be stored now. It changes nothing."""
        with self.commands() as client:
            # There is no such key, but Redis refuses a write before it looks.
            client.set(self.key("writable"), "", xx=True)
            if self._replicas.required:
                _with_link(self._replicated, self._replicas.wait)

    def require_access(self) -> None:
        """Raises `Unfit` if this user may not do what a worker must."""
        with self.commands():
            asked = (self._prefix, self.queue, self._address.database)
            _with_link(self._redis.connection_pool, lambda link: require_access(link, *asked))

    def run(self, script: str, **arguments: object) -> list[Any]:
        """Run `lua/{script}.lua`. The first item of the answer says how it went."""
        # Left out rather than null, since cjson's null is truthy.
        given = {name: value for name, value in arguments.items() if value is not None}
        argv = (self._prefix.encode(), to_json(given))
        code = script_named(script)
        replicated = script in _REPLICATED

        def once(link: Link) -> Any:
            if script == "sending" and (left := self._no_refunds_until - time.monotonic()) > 0:
                time.sleep(left)
            try:
                return (
                    self._replicas.evaluate(link, code, argv) if replicated else evaluate(link, code, argv)[0]
                )
            except redis.RedisError as error:
                # A restart may follow, and is part of the same spell.
                if refuses_writes(error) or time.monotonic() < self._no_refunds_until:
                    self._no_refunds_until = time.monotonic() + _HEAD_START_SECONDS
                raise

        with self.commands():
            if script == "acquire" and self._replicas.required:
                # The job stays queued. Acquired, it would lose lease after lease and escalate as a crash.
                _with_link(self._replicated, self._replicas.wait)
            return list(_with_link(self._replicated if replicated else self._redis.connection_pool, once))

    def close(self) -> None:
        self._redis.close()
        self._replicated.disconnect()
        if self._sentinels:
            self._sentinels.close()


def refuse_if_unfit(settings: Settings, *, for_a_worker: bool = False) -> None:
    """At a start. A Redis that is away is no reason to refuse: it is checked when it first answers."""
    with closing(Connection(settings)) as connection:
        try:
            with connection.commands():
                if for_a_worker:
                    connection.require_access()
        except Unfit as error:
            raise ConfigError(str(error)) from None
        except StoreUnavailable:
            return
