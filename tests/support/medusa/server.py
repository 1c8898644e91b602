"""Installs Medusa, Node and Postgres into the user's cache folder, and runs them on loopback."""

import os
import pwd
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from makegood.sandbox.process import LOOPBACK, Process, free_port, wait_until
from support.installs import (
    NODE,
    PUBLISHED_BEFORE,
    from_conda_forge,
    from_npm,
    installed,
    path_with_node,
    run,
)

VERSION = "2.23.1"
ADMIN = {"email": "admin@shop.example", "password": "only-for-tests"}

_POSTGRES = "postgresql=18.6"
_PACKAGES = {f"@medusajs/{name}": VERSION for name in ("admin-sdk", "cli", "framework", "medusa")}
_CONFIG = """
const { defineConfig } = require("@medusajs/framework/utils")

module.exports = defineConfig({
  admin: { disable: true },
  projectConfig: {
    databaseUrl: process.env.DATABASE_URL,
    http: { storeCors: "", adminCors: "", authCors: "", jwtSecret: "tests", cookieSecret: "tests" },
  },
})
"""
_AS_USER = (
    "import os, sys; os.setgroups([]); os.setgid({1}); os.setuid({0}); os.execv(sys.argv[1], sys.argv[1:])"
)


@contextmanager
def running_medusa(logs):
    """The URL of a Medusa with an empty database, and one user: `ADMIN`."""
    home = _installed(logs)
    with _running_postgres(home / "postgres", logs) as database_url:
        app, port = home / "app", free_port()
        medusa = [home / "node/bin/node", app / "node_modules/.bin/medusa"]
        env = {
            "PATH": path_with_node(home),
            "HOME": str(logs),
            "DATABASE_URL": database_url,
            "MEDUSA_DISABLE_TELEMETRY": "true",
        }
        how = {"env": env, "cwd": app, "log": logs / "medusa.log"}
        run([*medusa, "db:migrate"], **how)
        run([*medusa, "user", "--email", ADMIN["email"], "--password", ADMIN["password"]], **how)
        with Process([*medusa, "start", "--host", LOOPBACK, "--port", str(port)], **how) as server:
            _wait_for(server, "Server is ready")
            yield f"http://{LOOPBACK}:{port}"


def _installed(logs):
    def install(home):
        from_npm(_PACKAGES, home, logs / "install.log")
        from_conda_forge(_POSTGRES, home / "postgres", logs / "install.log")
        (home / "app/medusa-config.js").write_text(_CONFIG)

    return installed("medusa", (NODE, _POSTGRES, _PACKAGES, PUBLISHED_BEFORE, _CONFIG), install)


@contextmanager
def _running_postgres(prefix, logs):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="makegood-postgres-")))
        as_user = []
        if os.geteuid() == 0:
            # Postgres refuses to run as root, and no other user can read root's cache folder.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            # A copy would not do, since the programs hold their own path.
            prefix = folder / "postgres"
            from_conda_forge(_POSTGRES, prefix, logs / "install.log")
            as_user = [sys.executable, "-c", _AS_USER.format(nobody.pw_uid, nobody.pw_gid)]
        how = {"env": {}, "cwd": folder, "log": logs / "postgres.log"}
        data, port = f"--pgdata={folder / 'data'}", free_port()
        options = ["--username=medusa", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        run([*as_user, prefix / "bin/initdb", data, *options], **how)
        options = ["-D", folder / "data", "-h", LOOPBACK, "-p", str(port), "-k", "", "-c", "fsync=off"]
        server = stack.enter_context(Process([*as_user, prefix / "bin/postgres", *options], **how))
        _wait_for(server, "ready to accept connections")
        yield f"postgres://medusa@{LOOPBACK}:{port}/postgres"


def _wait_for(server, words):
    wait_until(lambda: words in server.output() or not server.running, timeout=300, what=repr(words))
    assert server.running, server.output()[-3000:]
