"""The audit export: the refunds that makegood paid, and every event."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from pydantic import AwareDatetime

from makegood.domain.base import Frozen, changed
from makegood.domain.book import EntryStatus, reference_stem
from makegood.domain.decisions import Decision, RefundLine
from makegood.domain.escalations import MoneyMoved
from makegood.domain.money import Amount, exact, from_minor
from makegood.operations.service import Service
from makegood.store.jobs.audit import Trail
from makegood.store.jobs.records import EPOCH, Event, Record
from makegood.store.money.books import Books

_NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Period:
    """`until` is outside it, so that periods which meet share nothing."""

    since: datetime = EPOCH
    until: datetime = _NEVER

    def __contains__(self, when: datetime) -> bool:
        return self.since <= when < self.until


class RefundRow(Frozen):
    """`money_moved` is unknown for a refund that was sent, but is not shown as paid yet.

    `net`, `tax` and `delivery` add up to `amount`, and so do `lines`. They are None if they are not known.
    """

    job_id: str
    order_id: str
    customer_id: str | None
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
    lines: tuple[RefundLine, ...] | None = None
    net: Amount | None = None
    tax: Amount | None = None
    delivery: Amount | None = None


class TotalRow(Frozen):
    """A currency's refunds that were paid. `amount` is `net`, `tax`, `delivery` and `not_itemised` together.

    `unknown` is what was sent besides, and is not shown as paid yet.
    """

    currency: str
    refunds: int
    amount: Amount
    net: Amount
    tax: Amount
    delivery: Amount
    not_itemised: Amount
    unknown: Amount


class EventRow(Frozen):
    """Pauses, resumes and erasures have no `job_id`."""

    at: AwareDatetime
    job_id: str | None
    type: str
    by: str | None
    detail: str | None


def refunds(service: Service, period: Period) -> list[RefundRow]:
    """Those first sent in the period, oldest first; not those that failed or were made elsewhere."""
    trail = Trail(service.connection)
    rows: list[RefundRow] = []
    for ids in trail.open_after(period.since):
        # A finance export that silently missed a job would be worse than none.
        records = [record.require_readable() for record in service.jobs.many(ids)]
        paying = [record for record in records if (sent := _sent_at(record)) and sent in period]
        trails = trail.of_jobs([record.id for record in paying])
        for record, events in zip(paying, trails, strict=True):
            rows += map(_without_names, refunds_of(record, events, service.books))
    return sorted(rows, key=lambda row: (row.sent_at, row.job_id))


def refunds_of(record: Record, events: Sequence[Event], books: Books) -> list[RefundRow]:
    if not _sent_at(record):
        return []
    row = _refund(record, events)
    return [_itemised(row, record.progress.decision), *_paid_besides(books, record, row)]


def totals(rows: Sequence[RefundRow]) -> list[TotalRow]:
    return [
        _total(currency, [row for row in rows if row.currency == currency])
        for currency in sorted({row.currency for row in rows})
    ]


def _total(currency: str, rows: list[RefundRow]) -> TotalRow:
    def added(amounts: Iterable[Decimal | None]) -> Decimal:
        return sum(filter(None, amounts), from_minor(0, currency))

    paid = [row for row in rows if row.money_moved is MoneyMoved.YES]
    return TotalRow(
        currency=currency,
        refunds=len(paid),
        amount=added(row.amount for row in paid),
        net=added(row.net for row in paid),
        tax=added(row.tax for row in paid),
        delivery=added(row.delivery for row in paid),
        not_itemised=added(row.amount for row in paid if row.lines is None),
        unknown=added(row.amount for row in rows if row.money_moved is not MoneyMoved.YES),
    )


def _itemised(row: RefundRow, decision: Decision | None) -> RefundRow:
    """A decision explains its own sum, and not another that the shop turned out to have paid."""
    if not (
        decision and decision.breakdown and (decision.amount, decision.currency) == (row.amount, row.currency)
    ):
        return row
    parts = decision.breakdown
    net = row.amount - parts.tax - parts.delivery
    return changed(row, lines=parts.lines, net=net, tax=parts.tax, delivery=parts.delivery)


def _without_names(row: RefundRow) -> RefundRow:
    """Erasure and retention drop them, and an export must read the same afterwards."""
    return changed(row, lines=row.lines and tuple(changed(line, name=None) for line in row.lines))


def _paid_besides(books: Books, record: Record, row: RefundRow) -> list[RefundRow]:
    """A job that was paid more than once reports only one refund, but its book has them all."""
    key = record.progress.order.book if record.progress.order else row.order_id
    own = books.get(key).made_by(reference_stem(row.job_id, row.order_id))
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
        currency=(paid or intent).currency,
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
