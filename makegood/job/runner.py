"""Acquires a job, and runs its steps until one ends the run.

    screen ─► investigate ─► decide ─► pay ─► confirm ─► write

A step returns a transition, and the runner applies it. `domain/states.py` has every move that is legal.
"""

from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import structlog
from opentelemetry.trace import SpanKind

from makegood.domain.cost import usd
from makegood.domain.errors import NewerFormat, StoreUnavailable
from makegood.domain.escalations import Action, Escalation, MoneyMoved, Reason
from makegood.domain.facts import Facts
from makegood.domain.progress import Intent, NeedsPerson, Progress
from makegood.domain.states import Move, Step
from makegood.gateways import tracing
from makegood.gateways.errors import ServiceError
from makegood.gateways.logs import frames
from makegood.job import endings, moves
from makegood.job.calls import HandBack
from makegood.job.context import Context
from makegood.job.endings import End, Ended
from makegood.job.orders import Read
from makegood.job.steps.confirm import confirm
from makegood.job.steps.decide import at_limit, decide
from makegood.job.steps.follow_up import open_follow_up
from makegood.job.steps.investigate import investigate
from makegood.job.steps.pay import pay
from makegood.job.steps.refresh import refresh
from makegood.job.steps.screen import screen
from makegood.job.steps.write import write
from makegood.job.transitions import (
    Accept,
    Advance,
    Cancel,
    Ending,
    Escalate,
    Finish,
    Intend,
    Join,
    Transition,
    Wait,
    Withdraw,
)
from makegood.job.worker import Worker
from makegood.loop.stop import Standing, Stopped
from makegood.store.fleet.gates import Shut
from makegood.store.jobs.leases import ForALiveWorker, Lease, LeaseLost, NotAcquirable
from makegood.store.jobs.records import event
from makegood.store.money.books import BookChanged, Limit

log = structlog.get_logger("makegood")

# A dry-run worker waits this long before it passes a wake-up on, or it would only take it again.
_PASS_ON_SECONDS = 0.25


@dataclass(frozen=True)
class Result:
    """How a run ended."""

    end: End
    summary: str
    cost_usd: Decimal | None = None


def run_job(worker: Worker, job_id: str) -> Result:
    try:
        lease = worker.leases.acquire(job_id, dry_run=worker.settings.dry_run)
        try:
            end, summary = _traced_run(worker, lease)
        finally:
            worker.leases.forget(lease)
        return Result(end, summary, usd(lease.spent))
    except NotAcquirable as status:
        return Result(End.SKIPPED, f"the job is {status}")
    except ForALiveWorker:
        worker.draining.wait(_PASS_ON_SECONDS)
        worker.broker.wake([job_id])
        return Result(End.SKIPPED, "this worker only makes dry runs, and leaves the job to a live one")
    except LeaseLost:
        return Result(End.INTERRUPTED, "the job is no longer this worker's")
    except StoreUnavailable as error:
        return Result(End.INTERRUPTED, str(error))


def _traced_run(worker: Worker, lease: Lease) -> Ended:
    """Every run of a job is in one trace: its producer's, or else that of its first run."""
    job_id, parent = lease.record.id, lease.record.fields.get("trace")
    with tracing.span("run job", {"makegood.job.id": job_id}, kind=SpanKind.CONSUMER, parent=parent) as span:
        if not parent and (own := tracing.traceparent()):
            worker.jobs.note_trace(job_id, own)
        end, summary = _run_or_set_aside(worker, lease)
        span.set_attributes({"makegood.run.end": end.value, "makegood.run.summary": summary})
        return end, summary


def _run_steps(ctx: Context) -> Ending:
    job, read = ctx.job, None
    if job.progress.step is Step.WRITE:
        # A message rests on a fresh read. What was written is kept, if the facts turn out the same.
        moves.advance(ctx, Advance(Move.CONFIRM_AGAIN, job.progress))
    while True:
        handed, read = read, None
        # If another job wrote to the order's book first, the step starts over on a new read.
        with suppress(BookChanged), tracing.span(job.progress.step.value):
            match _next(ctx, handed):
                case Advance() as to:
                    read = moves.advance(ctx, to)
                case Intend() as to:
                    if isinstance(intended := moves.intend(ctx, to), Limit):
                        return at_limit(ctx, intended, to.intent)
                    read = intended
                case Accept() as to:
                    moves.accept(ctx, to)
                case Withdraw() as to:
                    moves.withdraw(ctx, to)
                case Join() as to:
                    moves.join(ctx, to)
                case ending:
                    return ending
        job.stop_policy.enforce(Standing(seconds=job.lease.seconds_held))


