"""How what finished jobs reported can differ from what an order shows now."""

from collections.abc import Iterator
from typing import NamedTuple

from makegood.domain.book import Book, reference_stem
from makegood.domain.escalations import MoneyMoved, Reason
from makegood.domain.facts import Outcome
from makegood.domain.money import from_minor, show
from makegood.domain.orders import Order, ShopRefund
from makegood.domain.progress import Progress
from makegood.domain.statuses import RefundStatus


class JobAtRest(NamedTuple):
    id: str
    progress: Progress


def differences(
    order: Order, book: Book, jobs: list[JobAtRest], also_paid_as: str | None
) -> Iterator[tuple[JobAtRest, Reason, str]]:
    """At most one per job. Of the jobs that spoke of a refund, the one that paid it answers for it.

    `also_paid_as` is another spelling of the order's id, under which it was paid from a book of its own.
    """
    speakers: dict[str, JobAtRest] = {}
    for job in sorted(
        jobs, key=lambda job: (bool(job.progress.intent), job.progress.money_moved is MoneyMoved.YES)
    ):
        if job.progress.refund and job.progress.outcome is not Outcome.ANSWERED:
            speakers[job.progress.refund.id] = job
    about_jobs = [(job, *found) for job in speakers.values() if (found := _about_job(order, job))]
    for job in jobs:
        if not job.progress.intent and (own := own_refunds(order, job)):
            about_jobs.append((job, Reason.MISMATCH, f"refund {own[0].id} was made after all"))
    if also_paid_as and not about_jobs:
        twice = (
            f"the order was also paid under the spelling {also_paid_as}, so a claim may have been paid twice"
        )
        about_jobs = [(job, Reason.MISMATCH, twice) for job in jobs if job.progress.intent][-1:]
    yield from {difference[0].id: difference for difference in about_jobs}.values()
    listed = book.without(*(book.by_refund_id(_vouched_for(job)) for job in jobs))
    if speakers and not about_jobs and (detail := _about_order(order, listed)):
        yield [*speakers.values()][-1], Reason.MISMATCH, detail


def own_refunds(order: Order, job: JobAtRest) -> list[ShopRefund]:
    stem = reference_stem(job.id, job.progress.order.id if job.progress.order else order.id)
    return [
        r
        for r in order.refunds
        if (r.reference or "").startswith(stem) and r.status is not RefundStatus.FAILED
    ]


def _vouched_for(job: JobAtRest) -> str | None:
    """The id of a refund that the shop never listed."""
    intent = job.progress.intent
    return intent.refund_id if intent and intent.vouched and not intent.shown else None


def _about_job(order: Order, job: JobAtRest) -> tuple[Reason, str] | None:
    told = job.progress.refund
    assert told
    what = f"refund {told.id} of {show(told.amount, told.currency)}"
    own = [refund.id for refund in own_refunds(order, job)]
    if (shown := order.refund(told.id)) is None:
        return None if _vouched_for(job) else (Reason.MISMATCH, f"{what} is no longer shown")
    if shown.status is RefundStatus.FAILED:
        return Reason.REFUND_FAILED, f"{what} failed after it had succeeded"
    currency = shown.currency or order.currency
    if (shown.status, shown.amount, currency) != (told.status, told.amount, told.currency):
        return Reason.MISMATCH, f"{what} is now {shown.status}, for {show(shown.amount, currency)}"
    if (intent := job.progress.intent) and intent.currency != currency:
        return Reason.MISMATCH, f"{what} was meant to be {show(intent.amount, intent.currency)}"
    if currency != order.currency:
        return Reason.MISMATCH, f"{what} is on an order in {order.currency}"
    if len(own) > 1:
        return Reason.MISMATCH, f"the job was paid more than once: {', '.join(own)}"
    return None


def _about_order(order: Order, book: Book) -> str | None:
    standing = (refund for refund in order.refunds if refund.status is not RefundStatus.FAILED)
    total = from_minor(sum(order.minor(refund.amount) for refund in standing), order.currency)
    if total and total > order.total_paid:
        return f"{show(total, order.currency)} is refunded, of {show(order.total_paid, order.currency)} paid"
    gone = [
        e.refund_id for e in book.live if e.refund_id and not e.is_open and order.refund(e.refund_id) is None
    ]
    return f"the book has refunds that are no longer shown: {', '.join(gone)}" if gone else None
