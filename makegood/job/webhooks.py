"""One attempt at a webhook."""

import random
from typing import Literal

import structlog
from pydantic import AwareDatetime

from makegood.domain.base import Frozen
from makegood.domain.jobs import Job
from makegood.gateways.errors import ServiceError
from makegood.job.worker import Worker
from makegood.loop.backoff import backoff
from makegood.store.jobs.outbox import Webhook

log = structlog.get_logger("makegood")

# With the default base of a second, attempts end up at most four hours apart.
_CEILING_IN_BASES = 4 * 3600


class Announcement(Frozen):
    type: Literal["job.done", "job.escalated", "job.cancelled"]
    timestamp: AwareDatetime
    data: Job


def deliver(worker: Worker, delivery: Webhook) -> None:
    assert worker.receiver
    if not delivery.record.readable:
        # It comes due again, and a newer worker will get it.
        return
    job = delivery.record.report()
    body = Announcement(type=delivery.type, timestamp=job.updated_at, data=job).model_dump_json()
    try:
        worker.receiver.post(delivery.id, body)
    except ServiceError as error:
        attempt, base = delivery.attempts + 1, worker.settings.retry_base_seconds
        # Only half is jitter, so that the attempts are sure to last for days.
        delay = backoff(
            attempt,
            base=base,
            ceiling=base * _CEILING_IN_BASES,
            retry_after=error.retry_after,
            draw=lambda: random.uniform(0.5, 1),
        )
        last = attempt >= worker.settings.webhook_attempts
        worker.outbox.failed(delivery, str(error), None if last else delay)
        log.warning(
            "webhook given up" if last else "webhook failed", job_id=job.id, cause=str(error), attempt=attempt
        )
    else:
        worker.outbox.delivered(delivery)
