"""The ways in which a run gives up its job, each with a line that says how.

The lines go to logs and to Flower, so they hold no customer's or model's text.
"""

from enum import StrEnum

from makegood.domain.base import changed
from makegood.domain.escalations import Escalation, MoneyMoved, Reason
from makegood.domain.jobs import Preview
from makegood.domain.progress import Held
from makegood.domain.states import Move
from makegood.gateways.errors import ServiceError, Upstream
from makegood.job import escalation, moves
from makegood.job.breakers import is_throttled, most_strikes
from makegood.job.context import Context
from makegood.job.transitions import Cancel, Ending, Escalate, Finish, Retry, Wait, Withdraw, explained
from makegood.loop.backoff import backoff
from makegood.store.fleet.gates import Pause, Shut
from makegood.store.jobs.leases import Rest
from makegood.store.jobs.records import event

# A parked job is woken when its gate opens. This is only in case that never happens.
_PARKED_SECONDS = 3600
# A pending refund can take days, and a provider may ration reads. So waits grow longer than retries do.
_WAIT_CEILING_IN_RETRY_CEILINGS = 12


class End(StrEnum):
    DONE = "DONE"
    ESCALATED = "ESCALATED"
    CANCELLED = "CANCELLED"
    RETRY = "RETRY"
    WAITING = "WAITING"
    HANDED_BACK = "HANDED_BACK"
    INTERRUPTED = "INTERRUPTED"
    SKIPPED = "SKIPPED"


Ended = tuple[End, str]


def end(ctx: Context, ending: Ending) -> Ended:
    match ending:
        case Finish():
            return _finished(ctx, ending)
        case Cancel():
            return _cancelled(ctx)
        case Escalate():
            return _escalated(ctx, ending)
        case Retry():
            return _backed_off(ctx, ending)
        case Wait():
            return _waiting(ctx, ending)


def handed_back(ctx: Context) -> Ended:
    _release(ctx, Move.HAND_BACK, ctx.job.progress.step)
    return End.HANDED_BACK, f"at {ctx.job.progress.step}"


def failed(ctx: Context, error: ServiceError) -> Ended:
    """A call has failed, by the job's own fault or the service's."""
    job, progress = ctx.job, ctx.job.progress
    first = not (progress.retries or error.on_trial) and progress.strikes < most_strikes(error)
    # Stored now, since finding out whose fault it was may take a probe.
    job.keep(strikes=progress.strikes + first)
    job.lease.write("save")
    try:
        ctx.worker.breakers.blame(
            error, first=first, last=progress.retries >= ctx.worker.settings.max_retries
        )
    except Shut as shut:
        return parked(ctx, shut)
    explanation = error.explanation + (f" (request {error.request_id})" if error.request_id else "")
    if is_throttled(error):
        seconds = _backoff(ctx, progress.waits + 1, error.retry_after)
        return _waiting(ctx, Wait(str(error), seconds=seconds, explanation=explanation), told_to=True)
    if not error.final:
        return _backed_off(ctx, Retry(str(error), retry_after=error.retry_after, explanation=explanation))
    reason = Reason.MODEL_ERROR if error.service is Upstream.MODEL else Reason.SHOP_ERROR
    return _escalated(ctx, Escalate(reason, explained(f"the {error}", explanation)))


def parked(ctx: Context, shut: Shut) -> Ended:
    if shut.gate not in list(Pause):
        return _waiting(ctx, Wait(shut.cause, seconds=_PARKED_SECONDS), shut)
    # A pause is somebody's choice, so no job grows old in it.
    ctx.job.note(waiting_since=None)
    _release(ctx, Move.WAIT, shut.cause, rest=Rest(shut.cause, _PARKED_SECONDS, shut))
    return End.WAITING, shut.cause


def _finished(ctx: Context, finish: Finish) -> Ended:
    job, facts, refund = ctx.job, ctx.job.progress.facts, ctx.job.progress.refund
    job.note(reply=finish.reply)
    if job.dry_run and facts:
        money = {"amount": facts.amount, "currency": facts.currency}
        return _previewed(ctx, Preview(outcome=facts.outcome, reply=finish.reply, **money))
    outcome = str(job.progress.outcome)
    _release(ctx, Move.FINISH, outcome)
    return End.DONE, f"{outcome} {refund.amount:f} {refund.currency}" if refund else outcome


