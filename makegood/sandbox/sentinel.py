"""A master, a replica and three sentinels on loopback, quick to fail over."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self
from urllib.parse import quote

from makegood.sandbox.process import LOOPBACK, wait_until
from makegood.sandbox.redis import LocalRedis

MASTER_NAME = "makegood"
# Redis would wait five seconds for more replicas before it feeds the first.
PROMPT_SYNC = ("--repl-diskless-sync-delay", "0")


def replica_of(master: LocalRedis, folder: Path, options: Sequence[str] = ()) -> LocalRedis:
    return LocalRedis(folder, options=[*options, "--replicaof", LOOPBACK, str(master.port)])


def wait_for_replica(master: LocalRedis, password: str | None = None) -> None:
    with master.client(password) as client:
        wait_until(lambda: client.role()[2], what="a replica to catch up")


class _Sentinel(LocalRedis):
    _READY = "+monitor master"

    def __init__(self, folder: Path, lines: Sequence[str]) -> None:
        super().__init__(folder, options=["--sentinel"])
        self._lines = lines

    def _configuration(self) -> str:
        return "".join(f"{line}\n" for line in self._lines)


class LocalSentinels:
    """`servers` are the first master and its replica. A master that is silent for `down_ms` is replaced."""

    def __init__(
        self,
        folder: Path,
        *,
        password: str | None = None,
        sentinel_password: str | None = None,
        down_ms: int = 1000,
    ) -> None:
        self._password, self._sentinel_password = password, sentinel_password
        options = [*PROMPT_SYNC, *(["--requirepass", password, "--masterauth", password] if password else [])]
        first = LocalRedis(folder / "first", options=options)
        self.servers = [first, replica_of(first, folder / "second", options)]
        lines = [
            f"sentinel monitor {MASTER_NAME} {LOOPBACK} {first.port} 2",
            f"sentinel down-after-milliseconds {MASTER_NAME} {down_ms}",
            # After a split vote, the sentinels wait twice this long before the next.
            f"sentinel failover-timeout {MASTER_NAME} 3000",
        ]
        if password:
            lines.append(f"sentinel auth-pass {MASTER_NAME} {json.dumps(password, ensure_ascii=False)}")
        if sentinel_password:
            lines.append(f"requirepass {json.dumps(sentinel_password, ensure_ascii=False)}")
        self.sentinels: list[LocalRedis] = [_Sentinel(folder / f"sentinel-{n}", lines) for n in range(3)]
        login = f":{quote(password, safe='')}@" if password else ""
        hosts = ",".join(f"{LOOPBACK}:{sentinel.port}" for sentinel in self.sentinels)
        self.url = f"redis+sentinel://{login}{hosts}/{MASTER_NAME}/0"
        self._stack = ExitStack()

    def master(self) -> LocalRedis:
        """The server that the last sentinel takes for the master."""
        port = self._view(self.sentinels[-1])["port"]
        return next(server for server in self.servers if server.port == port)

    def _view(self, sentinel: LocalRedis) -> dict[str, int]:
        with sentinel.client(self._sentinel_password) as client:
            return dict(client.sentinel_master(MASTER_NAME))

    def _start(self, server: LocalRedis) -> None:
        self._stack.callback(server.kill)
        server.start()

    def _have_met(self) -> bool:
        views = map(self._view, self.sentinels)
        return all((view["num-other-sentinels"], view["num-slaves"]) == (2, 1) for view in views)

    def __enter__(self) -> Self:
        try:
            for server in self.servers:
                self._start(server)
            # A sentinel that finds no replica at first looks again only ten seconds later.
            wait_for_replica(self.servers[0], self._password)
            for sentinel in self.sentinels:
                self._start(sentinel)
            wait_until(self._have_met, what="the sentinels to meet")
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
