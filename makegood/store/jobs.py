"""Jobs in Redis, for those who hold no lease: producers and reviewers."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from makegood.domain.errors import JobConflict, JobNotFound, NewerFormat
from makegood.domain.jobs import JobRequest, Status, fingerprint
from makegood.store.connection import Connection
from makegood.store.leases import operation_id
from makegood.store.progress import Progress
from makegood.store.records import EPOCH, Event, Record, milliseconds, stored

_PAGE = 500


class JobStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, request: JobRequest, producer: str) -> tuple[Record, bool]:
        """The stored job, and whether it is new."""
        answer = self._connection.run(
            "submit",
            id=request.id,
            request=stored(request),
            fingerprint=fingerprint(request),
            producer=producer,
            dry_run=request.dry_run,
        )
        if answer[0] == "newer":
            raise NewerFormat(f"job {request.id}")
        if answer[0] == "conflict":
            raise JobConflict(f"job {request.id} exists with other content or another producer; use a new id")
        return Record.from_reply(request.id, answer[1]), answer[0] == "new"

    def get(self, job_id: str) -> Record:
        with self._connection.commands() as redis:
            fields = job_id.isprintable() and redis.hgetall(self._connection.key("job", job_id))
        if not fields:
            raise JobNotFound(f"no job has the id {job_id!r}")
        return Record(job_id, fields).require_readable()

    def all(self, status: Status | None = None, *, since: datetime = EPOCH) -> Iterator[Record]:
        """Oldest first: by acceptance, or by time in the given status, to which `since` then applies.

        Jobs in a newer format are left out.
        """
        index = self._connection.key("status", status) if status else self._connection.key("jobs")
        with self._connection.commands() as redis:
            ids = redis.zrange(index, milliseconds((since - EPOCH).total_seconds()), "+inf", byscore=True)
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

    def counts(self) -> dict[Status, int]:
        with self._connection.commands() as redis:
            return {status: redis.zcard(self._connection.key("status", status)) for status in Status}

    def events(self, job_id: str) -> list[Event]:
        with self._connection.commands() as redis:
            lines = redis.lrange(self._connection.key("events", job_id), 0, -1)
        return [Event.model_validate_json(line) for line in lines]

    def intervene(self, record: Record, status: Status, progress: Progress, event: dict[str, str]) -> bool:
        """Apply a person's decision. False if the job has changed since `record` was read."""
        answer = self._connection.run(
            "intervene",
            id=record.id,
            op=operation_id(),
            revision=record.count("revision"),
            last_op=record.fields.get("op", ""),
            status=status,
            progress=stored(progress),
            event=event,
        )
        return bool(answer[0] == "ok")

    def announce_reasons(self, reasons: Iterable[str]) -> None:
        """Let producers that lack the workers' policy file use the reasons that it adds."""
        with self._connection.commands() as redis:
            redis.sadd(self._connection.key("reasons"), *reasons)

    def reason_is_announced(self, reason: str) -> bool:
        with self._connection.commands() as redis:
            return bool(redis.sismember(self._connection.key("reasons"), reason))