def _next(ctx: Context, read: Read | None) -> Transition:
    progress, settings = ctx.job.progress, ctx.worker.settings
    if progress.held:
        return Escalate(progress.held.reason, progress.held.detail)
    if (crashes := ctx.job.lease.record.count("crashes")) > settings.max_crashes:
        return Escalate(Reason.CRASHED, f"{crashes} workers in a row died or hung on this job")
    if settings.dry_run and not ctx.job.dry_run:
        return Wait("it began for real, and this worker only makes dry runs", seconds=30)
    if progress.cancelling and progress.money_moved is not MoneyMoved.UNKNOWN:
        return Cancel()
    ctx.calls.hand_back_if_stopping()
    if progress.case and progress.case.refresh:
        return refresh(ctx, progress.case, progress.case.refresh)
    if progress.step in (Step.DECIDE, Step.CONFIRM):
        open_follow_up(ctx)
    match progress:
        case Progress(step=Step.SCREEN):
            return screen(ctx)
        case Progress(step=Step.INVESTIGATE):
            return investigate(ctx, read)
        case Progress(step=Step.DECIDE):
            return decide(ctx, read or ctx.orders.read())
        case Progress(step=Step.PAY, intent=Intent() as intent):
            return pay(ctx, intent, read)
        case Progress(step=Step.CONFIRM):
            return confirm(ctx, read)
        case Progress(step=Step.WRITE, facts=Facts() as facts):
            return write(ctx, facts)
        case Progress(step=Step.DONE):
            return Finish(progress.reply)
    raise ValueError(f"the job lacks what the step {progress.step} needs")


def _run(ctx: Context) -> Ended:
    ending: Ending
    try:
        ending = _run_steps(ctx)
    except ServiceError as error:
        return endings.failed(ctx, error)
    except Shut as shut:
        return endings.parked(ctx, shut)
    except HandBack:
        return endings.handed_back(ctx)
    except NeedsPerson as need:
        ending = Escalate(need.reason, need.detail)
    except Stopped as stopped:
        reason = Reason(stopped.stop.reason)
        # The investigator is a second net for illness and the like, unless it says otherwise.
        urgent = reason is Reason.NEEDS_HUMAN and not ctx.job.progress.routine_handover
        ending = Escalate(reason, stopped.stop.detail, urgent)
    except NewerFormat as error:
        ending = Wait(str(error))
    except (LeaseLost, StoreUnavailable):
        raise
    except Exception as error:
        ending = Escalate(Reason.INTERNAL_ERROR, _logged(ctx.job.lease, error))
    return endings.end(ctx, ending)


def _run_or_set_aside(worker: Worker, lease: Lease) -> Ended:
    try:
        return _run(Context.of(worker, lease))
    except (LeaseLost, StoreUnavailable):
        raise
    except Exception as error:
        # Not even an escalation could be built, so nothing that the record says is relied on.
        entry = Escalation(
            money_moved=MoneyMoved.UNKNOWN,
            reason=Reason.INTERNAL_ERROR,
            detail=_logged(lease, error),
            actions=(Action.RETRY,),
            at=lease.now(),
        )
        # What is staged may be the very thing that cannot be stored.
        lease.unstage()
        lease.release(Move.ESCALATE, None, event(Move.ESCALATE, entry.reason), escalation=entry)
        return End.ESCALATED, f"{entry.reason} money_moved={entry.money_moved}"


def _logged(lease: Lease, error: Exception) -> str:
    """Log where an unexpected error arose. Its message is left out, since it may quote the customer."""
    log.error("internal error", job_id=lease.record.id, error=type(error).__name__, frames=frames(error))
    return f"{type(error).__name__}; the worker's log says where"
