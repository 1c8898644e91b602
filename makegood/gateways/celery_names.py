"""Celery's own keys, moved under the deployment's prefix, so that a Redis user can be limited to that."""

from typing import Any, cast

from celery.app.control import Control
from kombu.pidbox import Mailbox
from kombu.transport import redis

# kombu has no options for the keys of its routing tables, but copies any that are listed here.
_TABLES = tuple(
    name for name in dir(redis.Channel) if name.startswith(("keyprefix_queue", "keyprefix_binding"))
)
for _channel in cast(Any, (redis.Channel, redis.SentinelChannel)):
    _channel.from_transport_options += _TABLES


class _Mailbox(Mailbox):
    def get_queue(self, hostname: str) -> Any:
        return self._under_prefix(super().get_queue(hostname))  # type: ignore[no-untyped-call]

    def get_reply_queue(self) -> Any:
        return self._under_prefix(super().get_reply_queue())  # type: ignore[no-untyped-call]

    def _under_prefix(self, queue: Any) -> Any:
        queue.name = f"{self.namespace}.{queue.name}"
        return queue


class PrefixedControl(Control):  # type: ignore[misc]
    Mailbox = _Mailbox


def prefixed_tables(prefix: str) -> dict[str, str]:
    """Transport options. kombu's `global_keyprefix` would also rename the queue of earlier releases."""
    return {name: f"{prefix}.{getattr(redis.Channel, name)}" for name in _TABLES}
