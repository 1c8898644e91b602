"""Reviewers' password hashes, their sessions, and the count of failed logins."""

from collections.abc import Mapping

from makegood.domain.roles import Role
from makegood.store.jobs.records import stored
from makegood.store.redis.connection import Connection

_NOTICE_SECONDS = 60


class ReviewerStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._key = connection.key

    def put(self, name: str, password_hash: str | None, *, replace: bool, role: Role | None = None) -> bool:
        """False if the name is taken, or is unknown and comes with no password."""
        answer = self._connection.run(
            "put_reviewer", name=name, hash=password_hash, role=role and stored(role), replace=replace
        )
        return bool(answer[0] == "ok")

    def remove(self, name: str) -> bool:
        """The role stays, or an agent's request that is under way would go on as a lead's."""
        with self._connection.commands() as redis:
            return bool(redis.hdel(self._key("reviewers"), name))

    def names(self) -> list[str]:
        with self._connection.commands() as redis:
            return sorted(redis.hkeys(self._key("reviewers")))

    def password_hash(self, name: str) -> str | None:
        with self._connection.commands() as redis:
            found: str | None = redis.hget(self._key("reviewers"), name)
        return found

    def open_session(self, session: str, name: str, stamp: str, seconds: int) -> None:
        with self._connection.commands() as redis:
            redis.set(self._key("session", session), f"{stamp}:{name}", ex=seconds)

    def session(self, session: str) -> tuple[str, str]:
        """Its reviewer and stamp, both empty if there is no such session."""
        with self._connection.commands() as redis:
            stamp, _, name = (redis.get(self._key("session", session)) or "").partition(":")
        return name, stamp

    def end_session(self, session: str) -> None:
        with self._connection.commands() as redis:
            redis.delete(self._key("session", session))

    def leave_notice(self, session: str, text: str) -> None:
        with self._connection.commands() as redis:
            redis.set(self._key("notice", session), text, ex=_NOTICE_SECONDS)

    def take_notice(self, session: str) -> str | None:
        with self._connection.commands() as redis:
            text: str | None = redis.getdel(self._key("notice", session))
        return text

    def locked_for(self, limits: Mapping[str, int]) -> int:
        """Seconds until every one of the counters is below its limit."""
        with self._connection.commands() as redis:
            pipeline = redis.pipeline()
            for counter in limits:
                pipeline.get(self._key("logins", counter)).ttl(self._key("logins", counter))
            answers = pipeline.execute()
        states = zip(limits.values(), answers[::2], answers[1::2], strict=True)
        return max((max(left, 1) for most, count, left in states if int(count or 0) >= most), default=0)

    def count_failure(self, counters: Mapping[str, int], seconds: int) -> None:
        with self._connection.commands() as redis:
            pipeline = redis.pipeline()
            for key in (self._key("logins", counter) for counter in counters):
                pipeline.set(key, 0, ex=seconds, nx=True).incr(key)
            pipeline.execute()
