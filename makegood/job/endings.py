"""The ways in which a run gives up its job, each with a line that says how.

The lines go to logs and to Flower, so they hold no customer's or model's text.
"""

from enum import StrEnum

from makegood.domain.base import changed
from makegood.domain.escalations import MoneyMoved, Reason
from makegood.domain.jobs import Preview, Status
from makegood.gateways.errors import ServiceError, Upstream
from makegood.job import escalation
from makegood.job.breakers import most_strikes
from makegood.job.context import Run
from makegood.job.exits import Retry, Wait, explained
from makegood.job.steps.pay import withdraw
from makegood.loop.backoff import backoff
from makegood.store.fleet.gates import Pause, Shut
from makegood.store.jobs.progress import Step
from makegood.store.jobs.records import event

# A parked job is woken when its gate opens. This is only in case that never happens.
_PARKED_SECONDS = 3600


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


def done(run: Run) -> Ended:
    progress, facts = run.progress, run.progress.facts
    assert facts
    if run.dry_run:
        preview = Preview(
            outcome=facts.outcome, amount=facts.amount, currency=facts.currency, reply=progress.reply
        )
        return _previewed(run, preview)
    run.lease.release(Status.DONE, progress, event("done", facts.outcome))
    refund = progress.refund
    return End.DONE, f"{facts.outcome} {refund.amount:f} {refund.currency}" if refund else facts.outcome


def _previewed(run: Run, preview: Preview) -> Ended:
    run.note(step=Step.DONE, preview=preview)
    summary = f"dry_run {preview.outcome or preview.escalation}"
    run.lease.release(Status.DONE, run.progress, event("done", summary))
    return End.DONE, summary


def cancelled(run: Run) -> Ended:
    _withdraw_if_unsent(run)
    summary = f"money_moved={run.progress.money_moved}"
    run.lease.release(Status.CANCELLED, run.progress, event("cancelled", summary))
    return End.CANCELLED, summary


def escalated(run: Run, reason: Reason, detail: str) -> Ended:
    run.note(held=None)
    if run.progress.cancelling and run.progress.money_moved is MoneyMoved.NO:
        return cancelled(run)
    _withdraw_if_unsent(run)
    # The next reviewer decides on what they are shown, not on an earlier one's unfinished word.
    if intent := run.progress.intent:
        run.note(intent=changed(intent, written_off=False, paid_as=None))
    else:
        run.note(approval=None)
    entry = escalation.entry(run, reason, detail)
    if run.dry_run:
        return _previewed(
            run, Preview(escalation=reason, detail=detail, amount=entry.amount, currency=entry.currency)
        )
    run.lease.release(Status.ESCALATED, run.progress, event("escalated", reason), escalation=entry)
    return End.ESCALATED, f"{reason} money_moved={entry.money_moved}"


def _withdraw_if_unsent(run: Run) -> None:
    # Left in the book, it would hold up the order's other jobs, and a reviewer could not decline.
    if run.progress.intent and not run.progress.intent.may_have_paid:
        withdraw(run, "it was never sent", new_key=False)


def handed_back(run: Run) -> Ended:
    run.lease.release(Status.WAITING, run.progress, event("handed_back", run.progress.step))
    return End.HANDED_BACK, f"at {run.progress.step}"


def failed(run: Run, error: ServiceError) -> Ended:
    progress = run.progress
    first = not (progress.retries or error.on_trial) and progress.strikes < most_strikes(error.gate)
    run.note(strikes=progress.strikes + first)
    try:
        run.worker.breakers.blame(error, first=first, last=progress.retries >= run.settings.max_retries)
    except Shut as shut:
        return parked(run, shut)
    if not error.final:
        return retried(run, Retry(str(error), not_before=error.retry_after, explanation=error.explanation))
    reason = Reason.MODEL_ERROR if error.service is Upstream.MODEL else Reason.SHOP_ERROR
    return escalated(run, reason, explained(f"the {error}", error.explanation))


def retried(run: Run, retry: Retry) -> Ended:
    attempt, most = run.progress.retries + 1, run.settings.max_retries
    if attempt > most:
        return escalated(
            run, retry.then, explained(f"after {most} retries, {retry.cause}", retry.explanation)
        )
    delay = _backoff(run, attempt, retry.not_before)
    run.note(retries=attempt)
    summary = f"{attempt}/{most} {retry.cause}, next try in {delay:.1f}s"
    cause = f"retry {attempt}/{most}: {retry.cause}"
    run.lease.release(Status.WAITING, run.progress, event("retry", summary), delay=delay, waiting_for=cause)
    return End.RETRY, summary


def parked(run: Run, shut: Shut) -> Ended:
    if shut.gate not in list(Pause):
        return waiting(run, Wait(shut.cause, Reason.WAITED_TOO_LONG, _PARKED_SECONDS), shut)
    # A pause is somebody's choice, so no job grows old in it.
    run.note(waiting_since=None)
    return _rest(run, shut.cause, _PARKED_SECONDS, shut)


def waiting(run: Run, wait: Wait, shut: Shut | None = None) -> Ended:
    now, most = run.lease.now(), run.settings.max_wait_seconds
    since = run.progress.waiting_since or now
    if (left := most - (now - since).total_seconds()) <= 0:
        return escalated(run, wait.then, f"after a wait of {most / 3600:.3g} hours, {wait.cause}")
    # Either a call has just worked, or the tries that it took to notice an outage were not the job's fault.
    run.note(retries=0, waits=run.progress.waits + 1, waiting_since=since)
    delay = _backoff(run, run.progress.waits) if wait.seconds is None else wait.seconds
    return _rest(run, wait.cause, min(left, delay), shut)


def _rest(run: Run, cause: str, delay: float, shut: Shut | None) -> Ended:
    run.lease.release(
        Status.WAITING, run.progress, event("waiting", cause), delay=delay, waiting_for=cause, shut=shut
    )
    return End.WAITING, cause


def _backoff(run: Run, attempt: int, not_before: float = 0) -> float:
    base, ceiling = run.settings.retry_base_seconds, run.settings.retry_ceiling_seconds
    return backoff(attempt, base=base, ceiling=ceiling, retry_after=not_before)
