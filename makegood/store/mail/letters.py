"""Replies on their way out by mail. The script that ends a job puts them here.

A letter stays without its text for as long as its job has any, so that an answer or a bounce finds the job.
Letters have an outbox of their own, since a worker of release 0.1 takes all in `outbox` for webhooks.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, cast

from makegood.domain.base import Frozen
from makegood.domain.jobs import Status
from makegood.domain.mail import Letter
from makegood.domain.states import Remark
from makegood.store.jobs.job_store import JobStore
from makegood.store.jobs.records import event, milliseconds, moment, pairs
from makegood.store.redis.connection import Connection

LetterState = Literal["waiting", "sent", "failed", "dropped"]

# Who opens a case or leaves a note about a mail that failed.
_BY = "makegood"


@dataclass(frozen=True)
class Posted:
    """A letter in the store."""

    id: str
    fields: Mapping[str, str]

    @property
    def job_id(self) -> str:
        return self.fields["job"]

    @property
    def holding(self) -> bool:
        return self.fields["kind"] == "holding"

    @property
    def state(self) -> LetterState:
        return cast(LetterState, self.fields["state"])

    @property
    def at(self) -> datetime:
        return moment(self.fields["at"])

    @property
    def attempts(self) -> int:
        return int(self.fields.get("attempts", 0))

    @property
    def customer_key(self) -> str:
        """The digest of its address."""
        return self.fields["to"]

    @property
    def stopped(self) -> str | None:
        """Why it will never arrive. This may quote the mail server, so only reviewers see it."""
        return self.fields.get("stopped")

    @property
    def error(self) -> str | None:
        return self.fields.get("error")

    @property
    def letter(self) -> Letter:
        """Only while it is waiting."""
        return Letter.model_validate_json(self.fields["content"], extra="ignore")


@dataclass(frozen=True)
class Taken(Posted):
    age: timedelta
    # To the same address.
    sent_in_last_day: int


class LetterCounts(Frozen):
    """`sent` and `failed` only ever rise. `error` is of the last try, unless a mail has gone out since."""

    waiting: int = 0
    sent: int = 0
    failed: int = 0
    error: str | None = None


class Letters:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def take(self, lease_seconds: float, *, unsent_for: float | None = None) -> Taken | None:
        """`unsent_for` is for a worker that cannot send: it gets only what no other worker will."""
        unsent_ms = None if unsent_for is None else milliseconds(unsent_for)
        word, *rest = self._connection.run(
            "take_letter", lease_ms=milliseconds(lease_seconds), unsent_ms=unsent_ms
        )
        if word != "ok":
            return None
        letter_id, flat, now, sent = rest
        fields = pairs(flat)
        return Taken(letter_id, fields, moment(now) - moment(fields["at"]), sent)

    def sent(self, posted: Posted) -> None:
        self._connection.run("letter_sent", letter=posted.id)

    def deferred(self, posted: Posted, error: str, retry_in: float) -> None:
        self._connection.run(
            "letter_deferred", letter=posted.id, error=error, delay_ms=milliseconds(retry_in)
        )

    def failed(self, posted: Posted, why: str) -> None:
        """Tell a person: by a note if its job is an open case, or else by a new case. Safe to repeat."""
        word, *rest = self._connection.run("stop_letter", letter=posted.id, why=why)
        if word != "ok":
            return
        jobs, note = JobStore(self._connection), None
        record = jobs.get(posted.job_id)
        told = f"the {'holding message' if posted.holding else 'reply'} did not reach the customer: {rest[0]}"
        if posted.holding or record.status is Status.ESCALATED:
            note = event(Remark.NOTE, told, _BY)
        elif not record.erased:
            jobs.reopen(record, by=_BY, why=told)
        self._connection.run("letter_failed", letter=posted.id, note=note)

    def get(self, letter_id: str) -> Posted | None:
        with self._connection.commands() as redis:
            fields = redis.hgetall(self._connection.key("letter", letter_id))
        return Posted(letter_id, fields) if fields else None

    def last_of(self, job_id: str) -> Posted | None:
        with self._connection.commands() as redis:
            letter_id = redis.lindex(self._connection.key("letters", job_id), -1)
        return self.get(letter_id) if letter_id else None

    def counts(self) -> LetterCounts:
        with self._connection.commands() as redis:
            return LetterCounts.model_validate(redis.hgetall(self._connection.key("mail")), extra="ignore")
