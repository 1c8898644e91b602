"""Wake-ups. A Celery message carries a job's id and nothing else; the job's record is the truth."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any
from urllib.parse import quote

import redis
from celery import Celery
from kombu.connection import Connection
from kombu.exceptions import OperationalError
from redis.sentinel import MasterNotFoundError

from makegood.settings.environment import Settings
from makegood.settings.redis import RedisAddress, spelled

RUN_JOB = "makegood.run_job"

_MAX_CONNECTIONS = 10


class Lane(IntEnum):
    """The broker's priorities. A worker takes from the lowest number that has a message."""

    ORPHANED = 0
    LIVE = 1
    BULK = 2


def broker_lists(settings: Settings) -> list[str]:
    """The keys under which kombu keeps the lanes, given the `sep` in Celery's settings."""
    return [f"{settings.queue}:{lane}" if lane else settings.queue for lane in Lane]


class _Connection(Connection):
    def info(self) -> dict[str, Any]:
        """A worker reports this to Flower, and the transport's options hold the sentinels' password."""
        info: dict[str, Any] = super().info()  # type: ignore[no-untyped-call]
        del info["transport_options"]
        return info

    def ensure_connection(self, errback: Any = None, *args: Any, **options: Any) -> Any:
        def briefly(error: Exception, pause: float) -> None:
            # redis-py spells out every option of every sentinel's client, some kilobytes a try.
            errback("no sentinel names a master" if isinstance(error, MasterNotFoundError) else error, pause)

        # Celery has no setting for these, and would stay away for up to 30 s after Redis is back.
        pauses = {"interval_start": 0.5, "interval_step": 0.5, "interval_max": 3}
        return super().ensure_connection(errback and briefly, *args, **pauses | options)  # type: ignore[no-untyped-call]


def _url(address: RedisAddress) -> str:
    """Never rediss://, which kombu takes to mean TLS without checks. `broker_use_ssl` turns TLS on."""
    scheme = "sentinel" if address.master else "redis"
    username, password = (quote(part or "", safe="") for part in (address.username, address.password))
    login = f"{username}:{password}@" if password else ""
    return ";".join(f"{scheme}://{login}{spelled(host)}/{address.database}" for host in address.hosts)


def celery_app(settings: Settings) -> Celery:
    # Not made current: a producer may have a Celery app of its own.
    app = Celery("makegood", set_as_current=False)
    app.config_from_object("makegood.config.celery")
    app.amqp.Connection = _Connection
    address = settings.redis
    url = _url(address)
    sentinels = {"master_name": address.master, "sentinel_kwargs": address.sentinel_options()}
    app.conf.update(
        broker_url=url,
        # These two outrank a CELERY_BROKER_URL meant for that other app.
        broker_read_url=url,
        broker_write_url=url,
        broker_use_ssl=address.tls_options() or False,
        broker_transport_options=app.conf.broker_transport_options | (sentinels if address.master else {}),
        task_default_queue=settings.queue,
        control_exchange=settings.key_prefix,
        event_exchange=f"{settings.key_prefix}.events",
    )
    return app


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings)
        # One short try, since a lost wake-up costs less than a producer kept waiting.
        hasty = {"max_retries": 0, "socket_timeout": 2, "socket_connect_timeout": 2}
        self._pool = self._app.connection_for_write(transport_options=hasty).Pool(_MAX_CONNECTIONS)

    def wake(self, job_ids: Iterable[str], lane: Lane = Lane.LIVE) -> None:
        with self._pool.acquire(block=True) as connection:
            try:
                for job_id in job_ids:
                    self._app.send_task(
                        RUN_JOB,
                        args=(job_id,),
                        priority=lane.value,
                        retry=False,
                        ignore_result=True,
                        connection=connection,
                    )
            except (OperationalError, redis.RedisError, OSError):
                # The jobs are stored as queued, so a sweep will wake them. The connection goes, since it
                # may lead to a demoted master, which would refuse wake-ups for ever.
                connection.collect()

    def close(self) -> None:
        self._pool.force_close_all(close_pool=False)
        self._app.close()
