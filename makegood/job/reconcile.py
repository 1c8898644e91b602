"""Compares what finished jobs reported with what the provider shows now, and escalates what differs."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from makegood.domain.base import Frozen, changed, digest
from makegood.domain.book import Book, reference_stem
from makegood.domain.errors import NewerFormat
from makegood.domain.escalations import MoneyMoved, Reason
from makegood.domain.facts import Outcome
from makegood.domain.jobs import Status
from makegood.domain.money import show
from makegood.domain.orders import Order, ShopRefund
from makegood.domain.statuses import RefundStatus
from makegood.gateways.errors import ServiceError
from makegood.job import endings
from makegood.job.context import Run
from makegood.job.steps.pay import withdraw
from makegood.job.worker import Worker
from makegood.store.jobs.leases import NotAcquirable
from makegood.store.jobs.progress import Held, Intent, Step
from makegood.store.jobs.records import Record, event


class Difference(Frozen):
    """`escalated` is false for one that was escalated before, and for an order that could not be read."""

    order_id: str
    job_id: str | None = None
    reason: Reason
    detail: str
    escalated: bool = False


class Reconciliation(Frozen):
    orders: int
    differences: tuple[Difference, ...]


def reconcile(worker: Worker, since: datetime) -> Reconciliation:
    """Moves no money. An order's jobs are those that ended or escalated after `since`."""
    jobs: dict[str, list[str]] = defaultdict(list)
    for status in (Status.DONE, Status.CANCELLED, Status.ESCALATED):
        for record in worker.jobs.all(status, since=since):
            progress = record.progress
            # A key that was given up may yet have been paid.
            if (order := progress.order) and (progress.refund or progress.generation) and not record.dry_run:
                jobs[order.id].append(record.id)
    found = [
        difference for order_id, ids in jobs.items() for difference in _reconcile_order(worker, order_id, ids)
    ]
    return Reconciliation(orders=len(jobs), differences=tuple(found))


def _reconcile_order(worker: Worker, order_id: str, job_ids: list[str]) -> Iterator[Difference]:
    # Read before the order, so that a refund being made right now is not taken for a missing one.
    try:
        book = worker.books.get(order_id)
    except NewerFormat as error:
        yield Difference(order_id=order_id, reason=Reason.INTERNAL_ERROR, detail=f"not compared: {error}")
        return
    records = [record for record in worker.jobs.many(job_ids) if record.status.at_rest]
    try:
        order = worker.shop.order(order_id)
        order = order and worker.payments.with_refunds(order)
    except ServiceError as error:
        yield Difference(order_id=order_id, reason=Reason.SHOP_ERROR, detail=f"not compared: the {error}")
        return
    if order is None:
        yield Difference(
            order_id=order_id, reason=Reason.ORDER_NOT_FOUND, detail="not compared: the order is gone"
        )
        return
    refunds, now = order.refunds, datetime.now(UTC)
    worker.books.update(order_id, lambda stored: stored.merging(refunds, now))

    for record, reason, detail in _differences(order, book, records):
        # Once per difference, but the job that paid is told even if another was before it.
        marks = [digest(order_id, detail), *([digest(record.id, detail)] if record.progress.intent else [])]
        known = worker.books.was_escalated(order_id, marks[-1])
        escalated = not known and _escalate(worker, record, order, reason, detail)
        for mark in marks if escalated else ():
            worker.books.note_escalated(order_id, mark)
        yield Difference(
            order_id=order_id, job_id=record.id, reason=reason, detail=detail, escalated=escalated
        )


def _differences(order: Order, book: Book, records: list[Record]) -> Iterator[tuple[Record, Reason, str]]:
    """At most one per job. Of the jobs that spoke of a refund, the one that paid it answers for it."""
    speakers: dict[str, Record] = {}
    for record in sorted(
        records, key=lambda r: (bool(r.progress.intent), r.progress.money_moved is MoneyMoved.YES)
    ):
        if record.progress.refund and record.progress.outcome is not Outcome.ANSWERED:
            speakers[record.progress.refund.id] = record
    about_jobs = [(record, *found) for record in speakers.values() if (found := _about_job(order, record))]
    for record in records:
        if not record.progress.intent and (own := _own(order, record)):
            about_jobs.append((record, Reason.MISMATCH, f"refund {own[0].id} was made after all"))
    yield from {difference[0].id: difference for difference in about_jobs}.values()
    if speakers and not about_jobs and (detail := _about_order(order, book)):
        yield [*speakers.values()][-1], Reason.MISMATCH, detail


