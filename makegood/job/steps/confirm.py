"""Confirm: hold the outcome against a read of the order, and fix the facts that the message may state."""

from makegood.domain.base import changed
from makegood.domain.escalations import Reason
from makegood.domain.facts import Facts, Outcome
from makegood.domain.gathering import gather
from makegood.domain.jobs import Refund
from makegood.domain.money import show
from makegood.domain.progress import Held, OrderSeen, Progress
from makegood.domain.states import Move
from makegood.domain.statuses import RefundStatus
from makegood.job.context import Context
from makegood.job.orders import Read
from makegood.job.steps.decide import lost_refund_found
from makegood.job.steps.follow_up import told_facts
from makegood.job.transitions import Advance, Escalate, Retry, Transition, Wait, explained


def confirm(ctx: Context, read: Read | None) -> Transition:
    progress = ctx.job.progress
    if progress.outcome in (None, Outcome.REFUNDED) and (progress.intent or ctx.job.request.refund_id):
        return _confirm_refund(ctx, read or ctx.orders.read())
    if progress.order is None:
        asked = {"question": progress.question, "choices": progress.choices}
        return _confirmed(ctx, Facts(locale=progress.locale, outcome=progress.outcome, **asked))
    decided_by_policy = progress.outcome in (None, Outcome.DECLINED, Outcome.ALREADY_REFUNDED)
    if read is None and decided_by_policy and not progress.ending:
        # The read that the decision rested on is gone. Drafts are kept, if the facts turn out the same.
        return Advance(Move.DECIDE_AGAIN, changed(progress, outcome=None, refund=None))
    read = read or ctx.orders.read()
    ctx.orders.require_current(read)
    return lost_refund_found(ctx, read) or _confirm_no_refund(ctx, read, OrderSeen.of(read.order, read.book))


def _confirm_refund(ctx: Context, read: Read) -> Transition:
    """A 200 is not confirmation: the order itself must show the refund as paid, or a person vouch for it."""
    job, intent = ctx.job, ctx.job.progress.intent
    refund_id = intent.refund_id if intent else job.request.refund_id
    shown = read.order.refund(refund_id, intent.reference if intent else None)
    job.note(intent=intent and changed(intent, shown=shown is not None))
    if shown is None and intent and intent.vouched:
        refund = Refund(
            id=refund_id, amount=intent.amount, currency=intent.currency, status=RefundStatus.SUCCEEDED
        )
        job.note(outcome=Outcome.REFUNDED, refund=refund)
        return _confirmed(ctx, _facts(ctx, read))
    if shown is None:
        return Retry(f"the order does not show refund {refund_id}", Reason.UNVERIFIED)
    if intent and shown.reference == intent.reference:
        ctx.worker.fleet.note_reference_kept()

    if not (shown.status is RefundStatus.SUCCEEDED and read.book.has_succeeded(shown.id)):
        job.progress = job.progress.undecided()
        if shown.status is RefundStatus.FAILED:
            return Escalate(Reason.REFUND_FAILED, explained(f"refund {shown.id} failed", shown.status_reason))
        if shown.status is RefundStatus.UNKNOWN:
            detail = (
                f"refund {shown.id} has the status {shown.status_word!r}; map it in the policy, then retry"
            )
            return Escalate(Reason.UNVERIFIED, detail)
        return Wait(f"refund {shown.id} is pending", Reason.UNVERIFIED, explanation=shown.status_reason)

    currency = shown.currency or read.order.currency
    refund = Refund(id=shown.id, amount=shown.amount, currency=currency, status=shown.status)
    expected = job.progress.refund or intent
    job.note(outcome=Outcome.REFUNDED, refund=refund)
    if not intent:
        job.note(claims=shown.claims or job.request.claims)
    if expected and (expected.amount, expected.currency) != (refund.amount, currency):
        paid, meant = show(refund.amount, currency), show(expected.amount, expected.currency)
        held = Held(
            reason=Reason.UNVERIFIED, detail=f"the shop shows {paid} refunded, where {meant} was expected"
        )
        job.note(decision=None, ending=None, held=held)
    return _confirmed(ctx, _facts(ctx, read))


def _confirm_no_refund(ctx: Context, read: Read, seen: OrderSeen) -> Transition:
    """For a job that moved no money."""
    job, progress = ctx.job, ctx.job.progress
    if progress.ending and (progress.ending.seal != seen.seal or _delivery_has_changed(progress, read)):
        detail = "the order or its refunds changed, so the message was not sent"
        held = Held(reason=Reason.ORDER_CHANGED, detail=detail)
        return Advance(Move.START_OVER, changed(progress.undecided(), approval=None, held=held))

    if progress.outcome is Outcome.ALREADY_REFUNDED and progress.decision:
        earlier = [refund for refund in seen.refunds if refund.id in progress.decision.settled_by]
        # Of several, any one amount would mislead.
        job.note(refund=earlier[0] if len(earlier) == 1 else None)
    elif progress.outcome is Outcome.ANSWERED and not progress.ending:
        known = {refund.id for refund in read.order.refunds if refund.status is not RefundStatus.UNKNOWN}
        job.note(refund=next((refund for refund in reversed(seen.refunds) if refund.id in known), None))
    return _confirmed(ctx, _facts(ctx, read))


def _facts(ctx: Context, read: Read) -> Facts:
    job, policy, zone = ctx.job, ctx.worker.config.policy, ctx.worker.settings.shop_timezone
    return gather(job.progress, policy, read.order, read.book, read.delivery, now=job.lease.now(), zone=zone)


def _delivery_has_changed(progress: Progress, read: Read) -> bool:
    was = progress.facts and progress.facts.delivery_status
    return bool(was and (delivery := read.delivery()) and delivery.status != was)


def _confirmed(ctx: Context, facts: Facts) -> Advance:
    progress, facts = ctx.job.progress, changed(facts, **told_facts(ctx))
    # A reviewer's text was checked against the facts that the job has.
    if progress.facts and (progress.ending or facts == progress.facts):
        return Advance(Move.CONFIRM, progress)
    refund = progress.refund
    what = f"{facts.outcome}, {refund.id} {refund.amount:f} {refund.currency}" if refund else facts.outcome
    allowance = changed(progress.allowance, rounds=0)
    return Advance(Move.CONFIRM, changed(progress, facts=facts, drafts=(), allowance=allowance), what)
