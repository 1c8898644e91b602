"""Cancelling a job. It stops the message and any payment still to come, but takes no money back."""

from contextlib import suppress

from makegood.domain.base import Frozen, changed
from makegood.domain.errors import ActionRefused
from makegood.domain.escalations import MoneyMoved
from makegood.domain.jobs import Job, Status
from makegood.domain.progress import CaseHistory
from makegood.domain.states import Move
from makegood.operations.service import Service
from makegood.store.jobs.records import Record


def cancel(
    service: Service, job_id: str, by: str, producer: str | None = None, *, erasing: bool = False
) -> Job:
    """The job, cancelled; or queued, if a worker must first find out whether its refund was paid."""
    # A worker that writes in between wins, and then the job is read again.
    while (record := service.jobs.get(job_id, producer)).status is not Status.CANCELLED:
        progress = record.progress
        if record.status is Status.DONE:
            refund = record.report().refund if progress.money_moved is MoneyMoved.YES else None
            moved = f"{refund.amount:f} {refund.currency} was refunded" if refund else "no money moved"
            raise ActionRefused(f"job {job_id} is done and cannot be cancelled; {moved}")
        if progress.cancelling and progress.money_moved is MoneyMoved.UNKNOWN:
            break
        if progress.intent and progress.money_moved is not MoneyMoved.YES:
            move, detail = Move.STOP_PAYING, None
        else:
            move, detail = Move.CANCEL, f"money_moved={progress.money_moved}"
        if not erasing:
            _keep_what_joined(service, record, by)
        if service.jobs.intervene(record, move, changed(progress, cancelling=True), detail, by=by):
            return service.jobs.get(job_id, producer).report()
    return record.report()


def _keep_what_joined(service: Service, record: Record, by: str) -> None:
    """Those messages' own jobs have ended, so nobody else would ever see them."""
    if joined := service.jobs.joined(record):
        urgent = any(one and one.urgent for one in (record.escalation, record.progress.case))
        case = CaseHistory(since=record.accepted_at, urgent=urgent)
        why = f"it was cancelled, but later messages had joined it, from job {joined[0]} on"
        service.jobs.reopen(record, by=by, why=why, case=case)


class BatchCancelled(Frozen):
    """Jobs that have paid are left to finish, so that their customers are told."""

    cancelled: int
    in_doubt: int
    already_paid: int


def cancel_batch(service: Service, name: str, by: str) -> BatchCancelled:
    cancelled = in_doubt = already_paid = 0
    begun = []
    # These first, since workers are still taking them.
    for ids in service.batches.pages(name):
        unstarted, others = service.batches.cancel_unstarted(ids, by)
        cancelled += unstarted
        begun += others
    for job_id in begun:
        if service.jobs.get(job_id).progress.money_moved is MoneyMoved.YES:
            already_paid += 1
            continue
        # Refused if the job is done by now.
        with suppress(ActionRefused):
            if cancel(service, job_id, by).money_moved is MoneyMoved.UNKNOWN:
                in_doubt += 1
            else:
                cancelled += 1
    return BatchCancelled(cancelled=cancelled, in_doubt=in_doubt, already_paid=already_paid)
