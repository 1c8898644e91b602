"""Wake-ups. A Celery message carries a job's id and nothing else; the job's record is the truth."""

from collections.abc import Iterable
from enum import IntEnum

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from makegood.settings.environment import Settings

RUN_JOB = "makegood.run_job"


class Lane(IntEnum):
    """The broker's priorities. A worker takes from the lowest number that has a message."""

    ORPHANED = 0
    LIVE = 1
    BULK = 2


def broker_lists(settings: Settings) -> list[str]:
    """The keys under which kombu keeps the lanes, given the `sep` in Celery's settings."""
    return [f"{settings.queue}:{lane}" if lane else settings.queue for lane in Lane]


def celery_app(settings: Settings) -> Celery:
    # Not made current: a producer may have a Celery app of its own.
    app = Celery("makegood", set_as_current=False)
    app.config_from_object("makegood.config.celery")
    url = settings.redis_url.get_secret_value()
    app.conf.update(
        broker_url=url,
        # These two outrank a CELERY_BROKER_URL meant for that other app.
        broker_read_url=url,
        broker_write_url=url,
        task_default_queue=settings.queue,
        control_exchange=settings.key_prefix,
        event_exchange=f"{settings.key_prefix}.events",
    )
    return app


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings)

    def wake(self, job_ids: Iterable[str], lane: Lane = Lane.LIVE) -> None:
        try:
            for job_id in job_ids:
                self._app.send_task(
                    RUN_JOB, args=(job_id,), priority=lane.value, retry=False, ignore_result=True
                )
        except (OperationalError, redis.RedisError, OSError):
            # The jobs are stored as queued, so a sweep will wake them.
            return

    def close(self) -> None:
        self._app.close()
