"""Jobs in Redis, for those who hold no lease: producers and reviewers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Literal

from makegood.domain.errors import ActionRefused, JobNotFound
from makegood.domain.follow_ups import reopening
from makegood.domain.jobs import JobRequest, Status, fingerprint
from makegood.domain.mail import Mail
from makegood.domain.progress import CaseHistory, Progress
from makegood.domain.states import MOVES, Move, Remark
from makegood.store.formats import request_format
from makegood.store.jobs.broker import Broker, Lane
from makegood.store.jobs.leases import Lease, LeaseLost
from makegood.store.jobs.records import (
    EPOCH,
    Event,
    Record,
    event,
    milliseconds,
    moment,
    pairs,
    stored,
    thread_key,
)
from makegood.store.redis.connection import Connection, operation_id
from makegood.store.review.roles import NewCharge

_PAGE = 500


class Admitted(StrEnum):
    NEW = "new"
    SAME = "same"
    CONFLICT = "conflict"
    NEWER = "newer"


class JobStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._broker = Broker(connection)

    def add(
        self,
        requests: Sequence[JobRequest],
        producer: str,
        *,
        batch: str | None = None,
        replacing: Mapping[str, Record] | None = None,
        mail: Mapping[str, Mail] | None = None,
        trace: str | None = None,
        with_records: bool = True,
    ) -> list[tuple[Admitted, Record]]:
        """Store the jobs in one step, with their wake-ups. A batch's are left to the sweepers.

        `replacing` holds cancelled jobs whose ids may be used again. It and `mail` are by job id.
        """
        jobs = []
        for request in requests:
            old = (replacing or {}).get(request.id)
            # A key that was refused once must not be sent again.
            start = Progress(generation=n) if old and (n := old.progress.generation) else None
            jobs.append(
                self._submission(request, producer, start, old, (mail or {}).get(request.id), wake=not batch)
            )
        answer = self._connection.run(
            "submit",
            op=operation_id(),
            jobs=jobs,
            lane=self._broker.lanes[Lane.LIVE],
            producer=producer,
            batch=batch,
            trace=trace,
            with_records=with_records,
        )
        return [
            (Admitted(word), Record(request.id, pairs(flat)))
            for request, (word, flat) in zip(requests, answer[1], strict=True)
        ]

    def add_follow_up(self, lease: Lease, request: JobRequest, start: Progress) -> bool:
        """False if another job has its id. It is fenced, so that it brings back no text that was erased."""
        word = self._follow(lease.record, request, start, token=lease.token)
        if word is None:
            raise LeaseLost
        return word in (Admitted.NEW, Admitted.SAME)

    def reopen(self, record: Record, *, by: str, why: str, case: CaseHistory | None = None) -> str:
        """Open a case about a job that has ended, once for each `why`. Returns the case's id."""
        while True:
            if record.erased:
                raise ActionRefused(f"job {record.id} was erased, so it cannot be reopened")
            request, start = reopening(record.request, record.progress, by=by, why=why, case=case)
            told = event(Remark.FOLLOW_UP, request.id, by)
            if self._follow(record, request, start, revision=record.count("revision"), event=told):
                return request.id
            record = self.get(record.id)

    def _follow(self, first: Record, request: JobRequest, start: Progress, **held: object) -> Admitted | None:
        """None if the first job is no longer as `held` says."""
        word, *answers = self._connection.run(
            "submit",
            op=operation_id(),
            first={"id": first.id, **held},
            jobs=[self._submission(request, first.producer, start, None, first.mail, wake=True)],
            lane=self._broker.lanes[Lane.LIVE],
            producer=first.producer,
            trace=first.fields.get("trace"),
        )
        return None if word == "fenced" else Admitted(answers[0][0][0])

    def _submission(
        self,
        request: JobRequest,
        producer: str,
        start: Progress | None,
        replaces: Record | None,
        mail: Mail | None,
        *,
        wake: bool,
    ) -> dict[str, object]:
        job = {
            "id": request.id,
            "format": request_format(request),
            "request": stored(request),
            "fingerprint": fingerprint(request),
            "dry_run": request.dry_run,
            "order": request.order_id,
            "customer": request.customer_key,
            "thread": request.conversation and thread_key(producer, request.conversation),
            "mail": mail and stored(mail),
            "wake_up": self._broker.wake_up(request.id, Lane.LIVE) if wake else None,
            "replaces": replaces and replaces.count("revision"),
            "progress": start and stored(start),
        }
        return {name: value for name, value in job.items() if value is not None}

    def get(self, job_id: str, producer: str | None = None) -> Record:
        """With a `producer`, another's job is as good as none."""
        with self._connection.commands() as redis:
            fields = job_id.isprintable() and redis.hgetall(self._connection.key("job", job_id))
        if not fields or producer not in (None, fields.get("producer")):
            raise JobNotFound(f"no job has the id {job_id!r}")
        return Record(job_id, fields).require_readable()

    def all(
        self, status: Status | None = None, *, since: datetime = EPOCH, latest: int | None = None
    ) -> Iterator[Record]:
        """Oldest first: by acceptance, or by time in the given status, to which `since` then applies.

        Jobs in a newer format are left out.
        """
        index = self._connection.key("status", status) if status else self._connection.key("jobs")
        first = milliseconds((since - EPOCH).total_seconds())
        with self._connection.commands() as redis:
            ids = redis.zrevrangebyscore(index, "+inf", first, 0, latest or -1)[::-1]
        for start in range(0, len(ids), _PAGE):
            yield from (
                r for r in self.many(ids[start : start + _PAGE]) if r.readable and status in (None, r.status)
            )

    def many(self, ids: list[str]) -> list[Record]:
        with self._connection.commands() as redis:
            pipeline = redis.pipeline(transaction=False)
            for job_id in ids:
                pipeline.hgetall(self._connection.key("job", job_id))
            hashes = pipeline.execute()
        return [Record(job_id, fields) for job_id, fields in zip(ids, hashes, strict=True) if fields]

    def page(self, producer: str, after: int, count: int) -> list[tuple[str, int]]:
        """A producer's next job ids, each with its place in the order of acceptance."""
        index = self._connection.key("producer", producer)
        with self._connection.commands() as redis:
            page = redis.zrangebyscore(index, f"({after}", "+inf", 0, count, withscores=True)
        return [(job_id, int(place)) for job_id, place in page]

    def about(self, kind: Literal["order", "customer"], name: str) -> list[tuple[str, int]]:
        """The ids and places of the jobs about an order or a customer, oldest first."""
        with self._connection.commands() as redis:
            ids = list(redis.smembers(self._connection.key(f"{kind}_jobs", name)))
            places = redis.zmscore(self._connection.key("jobs"), ids) if ids else []
        return sorted(
            ((i, int(place)) for i, place in zip(ids, places, strict=True) if place), key=lambda row: row[1]
        )

    def counts(self) -> dict[Status, int]:
        with self._connection.commands() as redis:
            return {status: redis.zcard(self._connection.key("status", status)) for status in Status}

    def oldest_escalation(self) -> datetime | None:
        with self._connection.commands() as redis:
            first = redis.zrange(self._connection.key("status", Status.ESCALATED), 0, 0, withscores=True)
        return moment(int(first[0][1])) if first else None

    def events(self, job_id: str) -> list[Event]:
        with self._connection.commands() as redis:
            lines = redis.lrange(self._connection.key("events", job_id), 0, -1)
        return [Event.model_validate_json(line) for line in lines]

    def joined(self, record: Record) -> list[str]:
        """The jobs whose messages were added to this one's case."""
        events = self.events(record.id) if record.thread else ()
        return [one.detail for one in events if one.type == Remark.MESSAGE_JOINED and one.detail]

    def intervene(
        self,
        record: Record,
        move: Move,
        progress: Progress,
        detail: str | None = None,
        *,
        by: str | None = None,
        as_reviewer: bool = False,
        charge: NewCharge | None = None,
    ) -> bool:
        """Make a move with no lease, and wake the job if it is queued by that.

        False if the job has changed since it was read, or a reviewer finds it assigned to another.
        """
        answer = self._connection.run(
            "intervene",
            id=record.id,
            op=operation_id(),
            revision=record.count("revision"),
            last_op=record.fields.get("op", ""),
            move=move,
            progress=stored(progress.after(move).afresh()),
            event=event(move, detail, by),
            reviewer=by if as_reviewer else None,
            charge=charge and charge.for_script,
        )
        if answer[0] == "ok" and MOVES[move].to_status is Status.QUEUED:
            self._broker.wake([record.id])
        return bool(answer[0] == "ok")

    def note_trace(self, job_id: str, traceparent: str) -> None:
        with self._connection.commands() as redis:
            redis.hsetnx(self._connection.key("job", job_id), "trace", traceparent)

    def announce_reasons(self, reasons: Iterable[str]) -> None:
        """Let producers that lack the workers' policy file use the reasons that it adds."""
        with self._connection.commands() as redis:
            redis.sadd(self._connection.key("reasons"), *reasons)

    def reason_is_announced(self, reason: str) -> bool:
        with self._connection.commands() as redis:
            return bool(redis.sismember(self._connection.key("reasons"), reason))
