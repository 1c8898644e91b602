"""Delivers webhooks on threads of its own, so that a receiver that hangs takes no job's place."""

import queue
import threading

import structlog

from makegood.job.deliver import deliver
from makegood.job.runtime import Runtime
from makegood.store.outbox import Delivery

log = structlog.get_logger("makegood")

_THREADS = 8
_LEASE_MARGIN_SECONDS = 5


class Courier:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._taken: queue.SimpleQueue[Delivery] = queue.SimpleQueue()
        self._free = threading.Semaphore(_THREADS)
        for number in range(_THREADS):
            threading.Thread(target=self._carry, name=f"courier-{number}", daemon=True).start()

    def empty_the_outbox(self) -> None:
        """Returns when nothing more is due. A webhook is taken only when a thread is free for it."""
        lease = self._runtime.settings.webhook_timeout_seconds + _LEASE_MARGIN_SECONDS
        while not self._runtime.draining.is_set():
            with self._free:
                taken = self._runtime.outbox.take(1, lease)
            if not taken:
                return
            self._free.acquire()
            self._taken.put(taken[0])

    def _carry(self) -> None:
        while True:
            delivery = self._taken.get()
            try:
                with structlog.contextvars.bound_contextvars(job_id=delivery.record.id):
                    deliver(self._runtime, delivery)
            except Exception as error:
                # It is still in the outbox, and comes due when its lease ends.
                log.warning("webhook interrupted", job_id=delivery.record.id, error=type(error).__name__)
            finally:
                self._free.release()
