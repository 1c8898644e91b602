"""Compares what finished jobs reported with what the provider shows now, and escalates what differs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from makegood.domain.base import Frozen, changed, digest
from makegood.domain.book import Book
from makegood.domain.differences import JobAtRest, differences, own_refunds
from makegood.domain.errors import NewerFormat
from makegood.domain.escalations import MoneyMoved, Reason
from makegood.domain.facts import Outcome
from makegood.domain.jobs import Status
from makegood.domain.orders import Order, plain_spelling
from makegood.domain.progress import Held, Intent, OrderSeen, Progress
from makegood.domain.states import Move, Remark
from makegood.domain.statuses import RefundStatus
from makegood.gateways.errors import ServiceError
from makegood.job.runner import run_job
from makegood.job.worker import Worker
from makegood.store.jobs.records import Record
from makegood.store.money.books import BookChanged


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
    # By the plain spelling of the order's id, then by the key of its book.
    jobs: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for status in (Status.DONE, Status.CANCELLED, Status.ESCALATED):
        for record in worker.jobs.all(status, since=since):
            progress = record.progress
            # A key that was given up may yet have been paid.
            if (order := progress.order) and (progress.refund or progress.generation) and not record.dry_run:
                jobs[plain_spelling(order.book)][order.book].append(record.id)
    found = [difference for books in jobs.values() for difference in _reconcile_lookalikes(worker, books)]
    return Reconciliation(orders=sum(map(len, jobs.values())), differences=tuple(found))


def _reconcile_lookalikes(worker: Worker, books: dict[str, list[str]]) -> Iterator[Difference]:
    """Two books may turn out to be one order's."""
    paid: list[Order] = []
    for key, job_ids in books.items():
        try:
            # Read before the order, so that a refund being made right now is not taken for a missing one.
            book = worker.books.get(key)
            records = {record.id: record for record in worker.jobs.many(job_ids) if record.status.at_rest}
            order = worker.shop.order(key)
            order = order and worker.payments.with_refunds(order)
        except NewerFormat as error:
            yield Difference(order_id=key, reason=Reason.INTERNAL_ERROR, detail=f"not compared: {error}")
            continue
        except ServiceError as error:
            yield Difference(order_id=key, reason=Reason.SHOP_ERROR, detail=f"not compared: the {error}")
            continue
        if order is None:
            yield Difference(
                order_id=key, reason=Reason.ORDER_NOT_FOUND, detail="not compared: the order is gone"
            )
            continue
        ended = [JobAtRest(record.id, record.progress) for record in records.values()]
        shown = order.customer_key, order.refunds
        also_paid_as = next((one.id for one in paid if (one.customer_key, one.refunds) == shown), None)
        if order.refunds and any(job.progress.intent for job in ended):
            paid.append(order)
        merged = _merged(worker, key, order)
        for job, reason, detail in differences(order, book, ended, also_paid_as):
            escalated = _escalate_once(
                worker, records[job.id], order, merged, Held(reason=reason, detail=detail)
            )
            yield Difference(order_id=key, job_id=job.id, reason=reason, detail=detail, escalated=escalated)


def _merged(worker: Worker, key: str, order: Order) -> Book:
    while True:
        book = worker.books.get(key)
        with suppress(BookChanged):
            return worker.books.merge(book, book.merging(order.refunds, datetime.now(UTC)))


def _escalate_once(worker: Worker, record: Record, order: Order, book: Book, held: Held) -> bool:
    # Once per difference, but the job that paid is told even if another was before it.
    names = [
        digest(book.key, held.detail),
        *([digest(record.id, held.detail)] if record.progress.intent else []),
    ]
    if worker.books.was_escalated(book.key, names[-1]):
        return False
    assert record.progress.order
    # The job's references come from the id as the job spelt it, which may not be the book's.
    order = changed(order, id=record.progress.order.id)
    progress = _reopened(worker, record, order, held)
    progress = changed(progress, order=OrderSeen.of(order, book), order_read_at=datetime.now(UTC))
    if not worker.jobs.intervene(record, Move.REOPEN, progress, "by reconcile"):
        return False
    for name in names:
        worker.books.note_escalated(book.key, name)
    # A held job makes no call and goes straight to a person, here or on whichever worker is quicker.
    run_job(worker, record.id)
    return True


def _reopened(worker: Worker, record: Record, order: Order, held: Held) -> Progress:
    """The job, as a reviewer's retry should take it up. Its reply is withdrawn, but stays on record."""
    progress, intent = record.progress, record.progress.intent
    if record.status is Status.CANCELLED:
        held = changed(held, detail=f"{held.detail}; the job had been cancelled")
    elif progress.reply:
        held = changed(held, detail=f"{held.detail}; the customer may have been told otherwise")
    progress = changed(progress, held=held, reply=None, earlier_reply=progress.reply, ending=None)

    if not intent and (own := own_refunds(order, JobAtRest(record.id, progress))):
        late, events = own[0], worker.jobs.events(record.id)
        sent = (one.at for one in events if (one.type, one.detail) == (Remark.REFUND_SENT, late.reference))
        intent = Intent(
            reference=late.reference,
            amount=late.amount,
            currency=late.currency or order.currency,
            claims=late.claims or progress.claims,
            saved_at=next(sent, datetime.now(UTC)),
            refund_id=late.id,
            shown=True,
        )
        return changed(progress.undecided(), intent=intent, decision=None)
    if held.reason is Reason.REFUND_FAILED and not intent:
        return changed(progress.undecided(), cancelling=False)
    if intent:
        shown = order.refund(intent.refund_id, intent.reference)
        intent = changed(intent, shown=bool(shown and shown.status is RefundStatus.SUCCEEDED))
    outcome = Outcome.REFUNDED if progress.money_moved is MoneyMoved.YES else progress.outcome
    return changed(progress, intent=intent, outcome=outcome, cancelling=False)
