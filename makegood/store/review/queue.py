"""The human queue: its indexes, which the scripts keep, and who is assigned to what."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import islice

from makegood.domain.base import Frozen
from makegood.domain.escalations import Escalation, MoneyMoved, Reason
from makegood.domain.money import Amount
from makegood.domain.progress import Progress
from makegood.store.jobs.records import EPOCH, Moment, NewEvent, milliseconds, moment
from makegood.store.redis.connection import Connection

# Added to the score of a case that is not urgent.
ORDINARY = 10**14
_ANY = "*"


class Summary(Frozen):
    at: Moment
    urgent: bool = False
    reason: Reason = Reason.INTERNAL_ERROR
    money_moved: MoneyMoved = MoneyMoved.UNKNOWN
    language: str = "und"
    amount: Amount | None = None
    currency: str | None = None
    order_id: str | None = None


def is_urgent(entry: Escalation) -> bool:
    return entry.urgent or entry.reason is Reason.SENSITIVE


def listing(entry: Escalation, progress: Progress | None) -> dict[str, object]:
    """What the script that escalates a job needs to list it."""
    urgent = is_urgent(entry)
    summary = entry.model_dump(mode="json", include={"reason", "money_moved", "amount", "currency"}) | {
        "urgent": urgent,
        "language": ((progress and progress.locale) or "und").split("-")[0].lower(),
        "order_id": progress and progress.order and progress.order.id,
    }
    given = {name: value for name, value in summary.items() if value is not None}
    if progress and progress.case:
        # A case that comes back keeps its place.
        given["at"] = _latest(progress.case.since)
    return {"summary": given, "band": 0 if urgent else ORDINARY}


class Assignment(Frozen):
    reviewer: str
    until: Moment


class Queue:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def index(self, reason: str | None = None, language: str | None = None, money: str | None = None) -> str:
        return self._connection.key("queue", reason or _ANY, language or _ANY, money or _ANY)

    def now(self) -> datetime:
        with self._connection.commands() as redis:
            seconds, microseconds = redis.time()
        return moment(seconds * 1000 + microseconds // 1000)

    def size(self) -> int:
        return self.sizes([self.index()])[0]

    def browse(
        self,
        index: str,
        offset: int,
        limit: int,
        *,
        before: datetime | None,
        without: Collection[str],
        urgent: bool = False,
    ) -> tuple[list[str], int]:
        """A page of an index, and how many there are in all. It goes by rank, so a late page is as quick."""
        with self._connection.commands() as redis:
            pipeline = redis.pipeline()
            pipeline.zcount(index, "-inf", f"({ORDINARY}")
            for band in (0, ORDINARY):
                pipeline.zcount(index, band, band + _latest(before))
            for job_id in without:
                pipeline.zrank(index, job_id)
            first_ordinary, pressing, ordinary, *ranks_left_out = pipeline.execute()
            bands = (range(pressing), range(first_ordinary, first_ordinary + (0 if urgent else ordinary)))
            left_out = {
                rank for rank in ranks_left_out if any(rank in band for band in bands if rank is not None)
            }
            ranks = (rank for band in bands for rank in band if rank not in left_out)
            for rank in islice(ranks, offset, offset + limit):
                pipeline.zrange(index, rank, rank)
            ids = [job_id for found in pipeline.execute() for job_id in found]
        return ids, sum(map(len, bands)) - len(left_out)

    def among(
        self, index: str, ids: Collection[str], *, before: datetime | None, urgent: bool = False
    ) -> list[str]:
        """Those of the jobs that are in the index, in its order."""
        ids = list(ids)
        with self._connection.commands() as redis:
            scores = redis.zmscore(index, ids) if ids else []
        found = sorted((score, job_id) for job_id, score in zip(ids, scores, strict=True) if score)
        in_band = (one for one in found if one[0] < ORDINARY or not urgent)
        return [job_id for score, job_id in in_band if score % ORDINARY <= _latest(before)]

    def summaries(self, ids: list[str]) -> dict[str, tuple[Summary, int]]:
        """Each with its job's revision, read in the same step, so that the two belong together."""
        key = self._connection.key
        with self._connection.commands() as redis:
            pipeline = redis.pipeline()
            for job_id in ids:
                pipeline.hget(key("queue_entries"), job_id).hget(key("job", job_id), "revision")
            answers = pipeline.execute()
        return {
            job_id: (self._summary(text), int(revision or 0))
            for job_id, text, revision in zip(ids, answers[::2], answers[1::2], strict=True)
            if text
        }

    def _summary(self, text: str) -> Summary:
        try:
            return Summary.model_validate_json(text, extra="ignore")
        except ValueError:
            # A later release's reason, say. The case is still listed.
            return Summary(at=self.now())

    def sizes(self, indexes: Iterable[str]) -> list[int]:
        with self._connection.commands() as redis:
            pipeline = redis.pipeline(transaction=False)
            for index in indexes:
                pipeline.zcard(index)
            return list(pipeline.execute())

    def languages(self) -> list[str]:
        with self._connection.commands() as redis:
            return sorted(redis.smembers(self._connection.key("queue_languages")))

    def assignments(self) -> dict[str, Assignment]:
        """Those that have not expired."""
        key, now = self._connection.key, _latest(self.now())
        with self._connection.commands() as redis:
            live = dict(redis.zrangebyscore(key("assignments"), f"({now}", "+inf", withscores=True))
            names = redis.hmget(key("assignees"), list(live)) if live else []
        return {
            job_id: Assignment(reviewer=name, until=moment(until))
            for (job_id, until), name in zip(live.items(), names, strict=True)
            if name
        }

    def assign(self, job_id: str, reviewer: str, seconds: float | None, *, over: bool = False) -> list[str]:
        """With no `seconds`, it releases. Answers `ok`, `gone`, or `assigned` and to whom."""
        for_ms = None if seconds is None else milliseconds(seconds)
        return self._connection.run("assign", id=job_id, reviewer=reviewer, for_ms=for_ms, over=over)

    def held_by_another(self, job_id: str, reviewer: str) -> str | None:
        holder: str | None = self._connection.run("holder", id=job_id, reviewer=reviewer)[1]
        return holder

    def pass_over(self, reviewer: str, job_id: str, seconds: int) -> None:
        key = self._connection.key("passed", reviewer)
        with self._connection.commands() as redis:
            redis.pipeline().sadd(key, job_id).expire(key, seconds).execute()

    def passed_over(self, reviewer: str) -> set[str]:
        with self._connection.commands() as redis:
            return set(redis.smembers(self._connection.key("passed", reviewer)))

    def end_round(self, reviewer: str) -> None:
        with self._connection.commands() as redis:
            redis.delete(self._connection.key("passed", reviewer))

    def approved(self) -> list[str]:
        """The jobs that a reviewer has approved, and that have not come to rest since."""
        with self._connection.commands() as redis:
            return sorted(redis.smembers(self._connection.key("approved")))

    def waiting_for(self, most: int) -> Counter[str]:
        """What the waiting jobs that are due first wait for."""
        key = self._connection.key
        with self._connection.commands() as redis:
            pipeline = redis.pipeline(transaction=False)
            for job_id in redis.zrange(key("status", "waiting"), 0, most - 1):
                pipeline.hget(key("job", job_id), "waiting_for")
            return Counter(filter(None, pipeline.execute()))

    def note(self, job_id: str, event: NewEvent) -> None:
        self._connection.run("note", id=job_id, event=event)

    def last_webhook(self, job_id: str) -> list[str]:
        """`pending`, `given_up` or `none`, and the id that the webhook has if there is one."""
        return self._connection.run("last_webhook", id=job_id)


def _latest(before: datetime | None) -> int:
    return ORDINARY - 1 if before is None else round((before - EPOCH).total_seconds() * 1000)
