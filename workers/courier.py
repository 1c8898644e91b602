"""Delivers webhooks on threads of its own, so that a receiver that hangs takes no job's place."""

import queue
import threading

import structlog

from makegood.job.webhooks import deliver
from makegood.job.worker import Worker
from makegood.store.jobs.outbox import Webhook

log = structlog.get_logger("makegood")

_THREADS = 8
_LEASE_MARGIN_SECONDS = 5


class Courier:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._taken: queue.SimpleQueue[Webhook] = queue.SimpleQueue()
        self._free = threading.Semaphore(_THREADS)
        for number in range(_THREADS):
            threading.Thread(target=self._carry, name=f"courier-{number}", daemon=True).start()

    def empty_the_outbox(self) -> None:
        """Returns when nothing more is due. A webhook is taken only when a thread is free for it."""
        lease = self._worker.settings.webhook_timeout_seconds + _LEASE_MARGIN_SECONDS
        while not self._worker.draining.is_set():
            with self._free:
                taken = self._worker.outbox.take(1, lease)
            if not taken:
                return
            self._free.acquire()
            self._taken.put(taken[0])

    def _carry(self) -> None:
        while True:
            delivery = self._taken.get()
            try:
                with structlog.contextvars.bound_contextvars(job_id=delivery.record.id):
                    deliver(self._worker, delivery)
            except Exception as error:
                # It is still in the outbox, and comes due when its lease ends.
                log.warning("webhook interrupted", job_id=delivery.record.id, error=type(error).__name__)
            finally:
                self._free.release()
