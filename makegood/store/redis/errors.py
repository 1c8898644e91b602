"""Redis's errors: which are worth waiting out, and how each is put to a person."""

import ssl
import time
from collections.abc import Callable
from typing import Any, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from makegood.settings.redis import RedisAddress

T = TypeVar("T")

_PAUSE_SECONDS = 0.25
# A demoted master, one that lacks the replicas it is told to have, and one busy with a slow script.
_PASSING = ("READONLY", "MASTERDOWN", "UNBLOCKED", "NOREPLICAS", "BUSY")


class NotYet(redis.ConnectionError):
    """A failover or a missing replica stands in the way. The message continues "Redis at HOST"."""


class Misconfigured(redis.RedisError):
    """Waiting will not help. The message continues "Redis at HOST"."""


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
            time.sleep(_PAUSE_SECONDS)


def may_pass(error: redis.RedisError) -> bool:
    if isinstance(error, redis.ResponseError):
        # Redis 6 wraps a script's error in words of its own.
        return (error.status_code or str(error)).startswith(_PASSING) or "-READONLY " in str(error)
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


def one_line(address: RedisAddress, error: redis.RedisError) -> str:
    if isinstance(error, NotYet | Misconfigured):
        what = str(error)
    elif isinstance(error, redis.AuthenticationError):
        what = "refused the password; check MAKEGOOD_REDIS_URL"
    elif isinstance(error, redis.BusyLoadingError):
        what = "is still loading its data; try again shortly"
    elif isinstance(error, redis.ReadOnlyError):
        what = "is a read-only replica; try again after the failover, or check MAKEGOOD_REDIS_URL"
    elif isinstance(error, redis.ConnectionError | redis.TimeoutError | redis.InvalidResponse):
        # A server that wants a client certificate may hang up before its complaint is read.
        also = ", and whether it wants MAKEGOOD_REDIS_CERT_FILE" * (address.tls and not address.cert_file)
        what = tls_fault(error) or f"does not answer; check that it runs, and MAKEGOOD_REDIS_URL{also}"
    else:
        what = f"refused: {error}"
    return f"Redis at {address} {what}"
