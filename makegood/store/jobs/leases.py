"""A worker's hold on a job. Every write through a lease is fenced."""

import secrets
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from makegood.domain.base import changed, digest
from makegood.domain.escalations import Escalation
from makegood.domain.mail import letter_for
from makegood.domain.orders import guest_key
from makegood.domain.progress import Progress
from makegood.domain.states import Move, Remark
from makegood.store.fleet.gates import RETRY_AFTER, Passage, Shut
from makegood.store.jobs import redaction
from makegood.store.jobs.broker import Broker, Lane
from makegood.store.jobs.records import NewEvent, Record, event, milliseconds, moment, pairs, stored
from makegood.store.redis.connection import Connection
from makegood.store.review.queue import listing

_WRITTEN = (Passage.OPEN, Passage.SHAKY, Passage.TRIAL)


class LeaseLost(Exception):
    """The job is no longer this worker's. Nothing was written."""


class NotAcquirable(Exception):
    """The job is not queued. The argument is its status."""


class ForALiveWorker(Exception):
    """This worker only makes dry runs, and one that pays is there."""


@dataclass(frozen=True)
class Change:
    """A job's new progress, and the line that the audit trail gets with it."""

    progress: Progress
    event: NewEvent | None = None


@dataclass(frozen=True)
class Rest:
    """Why a job waits, and for how long at most. It wakes sooner if `shut` opens."""

    cause: str
    seconds: float
    shut: Shut | None = None
    # A service named the time, in a Retry-After.
    told_to: bool = False


class Lease:
    """Changes are staged, and go to Redis with the next write."""

    def __init__(
        self, connection: Connection, record: Record, token: str, acquired_at: datetime, webhooks: bool
    ) -> None:
        self.connection = connection
        self.record = record
        self.token = token
        # Picodollars as of the last write, estimates included.
        self.spent = record.count("spent")
        self._acquired_at = acquired_at
        self._started = time.monotonic()
        self._webhooks = webhooks
        self._ops = count()
        self._staged: list[Change] = []
        self._settlement: dict[str, object] | None = None
        self._snapshot: dict[str, object] | None = None

    @property
    def seconds_held(self) -> float:
        return time.monotonic() - self._started

    def now(self) -> datetime:
        """The time by Redis's clock, so that hosts need not agree."""
        return self._acquired_at + timedelta(seconds=self.seconds_held)

    def next_op(self) -> str:
        return f"{self.token[:16]}.{next(self._ops)}"

    def stage(self, change: Change) -> None:
        self._staged.append(change)

    def stage_settlement(self, settlement: dict[str, object]) -> None:
        # One at a time, since each call's reservation carries the settlement before it.
        assert self._settlement is None
        self._settlement = settlement

    def stage_snapshot(self, snapshot: dict[str, object]) -> None:
        self._snapshot = None if self.record.erased else snapshot

    def unstage(self) -> None:
        """Drop the staged changes. A settlement stays."""
        self._staged = []

    def write(
        self, script: str, change: Change | None = None, *, op: str | None = None, **arguments: object
    ) -> str:
        """The script's word. If it refuses, the staged changes wait for the next write."""
        changes = [*self._staged, change] if change else self._staged
        progress = changes[-1].progress if changes else None
        if progress and self._follows_up_erased(progress):
            progress = redaction.of_progress(progress)
        word, *rest = self.connection.run(
            script,
            id=self.record.id,
            token=self.token,
            op=op or self.next_op(),
            number=next(self._ops),
            progress=progress and stored(progress),
            events=[change.event for change in changes if change.event] or None,
            settlement=self._settlement,
            snapshot=self._snapshot,
            **arguments,
        )
        self._settlement = self._snapshot = None
        if word == "fenced":
            raise LeaseLost
        if word == "shut":
            raise Shut(*rest)
        if word in _WRITTEN:
            self.unstage()
        if rest:
            self.spent = int(rest[0])
        return str(word)

    def release(
        self,
        move: Move,
        progress: Progress | None,
        event: NewEvent,
        *,
        escalation: Escalation | None = None,
        rest: Rest | None = None,
    ) -> None:
        arguments: dict[str, Any] = {}
        if escalation:
            if progress and self._follows_up_erased(progress):
                escalation = redaction.of_escalation(escalation)
            arguments = {"escalation": stored(escalation), **listing(escalation, progress)}
        if rest:
            arguments = {"delay_ms": milliseconds(rest.seconds), "waiting_for": rest.cause}
            if rest.shut:
                arguments |= {"gate": rest.shut.gate, "tried": rest.shut.tried}
            elif rest.told_to:
                arguments |= {"gate": RETRY_AFTER, "told_to_wait": True}
        if progress and progress.order:
            arguments |= {"order": progress.order.id, "customer": progress.order.customer_key}
        if progress and move in (Move.FINISH, Move.ESCALATE):
            arguments["letter"] = self._letter(progress, escalation)
        change = Change(progress) if progress else None
        self.write("release", change, move=move, event=event, webhooks=self._webhooks, **arguments)

    def join(self, case: Record, change: Change, *, urgent: bool) -> bool:
        """Add this job's message to the case. False if the case has changed since it was read."""
        arguments: dict[str, Any] = {}
        if urgent and case.escalation and not case.escalation.urgent:
            entry = changed(case.escalation, urgent=True)
            arguments = {
                "escalation": stored(entry),
                "webhooks": self._webhooks,
                **listing(entry, case.progress),
            }
        told = event(Remark.MESSAGE_JOINED, self.record.id)
        revision = case.count("revision")
        return (
            self.write("join", change, case=case.id, revision=revision, case_event=told, **arguments) == "ok"
        )

    def _letter(self, progress: Progress, escalation: Escalation | None) -> dict[str, str] | None:
        record = self.record
        if record.dry_run or record.erased:
            return None
        if not (letter := letter_for(record.request, record.mail, progress, escalation)):
            return None
        return {
            "id": digest("letter", record.id, self.token),
            "kind": letter.kind,
            "to": guest_key(letter.to or record.id),
            "digest": digest(letter.to, letter.text),
            "content": stored(letter),
        }

    def _follows_up_erased(self, progress: Progress) -> bool:
        """Such a run only finds out whether a refund was paid, and must store no new text."""
        return self.record.erased and progress.cancelling


