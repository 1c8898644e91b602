"""The Celery app that workers, Flower and the doctor reach the broker through."""

from typing import Any
from urllib.parse import quote

from celery import Celery
from kombu.connection import Connection
from redis.sentinel import MasterNotFoundError

from makegood.gateways.celery_names import PrefixedControl, prefixed_tables
from makegood.settings.environment import Settings
from makegood.settings.redis import RedisAddress, spelled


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
    app = Celery("makegood", set_as_current=False, control=PrefixedControl)
    app.config_from_object("makegood.config.celery")
    app.amqp.Connection = _Connection
    address = settings.redis
    url = _url(address)
    options: dict[str, object] = {**prefixed_tables(settings.key_prefix)}
    if address.master:
        options |= {"master_name": address.master, "sentinel_kwargs": address.sentinel_options()}
    app.conf.update(
        broker_url=url,
        # These two outrank a CELERY_BROKER_URL meant for that other app.
        broker_read_url=url,
        broker_write_url=url,
        broker_use_ssl=address.tls_options() or False,
        broker_transport_options=app.conf.broker_transport_options | options,
        task_default_queue=settings.queue,
        control_exchange=settings.key_prefix,
        event_exchange=f"{settings.key_prefix}.events",
        event_queue_prefix=f"{settings.key_prefix}.events",
    )
    return app
