"""Batches: named sets of jobs that run in the bulk lane."""

from collections.abc import Iterator

from makegood.domain.base import Frozen
from makegood.domain.errors import JobNotFound
from makegood.domain.jobs import Status
from makegood.store.jobs.records import Moment
from makegood.store.redis.connection import Connection, operation_id

_PAGE = 500


class Batch(Frozen):
    name: str
    began_at: Moment
    jobs: dict[Status, int]

    @property
    def total(self) -> int:
        return sum(self.jobs.values())

    @property
    def at_rest(self) -> int:
        return sum(count for status, count in self.jobs.items() if status.at_rest)


class Batches:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, name: str) -> Batch:
        with self._connection.commands() as redis:
            began = name.isprintable() and redis.zscore(self._connection.key("batches"), name)
            if not began:
                raise JobNotFound(f"no batch is named {name!r}")
            counts = redis.hgetall(self._connection.key("batch", name))
        return Batch(
            name=name, began_at=int(began), jobs={status: counts.get(status, 0) for status in Status}
        )

    def all(self) -> list[Batch]:
        with self._connection.commands() as redis:
            return [self.get(name) for name in redis.zrange(self._connection.key("batches"), 0, -1)]

    def pages(self, name: str) -> Iterator[list[str]]:
        """The batch's job ids, in the order of its file."""
        index, after = self._connection.key("batch_jobs", self.get(name).name), 0
        with self._connection.commands() as redis:
            while page := redis.zrangebyscore(index, f"({after}", "+inf", 0, _PAGE, withscores=True):
                after = int(page[-1][1])
                yield [job_id for job_id, _ in page]

    def cancel_unstarted(self, ids: list[str], by: str) -> tuple[int, list[str]]:
        """How many were cancelled, and the ones that are under way or escalated."""
        answer = self._connection.run("cancel_unstarted", op=operation_id(), ids=ids, by=by)
        return answer[1], answer[2]
