"""Writes that a failover must not lose. They count only once a replica has them."""

from collections.abc import Callable, Sequence
from typing import Any

import redis
from redis.commands.core import Script

from makegood.store.sentinels import Sentinels
from makegood.store.troubles import NotYet

# Well inside the socket's timeout. A longer wait is a matter of the connection's patience.
_WAIT_MS = 1000


class Replicas:
    """Unless one is `required`, a master that has no replica works alone."""

    def __init__(
        self, pool: redis.ConnectionPool, sentinels: Sentinels | None, *, channel: str, required: bool
    ) -> None:
        self._pool = pool
        self._sentinels = sentinels
        self._channel = channel
        self.required = required

    def run(self, script: Script, *arguments: str) -> Any:
        """The script's answer, once it is safe to act on."""

        def attempt(link: Any) -> Any:
            # ROLE rides along, so a lone master costs no second round trip.
            answer, role = _exchange(link, ("EVALSHA", script.sha, 0, *arguments), ("ROLE",))
            if isinstance(answer, redis.exceptions.NoScriptError):
                answer, role = _exchange(link, ("EVAL", script.script, 0, *arguments), ("ROLE",))
            if isinstance(answer, redis.ResponseError):
                raise answer
            # Some hosted services forbid ROLE. There, only the setting can say that replicas exist.
            kind, _, replicas, *_ = ("master", 0, []) if isinstance(role, redis.ResponseError) else role
            if kind != "master":
                raise redis.ReadOnlyError(status_code="READONLY")
            if replicas or self.required:
                self._wait(link)
            elif self._sentinels:
                _require_undisputed(link, self._sentinels)
            return answer

        return self._on_one_connection(attempt)

    def require_one(self) -> None:
        self._on_one_connection(self._wait)

    def _on_one_connection(self, attempt: Callable[[Any], Any]) -> Any:
        """A try that is cut short starts over, since a new connection may lead to another server."""
        link: Any = self._pool.get_connection()
        try:
            return link.retry.call_with_retry(lambda: attempt(link), lambda _: link.disconnect())
        finally:
            self._pool.release(link)

    def _wait(self, link: Any) -> None:
        # WAIT covers only this connection's writes, and a repeated script writes nothing. PUBLISH gives
        # it a place in the replication stream behind the first try, and touches no disk.
        marked, acknowledged = _exchange(link, ("PUBLISH", self._channel, ""), ("WAIT", 1, _WAIT_MS))
        if isinstance(marked, redis.ResponseError):
            raise marked
        if isinstance(acknowledged, redis.exceptions.NoPermissionError):
            raise acknowledged
        # WAIT fails on a master that has just been demoted.
        if isinstance(acknowledged, redis.ResponseError) or not acknowledged:
            raise NotYet("has no replica that confirms the write; check the replicas, then try again")


def _require_undisputed(link: Any, sentinels: Sentinels) -> None:
    """A master is also alone when its replica has just been promoted. What it writes then is lost."""
    master = sentinels.master()
    if not master.settled or master.host != (link.host, link.port):
        raise NotYet("has no replica, and the sentinels do not vouch for it; try again after the failover")


def _exchange(link: Any, *commands: Sequence[object]) -> list[Any]:
    """Every reply is read, errors included, so that none is left for the connection's next user."""
    link.send_packed_command(link.pack_commands(commands))
    replies = []
    for _ in commands:
        try:
            replies.append(link.read_response())
        except redis.ResponseError as error:
            replies.append(error)
    return replies
