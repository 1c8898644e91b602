"""A Postgres on loopback with its default settings, which sync every commit."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from makegood.sandbox.process import LOOPBACK, Process, free_port

from .stage import await_line


def binaries() -> Path:
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        raise SystemExit("DBOS needs Postgres: install it, so that initdb is on PATH, or leave out `race`")
    return Path(found).resolve().parent


@contextmanager
def postgres() -> Iterator[tuple[Process, str]]:
    """The server, and a URL for DBOS."""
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
                yield server, f"postgresql://bench@{LOOPBACK}:{port}/refunds?sslmode=disable"
            finally:
                server.signal(signal.SIGINT)
