"""Heavy programs, installed once into the user's cache folder."""

import fcntl
import json
import os
import shutil
import sys
from pathlib import Path

from makegood.domain.base import digest
from makegood.sandbox.process import Process

NODE = "nodejs=24.16"
# In place of a lock file, this holds the packages that ours depend on at the versions of one day.
PUBLISHED_BEFORE = "2026-12-25"


def installed(name, pins, install):
    """The folder that `install(folder)` has filled, now or in an earlier run with the same pins."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "makegood"
    home = cache / f"{name}-{digest(*pins)[:8]}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Written last, so that a half-finished install is never taken for a whole one.
        if not (finished := home / ".finished").exists():
            shutil.rmtree(home, ignore_errors=True)
            install(home)
            finished.touch()
    return home


def from_conda_forge(package, prefix, log):
    run([sys.executable, "-m", "makegood.sandbox.redis_installer", prefix, package], log=log)


def from_npm(packages, home, log):
    """Puts Node into `home/node`, and the packages into `home/app`."""
    from_conda_forge(NODE, home / "node", log)
    (app := home / "app").mkdir()
    (app / "package.json").write_text(json.dumps({"private": True, "dependencies": packages}))
    flags = ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", f"--before={PUBLISHED_BEFORE}"]
    env = os.environ | {"PATH": path_with_node(home)}
    run([home / "node/bin/npm", "install", *flags], env=env, cwd=app, log=log)


def path_with_node(home):
    return os.pathsep.join((str(home / "node/bin"), os.defpath))


def run(argv, **how):
    with Process(argv, **how) as process:
        assert process.wait(timeout=1200) == 0, process.output()[-3000:]
