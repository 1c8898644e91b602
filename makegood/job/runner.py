"""Claims a job, runs its steps, and turns the way they ended into the job's next status."""

from dataclasses import dataclass
from decimal import Decimal

import structlog

from makegood.domain.cost import usd
from makegood.domain.errors import NewerFormat, StoreUnavailable
from makegood.domain.escalations import Action, Escalation, MoneyMoved, Reason
from makegood.domain.jobs import Status
from makegood.gateways.errors import ServiceError
from makegood.gateways.logs import frames
from makegood.job import endings
from makegood.job.context import Run
from makegood.job.endings import End, Ended
from makegood.job.exits import Cancel, Escalate, HandBack, Retry, Wait
from makegood.job.steps.sequence import run_steps
from makegood.job.worker import Worker
from makegood.loop.stop import Stopped
from makegood.store.fleet.gates import Shut
from makegood.store.jobs.leases import Lease, LeaseLost, NotAcquirable
from makegood.store.jobs.records import event

log = structlog.get_logger("makegood")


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
            end, summary = _run_or_set_aside(worker, lease)
        finally:
            worker.leases.forget(lease)
        return Result(end, summary, usd(lease.spent))
    except NotAcquirable as status:
        return Result(End.SKIPPED, f"the job is {status}")
    except LeaseLost:
        return Result(End.INTERRUPTED, "the job is no longer this worker's")
    except StoreUnavailable as error:
        return Result(End.INTERRUPTED, str(error))


def _run_or_set_aside(worker: Worker, lease: Lease) -> Ended:
    try:
        return _run(Run(worker, lease))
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
        lease.release(Status.ESCALATED, None, event("escalated", entry.reason), escalation=entry)
        return End.ESCALATED, f"{entry.reason} money_moved={entry.money_moved}"


def _run(run: Run) -> Ended:
    if (crashes := run.lease.record.count("crashes")) > run.settings.max_crashes:
        return endings.escalated(run, Reason.CRASHED, f"{crashes} workers in a row died or hung on this job")
    try:
        run_steps(run)
    except Escalate as exit_:
        return endings.escalated(run, exit_.reason, exit_.detail)
    except Stopped as exit_:
        return endings.escalated(run, Reason(exit_.stop.reason), exit_.stop.detail)
    except ServiceError as error:
        return endings.failed(run, error)
    except Retry as exit_:
        return endings.retried(run, exit_)
    except Wait as exit_:
        return endings.waiting(run, exit_)
    except NewerFormat as error:
        return endings.waiting(run, Wait(str(error), Reason.WAITED_TOO_LONG))
    except Shut as exit_:
        return endings.parked(run, exit_)
    except HandBack:
        return endings.handed_back(run)
    except Cancel:
        return endings.cancelled(run)
    except (LeaseLost, StoreUnavailable):
        raise
    except Exception as error:
        return endings.escalated(run, Reason.INTERNAL_ERROR, _logged(run.lease, error))
    return endings.done(run)


def _logged(lease: Lease, error: Exception) -> str:
    """Log where an unexpected error arose. Its message is left out, since it may quote the customer."""
    log.error("internal error", job_id=lease.record.id, error=type(error).__name__, frames=frames(error))
    return f"{type(error).__name__}; the worker's log says where"
