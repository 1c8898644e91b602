"""The audit export: the refunds that makegood paid, and every event."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import AwareDatetime

from makegood.domain.base import Frozen, changed
from makegood.domain.book import EntryStatus, reference_stem
from makegood.domain.escalations import MoneyMoved
from makegood.domain.money import Amount, exact
from makegood.operations.service import Service
from makegood.store.jobs.audit import Trail
from makegood.store.jobs.records import EPOCH, Event, Record

_NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Period:
    """`until` is outside it, so that periods which meet share nothing."""

    since: datetime = EPOCH
    until: datetime = _NEVER

    def __contains__(self, when: datetime) -> bool:
        return self.since <= when < self.until


class RefundRow(Frozen):
    """`money_moved` is unknown for a refund that was sent, but is not shown as paid yet."""

    job_id: str
    order_id: str
    customer_id: str
    amount: Amount
    currency: str
    money_moved: MoneyMoved
    reference: str
    refund_id: str | None
    reason: str
    policy_version: str | None
    approved_by: str | None
    producer: str
    batch: str | None
    accepted_at: AwareDatetime
    approved_at: AwareDatetime | None
    sent_at: AwareDatetime
    confirmed_at: AwareDatetime | None


class EventRow(Frozen):
    """Pauses, resumes and erasures have no `job_id`."""

    at: AwareDatetime
    job_id: str | None
    type: str
    by: str | None
    detail: str | None


def refunds(service: Service, period: Period) -> list[RefundRow]:
    """Those first sent in the period, oldest first; not those that failed or were made elsewhere."""
    trail, rows = Trail(service.connection), []
    for ids in trail.open_after(period.since):
        # A finance export that silently missed a job would be worse than none.
        records = [record.require_readable() for record in service.jobs.many(ids)]
        paying = [record for record in records if (sent := _sent_at(record)) and sent in period]
        trails = trail.of_jobs([record.id for record in paying])
        for record, events in zip(paying, trails, strict=True):
            row = _refund(record, events)
            rows += [row, *_paid_besides(service, record, row)]
    return sorted(rows, key=lambda row: (row.sent_at, row.job_id))


def _paid_besides(service: Service, record: Record, row: RefundRow) -> list[RefundRow]:
    """A job that was paid more than once reports only one refund, but its book has them all."""
    key = record.progress.order.book if record.progress.order else row.order_id
    own = service.books.get(key).made_by(reference_stem(row.job_id, row.order_id))
    return [
        changed(
            row,
            amount=exact(entry.amount, entry.currency or row.currency),
            currency=entry.currency or row.currency,
            money_moved=MoneyMoved.YES,
            reference=entry.reference,
            refund_id=entry.refund_id,
            confirmed_at=None,
        )
        for entry in own
        if entry.status is EntryStatus.SUCCEEDED and row.refund_id not in (None, entry.refund_id)
    ]


def _sent_at(record: Record) -> datetime | None:
    intent = record.progress.intent
    return (intent.first_sent_at or intent.saved_at) if intent and intent.may_have_paid else None


def _refund(record: Record, events: Sequence[Event]) -> RefundRow:
    progress = record.progress
    intent, order = progress.intent, progress.order
    assert intent
    assert order
    paid = progress.refund if progress.money_moved is MoneyMoved.YES else None
    approval, confirmation = _milestones(events)
    return RefundRow(
        job_id=record.id,
        order_id=order.id,
        customer_id=order.customer_id,
        amount=(paid or intent).amount,
        currency=intent.currency,
        money_moved=MoneyMoved.YES if paid and intent.shown else MoneyMoved.UNKNOWN,
        reference=intent.reference,
        refund_id=paid.id if paid else intent.refund_id,
        reason=" ".join(dict.fromkeys(claim.reason for claim in intent.claims)),
        policy_version=progress.decision and progress.decision.policy_version,
        approved_by=approval and approval.by,
        producer=record.producer,
        batch=record.fields.get("batch"),
        accepted_at=record.accepted_at,
        approved_at=approval and approval.at,
        sent_at=_sent_at(record),
        confirmed_at=confirmation.at if paid and confirmation else None,
    )


def _milestones(events: Sequence[Event]) -> tuple[Event | None, Event | None]:
    """The approval that the last intent rests on, and the first confirmation after that intent.

    They come from the trail, since a job forgets its approval when a reviewer sends the reply.
    """
    standing = approval = confirmation = None
    for event in events:
        if event.type == "approved":
            standing = event
        elif event.type in ("intent", "adopted"):
            approval, confirmation = standing if event.by else None, None
        elif event.type == "confirmed":
            confirmation = confirmation or event
    return approval, confirmation


def events(service: Service, period: Period) -> Iterator[EventRow]:
    """The deployment's own first, then job by job."""
    trail = Trail(service.connection)
    yield from _rows(None, trail.of_deployment(), period)
    for ids in trail.every_job():
        for job_id, its_events in zip(ids, trail.of_jobs(ids), strict=True):
            yield from _rows(job_id, its_events, period)


def _rows(job_id: str | None, events: Sequence[Event], period: Period) -> Iterator[EventRow]:
    for event in events:
        if event.at in period:
            yield EventRow(at=event.at, job_id=job_id, type=event.type, by=event.by, detail=event.detail)
