"""Reading jobs back."""

import time

from makegood.domain.base import Frozen
from makegood.domain.decisions import Decision
from makegood.domain.errors import WaitTimeout
from makegood.domain.facts import Facts
from makegood.domain.findings import Finding
from makegood.domain.jobs import Job, JobRequest
from makegood.operations.service import Service
from makegood.store.progress import OrderSeen, Step
from makegood.store.records import Event, LedgerRow

_FIRST_POLL_SECONDS = 0.02
_SLOWEST_POLL_SECONDS = 0.5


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
        ledger=tuple(service.ledger.rows(job_id)),
        events=tuple(service.jobs.events(job_id)),
    )


def wait(service: Service, job_id: str, timeout: float | None) -> Job:
    """The job, once it is done, cancelled or escalated."""
    started, pause = time.monotonic(), _FIRST_POLL_SECONDS
    while not (record := service.jobs.get(job_id)).status.at_rest:
        if timeout is not None:
            if (left := timeout - (time.monotonic() - started)) <= 0:
                raise WaitTimeout(
                    f"job {job_id} is still {record.status} after {timeout:g} s; is a worker running?"
                )
            pause = min(pause, left)
        time.sleep(pause)
        pause = min(pause * 1.5, _SLOWEST_POLL_SECONDS)
    return record.report()
