"""Finds the jobs that are owed a wake-up: expired leases, due retries, opened gates and lost messages."""

from makegood.store.jobs.broker import Broker
from makegood.store.jobs.records import milliseconds
from makegood.store.redis.connection import Connection


class Sweeper:
    # A wake-up that an empty broker has not delivered by then is taken for lost.
    LOST_AFTER_SECONDS = 2
    BACKSTOP_SECONDS = 300
    # So long between two sweeps suggests that Redis was away.
    GAP_SECONDS = 2
    LIMIT = 200

    def __init__(self, connection: Connection, lease_seconds: float) -> None:
        self._connection = connection
        self._lanes = Broker(connection).lanes
        # A little more than the time between two heartbeats.
        self._grace_ms = milliseconds(0.3 * lease_seconds)
        self._lease_ms = milliseconds(lease_seconds)
        # The times by which the script tells a gap in the sweeps, and a lost wake-up: see `sweep.lua`.
        self._times: list[int] | None = None

    def sweep(self) -> list[list[str]]:
        """Queue those jobs, and return their ids, lane by lane."""
        _, self._times, *lanes = self._connection.run(
            "sweep",
            queues=self._lanes,
            limit=self.LIMIT,
            lost_after_ms=milliseconds(self.LOST_AFTER_SECONDS),
            backstop_ms=milliseconds(self.BACKSTOP_SECONDS),
            times=self._times,
            gap_ms=milliseconds(self.GAP_SECONDS),
            grace_ms=self._grace_ms,
            lease_ms=self._lease_ms,
        )
        return lanes
