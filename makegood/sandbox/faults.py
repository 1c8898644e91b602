"""The ways in which a sandbox server can be told to misbehave."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Status:
    """Answer with this status: instead of doing the work, or `after` it.

    `body` is bytes, text or a JSON value; None gives the server's usual error.
    """

    code: int
    headers: Mapping[str, str] = field(default_factory=dict)
    body: object = None
    after: bool = False


@dataclass(frozen=True)
class LoseReply:
    """Do the work, then close the connection."""


@dataclass(frozen=True)
class Drop:
    """Close the connection without doing the work."""


@dataclass(frozen=True)
class Garbage:
    """Do the work, then answer 200 with junk."""

    body: bytes = b"<html>Welcome to the gateway</html>"


@dataclass(frozen=True)
class Delay:
    """Answer late. The wait comes `after` the work, or else before it."""

    seconds: float
    after: bool = True


class Hold:
    """Set `reached`, then block until `release`: `after` the work, or else before it."""

    def __init__(self, after: bool = True) -> None:
        self.after = after
        self.reached = threading.Event()
        self.released = threading.Event()

    def release(self) -> None:
        self.released.set()


Fault = Status | LoseReply | Drop | Garbage | Delay | Hold


@dataclass
class _Entry(Generic[T]):
    value: T
    target: str | None
    order_id: str | None
    left: int | None


class Schedule(Generic[T]):
    """Things that wait for a matching request, first come first served. None matches all, or for ever."""

    def __init__(self) -> None:
        self._entries: list[_Entry[T]] = []
        self._lock = threading.Lock()

    def add(self, value: T, target: str | None, order_id: str | None, times: int | None = 1) -> None:
        with self._lock:
            if times is None or times > 0:
                self._entries.append(_Entry(value, target, order_id, times))

    def take(self, target: str | None, order_id: str | None) -> T | None:
        with self._lock:
            for index, entry in enumerate(self._entries):
                if entry.target in (None, target) and entry.order_id in (None, order_id):
                    if entry.left is not None:
                        entry.left -= 1
                    if entry.left == 0:
                        del self._entries[index]
                    return entry.value
        return None

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
