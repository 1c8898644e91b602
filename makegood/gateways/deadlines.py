"""A deadline for a whole call. A socket's timeout starts anew with every byte, so it is not one."""

import os
import socket
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

_TICK_SECONDS = 0.05


class Deadline:
    """When it passes, the sockets that it watches are shut down, which ends any wait on them."""

    def __init__(self, seconds: float) -> None:
        self._at = time.monotonic() + seconds
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._at

    def watch(self, sockets: Iterable[socket.socket]) -> None:
        """These, in place of the ones before."""
        with self._lock:
            while self._sockets:
                self._sockets.pop().close()
            # Duplicates, since TLS takes a socket's descriptor away, and a closed one's number is reused.
            self._sockets.extend(socket.fromfd(each.fileno(), each.family, each.type) for each in sockets)

    def enforce(self) -> None:
        with self._lock:
            for each in self._sockets:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

    def __enter__(self) -> Self:
        _watchdog.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _watchdog.remove(self)
        self.watch(())


class _Watchdog:
    """One thread for all the calls of a process. It runs only while there are any."""

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._deadlines: set[Deadline] = set()
        self._running = False

    def add(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.add(deadline)
            if not self._running:
                # Python may start no thread as it exits. The call then has only its sockets' timeouts.
                with suppress(RuntimeError):
                    threading.Thread(target=self._run, name="makegood-deadlines", daemon=True).start()
                    self._running = True

    def remove(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.discard(deadline)

    def _run(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            with self._lock:
                if not self._deadlines:
                    self._running = False
                    return
                overdue = [deadline for deadline in self._deadlines if deadline.passed]
            for deadline in overdue:
                deadline.enforce()


_watchdog = _Watchdog()
