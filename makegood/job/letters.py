"""One attempt at a reply by mail."""

import random

import structlog

from makegood.gateways.errors import ServiceError
from makegood.job.worker import Worker
from makegood.loop.backoff import backoff
from makegood.store.mail.letters import Taken

log = structlog.get_logger("makegood")


def take(worker: Worker) -> Taken | None:
    settings = worker.settings
    if worker.smtp:
        return worker.letters.take(worker.smtp.longest_send_seconds + settings.lease_seconds)
    # The wait lets a worker that can send report in, after a restart of Redis or of the fleet.
    return worker.letters.take(settings.lease_seconds, unsent_for=settings.lease_seconds)


def send(worker: Worker, taken: Taken) -> None:
    if why := _obstacle(worker, taken):
        log.warning("mail not sent", job_id=taken.job_id, cause=None if taken.stopped else why)
        worker.letters.failed(taken, why)
        return
    assert worker.smtp
    try:
        worker.smtp.send(taken.letter, taken.id, taken.at)
    except ServiceError as error:
        _failed(worker, taken, error)
    except Exception as error:
        # Or it would be tried for ever, and hold up every later mail to its address.
        log.exception("mail could not be made", job_id=taken.job_id)
        worker.letters.failed(taken, f"makegood itself failed on the mail ({type(error).__name__})")
    else:
        worker.letters.sent(taken)


def _obstacle(worker: Worker, taken: Taken) -> str | None:
    most = worker.settings.mail_daily_limit
    if taken.stopped:
        return taken.stopped
    if not taken.letter.to:
        return "makegood knows no address to which it may write"
    if not worker.smtp:
        return "no worker has MAKEGOOD_SMTP_URL set"
    if taken.sent_in_last_day >= most and not taken.letter.reviewed:
        return f"their address has had {most} mails within a day, which is the limit on automatic ones"
    return None


def _failed(worker: Worker, taken: Taken, error: ServiceError) -> None:
    settings, attempt = worker.settings, taken.attempts + 1
    last = error.final or taken.age.total_seconds() >= settings.max_wait_seconds
    log.warning(
        "mail given up" if last else "mail failed", job_id=taken.job_id, cause=str(error), attempt=attempt
    )
    if last:
        worker.letters.failed(
            taken, f"the {error}" + (f" ({error.explanation})" if error.explanation else "")
        )
        return
    delay = backoff(
        attempt,
        base=settings.retry_base_seconds,
        ceiling=settings.retry_ceiling_seconds,
        draw=lambda: random.uniform(0.5, 1),
    )
    worker.letters.deferred(taken, str(error), delay)
