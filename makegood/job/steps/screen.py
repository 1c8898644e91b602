"""Screen: what does the customer say, is the order theirs, and is this a matter for a machine at all?"""

from dataclasses import replace

from makegood.domain.escalations import Reason
from makegood.domain.facts import Question
from makegood.domain.progress import NeedsPerson
from makegood.domain.readings import Concern, Wish, reply_locale
from makegood.domain.states import Move, Remark
from makegood.job.context import Context
from makegood.job.orders import Read
from makegood.job.steps.converse import ask_or_answer, held_for_its_thread, join_case, say_nothing, wait_for
from makegood.job.steps.decide import decision_on, own_refund
from makegood.job.steps.find_order import find_order
from makegood.job.steps.follow_up import also_asked
from makegood.job.steps.reader import read_message
from makegood.job.transitions import Advance, Escalate, Transition
from makegood.loop.stop import Stopped
from makegood.store.fleet.gates import Shut
from makegood.store.jobs.records import event

_UNREAD = "the model could not read the customer's message, so nobody knows yet what it says"
_CONCERNS = {
    Concern.HEALTH: "the customer reports illness or injury",
    Concern.SAFETY: "the customer reports a danger",
    Concern.LEGAL: "the customer speaks of legal action or an authority",
    Concern.CHARGEBACK: "the customer speaks of a chargeback, so their bank may return the money as well",
}
_WISHES = {
    Wish.REPLACEMENT: "the customer wants a replacement rather than a refund",
    Wish.CREDIT: "the customer wants credit rather than a refund",
}


def screen(ctx: Context) -> Transition:
    job, request, ahead = ctx.job, ctx.job.request, ctx.thread.turns.ahead
    if ahead and not ctx.thread.is_held_up(ahead):
        return wait_for(ahead)
    # First, so that a case is urgent even if its order cannot be found.
    unread, words = _read_once(ctx), held_for_its_words(ctx)
    urgent = any(hold and hold.urgent for hold in (words, unread))
    if join := join_case(ctx, urgent=urgent):
        return join
    # The job ahead may wait for days. A report of illness must not, nor what is only on its way to a person.
    if ahead and not (urgent or job.progress.follow_up_of):
        return wait_for(ahead)
    if request.refund_id:
        # Held at the write step if need be, once the reviewer can be told that the money has moved.
        return unread or Advance(Move.PAID_ELSEWHERE, job.progress)
    if job.progress.follow_up_of:
        return Advance(Move.NEED_CLAIMS, job.progress)
    doubts = [hold for hold in (words, _held_for_its_mail(ctx)) if hold]
    if ctx.thread.turns.earlier and not doubts and (silence := say_nothing(ctx)):
        return silence
    return _with_its_order(ctx, doubts, unread, urgent=urgent)


def _with_its_order(
    ctx: Context, doubts: list[Escalate], unread: Escalate | None, *, urgent: bool
) -> Transition:
    job, request = ctx.job, ctx.job.request
    job.note(claims=request.claims, decision=None)
    for_its_thread = held_for_its_thread(ctx)
    try:
        found = find_order(ctx)
    except NeedsPerson as need:
        held = _together(*doubts, Escalate(need.reason, need.detail), for_its_thread, unread)
        return replace(held, reason=need.reason)
    except Shut as shut:
        if not urgent:
            raise
        unseen = Escalate(Reason.NEEDS_HUMAN, f"its order could not be read: {shut.cause}")
        return _together(*doubts, for_its_thread, unread, unseen)
    read = found if isinstance(found, Read) else None
    if read and own_refund(job, read):
        # Redis has forgotten that this job paid.
        return Advance(Move.HAVE_CLAIMS, job.progress, read=read)
    if holds := [hold for hold in (*doubts, found, for_its_thread) if isinstance(hold, Escalate)]:
        if read and not request.reason:
            _carry_unpaid_claims(ctx, read)
        return _together(*holds, unread)
    if stop := unread or say_nothing(ctx):
        return stop
    if found is Question.ORDER:
        return ask_or_answer(ctx, Question.ORDER)
    return Advance(Move.HAVE_CLAIMS if request.reason else Move.NEED_CLAIMS, job.progress, read=read)


def _together(*holds: Escalate | None) -> Escalate:
    """A decision clears them all, so the reviewer is told of them all. The first gives the reason."""
    real = [hold for hold in holds if hold]
    detail = "; ".join(hold.detail.rstrip(".") for hold in real)
    return Escalate(real[0].reason, detail, urgent=any(hold.urgent for hold in real))


def _carry_unpaid_claims(ctx: Context, read: Read) -> None:
    """So that the reviewer sees the policy's sum, and an approval pays for the very items."""
    job, before = ctx.job, ctx.thread.turns.unpaid(read.order.id)
    if not (before and before.progress.claims):
        return
    job.note(claims=before.progress.claims, inferred=before.progress.inferred)
    if (decision := decision_on(ctx, read, read.book)).amount:
        job.note(decision=decision)
    else:
        # A reviewer's own sum would be booked against them, though it may be for something quite different.
        job.note(claims=())


def _held_for_its_mail(ctx: Context) -> Escalate | None:
    mail, progress = ctx.job.lease.record.mail, ctx.job.progress
    if not mail or progress.cleared:
        return None
    if mail.distrust:
        return Escalate(Reason.NEEDS_HUMAN, mail.distrust)
    if progress.reading and progress.reading.unrelated and not ctx.thread.turns.question:
        return Escalate(Reason.NEEDS_HUMAN, "the mail is not about an order")
    return None


def held_for_its_words(ctx: Context) -> Escalate | None:
    """What in the customer's message a person must see, and has not yet."""
    progress, message, config = ctx.job.progress, ctx.job.request.message, ctx.worker.config
    if progress.cleared or progress.ending or not message:
        return None
    reading = progress.reading
    topic = config.sensitive_topic(message, was_read=reading is not None)
    found = [
        topic and f"the customer's words touch on: {topic}",
        *((_CONCERNS.get(reading.concern), _WISHES.get(reading.wants)) if reading else ()),
    ]
    if not any(found):
        return None
    urgent = bool(topic or (reading and reading.concern.is_urgent))
    detail = "; ".join(filter(None, (*found, also_asked(ctx))))
    return Escalate(Reason.SENSITIVE if urgent else Reason.NEEDS_HUMAN, detail, urgent=urgent)


def _read_once(ctx: Context) -> Escalate | None:
    """Says why, if the message should have been read and was not. That never counts as having no concern."""
    job, message = ctx.job, (ctx.job.request.message or "").strip()
    if job.progress.reading or not message or ctx.worker.model is None:
        return None
    try:
        reading = read_message(ctx, message)
    except Stopped as stopped:
        reason = Reason(stopped.stop.reason)
        # A cost cap is somebody's choice, and says nothing of this message.
        return Escalate(reason, f"{_UNREAD}: {stopped.stop.detail}", urgent=reason is not Reason.COST_CAP)
    if reading is None:
        return None if job.progress.cleared else Escalate(Reason.NEEDS_HUMAN, _UNREAD, urgent=True)
    reading = ctx.thread.turns.completing(reading, message)
    locale = job.request.locale or reply_locale(reading, ctx.worker.settings.locale)
    job.keep(
        event(Remark.READ, f"concern {reading.concern}, wants {reading.wants}"),
        reading=reading,
        locale=locale,
    )
    return None
