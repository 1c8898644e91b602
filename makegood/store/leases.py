"""A worker's hold on a job. Every write through a lease is fenced."""

import secrets
import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from makegood.domain.escalations import Escalation
from makegood.domain.jobs import Status
from makegood.store import remains
from makegood.store.connection import Connection
from makegood.store.gates import Shut, unless_shut
from makegood.store.progress import Progress
from makegood.store.records import Record, milliseconds, moment, pairs, stored


class LeaseLost(Exception):
    """The job is no longer this worker's. Nothing was written."""


class NotClaimable(Exception):
    """The job is not queued. The argument is its status."""


def event(kind: str, detail: str | None = None, by: str | None = None) -> dict[str, str]:
    return {name: value for name, value in {"type": kind, "detail": detail, "by": by}.items() if value}


def operation_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Lease:
    connection: Connection
    record: Record
    token: str
    claimed_at: datetime
    webhooks: bool
    _started: float = field(default_factory=time.monotonic)

    @property
    def seconds_held(self) -> float:
        return time.monotonic() - self._started

    def now(self) -> datetime:
        """The time by Redis's clock, so that hosts need not agree."""
        return self.claimed_at + timedelta(seconds=self.seconds_held)

    def write(self, script: str, *, op: str | None = None, **arguments: object) -> str:
        answer = self.connection.run(
            script, id=self.record.id, token=self.token, op=op or operation_id(), **arguments
        )
        if answer[0] == "fenced":
            raise LeaseLost
        return str(unless_shut(answer)[0])

    def save(self, progress: Progress, event: dict[str, str] | None = None) -> None:
        if self._follows_up_erased(progress):
            progress = remains.of_progress(progress)
        self.write("save", progress=stored(progress), event=event)

    def save_before_sending(self, progress: Progress, event: dict[str, str]) -> None:
        """Raises `Shut` while payouts are paused."""
        self.write("sending", progress=stored(progress), event=event)

    def release(
        self,
        status: Status,
        progress: Progress | None,
        event: dict[str, str],
        *,
        delay: float = 0,
        escalation: Escalation | None = None,
        waiting_for: str | None = None,
        shut: Shut | None = None,
    ) -> None:
        if progress and self._follows_up_erased(progress):
            progress = remains.of_progress(progress)
            escalation = escalation and remains.of_escalation(escalation)
        order = progress.order if progress else None
        self.write(
            "release",
            order=order and order.id,
            customer=order and order.customer_id,
            webhooks=self.webhooks,
            status=status,
            progress=progress and stored(progress),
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
        self, connection: Connection, *, worker: str, seconds: float, webhooks: bool = False
    ) -> None:
        self._connection = connection
        self._webhooks = webhooks
        self._worker = worker
        self._lease_ms = milliseconds(seconds)
        self._swept_at: int | None = None
        self._grace_until: int | None = None
        self._held: dict[str, Lease] = {}

    def claim(self, job_id: str, *, dry_run: bool = False, reopen: Record | None = None) -> Lease:
        """Take a queued job, or with `reopen`, one at rest that has not changed since that was read."""
        # Random, since a counter could roll back with a restored Redis.
        token = secrets.token_hex(16)
        answer = self._connection.run(
            "claim",
            id=job_id,
            token=token,
            worker=self._worker,
            lease_ms=self._lease_ms,
            dry_run=dry_run,
            revision=reopen and reopen.count("revision"),
        )
        if answer[0] != "ok":
            raise NotClaimable(answer[1])
        lease = Lease(
            self._connection, Record(job_id, pairs(answer[2])), token, moment(answer[1]), self._webhooks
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

    def sweep(self, queues: list[str]) -> list[list[str]]:
        """Queue the jobs that are owed a wake-up, and return their ids, lane by lane."""
        answer = self._connection.run(
            "sweep",
            queues=queues,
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
