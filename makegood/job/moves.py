"""Applies a transition that leads to another step, and stores it. Only the runner comes here."""

from dataclasses import replace

from makegood.domain.base import changed
from makegood.domain.facts import Outcome
from makegood.domain.states import Move
from makegood.job.context import Context
from makegood.job.orders import Read
from makegood.job.transitions import Accept, Advance, Intend, Join, Withdraw
from makegood.store.jobs.leases import Change
from makegood.store.jobs.records import event
from makegood.store.money.books import Limit


def advance(ctx: Context, to: Advance) -> Read | None:
    ctx.job.progress = to.progress.after(to.move)
    if to.detail:
        ctx.job.keep(event(to.move, to.detail))
    return to.read


def intend(ctx: Context, to: Intend) -> Read | Limit:
    job, intent, order = ctx.job, to.intent, to.read.order
    progress = changed(job.progress, intent=intent).after(Move.INTEND)
    what = f"{intent.amount:f} {intent.currency} under {intent.reference}"
    change = Change(progress, event(Move.INTEND, what, progress.approval.by if progress.approval else None))
    book = ctx.worker.books.intend(
        job.lease, change, to.read.book, intent.entry(order), ctx.worker.config.policy
    )
    if isinstance(book, Limit):
        return book
    job.progress = progress
    ctx.orders.note(order, book)
    return replace(to.read, book=book)


def accept(ctx: Context, to: Accept) -> None:
    job = ctx.job
    progress = changed(job.progress, intent=to.intent).after(Move.REFUND_ACCEPTED)
    change = Change(progress, event(Move.REFUND_ACCEPTED, to.intent.refund_id))
    book = ctx.worker.books.accept(job.lease, change, to.read.book, to.intent)
    job.progress = progress
    ctx.orders.note(to.read.order, book)


def withdraw(ctx: Context, to: Withdraw) -> None:
    job = ctx.job
    seen, intent = job.progress.order, job.progress.intent
    assert seen
    assert intent
    progress = job.progress.without_intent(new_key=to.new_key).after(Move.WITHDRAW)
    change = Change(progress, event(Move.WITHDRAW, to.why))
    book = ctx.worker.books.withdraw(job.lease, change, seen.book, intent)
    job.progress = progress
    if order := ctx.orders.last_seen:
        ctx.orders.note(order, book)


def join(ctx: Context, to: Join) -> None:
    """If a reviewer has decided the case meanwhile, the job looks at its thread again."""
    job = ctx.job
    progress = changed(job.progress, joined=to.case, outcome=Outcome.HANDLED_ELSEWHERE).after(Move.JOIN)
    change = Change(progress, event(Move.JOIN, to.case))
    if job.lease.join(ctx.thread.records[to.case], change, urgent=to.urgent):
        job.progress = progress
    else:
        ctx.thread.refresh()
