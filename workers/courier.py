"""Empties an outbox on threads of its own, so that a receiver that hangs takes no job's place."""

import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import Generic, Protocol, TypeVar

import structlog

from makegood.job import letters, webhooks
from makegood.job.worker import Worker
from makegood.store.jobs.outbox import Webhook
from makegood.store.mail.letters import Taken

log = structlog.get_logger("makegood")

_WEBHOOK_THREADS = 8
# Microsoft 365 allows a mailbox three connections at once.
_MAIL_THREADS = 2
_LEASE_MARGIN_SECONDS = 5


class _OfAJob(Protocol):
    @property
    def job_id(self) -> str: ...


T = TypeVar("T", bound=_OfAJob)


class Courier(Generic[T]):
    def __init__(
        self,
        name: str,
        take: Callable[[], T | None],
        deliver: Callable[[T], None],
        threads: int,
        draining: threading.Event,
    ) -> None:
        self._name, self._take, self._deliver, self._draining = name, take, deliver, draining
        self._threads = threads
        self._taken: queue.SimpleQueue[T] = queue.SimpleQueue()
        self._free = threading.Semaphore(threads)
        for number in range(threads):
            threading.Thread(target=self._carry, name=f"{name}-{number}", daemon=True).start()

    def empty_the_outbox(self) -> None:
        """Returns when nothing more is due. Something is taken only when a thread is free for it."""
        while True:
            with self._free:
                taken = None if self._draining.is_set() else self._take()
            if not taken:
                return
            self._free.acquire()
            self._taken.put(taken)

    def finish(self, seconds: float) -> None:
        """Wait for what is in flight. Cut short, it might be delivered and still be sent again."""
        for _ in range(self._threads):
            if self._free.acquire(blocking=False):
                continue
            log.info(f"stopping: waiting for the {self._name} in flight")
            if not self._free.acquire(timeout=seconds):
                return

    def _carry(self) -> None:
        while True:
            delivery = self._taken.get()
            try:
                with structlog.contextvars.bound_contextvars(job_id=delivery.job_id):
                    self._deliver(delivery)
            except Exception as error:
                # It is still in the outbox, and comes due when its lease ends.
                log.warning(f"{self._name} interrupted", job_id=delivery.job_id, error=type(error).__name__)
            finally:
                self._free.release()


def for_webhooks(worker: Worker) -> Courier[Webhook]:
    def take() -> Webhook | None:
        lease = worker.settings.webhook_timeout_seconds + _LEASE_MARGIN_SECONDS
        return next(iter(worker.outbox.take(1, lease)), None)

    return Courier("webhook", take, partial(webhooks.deliver, worker), _WEBHOOK_THREADS, worker.draining)


def for_mail(worker: Worker) -> Courier[Taken]:
    """Every worker has one. With no SMTP server, it brings the replies to a person."""
    take, send = partial(letters.take, worker), partial(letters.send, worker)
    return Courier("mail", take, send, _MAIL_THREADS, worker.draining)
