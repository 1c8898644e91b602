"""Gates, which the whole fleet shares: a breaker for each outside service, the pauses and the budget.

A job that meets a shut gate is parked there. It uses no retry, and is woken when the gate opens.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from makegood.domain.base import Frozen
from makegood.store.jobs.records import Moment, milliseconds
from makegood.store.redis.connection import Connection

# A breaker's trials are at most this far apart.
_TRIAL_CEILING_SECONDS = 30
_JOBS_TO_TRIP = 3
BUDGET = "budget"
PAYMENTS = "payments"
# Holds up no call. It only lists the jobs that a service has told to wait, each for its own time.
RETRY_AFTER = "retry-after"


class Pause(StrEnum):
    ALL = "pause-all"
    PAYOUTS = "pause-payouts"

    @property
    def in_words(self) -> str:
        return "everything is paused" if self is Pause.ALL else "payouts are paused"


class Passage(StrEnum):
    OPEN = "ok"
    # Open, with failures since the last success.
    SHAKY = "shaky"
    # Shut, but this caller may find out whether it still need be: with its own call, or with a probe.
    TRIAL = "trial"
    PROBE = "probe"


@dataclass
class Shut(Exception):
    """`tried` says that the job's own call failed just now."""

    gate: str
    cause: str
    tried: bool = False


@dataclass(frozen=True)
class Gate:
    """As the script before a call is given it."""

    name: str
    base_ms: int
    ceiling_ms: int = _TRIAL_CEILING_SECONDS * 1000


class ShutGate(Frozen):
    name: str
    cause: str
    since: Moment
    # When a call is next tried. A pause has no end.
    until: Moment | None = None
    jobs_waiting: int


class Gates:
    def __init__(self, connection: Connection, base_seconds: float = 1) -> None:
        self._connection = connection
        self._base_ms = milliseconds(base_seconds)

    def named(self, name: str) -> Gate:
        return Gate(name, self._base_ms)

    def succeeded(self, gate: str, passage: Passage) -> None:
        if passage is not Passage.OPEN:
            self._connection.run("succeeded", gate=gate, trial=passage is not Passage.SHAKY)

    def failed(
        self, gate: str, cause: str, *, trip: bool, first: bool, trial_by: Passage, retry_after: float
    ) -> int:
        """The gate's failures in a row. Raises `Shut` if it is shut now."""
        answer = self._connection.run(
            "failed",
            gate=gate,
            cause=cause,
            trip=trip,
            first=first,
            jobs_to_trip=_JOBS_TO_TRIP,
            trial_by=trial_by,
            base_ms=self._base_ms,
            retry_after_ms=milliseconds(retry_after),
        )
        if answer[0] == "shut":
            raise Shut(gate, cause, tried=True)
        return int(answer[1])

    def pause(self, pause: Pause, cause: str, by: str | None = None) -> None:
        self._connection.run("pause", gate=pause, cause=cause, by=by)

    def resume(self, gate: str, by: str | None = None) -> bool:
        """Lift a pause or a breaker. False if it held nothing up."""
        return bool(self._connection.run("resume", gate=gate, by=by)[0] == "ok")

    def shut(self) -> list[ShutGate]:
        key, gates = self._connection.key, []
        with self._connection.commands() as redis:
            for name in sorted(redis.smembers(key("gates"))):
                cause, since, until = redis.hmget(key("gate", name), "cause", "since", "next_trial")
                if cause:
                    gates.append(self._described(redis, name, cause, since, until))
            for job_id, until in redis.zrange(key("parked", RETRY_AFTER), -1, -1, withscores=True):
                cause, since = redis.hmget(key("job", job_id), "waiting_for", "updated_at")
                if cause:
                    gates.append(self._described(redis, RETRY_AFTER, cause, since, until))
        return gates

    def _described(self, redis: Any, name: str, cause: str, since: str, until: float | None) -> ShutGate:
        waiting = redis.zcard(self._connection.key("parked", name))
        end = int(float(until)) if until else None
        return ShutGate(name=name, cause=cause, since=int(since), until=end, jobs_waiting=waiting)
