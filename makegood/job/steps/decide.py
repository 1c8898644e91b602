"""Decide: apply the policy to the order as it is now."""

from datetime import timedelta

from makegood.domain import decide as policy
from makegood.domain.base import changed
from makegood.domain.book import Book, Entry, EntryStatus, reference_stem
from makegood.domain.decisions import Decision, Ruling, Situation
from makegood.domain.escalations import Reason, limit_used_up
from makegood.domain.facts import Outcome, Question
from makegood.domain.holdbacks import Holdback, holdback
from makegood.domain.money import exact
from makegood.domain.progress import Held, Intent
from makegood.domain.states import Move
from makegood.domain.statuses import RefundStatus
from makegood.job.context import Context
from makegood.job.orders import Read
from makegood.job.snapshots import keep_snapshot
from makegood.job.state import JobState
from makegood.job.steps.converse import ask_or_answer
from makegood.job.transitions import Advance, Escalate, Intend, Retry, Transition, Wait
from makegood.store.money.books import CUSTOMER_DAYS, Limit

_OUTCOMES = {
    Ruling.PAY: Outcome.REFUNDED,
    Ruling.DECLINE: Outcome.DECLINED,
    Ruling.ALREADY_REFUNDED: Outcome.ALREADY_REFUNDED,
}
# A job that waits for tomorrow's limit looks this often, in case the limit was raised.
_LIMIT_RECHECK = timedelta(hours=1)


def decide(ctx: Context, read: Read) -> Transition:
    job = ctx.job
    if paid := own_refund(job, read):
        return _adopt(ctx, read, paid)
    if not (job.progress.claims or job.progress.approval):
        # A reviewer's own sum has lapsed, and no claim was ever worked out.
        return Advance(Move.NEED_CLAIMS, job.progress, read=read)

    situation = _situation(ctx, read, read.book)
    decision = policy.decide(situation, ctx.worker.config.policy)
    sampled = job.is_sampled("payouts") and not job.progress.approval
    # A job with no message has nobody to ask.
    lacks_photo = bool(job.request.message) and not ctx.thread.has_photo(read.order.id)
    keep_snapshot(ctx, situation, decision, limited=not (job.dry_run or sampled), lacks_photo=lacks_photo)
    if instead := _before_acting(ctx, read, decision, lacks_photo=lacks_photo):
        job.note(decision=decision)
        return instead
    if decision.ruling is Ruling.PAY and (detail := _held_by_review(job, decision, read.book)):
        decision = changed(decision, ruling=Ruling.ESCALATE, reason=Reason.NEEDS_APPROVAL, detail=detail)
    if decision.ruling is Ruling.PAY and not (job.dry_run or sampled):
        job.note(decision=decision)
        return Intend(_intent(job, decision, read), read)

    # Saving an intent makes this check too, in the same script.
    ctx.orders.require_current(read)
    if decision.ruling is Ruling.WAIT:
        return Wait(decision.detail)
    shown = {refund.id for refund in read.order.refunds if refund.status is not RefundStatus.PENDING}
    if unseen := [refund_id for refund_id in decision.settled_by if refund_id not in shown]:
        # The book remembers our own refunds, but a customer is told only of one that the shop shows as paid.
        job.note(decision=None)
        cause = f"refund {unseen[0]} covered this claim, but the order no longer shows it"
        return Retry(cause, Reason.POSSIBLE_DUPLICATE)
    job.note(decision=decision)
    if decision.reason:
        return Escalate(decision.reason, decision.detail)
    if decision.ruling is Ruling.PAY and sampled:
        return Escalate(Reason.REVIEW, "the policy would pay this; it waits for a person's approval")
    return Advance(
        Move.PAY_NOTHING, changed(job.progress, outcome=_OUTCOMES[decision.ruling]), decision.ruling, read
    )


def _before_acting(
    ctx: Context, read: Read, decision: Decision, *, lacks_photo: bool
) -> Advance | Escalate | None:
    """What the policy does not see: the thread, and what a reviewer has arranged on the order."""
    job, order = ctx.job, read.order
    if job.progress.approval:
        return None
    refuses = decision.ruling in (Ruling.DECLINE, Ruling.ALREADY_REFUNDED)
    if refuses and not job.progress.cleared and ctx.thread.turns.has_refused(decision, order.id):
        return Escalate(
            Reason.NEEDS_HUMAN, "the customer insists, and the policy would refuse them as before"
        )
    match holdback(decision, read.book, ctx.worker.config.policy, lacks_photo=lacks_photo):
        case Holdback.OVERRULED:
            return Escalate(
                Reason.POSSIBLE_DUPLICATE,
                f"a reviewer settled on {read.book.reviewers_choice} for this order",
            )
        case Holdback.PHOTO:
            return ask_or_answer(ctx, Question.PHOTO)
    return None


