"""Compares what finished jobs reported with what the provider shows now, and escalates what differs."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from makegood.domain.base import Frozen, digest
from makegood.domain.book import Book, reference_stem
from makegood.domain.escalations import MoneyMoved, Reason
from makegood.domain.facts import Outcome
from makegood.domain.jobs import Status
from makegood.domain.money import show
from makegood.domain.orders import Order, RefundStatus
from makegood.gateways.errors import ServiceError
from makegood.job import endings
from makegood.job.pay import withdraw
from makegood.job.run import Run
from makegood.job.runtime import Runtime
from makegood.store.leases import NotClaimable, event
from makegood.store.progress import Step
from makegood.store.records import Record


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


def reconcile(runtime: Runtime, since: datetime) -> Reconciliation:
    """Moves no money. An order's jobs are those that ended or escalated after `since`."""
    jobs: dict[str, list[str]] = defaultdict(list)
    for status in (Status.DONE, Status.CANCELLED, Status.ESCALATED):
        for record in runtime.jobs.all(status, since=since):
            if (order := record.progress.order) and record.progress.refund and not record.dry_run:
                jobs[order.id].append(record.id)
    found = [
        difference
        for order_id, ids in jobs.items()
        for difference in _reconcile_order(runtime, order_id, ids)
    ]
    return Reconciliation(orders=len(jobs), differences=tuple(found))


def _reconcile_order(runtime: Runtime, order_id: str, job_ids: list[str]) -> Iterator[Difference]:
    # Read before the order, so that a refund being made right now is not taken for a missing one.
    book = runtime.books.get(order_id)
    records = [record for record in runtime.jobs.many(job_ids) if record.status.at_rest]
    try:
        order = runtime.shop.order(order_id)
        order = order and runtime.payments.with_refunds(order)
    except ServiceError as error:
        yield Difference(order_id=order_id, reason=Reason.SHOP_ERROR, detail=f"not compared: the {error}")
        return
    if order is None:
        yield Difference(
            order_id=order_id, reason=Reason.ORDER_NOT_FOUND, detail="not compared: the order is gone"
        )
        return
    refunds, now = order.refunds, datetime.now(UTC)
    runtime.books.update(order_id, lambda stored: stored.merging(refunds, now))

    for record, reason, detail in _differences(order, book, records):
        mark = digest(order_id, detail)
        escalated = not runtime.books.was_escalated(order_id, mark) and _escalate(
            runtime, record, order, reason, detail
        )
        if escalated:
            runtime.books.note_escalated(order_id, mark)
        yield Difference(
            order_id=order_id, job_id=record.id, reason=reason, detail=detail, escalated=escalated
        )


def _differences(order: Order, book: Book, records: list[Record]) -> Iterator[tuple[Record, Reason, str]]:
    """At most one per job. Of the jobs that spoke of a refund, the one that paid it answers for it."""
    speakers: dict[str, Record] = {}
    for record in sorted(records, key=lambda record: record.progress.money_moved is MoneyMoved.YES):
        if record.progress.refund and record.progress.outcome is not Outcome.ANSWERED:
            speakers[record.progress.refund.id] = record
    about_jobs = [(record, *found) for record in speakers.values() if (found := _about_job(order, record))]
    yield from about_jobs
    if speakers and not about_jobs and (detail := _about_order(order, book)):
        yield [*speakers.values()][-1], Reason.MISMATCH, detail


def _about_job(order: Order, record: Record) -> tuple[Reason, str] | None:
    told = record.progress.refund
    assert told
    what = f"refund {told.id} of {show(told.amount, told.currency)}"
    stem = reference_stem(record.id, order.id)
    own = [
        r.id
        for r in order.refunds
        if (r.reference or "").startswith(stem) and r.status is not RefundStatus.FAILED
    ]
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


def _escalate(runtime: Runtime, record: Record, order: Order, reason: Reason, detail: str) -> bool:
    try:
        lease = runtime.leases.claim(record.id, reopen=record)
    except NotClaimable:
        return False
    try:
        run = Run(runtime, lease)
        run.adopt(order)
        if told := run.progress.reply:
            detail += "; the customer may have been told otherwise"
        # The reply is withdrawn, but what was said stays on record.
        said = event("reopened", "by reconcile")
        paid = run.progress.money_moved is MoneyMoved.YES
        outcome = Outcome.REFUNDED if paid else run.progress.outcome
        run.save(
            said,
            step=Step.CONFIRM,
            outcome=outcome,
            reply=None,
            earlier_reply=told,
            ending=None,
            cancelling=False,
        )
        if reason is Reason.REFUND_FAILED:
            _undo(run, detail)
        endings.escalated(run, reason, detail)
    finally:
        runtime.leases.forget(lease)
    return True


def _undo(run: Run, why: str) -> None:
    if run.progress.intent:
        withdraw(run, why, new_key=True)
    else:
        step = Step.CONFIRM if run.request.refund_id else Step.DECIDE
        run.note(step=step, outcome=None, refund=None, facts=None)
