"""The engines in the race.

Each module has `services`, which starts what the engine needs and gives its processes by name, and `Driver`,
which lives in a process of its own and does what a user's program would.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from benchmarks.speed.stage import Json, Stage

# How often a driver asks whether its jobs have ended.
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Services:
    address: str
    pids: dict[str, int]
    # The engine's own settings, for the report.
    setup: str
    # Waits for what the engine does about jobs after their end, which must not fall into another's lap.
    settle: Callable[[list[Json]], None] = lambda _: None


class Driver(Protocol):
    def submit(self, jobs: list[Json]) -> None:
        """Hand over the jobs one by one."""

    def wait(self) -> None:
        """Called once the model has been asked for the last verdict, so that little is spent on polling."""

    def replies(self, jobs: list[Json]) -> list[str | None]: ...


class Engine(Protocol):
    services: Callable[[Stage], AbstractContextManager[Services]]
    Driver: Callable[[str], Driver]
