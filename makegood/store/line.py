"""Group commit: threads that want Redis at the same moment share a round trip, and so a sync to disk."""

import os
import threading
from collections.abc import Callable
from typing import Any

import redis

from makegood.store.scripts import Call, Link

Trip = Callable[[Link, list[Call]], list[Any]]


class _Seat:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.answer: Any = None
        # Held until the seat has its answer, or the lead.
        self.woken = threading.Lock()
        self.woken.acquire()


class Line:
    """One connection. A trip leaves as soon as the last is back, led by the caller that came first."""

    def __init__(self, connect: Callable[[], Link], trip: Trip) -> None:
        self._connect = connect
        self._trip = trip
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._link = self._connect()
        self._guard = threading.Lock()
        self._waiting: list[_Seat] = []
        self._leader: _Seat | None = None
        self._pid = os.getpid()

    def ask(self, call: Call) -> Any:
        if self._pid != os.getpid():
            # A forked child must not read its parent's replies.
            self._start_afresh()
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
            self._waiting = [seat for seat in self._waiting if seat.answer is None]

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
            if seat in self._waiting:
                self._waiting.remove(seat)
            if self._leader is seat:
                self._leader = None
                self._choose_a_leader()