def _held_by_review(job: JobState, decision: Decision, book: Book) -> str | None:
    case = job.progress.case
    return case.bars(decision, book) if case and not job.progress.approval else None


def at_limit(ctx: Context, limit: Limit, intent: Intent) -> Escalate | Wait:
    """What becomes of a job whose intent one of the limits has refused."""
    if limit is Limit.CUSTOMER:
        most = ctx.worker.config.policy.max_refunds_per_customer
        detail = f"the customer has had {most} or more refunds in {CUSTOMER_DAYS} days"
        if decision := ctx.job.progress.decision:
            held = changed(decision, ruling=Ruling.ESCALATE, reason=Reason.NEEDS_APPROVAL, detail=detail)
            ctx.job.note(decision=held)
        return Escalate(Reason.NEEDS_APPROVAL, detail)
    now = intent.saved_at
    tomorrow = now.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
    seconds = min(tomorrow - now, _LIMIT_RECHECK).total_seconds()
    return Wait(limit_used_up(intent.currency), Reason.OVER_DAILY_LIMIT, seconds)


def own_refund(job: JobState, read: Read) -> Entry | None:
    """A refund on the order that carries one of this job's references, and has not failed."""
    own = () if job.dry_run else read.book.made_by(reference_stem(job.request.id, read.order.id))
    return next((entry for entry in own if entry.status is not EntryStatus.FAILED), None)


def lost_refund_found(ctx: Context, read: Read) -> Advance | None:
    """For a job that was to end unpaid, or go back to a reviewer who takes it for unpaid."""
    job = ctx.job
    if job.progress.intent or not (paid := own_refund(job, read)):
        return None
    held = Held(
        reason=Reason.UNVERIFIED, detail="the order shows a refund of this job's that it had no record of"
    )
    job.progress = changed(job.progress.undecided(), approval=None, held=held)
    return _adopt(ctx, read, paid)


def decision_on(ctx: Context, read: Read, book: Book) -> Decision:
    return policy.decide(_situation(ctx, read, book), ctx.worker.config.policy)


def _situation(ctx: Context, read: Read, book: Book) -> Situation:
    job = ctx.job
    return Situation(
        order=read.order,
        delivery=read.delivery(),
        book=book,
        claims=job.progress.claims,
        inferred=job.progress.inferred,
        stated_amount=job.request.amount,
        stated_currency=job.request.currency,
        approval=job.progress.approval,
        accepted_at=job.lease.record.accepted_at,
        now=job.lease.now(),
    )


def _adopt(ctx: Context, read: Read, entry: Entry) -> Advance:
    """The order already carries this job's reference, though the job has no record of paying."""
    job = ctx.job
    job.note(claims=job.progress.claims or entry.claims or ())
    decision = decision_on(ctx, read, read.book.without(entry))
    intent = Intent(
        reference=entry.name,
        amount=entry.amount,
        currency=entry.currency or read.order.currency,
        claims=entry.claims or job.progress.claims,
        split=entry.split,
        saved_at=entry.noted_at,
        first_sent_at=entry.noted_at,
        refund_id=entry.refund_id,
    )
    progress = changed(
        job.progress, intent=intent, decision=decision if decision.amount == entry.amount else None
    )
    return Advance(Move.ADOPT, progress, entry.refund_id or entry.name, read)


def _intent(job: JobState, decision: Decision, read: Read) -> Intent:
    order, book = read.order, read.book
    assert decision.amount
    stem = reference_stem(job.request.id, order.id)
    used = [entry.name.removeprefix(stem) for entry in book.made_by(stem)]
    job.note(generation=max([job.progress.generation, *(int(end) + 1 for end in used if end.isdecimal())]))
    return Intent(
        reference=f"{stem}{job.progress.generation}",
        amount=exact(decision.amount, order.currency),
        currency=order.currency,
        claims=decision.claims,
        split=decision.split,
        saved_at=job.lease.now(),
        counted_for=book.customer_of(order),
        saw=tuple(entry.name for entry in book.live),
    )
