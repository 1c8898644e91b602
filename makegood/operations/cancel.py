"""Cancelling a job. It stops the message and any payment still to come, but takes no money back."""

from makegood.domain.base import changed
from makegood.domain.errors import ActionRefused
from makegood.domain.escalations import MoneyMoved
from makegood.domain.jobs import Job, Status
from makegood.operations.service import Service
from makegood.store.leases import event


def cancel(service: Service, job_id: str, by: str) -> Job:
    """The job, cancelled; or queued, if a worker must first find out whether its refund was paid."""
    # A worker that writes in between wins, and then the job is read again.
    while (record := service.jobs.get(job_id)).status is not Status.CANCELLED:
        progress = record.progress
        if record.status is Status.DONE:
            refund = record.report().refund if progress.money_moved is MoneyMoved.YES else None
            moved = f"{refund.amount:f} {refund.currency} was refunded" if refund else "no money moved"
            raise ActionRefused(f"job {job_id} is done and cannot be cancelled; {moved}")
        if progress.cancelling and progress.money_moved is MoneyMoved.UNKNOWN:
            break
        if progress.intent and progress.money_moved is not MoneyMoved.YES:
            status, what = Status.QUEUED, event("cancelling", by=by)
        else:
            status, what = Status.CANCELLED, event("cancelled", f"money_moved={progress.money_moved}", by)
        if service.jobs.intervene(record, status, changed(progress, cancelling=True, retries=0), what):
            if status is Status.QUEUED:
                service.broker.wake([job_id])
            return service.jobs.get(job_id).report()
    return record.report()
