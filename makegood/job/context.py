"""What a step is given."""

from dataclasses import dataclass

from makegood.job.calls import Calls
from makegood.job.orders import OrderView
from makegood.job.state import JobState
from makegood.job.worker import Worker
from makegood.store.jobs.leases import Lease


@dataclass(frozen=True)
class Context:
    job: JobState
    orders: OrderView
    calls: Calls
    worker: Worker

    @classmethod
    def of(cls, worker: Worker, lease: Lease) -> "Context":
        job = JobState(lease, worker.settings)
        calls = Calls(worker, job)
        return cls(job, OrderView(worker, job, calls), calls, worker)
