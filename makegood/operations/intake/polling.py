"""Waiting for a job by looking at it again and again."""

import math
import time
from collections.abc import Callable

from makegood.domain.errors import WaitTimeout
from makegood.domain.jobs import Job, Status

_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.5


class Polling:
    """The pauses between looks, which grow until the time is up."""

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._pause = _FIRST_PAUSE_SECONDS

    @property
    def seconds_left(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def next_pause(self) -> float:
        pause, self._pause = self._pause, min(self._pause * 1.5, _LONGEST_PAUSE_SECONDS)
        return min(pause, self.seconds_left)

    def require_time_for(self, job: Job) -> None:
        if not self.seconds_left:
            why = job.waiting_for or ("is a worker running?" if job.status is Status.QUEUED else "it goes on")
            raise WaitTimeout(f"job {job.id} is still {job.status} after {self._timeout:g} s; {why}")

    def until_at_rest(self, read: Callable[[str], Job], job_id: str) -> Job:
        """The job, once it is done, cancelled or escalated. Raises `WaitTimeout`."""
        while not (job := read(job_id)).status.at_rest:
            self.require_time_for(job)
            time.sleep(self.next_pause())
        return job
