"""The audit trail in bulk: the deployment's own events, and those of many jobs."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from makegood.domain.jobs import Status
from makegood.store.jobs.records import EPOCH, Event, milliseconds
from makegood.store.redis.connection import Connection

_PAGE = 500


class Trail:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, event: dict[str, str]) -> None:
        self._connection.run("audit", event=event)

    def of_deployment(self) -> list[Event]:
        with self._connection.commands() as redis:
            return _events(redis.lrange(self._connection.key("audit"), 0, -1))

    def of_jobs(self, ids: Sequence[str]) -> list[list[Event]]:
        with self._connection.commands() as redis:
            pipeline = redis.pipeline(transaction=False)
            for job_id in ids:
                pipeline.lrange(self._connection.key("events", job_id), 0, -1)
            return [_events(lines) for lines in pipeline.execute()]

    def every_job(self) -> Iterator[list[str]]:
        """Pages of ids, in the order of acceptance."""
        index, after = self._connection.key("jobs"), 0
        with self._connection.commands() as redis:
            while page := redis.zrangebyscore(index, f"({after}", "+inf", 0, _PAGE, withscores=True):
                after = int(page[-1][1])
                yield [job_id for job_id, _ in page]

    def newest_first(self) -> Iterator[list[str]]:
        """Pages of ids, from the job that was accepted last."""
        index, before = self._connection.key("jobs"), "+inf"
        with self._connection.commands() as redis:
            while page := redis.zrevrangebyscore(index, before, 0, 0, _PAGE, withscores=True):
                before = f"({int(page[-1][1])}"
                yield [job_id for job_id, _ in page]

    def open_after(self, since: datetime) -> Iterator[list[str]]:
        """Pages of the ids of the jobs that had not ended by then."""
        start = milliseconds((since - EPOCH).total_seconds())
        with self._connection.commands() as redis:
            # In one transaction, or a job that changes its status could be missed or met twice.
            transaction = redis.pipeline()
            for status in Status:
                ended = status in (Status.DONE, Status.CANCELLED)
                transaction.zrangebyscore(
                    self._connection.key("status", status), start if ended else 0, "+inf"
                )
            ids = [job_id for some in transaction.execute() for job_id in some]
        for first in range(0, len(ids), _PAGE):
            yield ids[first : first + _PAGE]


def _events(lines: list[str]) -> list[Event]:
    return [Event.model_validate_json(line, extra="ignore") for line in lines]
