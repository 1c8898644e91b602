"""What reviewers have typed on a page and not sent, and other things that a page keeps for a day."""

from makegood.store.redis.connection import Connection

_SECONDS = 24 * 3600


def scope_of_case(job_id: str) -> str:
    """Erasure and retention delete this scope along with the job's text."""
    return f"case:{job_id}"


class TypedStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, scope: str, reviewer: str) -> str | None:
        with self._connection.commands() as redis:
            found: str | None = redis.hget(self._connection.key("typed", scope), reviewer)
        return found

    def put(self, scope: str, reviewer: str, text: str) -> None:
        key = self._connection.key("typed", scope)
        with self._connection.commands() as redis:
            redis.pipeline().hset(key, reviewer, text).expire(key, _SECONDS).execute()
