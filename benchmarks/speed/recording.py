"""The commands that one real job sends to Redis, as MONITOR shows them."""

import re
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from makegood import Client
from makegood.sandbox.process import LOOPBACK
from makegood.sandbox.redis import LocalRedis

from .stage import Kind, Stage, await_counted, mark_of

Command = tuple[bytes, ...]

_LINE = re.compile(rb"\+[\d.]+ \[\d+ (\S+)\] (.*)")
_ARGUMENT = re.compile(rb'"((?:[^"\\]|\\.)*)"')
# Long enough to see each of a worker's frequent chores.
_IDLE_SECONDS = 2.5
_TAKES = 3


@dataclass(frozen=True)
class Recording:
    # The digits that the ids of the job, its order and its customer share.
    mark: bytes
    submit: Command
    # The worker's wait for a wake-up.
    pop: Command
    run: list[Command]


def record(stage: Stage, redis: LocalRedis) -> dict[Kind, Recording]:
    with stage.worker(redis), Client(redis.url) as client, closing(_Monitor(redis)) as monitor:

        def take(kind: Kind) -> tuple[bytes, list[Command]]:
            jobs = stage.jobs(kind, 1)
            monitor.drain()
            client.submit(jobs[0])
            await_counted(monitor.unseen, jobs)
            stage.require_paid_once(jobs)
            return mark_of(jobs[0]).encode(), monitor.drain()

        # The first job loads the scripts.
        take(Kind.WORDS)
        time.sleep(_IDLE_SECONDS)
        idle = monitor.drain()
        takes = {kind: [of_one_job(*take(kind), idle) for _ in range(_TAKES)] for kind in Kind}
    # A rare chore, such as a heartbeat, may have fallen into one of them.
    return {kind: min(own, key=lambda one: len(one.run)) for kind, own in takes.items()}


def of_one_job(mark: bytes, seen: list[Command], idle: list[Command]) -> Recording:
    """Keeps what names the job, and whatever else an idle worker does not send."""
    chores = {command[:2] for command in idle}
    own = [command for command in seen if mark in b" ".join(command) or command[:2] not in chores]
    submit = next(command for command in own if mark in b" ".join(command))
    pop = next(command for command in idle if command[0] == b"BRPOP")
    return Recording(mark, submit, pop, [one for one in own if one is not submit and one[0] != b"BRPOP"])


def parse(line: bytes) -> tuple[str, Command]:
    """Who sent it, and what. redis-py's own reader loses the bounds between arguments."""
    found = _LINE.match(line)
    if not found:
        raise SystemExit(f"MONITOR said {line[:200]!r}")
    arguments = (one.decode("unicode_escape").encode("latin-1") for one in _ARGUMENT.findall(found[2]))
    return found[1].decode(), tuple(arguments)


class _Monitor:
    def __init__(self, redis: LocalRedis) -> None:
        # What is sent through this client is not recorded.
        self.unseen = redis.client()
        self._ignored = ("lua", self.unseen.client_info()["addr"])
        self._socket = socket.create_connection((LOOPBACK, redis.port), timeout=30)
        self._socket.sendall(b"MONITOR\r\n")
        self._lines = self._socket.makefile("rb")
        self._lines.readline()

    def drain(self) -> list[Command]:
        """What clients have sent since the last call."""
        return [command for sender, command in self._until_now() if sender not in self._ignored]

    def _until_now(self) -> Iterator[tuple[str, Command]]:
        self.unseen.echo(now := secrets.token_hex().encode())
        while now not in (line := self._lines.readline()):
            yield parse(line)

    def close(self) -> None:
        self._lines.close()
        self._socket.close()
        self.unseen.close()
