"""A worker's hold on a job. Every write through a lease is fenced."""

import secrets
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from makegood.domain.escalations import Escalation
from makegood.domain.jobs import Status
from makegood.store.fleet.gates import Shut, unless_shut
from makegood.store.jobs import redaction
from makegood.store.jobs.broker import Broker
from makegood.store.jobs.progress import Progress
from makegood.store.jobs.records import NewEvent, Record, milliseconds, moment, pairs, stored
from makegood.store.redis.connection import Connection


class LeaseLost(Exception):
    """The job is no longer this worker's. Nothing was written."""


class NotAcquirable(Exception):
    """The job is not queued. The argument is its status."""


@dataclass(frozen=True)
class Glance:
    """What acquiring saw besides the job, which spares a run that starts at once several round trips."""

    # Nothing is paused, and no gate that it was asked about has a failure on record.
    calm: bool = False
    # The job's order, if it has no book.
    unbooked_order: str | None = None
    any_lessons: bool = True


class Lease:
    """Results are staged, and go to Redis with the next write. `flush` before any call that has none."""

    def __init__(
        self,
        connection: Connection,
        record: Record,
        token: str,
        acquired_at: datetime,
        glance: Glance,
        webhooks: bool,
    ) -> None:
        self.connection = connection
        self.record = record
        self.token = token
        self.glance = glance
        # Picodollars and tokens as of the last write, estimates included.
        self.spent, self.tokens = record.count("spent"), record.count("tokens")
        self._acquired_at = acquired_at
        self._started = time.monotonic()
        self._webhooks = webhooks
        self._ops = count()
        self._progress: Progress | None = None
        self._events: list[NewEvent] = []
        self._settlement: dict[str, object] | None = None

    @property
    def seconds_held(self) -> float:
        return time.monotonic() - self._started

    def now(self) -> datetime:
        """The time by Redis's clock, so that hosts need not agree."""
        return self._acquired_at + timedelta(seconds=self.seconds_held)

    def next_op(self) -> str:
        return f"{self.token[:16]}.{next(self._ops)}"

    def stage(self, progress: Progress, event: NewEvent | None = None) -> None:
        self._progress = progress
        if event:
            self._events.append(event)

    def stage_settlement(self, settlement: dict[str, object]) -> None:
        # One at a time, since each call's reservation carries the settlement before it.
        assert self._settlement is None
        self._settlement = settlement

    def unstage(self) -> None:
        """Drop the staged progress. A settlement stays."""
        self._progress, self._events = None, []

    def flush(self) -> None:
        if self._progress or self._settlement:
            self.write("save")

    def write(
        self, script: str, progress: Progress | None = None, *, op: str | None = None, **arguments: object
    ) -> str:
        """If the script refuses, the staged progress and events wait for the next write."""
        if (progress := progress or self._progress) and self._follows_up_erased(progress):
            progress = redaction.of_progress(progress)
        answer = self.connection.run(
            script,
            id=self.record.id,
            token=self.token,
            op=op or self.next_op(),
            progress=progress and stored(progress),
            earlier_events=self._events or None,
            settlement=self._settlement,
            **arguments,
        )
        self._settlement = None
        word, *totals = unless_shut(answer)
        if word == "fenced":
            raise LeaseLost
        if word == "ok":
            self.unstage()
        if totals:
            self.spent, self.tokens = map(int, totals)
        return str(word)

    def release(
        self,
        status: Status,
        progress: Progress | None,
        event: NewEvent,
        *,
        delay: float = 0,
        escalation: Escalation | None = None,
        waiting_for: str | None = None,
        shut: Shut | None = None,
    ) -> None:
        if progress and self._follows_up_erased(progress):
            escalation = escalation and redaction.of_escalation(escalation)
        order = progress.order if progress else None
        self.write(
            "release",
            progress,
            order=order and order.id,
            customer=order and order.customer_id,
            webhooks=self._webhooks,
            status=status,
            event=event,
            delay_ms=milliseconds(delay),
            escalation=escalation and stored(escalation),
            waiting_for=waiting_for,
            gate=shut and shut.gate,
            tried=shut and shut.tried,
        )

    def _follows_up_erased(self, progress: Progress) -> bool:
        """Such a run only finds out whether a refund was paid, and must store no new text."""
        return self.record.erased and progress.cancelling


class Leases:
    """The leases of one worker process, and the sweep for everyone's."""

    # A wake-up that an empty broker has not delivered by then is taken for lost.
    LOST_AFTER_SECONDS = 2
    BACKSTOP_SECONDS = 300
    # So long between two sweeps suggests that Redis was away.
    GAP_SECONDS = 2
    SWEEP_LIMIT = 200

    def __init__(
        self,
        connection: Connection,
        *,
        worker: str,
        seconds: float,
        webhooks: bool = False,
        gates: tuple[str, ...] = (),
    ) -> None:
        self._connection = connection
        self._webhooks = webhooks
        self._worker = worker
        self._gates = gates
        self._lanes = Broker(connection).lanes
        self._lease_ms = milliseconds(seconds)
        self._swept_at: int | None = None
        self._grace_until: int | None = None
        self._held: dict[str, Lease] = {}

    def acquire(self, job_id: str, *, dry_run: bool = False, reopen: Record | None = None) -> Lease:
        """Take a queued job, or with `reopen`, one at rest that has not changed since that was read."""
        # Random, since a counter could roll back with a restored Redis.
        token = secrets.token_hex(16)
        answer = self._connection.run(
            "acquire",
            id=job_id,
            token=token,
            worker=self._worker,
            lease_ms=self._lease_ms,
            dry_run=dry_run,
            revision=reopen and reopen.count("revision"),
            gates=self._gates,
        )
        if answer[0] != "ok":
            raise NotAcquirable(answer[1])
        _, now, fields, troubled_gates, unbooked_order, any_lessons = answer
        glance = Glance(not troubled_gates, unbooked_order, bool(any_lessons))
        lease = Lease(
            self._connection, Record(job_id, pairs(fields)), token, moment(now), glance, self._webhooks
        )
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

    def sweep(self) -> list[list[str]]:
        """Queue the jobs that are owed a wake-up, and return their ids, lane by lane."""
        answer = self._connection.run(
            "sweep",
            queues=self._lanes,
            limit=self.SWEEP_LIMIT,
            lost_after_ms=milliseconds(self.LOST_AFTER_SECONDS),
            backstop_ms=milliseconds(self.BACKSTOP_SECONDS),
            swept_at=self._swept_at,
            grace_until=self._grace_until,
            gap_ms=milliseconds(self.GAP_SECONDS),
            grace_ms=self._lease_ms // 2,
        )
        _, self._swept_at, self._grace_until, *lanes = answer
        return lanes
