"""One job, with all that happened to it."""

from makegood.domain.base import Frozen
from makegood.domain.decisions import Decision
from makegood.domain.errors import ActionRefused
from makegood.domain.facts import Facts
from makegood.domain.findings import Finding
from makegood.domain.jobs import Job, JobRequest
from makegood.domain.progress import OrderSeen
from makegood.domain.states import Step
from makegood.operations.service import Service
from makegood.store.jobs.records import Event, LedgerRow, Record


class DraftTold(Frozen):
    text: str
    passed_by: tuple[str, ...]
    findings: tuple[Finding, ...]


class Story(Job):
    """A job with its steps, drafts, ledger and events."""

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
    try:
        return _story(service, record)
    except (ValueError, KeyError):
        raise unreadable(job_id) from None


def unreadable(job_id: str) -> ActionRefused:
    return ActionRefused(f"the record of job {job_id} cannot be read; show this to whoever runs makegood")


def _story(service: Service, record: Record) -> Story:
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
        ledger=tuple(service.ledger.rows(record.id)),
        events=tuple(service.jobs.events(record.id)),
    )
