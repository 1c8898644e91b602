"""Notes when no job could have started: Redis was down, or every worker was dead, frozen or starting."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime

_LOOK_SECONDS = 0.05

Span = tuple[datetime, datetime]


class Outages:
    def __init__(self, is_up: Callable[[], bool]) -> None:
        self.spans: list[Span] = []
        self._is_up = is_up
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _watch(self) -> None:
        since = None
        while not self._stopping.wait(_LOOK_SECONDS):
            if not self._is_up():
                since = since or datetime.now(UTC)
            elif since:
                self.spans.append((since, datetime.now(UTC)))
                since = None


def seconds_up(span: Span, outages: list[Span]) -> float:
    start, end = span
    down = sum(max(0, (min(end, back) - max(start, gone)).total_seconds()) for gone, back in outages)
    return (end - start).total_seconds() - down
