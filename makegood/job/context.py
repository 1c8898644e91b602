"""What a step is given."""

from dataclasses import dataclass

from makegood.job.calls import Calls
from makegood.job.orders import OrderView
from makegood.job.state import JobState
from makegood.job.thread import ThreadView
from makegood.job.worker import Worker
from makegood.store.jobs.leases import Lease


@dataclass(frozen=True)
class Context:
    job: JobState
    thread: ThreadView
    orders: OrderView
    calls: Calls
    worker: Worker

    @classmethod
    def of(cls, worker: Worker, lease: Lease) -> "Context":
        thread = ThreadView(worker, lease.record)
        job = JobState(lease, worker.settings, thread.budget_usd)
        calls = Calls(worker, job)
        return cls(job, thread, OrderView(worker, job, thread, calls), calls, worker)