def _previewed(ctx: Context, preview: Preview) -> Ended:
    job, summary = ctx.job, f"dry_run {preview.outcome or preview.escalation}"
    job.note(preview=preview)
    job.lease.release(Move.PREVIEW, job.progress.after(Move.PREVIEW), event(Move.FINISH, summary))
    return End.DONE, summary


def _cancelled(ctx: Context) -> Ended:
    _withdraw_if_unsent(ctx)
    summary = f"money_moved={ctx.job.progress.money_moved}"
    _release(ctx, Move.CANCEL, summary)
    return End.CANCELLED, summary


def _escalated(ctx: Context, to: Escalate) -> Ended:
    job = ctx.job
    # Stored with any withdrawal, so that a crash after it cannot lead to a new payment without a person.
    job.note(held=Held(reason=to.reason, detail=to.detail))
    if to.reason is Reason.REFUND_FAILED and job.progress.intent:
        moves.withdraw(ctx, Withdraw(to.detail, new_key=True))
    _withdraw_if_unsent(ctx)
    job.note(held=None)
    if job.progress.cancelling and job.progress.money_moved is MoneyMoved.NO:
        return _cancelled(ctx)
    # The next reviewer decides on what they are shown, not on an earlier one's unfinished word.
    if intent := job.progress.intent:
        job.note(intent=changed(intent, written_off=False, paid_as=None))
    else:
        job.note(approval=None)
    entry = escalation.entry(ctx, to)
    job.note(case=job.progress.case and changed(job.progress.case, refresh=None))
    if job.dry_run:
        money = {"amount": entry.amount, "currency": entry.currency}
        return _previewed(ctx, Preview(escalation=to.reason, detail=to.detail, **money))
    _release(ctx, Move.ESCALATE, to.reason, entry=entry)
    return End.ESCALATED, f"{to.reason} money_moved={entry.money_moved}"


def _withdraw_if_unsent(ctx: Context) -> None:
    # Left in the book, it would hold up the order's other jobs, and a reviewer could not decline.
    if (intent := ctx.job.progress.intent) and not intent.may_have_paid:
        moves.withdraw(ctx, Withdraw("it was never sent"))


def _backed_off(ctx: Context, retry: Retry) -> Ended:
    attempt, most = ctx.job.progress.retries + 1, ctx.worker.settings.max_retries
    if attempt > most:
        detail = explained(f"after {most} retries, {retry.cause}", retry.explanation)
        return _escalated(ctx, Escalate(retry.then, detail))
    ctx.job.note(retries=attempt)
    delay = _backoff(ctx, attempt, retry.retry_after)
    summary = f"{attempt}/{most} {retry.cause}, next try in {delay:.1f}s"
    rest = Rest(f"retry {attempt}/{most}: {retry.cause}", delay, told_to=retry.retry_after > 0)
    _release(ctx, Move.BACK_OFF, summary, rest=rest)
    return End.RETRY, summary


def _waiting(ctx: Context, wait: Wait, shut: Shut | None = None, *, told_to: bool = False) -> Ended:
    job, now, most = ctx.job, ctx.job.lease.now(), ctx.worker.settings.max_wait_seconds
    since = job.progress.waiting_since or now
    if (left := most - (now - since).total_seconds()) <= 0:
        detail = explained(f"after a wait of {most / 3600:.3g} hours, {wait.cause}", wait.explanation)
        return _escalated(ctx, Escalate(wait.then, detail))
    # Either a call has just worked, or the tries that it took to notice an outage were not the job's fault.
    job.note(retries=0, waits=job.progress.waits + 1, waiting_since=since)
    delay = wait.seconds or _backoff(ctx, job.progress.waits, ceilings=_WAIT_CEILING_IN_RETRY_CEILINGS)
    _release(ctx, Move.WAIT, wait.cause, rest=Rest(wait.cause, min(left, delay), shut, told_to))
    return End.WAITING, wait.cause


def _release(
    ctx: Context, move: Move, detail: str, *, entry: Escalation | None = None, rest: Rest | None = None
) -> None:
    ctx.job.lease.release(
        move, ctx.job.progress.after(move), event(move, detail), escalation=entry, rest=rest
    )


def _backoff(ctx: Context, attempt: int, retry_after: float = 0, ceilings: int = 1) -> float:
    base, ceiling = ctx.worker.settings.retry_base_seconds, ctx.worker.settings.retry_ceiling_seconds
    return backoff(attempt, base=base, ceiling=ceilings * ceiling, retry_after=retry_after)
