"""A Postgres on loopback with its default settings, which sync every commit."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from makegood.sandbox.process import LOOPBACK, Process, free_port

from .stage import await_line

_REPORTED = ("server_version", "fsync", "synchronous_commit", "shared_buffers")


@dataclass(frozen=True)
class Postgres:
    pid: int
    url: str
    setup: str


def binaries() -> Path:
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        raise SystemExit(
            "The peers need Postgres: install it, so that initdb is on PATH, or leave out `race`"
        )
    return Path(found).resolve().parent


@contextmanager
def postgres() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory(prefix="makegood-bench-") as name:
        folder, port, as_user = Path(name), free_port(), []
        # Postgres refuses to run as root.
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            as_user = ["setpriv", "--reuid=nobody"]
        data = f"-D{folder}/data"
        initdb = [*as_user, str(binaries() / "initdb"), data, "--username=bench", "--auth=trust", "-EUTF8"]
        subprocess.run(initdb, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        argv = [*as_user, str(binaries() / "postgres"), data, f"-h{LOOPBACK}", f"-p{port}", f"-k{folder}"]
        with Process(argv, log=folder / "postgres.log", cwd=folder) as server:
            await_line(server, "ready to accept connections")
            try:
                url = f"postgresql://bench@{LOOPBACK}:{port}/postgres?sslmode=disable"
                yield Postgres(server.pid, url, _setup(url))
            finally:
                server.signal(signal.SIGINT)


def _setup(url: str) -> str:
    with psycopg.connect(url) as database:
        shown = {name: database.execute(f"SHOW {name}").fetchall()[0][0].split()[0] for name in _REPORTED}
    return ", ".join([f"Postgres {shown.pop('server_version')}", *map(" ".join, shown.items())])
