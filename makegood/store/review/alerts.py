"""Alerts to the team about urgent and overdue cases. Each target has an outbox, so none holds up another."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from makegood.store.jobs.records import milliseconds
from makegood.store.redis.connection import Connection
from makegood.store.review.queue import ORDINARY


class Alert(NamedTuple):
    kind: str
    job_id: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.job_id}"


class Alerts:
    """A target is named by a digest, since its URL is a secret."""

    PAGE = 200

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._offsets = [0, 0, 0]

    def find(self, targets: Sequence[str], overdue_after: timedelta) -> None:
        """Each call looks at the next page of the cases."""
        _, self._offsets = self._connection.run(
            "find_alerts",
            targets=targets,
            overdue_ms=milliseconds(overdue_after.total_seconds()),
            ordinary=ORDINARY,
            offsets=self._offsets,
            limit=self.PAGE,
        )

    def take(self, target: str, limit: int, lease_seconds: float) -> list[Alert]:
        answer = self._connection.run(
            "take_alerts", target=target, limit=limit, lease_ms=milliseconds(lease_seconds)
        )
        return [Alert(*alert.split(":", 1)) for alert in answer[1]]

    def sent(self, target: str, alerts: Sequence[Alert]) -> None:
        with self._connection.commands() as redis:
            redis.zrem(self._connection.key("alert_outbox", target), *map(str, alerts))

    def deferred(self, target: str, alerts: Sequence[Alert], retry_in: float) -> None:
        self._connection.run(
            "defer_alerts", target=target, alerts=[*map(str, alerts)], delay_ms=milliseconds(retry_in)
        )

    def waiting(self) -> int:
        key = self._connection.key
        with self._connection.commands() as redis:
            return sum(
                redis.zcard(key("alert_outbox", one)) for one in redis.zrange(key("alert_targets"), 0, -1)
            )
