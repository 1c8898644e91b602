"""Redis's errors: which are worth waiting out, and how each is put to a person."""

import re
import ssl
import time
from collections.abc import Callable
from typing import Any, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from makegood.domain.errors import StoreUnavailable
from makegood.settings.redis import RedisAddress

T = TypeVar("T")

_PAUSE_SECONDS = 0.25
CLUSTER = "is a Redis Cluster; use one with cluster mode off, with or without replicas or Sentinel"
# By the error's code: why a Redis that answers takes no writes.
_NO_WRITES = {
    "OOM": "is full, and takes no writes; raise maxmemory or move to a larger plan",
    "READONLY": "is a read-only replica; try again after the failover, or check MAKEGOOD_REDIS_URL",
    "MISCONF": "cannot write to its disk, and takes no writes; free the disk, and read its log",
    "NOREPLICAS": "has too few replicas in step, and takes no writes; check the replicas",
}
# Besides those: a replica that has lost its master, and a server that is busy with a slow script.
_PASSING = (*_NO_WRITES, "MASTERDOWN", "UNBLOCKED", "BUSY")


class NotYet(redis.ConnectionError):
    """A failover or a missing replica stands in the way. The message continues "Redis at HOST"."""


class Misconfigured(redis.RedisError):
    """Waiting will not help. The message continues "Redis at HOST"."""


class UnfitServer(Misconfigured):
    """The server itself will not do, and not only the way to it."""


class Unfit(StoreUnavailable):
    """This Redis cannot serve as it is set up."""


class NoWrites(StoreUnavailable):
    """Redis answers, and refuses to write."""


class RetryFor(Retry):
    """Keeps trying for some seconds, and at least twice. redis-py's own counts tries, however slow."""

    def __init__(self, seconds: float) -> None:
        super().__init__(NoBackoff(), 1)
        self._seconds = seconds

    def call_with_retry(
        self,
        do: Callable[[], T],
        fail: Callable[..., Any],
        is_retryable: Callable[[Exception], bool] | None = None,
        with_failure_count: bool = False,
    ) -> T:
        deadline = time.monotonic() + self._seconds
        failures = 0
        while True:
            try:
                return do()
            except redis.RedisError as error:
                if not may_pass(error) or (is_retryable and not is_retryable(error)):
                    raise
                failures += 1
                # This disconnects, so the next try looks for the master afresh.
                fail(*((error, failures) if with_failure_count else (error,)))
                if failures > 1 and time.monotonic() >= deadline:
                    raise
            # The first failure is mostly that of an idle connection, which the server has closed.
            time.sleep(_PAUSE_SECONDS if failures > 1 else 0)


def _code(error: redis.RedisError) -> str:
    # Redis 6 wraps a script's error in words of its own.
    if wrapped := re.search(r"user_script: ?\d+: +-([A-Z]+) ", str(error)):
        return wrapped[1]
    return (error.status_code or str(error)).partition(" ")[0]


def refuses_writes(error: redis.RedisError) -> bool:
    return _code(error) in _NO_WRITES


def says_cluster(error: redis.RedisError) -> bool:
    """A cluster has only database 0, and says so as the connection is made."""
    return _code(error) in ("CROSSSLOT", "CLUSTERDOWN", "MOVED") or "in cluster mode" in str(error)


def may_pass(error: redis.RedisError) -> bool:
    if isinstance(error, redis.ResponseError):
        return _code(error) in _PASSING
    lost = isinstance(error, redis.ConnectionError | redis.TimeoutError)
    return lost and not isinstance(error, redis.AuthenticationError) and not tls_fault(error)


def tls_fault(error: BaseException) -> str | None:
    """What is wrong, if the error comes from a certificate and not from the network."""
    cause = error.__cause__ or error.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        fault = cause.verify_message.rstrip(".")
        return f"has a certificate that fails the check ({fault}); check the host and MAKEGOOD_REDIS_CA_FILE"
    if type(cause) is ssl.SSLError:
        fault = (cause.reason or "unreadable file").lower().replace("_", " ")
        return f"failed the TLS handshake ({fault}); check MAKEGOOD_REDIS_CA_FILE, _CERT_FILE and _KEY_FILE"
    return None


def unavailable(address: RedisAddress, error: redis.RedisError) -> StoreUnavailable:
    unfit = isinstance(error, UnfitServer) or says_cluster(error)
    kind = Unfit if unfit else NoWrites if refuses_writes(error) else StoreUnavailable
    return kind(_one_line(address, error))


def _one_line(address: RedisAddress, error: redis.RedisError) -> str:
    if isinstance(error, NotYet | Misconfigured):
        what = str(error)
    elif says_cluster(error):
        what = CLUSTER
    elif isinstance(error, redis.AuthenticationError):
        what = "refused the password; check MAKEGOOD_REDIS_URL"
    elif isinstance(error, redis.BusyLoadingError):
        what = "is still loading its data; try again shortly"
    elif refuses_writes(error):
        what = _NO_WRITES[_code(error)]
    elif isinstance(error, redis.ConnectionError | redis.TimeoutError | redis.InvalidResponse):
        # A server that wants a client certificate may hang up before its complaint is read.
        also = ", and whether it wants MAKEGOOD_REDIS_CERT_FILE" * (address.tls and not address.cert_file)
        what = tls_fault(error) or f"does not answer; check that it runs, and MAKEGOOD_REDIS_URL{also}"
    else:
        what = f"refused: {error}"
    return f"Redis at {address} {what}"
