"""Counts by UTC day, to which each job adds its own, so that a report need not read the jobs."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from makegood.domain.jobs import Status
from makegood.store.jobs.records import EPOCH, Record, milliseconds
from makegood.store.redis.connection import Connection

DAYS = 30
_DAY_MS = 86_400_000
_LIFE_MS = (DAYS + 1) * _DAY_MS
_AT_REST = tuple(status for status in Status if status.at_rest)

# A count's name is a tuple of words, and a count is never zero.
Name = tuple[str, ...]
Counts = Mapping[date, Counter[Name]]


class Tallies:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def take_turn(self, seconds: float) -> bool:
        """True for one caller in that time."""
        with self._connection.commands() as redis:
            return bool(redis.set(self._connection.key("tally_turn"), 1, nx=True, px=milliseconds(seconds)))

    def uncounted(self, limit: int) -> list[tuple[Status, int, list[str]]]:
        """For each status: the next jobs that came to rest in it, and the time up to which that is all."""
        pages = []
        with self._connection.commands() as redis:
            for status, (index, after, before) in self._ranges().items():
                if page := redis.zrangebyscore(index, after, before, 0, limit, withscores=True):
                    # The bookmark is a time, so the jobs of the same millisecond come along.
                    last = int(page[-1][1])
                    pages.append((status, last, redis.zrangebyscore(index, after, last)))
        return pages

    def behind(self) -> int:
        with self._connection.commands() as redis:
            return sum(redis.zcount(*bounds) for bounds in self._ranges().values())

    def put(
        self, jobs: Sequence[tuple[Record, Counts]], status: Status | None = None, up_to: int = 0
    ) -> None:
        rows = [
            {"id": record.id, "revision": record.count("revision")}
            | ({"counts": _text(counts)} if counts else {})
            for record, counts in jobs
        ]
        self._connection.run("tally", jobs=rows, life_ms=_LIFE_MS, status=status, up_to=up_to)

    def last_days(self) -> dict[date, Counter[Name]]:
        """Up to today, which comes last."""
        with self._connection.commands() as redis:
            today = redis.time()[0] // 86400
            numbers = range(today - DAYS + 1, today + 1)
            pipeline = redis.pipeline(transaction=False)
            for number in numbers:
                pipeline.hgetall(self._connection.key("tally", str(number)))
            found = pipeline.execute()
        return {
            EPOCH.date() + timedelta(days=number): Counter(
                {tuple(name.split("|", 2)): int(count) for name, count in counts.items()}
            )
            for number, counts in zip(numbers, found, strict=True)
        }

    def _ranges(self) -> dict[Status, tuple[str, str, str]]:
        """The present millisecond is left out, since more jobs may yet end in it."""
        with self._connection.commands() as redis:
            seconds, micro = redis.time()
            marks = dict(redis.zrange(self._connection.key("tally_marks"), 0, -1, withscores=True))
        now = seconds * 1000 + micro // 1000
        return {
            status: (
                self._connection.key("status", status),
                f"({max(int(marks.get(status, 0)), now - _LIFE_MS)}",
                f"({now}",
            )
            for status in _AT_REST
        }


def _text(counts: Counts) -> str:
    """Only a name's third word may hold a bar. Numbers are digits, which Lua hands on without rounding."""
    days = {
        (day - EPOCH.date()).days: {"|".join(name): str(count) for name, count in its.items() if count}
        for day, its in counts.items()
    }
    return json.dumps(days, ensure_ascii=False, separators=(",", ":"))
