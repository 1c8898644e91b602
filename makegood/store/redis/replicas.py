"""Writes that a failover must not lose. They count only once a replica has them."""

from collections.abc import Sequence
from typing import Any

import redis

from makegood.store.redis.errors import NotYet
from makegood.store.redis.scripts import Link, Script, evaluate, exchange
from makegood.store.redis.sentinels import Sentinels

# Well inside the socket's timeout. A longer wait is a matter of the connection's patience.
_WAIT_MS = 1000


class Replicas:
    """Unless one is `required`, a master that has no replica works alone."""

    def __init__(self, sentinels: Sentinels | None, *, channel: str, required: bool) -> None:
        self._sentinels = sentinels
        self._channel = channel
        self.required = required

    def evaluate(self, link: Link, script: Script, argv: Sequence[bytes]) -> Any:
        """The script's answer, once it is safe to act on."""
        # ROLE rides along, so a lone master costs no second round trip.
        answer, role = evaluate(link, script, argv, ("ROLE",))
        # Some hosted services forbid ROLE. There, only the setting can say that replicas exist.
        kind, _, replicas, *_ = ("master", 0, []) if isinstance(role, redis.ResponseError) else role
        if kind != "master":
            raise redis.ReadOnlyError(status_code="READONLY")
        if replicas or self.required:
            self.wait(link)
        elif self._sentinels:
            _require_undisputed(link, self._sentinels)
        return answer

    def wait(self, link: Link) -> None:
        # WAIT covers only this connection's writes, and a repeated script writes nothing. PUBLISH gives
        # it a place in the replication stream behind the first try, and touches no disk.
        marked, acknowledged = exchange(link, ("PUBLISH", self._channel, ""), ("WAIT", 1, _WAIT_MS))
        if isinstance(marked, redis.ResponseError):
            raise marked
        if isinstance(acknowledged, redis.exceptions.NoPermissionError):
            raise acknowledged
        # WAIT fails on a master that has just been demoted.
        if isinstance(acknowledged, redis.ResponseError) or not acknowledged:
            raise NotYet("has no replica that confirms the write; check the replicas, then try again")


def _require_undisputed(link: Link, sentinels: Sentinels) -> None:
    """A master is also alone when its replica has just been promoted. What it writes then is lost."""
    master = sentinels.master()
    if not master.settled or master.host != (link.host, link.port):
        raise NotYet("has no replica, and the sentinels do not vouch for it; try again after the failover")
