"""Group commit: threads that want Redis at the same moment share a round trip, and so a sync to disk."""

import os
import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

import redis

from makegood.store.redis.scripts import Call, Link

Trip = Callable[[Link, list[Call]], list[Any]]


class _Seat:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.answer: Any = None
        # Held until the seat has its answer, or the lead.
        self.woken = threading.Lock()
        self.woken.acquire()


class GroupCommit:
    """One connection. A trip leaves as soon as the last is back, led by the caller that came first."""

    def __init__(self, connect: Callable[[], Link], trip: Trip) -> None:
        self._connect = connect
        self._trip = trip
        self.start_afresh()
        _LINES.add(self)

    def start_afresh(self) -> None:
        self._link = self._connect()
        self._guard = threading.Lock()
        self._waiting: list[_Seat] = []
        self._leader: _Seat | None = None

    def ask(self, call: Call) -> Any:
        seat = _Seat(call)
        try:
            with self._guard:
                self._waiting.append(seat)
                self._choose_a_leader()
            seat.woken.acquire()
            if self._leader is seat:
                self._lead()
        finally:
            if self._leader is seat or seat.answer is None:
                self._leave(seat)
        if isinstance(seat.answer, Exception):
            raise seat.answer
        return seat.answer

    def close(self) -> None:
        self._link.disconnect()

    def _choose_a_leader(self) -> None:
        if self._leader is None and self._waiting:
            self._leader = self._waiting[0]
            self._leader.woken.release()

    def _lead(self) -> None:
        # They stay listed until answered, so if the leader is interrupted, the next one takes them along.
        seats = self._waiting.copy()
        try:
            answers = self._travel([seat.call for seat in seats])
        except redis.RedisError as error:
            answers = [error] * len(seats)
        with self._guard:
            for seat, answer in zip(seats, answers, strict=True):
                seat.answer = answer
                seat.woken.release()

    def _travel(self, calls: list[Call]) -> list[Any]:
        """A try that is cut short starts over, since a new connection may lead to another server."""
        link = self._link
        try:
            link.connect()
            return list(
                link.retry.call_with_retry(lambda: self._trip(link, calls), lambda _: link.disconnect())
            )
        except BaseException:
            # It may have been left with replies unread.
            link.disconnect()
            raise

    def _leave(self, seat: _Seat) -> None:
        with self._guard:
            self._waiting = [other for other in self._waiting if other.answer is None and other is not seat]
            if self._leader is seat:
                self._leader = None
                self._choose_a_leader()


def _after_a_fork() -> None:
    """A child must not read its parent's replies, or wait for its parent's threads."""
    for line in _LINES:
        line.start_afresh()


_LINES: WeakSet[GroupCommit] = WeakSet()
os.register_at_fork(after_in_child=_after_a_fork)