class Leases:
    """The leases of one worker process."""

    def __init__(
        self, connection: Connection, *, worker: str, seconds: float, webhooks: bool = False
    ) -> None:
        self._connection = connection
        self._webhooks = webhooks
        self._worker = worker
        self._lane = Broker(connection).lanes[Lane.LIVE]
        self._lease_ms = milliseconds(seconds)
        self._held: dict[str, Lease] = {}

    def acquire(self, job_id: str, *, dry_run: bool = False) -> Lease:
        # Random, since a counter could roll back with a restored Redis.
        token = secrets.token_hex(16)
        word, *rest = self._connection.run(
            "acquire",
            id=job_id,
            token=token,
            worker=self._worker,
            lease_ms=self._lease_ms,
            dry_run=dry_run,
            lane=self._lane,
        )
        if word != "ok":
            raise ForALiveWorker if word == "for_a_live_worker" else NotAcquirable(*rest)
        now, fields = rest
        lease = Lease(self._connection, Record(job_id, pairs(fields)), token, moment(now), self._webhooks)
        self._held[token] = lease
        return lease

    def __len__(self) -> int:
        return len(self._held)

    def forget(self, lease: Lease) -> None:
        del self._held[lease.token]

    def renew(self, deadline_seconds: float) -> None:
        """Extend each lease, but not that of a job past its deadline: it is stuck, and must move on."""
        held = {
            lease.record.id: lease.token
            for lease in self._held.copy().values()
            if lease.seconds_held < deadline_seconds
        }
        if held:
            self._connection.run("renew", leases=held, lease_ms=self._lease_ms)