def _own(order: Order, record: Record) -> list[ShopRefund]:
    stem = reference_stem(record.id, order.id)
    return [
        r
        for r in order.refunds
        if (r.reference or "").startswith(stem) and r.status is not RefundStatus.FAILED
    ]


def _about_job(order: Order, record: Record) -> tuple[Reason, str] | None:
    told = record.progress.refund
    assert told
    what = f"refund {told.id} of {show(told.amount, told.currency)}"
    own = [refund.id for refund in _own(order, record)]
    if (shown := order.refund(told.id)) is None:
        return Reason.MISMATCH, f"{what} is no longer shown"
    if shown.status is RefundStatus.FAILED:
        return Reason.REFUND_FAILED, f"{what} failed after it had succeeded"
    if (shown.status, shown.amount) != (told.status, told.amount):
        return Reason.MISMATCH, f"{what} is now {shown.status}, for {show(shown.amount, order.currency)}"
    if len(own) > 1:
        return Reason.MISMATCH, f"the job was paid more than once: {', '.join(own)}"
    return None


def _about_order(order: Order, book: Book) -> str | None:
    total = sum(refund.amount for refund in order.refunds if refund.status is not RefundStatus.FAILED)
    if total and total > order.total_paid:
        return f"{show(total, order.currency)} is refunded, of {show(order.total_paid, order.currency)} paid"
    gone = [
        e.refund_id for e in book.live if e.refund_id and not e.is_open and order.refund(e.refund_id) is None
    ]
    return f"the book has refunds that are no longer shown: {', '.join(gone)}" if gone else None


def _escalate(worker: Worker, record: Record, order: Order, reason: Reason, detail: str) -> bool:
    try:
        lease = worker.leases.acquire(record.id, reopen=record)
    except NotAcquirable:
        return False
    try:
        run = Run(worker, lease)
        run.adopt(order)
        told, was_cancelled = run.progress.reply, record.status is Status.CANCELLED
        note = (
            "; the job had been cancelled" if was_cancelled else "; the customer may have been told otherwise"
        )
        held = Held(reason=reason, detail=detail + (note if told or was_cancelled else ""))
        # The reply is withdrawn, but what was said stays on record.
        run.note(held=held, reply=None, earlier_reply=told, ending=None)
        _rewind(run, order, reason)
        run.save(event("reopened", "by reconcile"))
        if reason is Reason.REFUND_FAILED and run.progress.intent:
            withdraw(run, detail, new_key=True)
        endings.escalated(run, reason, held.detail)
    finally:
        worker.leases.forget(lease)
    return True


def _rewind(run: Run, order: Order, reason: Reason) -> None:
    """To where a reviewer's retry should take the job up."""
    progress = run.progress
    if not progress.intent and (own := _own(order, run.lease.record)):
        late, events = own[0], run.worker.jobs.events(run.request.id)
        sent = next(
            (one.at for one in events if (one.type, one.detail) == ("refund_sent", late.reference)), None
        )
        intent = Intent(
            reference=late.reference,
            amount=late.amount,
            currency=order.currency,
            claims=late.claims or progress.claims,
            saved_at=sent or run.lease.now(),
            refund_id=late.id,
            shown=True,
        )
        run.note(step=Step.CONFIRM, intent=intent, decision=None, outcome=None, refund=None, facts=None)
    elif reason is Reason.REFUND_FAILED and not progress.intent:
        step = Step.CONFIRM if run.request.refund_id else Step.DECIDE
        run.note(step=step, outcome=None, refund=None, facts=None, cancelling=False)
    else:
        outcome = Outcome.REFUNDED if progress.money_moved is MoneyMoved.YES else progress.outcome
        run.note(step=Step.CONFIRM, outcome=outcome, cancelling=False)
        if progress.intent:
            shown = order.refund(progress.intent.refund_id, progress.intent.reference)
            run.note(
                intent=changed(progress.intent, shown=bool(shown and shown.status is RefundStatus.SUCCEEDED))
            )
