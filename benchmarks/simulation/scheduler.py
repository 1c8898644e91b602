"""Simulated time. Each actor is a greenlet, and only one moves at a time, until it sleeps."""

import heapq
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

from greenlet import getcurrent, greenlet


class Killed(BaseException):
    """Ends an actor where it stands. Like a real kill, it is nothing that makegood catches."""


class Actor(greenlet):  # type: ignore[misc]
    name: str


class Scheduler:
    """`now` is in milliseconds since 1970."""

    def __init__(self, now: int) -> None:
        self.began = self.now = now
        self.story: list[tuple[int, str, str]] = []
        self._due: list[tuple[int, int, Actor]] = []
        self._turns = count()
        self._main = getcurrent()

    @property
    def moment(self) -> datetime:
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=self.now)

    @property
    def sleepers(self) -> int:
        return len(self._due)

    def tell(self, what: str) -> None:
        self.story.append((self.now - self.began, getattr(getcurrent(), "name", ""), what))

    def start(self, name: str, work: Callable[[], object], after: float = 0) -> None:
        def until_killed() -> None:
            with suppress(Killed):
                work()

        actor = Actor(until_killed, self._main)
        actor.name = name
        self._wake(actor, after)

    def sleep(self, seconds: float) -> None:
        actor = getcurrent()
        assert isinstance(actor, Actor)
        self._wake(actor, seconds)
        self._main.switch()

    def run(self) -> None:
        """Until every actor has ended. What one of them raises ends them all."""
        try:
            while self._due:
                self.now, _, actor = heapq.heappop(self._due)
                actor.switch()
        finally:
            while self._due:
                if actor := self._due.pop()[2]:
                    actor.throw(Killed)

    def _wake(self, actor: Actor, after: float) -> None:
        heapq.heappush(self._due, (self.now + round(after * 1000), next(self._turns), actor))
