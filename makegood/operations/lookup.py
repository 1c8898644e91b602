"""Reading jobs back."""

import math
import time

from makegood.domain.base import Frozen, Id
from makegood.domain.decisions import Decision
from makegood.domain.errors import WaitTimeout
from makegood.domain.facts import Facts, Outcome
from makegood.domain.findings import Finding
from makegood.domain.jobs import Job, JobRequest, Status
from makegood.operations.service import Service
from makegood.store.progress import OrderSeen, Step
from makegood.store.records import Event, LedgerRow

_FIRST_POLL_SECONDS = 0.02
_SLOWEST_POLL_SECONDS = 0.5
_READ_AT_ONCE = 100
_MOST_LOOKED_AT = 20 * _READ_AT_ONCE


class DraftTold(Frozen):
    text: str
    passed_by: tuple[str, ...]
    findings: tuple[Finding, ...]


class Story(Job):
    """A job with all that happened to it."""

    revision: int
    step: Step
    earlier_reply: str | None
    request: JobRequest
    order: OrderSeen | None
    decision: Decision | None
    reference: str | None
    facts: Facts | None
    drafts: tuple[DraftTold, ...]
    lessons: tuple[str, ...]
    ledger: tuple[LedgerRow, ...]
    events: tuple[Event, ...]


def story(service: Service, job_id: str) -> Story:
    record = service.jobs.get(job_id)
    progress = record.progress
    drafts = tuple(
        DraftTold(
            text=draft.text,
            passed_by=tuple(verdict.checker for verdict in draft.verdicts if not verdict.findings),
            findings=draft.findings,
        )
        for draft in progress.drafts
    )
    return Story(
        **dict(record.report()),
        revision=record.count("revision"),
        step=progress.step,
        earlier_reply=progress.earlier_reply,
        request=record.request,
        order=progress.order,
        decision=progress.decision,
        reference=progress.intent and progress.intent.reference,
        facts=progress.current_facts,
        drafts=drafts,
        lessons=progress.lessons,
        ledger=tuple(service.ledger.rows(job_id)),
        events=tuple(service.jobs.events(job_id)),
    )


def wait(service: Service, job_id: str, timeout: float | None) -> Job:
    """The job, once it is done, cancelled or escalated."""
    patience = Patience(timeout)
    while not (job := service.jobs.get(job_id).report()).status.at_rest:
        time.sleep(patience.next_pause(job))
    return job


class Patience:
    """The pauses between looks at a job, which grow until the time is up."""

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._pause = _FIRST_POLL_SECONDS

    @property
    def left(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def next_pause(self, job: Job) -> float:
        """Raises `WaitTimeout` when the time is up."""
        if not self.left:
            why = job.waiting_for or ("is a worker running?" if job.status is Status.QUEUED else "it goes on")
            raise WaitTimeout(f"job {job.id} is still {job.status} after {self._timeout:g} s; {why}")
        return self.pause()

    def pause(self) -> float:
        pause, self._pause = self._pause, min(self._pause * 1.5, _SLOWEST_POLL_SECONDS)
        return min(pause, self.left)


class JobFilter(Frozen):
    status: Status | None = None
    outcome: Outcome | None = None
    order_id: Id | None = None
    customer_id: Id | None = None
    batch: str | None = None


class JobPage(Frozen):
    """A page may be short, or even empty, and still have a `next_cursor`. The last page has none."""

    jobs: tuple[Job, ...]
    next_cursor: int | None


def page(service: Service, producer: str, wanted: JobFilter, after: int, limit: int) -> JobPage:
    """A producer's jobs, oldest first. One page looks at a bounded number, however rare the matches."""
    if wanted.order_id or wanted.customer_id:
        about = (
            service.jobs.about("order", wanted.order_id)
            if wanted.order_id
            else service.jobs.about("customer", wanted.customer_id or "")
        )
        candidates = [row for row in about if row[1] > after][: _MOST_LOOKED_AT + 1]
    else:
        candidates = service.jobs.page(producer, after, _MOST_LOOKED_AT + 1)
    values = wanted.model_dump(exclude_none=True)
    jobs: list[Job] = []
    for start in range(0, min(len(candidates), _MOST_LOOKED_AT), _READ_AT_ONCE):
        places = dict(candidates[start : start + _READ_AT_ONCE])
        for record in service.jobs.many(list(places)):
            if record.readable and record.producer == producer and wanted.status in (None, record.status):
                job = record.report()
                if all(getattr(job, name) == value for name, value in values.items()):
                    jobs.append(job)
            if len(jobs) == limit:
                last = places[record.id]
                return JobPage(jobs=tuple(jobs), next_cursor=None if last == candidates[-1][1] else last)
    more = len(candidates) > _MOST_LOOKED_AT
    return JobPage(jobs=tuple(jobs), next_cursor=candidates[_MOST_LOOKED_AT - 1][1] if more else None)
