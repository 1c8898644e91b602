"""Watches the model's door: whose call is it, and was the same reply bought before?"""

import threading
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from makegood.domain.errors import StoreUnavailable
from makegood.domain.progress import Progress
from makegood.domain.states import Step
from makegood.sandbox.faults import Delay, Fault, Garbage, LoseReply, Status
from makegood.sandbox.model import ModelRequest
from makegood.sandbox.transcript import task_of

from .deployment import Deployment
from .workload import TICKET


@dataclass
class Purchases:
    """Counts by job."""

    # Billed replies that a fault lost or garbled, and those that it delayed.
    spoiled: Counter[str] = field(default_factory=Counter)
    late: Counter[str] = field(default_factory=Counter)
    repeated: Counter[str] = field(default_factory=Counter)
    # Of those, the ones whose reply was in the job's record already: asked by its holder, or by a past one.
    saved: Counter[str] = field(default_factory=Counter)
    stale: Counter[str] = field(default_factory=Counter)


def job_of(asked: ModelRequest) -> str | None:
    """None for a breaker's probe, which is no job's."""
    return str(task_of(asked.request).get("customer_message", "")).partition(TICKET)[2] or None


def _position(asked: ModelRequest) -> Hashable:
    """Which of the job's replies is asked for. Comparing bytes would miss a request that was reworded."""
    task = task_of(asked.request)
    return asked.role, len(asked.request["messages"]), len(task.get("earlier_drafts", ())), task.get("draft")


def _holds_reply(progress: Progress, asked: ModelRequest) -> bool:
    task = task_of(asked.request)
    if asked.role == "reader":
        return progress.reading is not None
    if asked.role == "investigator":
        turns = len(progress.conversation.messages) if progress.conversation else 0
        return turns > len(asked.request["messages"]) or progress.step.is_after(Step.INVESTIGATE)
    if asked.role == "writer":
        return len(progress.drafts) > len(task.get("earlier_drafts", ()))
    verdicts = [v for draft in progress.drafts if draft.text == task["draft"] for v in draft.verdicts]
    return any(verdict.checker == "judge" for verdict in verdicts)


class Till:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._sold: set[Hashable] = set()
        self._lock = threading.Lock()
        self.purchases = Purchases()

    def note(self, asked: ModelRequest, fault: Fault | None) -> None:
        """Called before the request is answered."""
        if (job_id := job_of(asked)) is None or isinstance(fault, Status):
            return
        purchases, item = self.purchases, (job_id, _position(asked))
        with self._lock:
            purchases.spoiled[job_id] += isinstance(fault, LoseReply | Garbage)
            purchases.late[job_id] += isinstance(fault, Delay)
            if item not in self._sold:
                self._sold.add(item)
                return
            purchases.repeated[job_id] += 1
        try:
            record = self._deployment.service.jobs.get(job_id)
        except StoreUnavailable:
            # Redis was killed this instant. The count of repeats still bounds the job.
            return
        if _holds_reply(record.progress, asked):
            by_holder = self._deployment.workers[asked.caller].is_named(record.fields.get("worker"))
            with self._lock:
                (purchases.saved if by_holder else purchases.stale)[job_id] += 1
