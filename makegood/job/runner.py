"""Claims a job, runs its steps, and turns the way they ended into the job's next status."""

import traceback
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

import structlog

from makegood.domain.cost import usd
from makegood.domain.errors import StoreUnavailable
from makegood.domain.escalations import Action, Escalation, MoneyMoved, Reason
from makegood.domain.jobs import Preview, Status
from makegood.gateways.errors import Service, ServiceError
from makegood.job import escalation
from makegood.job.exits import Escalate, HandBack, Retry, Wait
from makegood.job.pay import withdraw
from makegood.job.run import Run
from makegood.job.runtime import Runtime
from makegood.job.steps import run_steps
from makegood.loop.backoff import backoff
from makegood.loop.stop import Stopped
from makegood.store.leases import Lease, LeaseLost, NotClaimable, event
from makegood.store.progress import Step

log = structlog.get_logger("makegood")


class End(StrEnum):
    DONE = "DONE"
    ESCALATED = "ESCALATED"
    RETRY = "RETRY"
    WAITING = "WAITING"
    HANDED_BACK = "HANDED_BACK"
    INTERRUPTED = "INTERRUPTED"
    SKIPPED = "SKIPPED"


@dataclass(frozen=True)
class Result:
    """How a run ended. It goes to logs and to Flower, so it holds no customer's or model's text."""

    end: End
    summary: str
    cost_usd: Decimal | None = None


def run_job(runtime: Runtime, job_id: str) -> Result:
    try:
        lease = runtime.leases.claim(job_id)
        try:
            end, summary = _run_or_park(runtime, lease)
        finally:
            runtime.leases.forget(lease)
        return Result(end, summary, usd(runtime.ledger.totals(job_id)[0]))
    except NotClaimable as status:
        return Result(End.SKIPPED, f"the job is {status}")
    except LeaseLost:
        return Result(End.INTERRUPTED, "the job is no longer this worker's")
    except StoreUnavailable as error:
        return Result(End.INTERRUPTED, str(error))


def _run_or_park(runtime: Runtime, lease: Lease) -> tuple[End, str]:
    try:
        return _run(Run(runtime, lease))
    except (LeaseLost, StoreUnavailable):
        raise
    except Exception as error:
        # Not even an escalation could be built, so nothing that the record says is relied on.
        parked = Escalation(
            money_moved=MoneyMoved.UNKNOWN,
            reason=Reason.INTERNAL_ERROR,
            detail=_logged(lease, error),
            actions=(Action.RETRY,),
            at=lease.now(),
        )
        lease.release(Status.ESCALATED, None, event("escalated", parked.reason), escalation=parked)
        return End.ESCALATED, f"{parked.reason} money_moved={parked.money_moved}"


def _run(run: Run) -> tuple[End, str]:
    if (crashes := run.lease.record.count("crashes")) > run.settings.max_crashes:
        return _escalate(
            run, Reason.CRASHED, f"{crashes} workers in a row died or hung while running this job"
        )
    try:
        run_steps(run)
    except Escalate as exit_:
        return _escalate(run, exit_.reason, exit_.detail)
    except Stopped as exit_:
        return _escalate(run, Reason(exit_.stop.reason), exit_.stop.detail)
    except ServiceError as error:
        return _after_failure(run, error)
    except Retry as exit_:
        return _retry(run, exit_)
    except Wait as exit_:
        return _wait(run, exit_)
    except HandBack:
        run.lease.release(Status.WAITING, run.progress, event("handed_back", run.progress.step))
        return End.HANDED_BACK, f"at {run.progress.step}"
    except (LeaseLost, StoreUnavailable):
        raise
    except Exception as error:
        return _escalate(run, Reason.INTERNAL_ERROR, _logged(run.lease, error))
    return _done(run)


def _done(run: Run) -> tuple[End, str]:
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


def _previewed(run: Run, preview: Preview) -> tuple[End, str]:
    run.note(step=Step.DONE, preview=preview)
    summary = f"dry_run {preview.outcome or preview.escalation}"
    run.lease.release(Status.DONE, run.progress, event("done", summary))
    return End.DONE, summary


def _escalate(run: Run, reason: Reason, detail: str) -> tuple[End, str]:
    if run.progress.intent and not run.progress.intent.may_have_paid:
        # Left in the book, it would hold up the order's other jobs, and a reviewer could not decline.
        withdraw(run, "it was never sent", new_key=False)
    entry = escalation.entry(run, reason, detail)
    if run.dry_run:
        return _previewed(
            run, Preview(escalation=reason, detail=detail, amount=entry.amount, currency=entry.currency)
        )
    run.lease.release(Status.ESCALATED, run.progress, event("escalated", reason), escalation=entry)
    return End.ESCALATED, f"{reason} money_moved={entry.money_moved}"


def _after_failure(run: Run, error: ServiceError) -> tuple[End, str]:
    if not error.final:
        return _retry(run, Retry(str(error), not_before=error.retry_after, explanation=error.explanation))
    reason = Reason.MODEL_ERROR if error.service is Service.MODEL else Reason.SHOP_ERROR
    return _escalate(run, reason, _joined(f"the {error}", error.explanation))


def _retry(run: Run, retry: Retry) -> tuple[End, str]:
    attempt, most = run.progress.retries + 1, run.settings.max_retries
    if attempt > most:
        return _escalate(run, retry.then, _joined(f"after {most} retries, {retry.cause}", retry.explanation))
    delay = _backoff(run, attempt, retry.not_before)
    run.note(retries=attempt)
    summary = f"{attempt}/{most} {retry.cause}, next try in {delay:.1f}s"
    run.lease.release(Status.WAITING, run.progress, event("retry", summary), delay=delay)
    return End.RETRY, summary


def _wait(run: Run, wait: Wait) -> tuple[End, str]:
    now, most = run.lease.now(), run.settings.max_wait_seconds
    since = run.progress.waiting_since or now
    if (left := most - (now - since).total_seconds()) <= 0:
        return _escalate(run, wait.then, f"{wait.cause}, after a wait of {most / 3600:.3g} hours")
    run.note(waits=run.progress.waits + 1, waiting_since=since)
    delay = min(left, _backoff(run, run.progress.waits) if wait.seconds is None else wait.seconds)
    run.lease.release(Status.WAITING, run.progress, event("waiting", wait.cause), delay=delay)
    return End.WAITING, f"{wait.cause}, next look in {delay:.1f}s"


def _backoff(run: Run, attempt: int, not_before: float = 0) -> float:
    settings = run.settings
    return backoff(
        attempt,
        base=settings.retry_base_seconds,
        ceiling=settings.retry_ceiling_seconds,
        retry_after=not_before,
    )


def _joined(what: str, explanation: str) -> str:
    return f"{what}: {explanation}" if explanation else what


def _logged(lease: Lease, error: Exception) -> str:
    """Log where an unexpected error arose. Its message is left out, since it may quote the customer."""
    frames = [
        f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)
    ]
    log.error("internal error", job_id=lease.record.id, error=type(error).__name__, frames=frames)
    return f"{type(error).__name__}; the worker's log says where"
