"""Retention: jobs that ended long ago are trimmed to their permanent record, a few at a time."""

from contextlib import suppress
from datetime import timedelta

from pydantic import ValidationError

from makegood.domain.jobs import Status
from makegood.store.jobs.erasure import trim_job
from makegood.store.jobs.job_store import JobStore
from makegood.store.jobs.records import milliseconds
from makegood.store.redis.connection import Connection

STEP = 200
# Then the walk starts over, and finds any job that it had to pass: one in a newer format, say.
_BOOKMARK_LIFE = timedelta(days=7)


class Retention:
    """Any number of workers may take steps at once."""

    def __init__(self, connection: Connection, period: timedelta) -> None:
        self._connection = connection
        self._jobs = JobStore(connection)
        self._period_ms = milliseconds(period.total_seconds())

    def step(self, limit: int = STEP) -> int:
        """How many jobs it trimmed."""
        with self._connection.commands() as redis:
            seconds, micro = redis.time()
        before = seconds * 1000 + micro // 1000 - self._period_ms
        self._connection.run("drop_deliveries", before=before, limit=limit)
        return sum(self._trim(status, before, limit) for status in (Status.DONE, Status.CANCELLED))

    def _trim(self, status: Status, before: int, limit: int) -> int:
        index, bookmark = self._connection.key("status", status), self._connection.key("trimmed", status)
        with self._connection.commands() as redis:
            after = redis.get(bookmark) or 0
            if not (page := redis.zrangebyscore(index, f"({after}", before, 0, limit, withscores=True)):
                return 0
            # The bookmark is a time, so the jobs that ended in the same millisecond come along.
            last = int(page[-1][1])
            ended_at = dict(page + redis.zrangebyscore(index, last, last, withscores=True))

        trimmed = 0
        for record in self._jobs.many(list(ended_at)):
            due = int(record.fields.get("trimmed_at", 0)) < ended_at[record.id]
            # One that was reopened and has ended again since the page was read has a later time.
            if (
                due
                and record.readable
                and record.status is status
                and self._ended_by(index, record.id, before)
            ):
                with suppress(ValidationError):
                    trimmed += trim_job(self._connection, record)

        with self._connection.commands() as redis:
            if not redis.set(bookmark, last, xx=True, keepttl=True) and not after:
                redis.set(bookmark, last, ex=_BOOKMARK_LIFE)
        return trimmed

    def _ended_by(self, index: str, job_id: str, before: int) -> bool:
        with self._connection.commands() as redis:
            score = redis.zscore(index, job_id)
        return score is not None and score <= before
