"""A real Redis on loopback, with the shipped configuration."""

import fcntl
import os
import shutil
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Self

from redis import AuthenticationError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from makegood.domain.errors import MakegoodError
from makegood.sandbox.process import LOOPBACK, Process, free_port, wait_until

_INSTALLER = (sys.executable, "-m", "makegood.sandbox.redis_installer")


def redis_binary() -> Path:
    """A server from PATH, or else one from conda-forge, installed once into the user's cache folder."""
    if found := shutil.which("redis-server") or shutil.which("valkey-server"):
        return Path(found).absolute()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "makegood"
    try:
        return _installed(cache)
    except (OSError, MakegoodError) as error:
        raise MakegoodError(
            f"could not install Redis from conda-forge ({error}); put redis-server or valkey-server on PATH"
        ) from None


def _installed(cache: Path) -> Path:
    prefix = cache / "redis"
    binary = prefix / "bin" / "redis-server"
    # Written last, so that a half-finished install is never taken for a whole one.
    finished = prefix / ".finished"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "redis.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (finished.exists() and binary.exists()):
            print(f"No redis-server on PATH: installing conda-forge's into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            with Process([*_INSTALLER, prefix], log=cache / "redis-install.log") as installer:
                if installer.wait(timeout=600) != 0 or not binary.exists():
                    raise MakegoodError(installer.last_line())
            finished.touch()
    return binary


class LocalRedis:
    """Keeps its data and log in `folder`. `options` are arguments, such as ["--maxmemory", "2mb"]."""

    _READY = "Ready to accept connections"

    def __init__(self, folder: Path, *, port: int | None = None, options: Sequence[str] = ()) -> None:
        self.folder = folder.absolute()
        self.port = port or free_port()
        self.url = f"redis://{LOOPBACK}:{self.port}/0"
        self.process: Process | None = None
        self._options = options

    def start(self, *, wait: bool = True) -> None:
        """Return once it answers. After `kill` or `stop` it comes back on the same port and data."""
        if self.process and self.process.running:
            return
        # Its own copy, since Sentinel makes every server rewrite the file that it was started with.
        conf = self.folder / "running.conf"
        if self.process is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            conf.write_text(self._configuration(), "utf-8")
        place = ["--bind", LOOPBACK, "--port", str(self.port), "--dir", str(self.folder)]
        argv: list[str | Path] = [redis_binary(), conf, *self._options, *place]
        self.process = process = Process(argv, log=self.folder / "redis.log")
        try:
            if wait:
                wait_until(lambda: self._answers(process), what=f"Redis to answer on port {self.port}")
        except BaseException:
            process.kill()
            raise

    def kill(self) -> None:
        if self.process:
            self.process.kill()

    def stop(self) -> None:
        if self.process:
            self.process.stop()

    def client(self, password: str | None = None) -> Redis:
        once = Retry(NoBackoff(), 0)
        return Redis(LOOPBACK, self.port, password=password, decode_responses=True, protocol=2, retry=once)

    def _configuration(self) -> str:
        return (files("makegood.config") / "redis.conf").read_text("utf-8")

    def _answers(self, process: Process) -> bool:
        if not process.running:
            raise MakegoodError(f"Redis did not start: {process.last_line()} (see {process.log})")
        try:
            with Redis(LOOPBACK, self.port, socket_timeout=1, retry=Retry(NoBackoff(), 0)) as client:
                info = client.info()
        except AuthenticationError:
            return self._READY in process.output()
        except RedisError:
            return False
        # Another Redis may hold the port, in which case ours is about to fail.
        return bool(info["process_id"] == process.pid and not info.get("loading"))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
