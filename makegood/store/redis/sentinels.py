"""Finding the master through Redis Sentinel.

redis-py's own pool cannot block when it is full, and retries a command on the master that has just failed.
"""

import socket
from dataclasses import dataclass
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from makegood.settings.redis import Host, RedisAddress
from makegood.store.redis.errors import Misconfigured, NotYet, tls_fault


@dataclass(frozen=True)
class Master:
    host: Host
    # No failover is under way, by the word of a sentinel that is in touch with the majority.
    settled: bool


class Sentinels:
    def __init__(self, address: RedisAddress) -> None:
        self._name = address.master
        options = address.sentinel_options()
        self._clients = [
            redis.Redis(*host, protocol=2, decode_responses=True, retry=Retry(NoBackoff(), 0), **options)
            for host in address.hosts
        ]
        self.last_named: Host | None = None

    def master(self) -> Master:
        doubtful, errors = None, []
        for client in self._clients:
            try:
                master = self._ask(client)
            except redis.RedisError as error:
                errors.append(error)
                continue
            if master.settled:
                # Asked first from now on, so that a dead sentinel costs one timeout and not one a call.
                self._clients = [client, *(other for other in self._clients if other is not client)]
                self.last_named = master.host
                return master
            doubtful = doubtful or master
        if doubtful is None:
            raise _most_telling(errors)
        self.last_named = doubtful.host
        return doubtful

    def _ask(self, client: Any) -> Master:
        state = client.sentinel_masters().get(self._name)
        if state is None:
            raise Misconfigured("is not a master that the sentinels know; check MAKEGOOD_REDIS_URL")
        if state["is_sdown"]:
            raise NotYet("has no master just now; try again after the failover")
        try:
            client.sentinel_ckquorum(self._name)
        except redis.ResponseError:
            settled = False
        else:
            settled = "failover_in_progress" not in state["flags"]
        return Master((state["ip"], state["port"]), settled)

    def close(self) -> None:
        for client in self._clients:
            client.close()


def _most_telling(errors: list[redis.RedisError]) -> redis.RedisError:
    for error in errors:
        if isinstance(error, NotYet):
            return error
    for error in errors:
        if isinstance(error, redis.AuthenticationError):
            return Misconfigured(
                "has sentinels that refuse the login; check MAKEGOOD_REDIS_SENTINEL_PASSWORD"
            )
        if isinstance(error, Misconfigured | redis.ResponseError) or tls_fault(error):
            return error
    return errors[0]


class MasterConnection(redis.Connection):
    """Asks the sentinels where to go each time it connects."""

    def __init__(self, sentinels: Sentinels, **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        self._sentinels = sentinels

    def connect(self) -> None:
        # This is called before every use. An idle connection to a master that hangs would cost a timeout.
        if (self.host, self.port) != self._sentinels.last_named:
            self.disconnect()  # type: ignore[no-untyped-call]
        super().connect()  # type: ignore[no-untyped-call]

    def _connect(self) -> socket.socket:
        self.host, self.port = self._sentinels.master().host
        return super()._connect()  # type: ignore[no-untyped-call, no-any-return]


class TlsMasterConnection(MasterConnection, redis.SSLConnection):
    pass
