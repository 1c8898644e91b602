"""Child processes that never outlive their parent, and ways to wait for them."""

import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

from makegood.domain.errors import MakegoodError

T = TypeVar("T")

LOOPBACK = "127.0.0.1"

# Reads a process group's id, then kills the group when the pipe closes, as it does however the
# parent dies. PR_SET_PDEATHSIG would not do: it is Linux's own, and fires when a thread ends.
_WATCHDOG = 'read group || exit; read _; kill -s KILL -- "-$group"'


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], T | None], *, timeout: float = 30, what: str = "a condition") -> T:
    """The condition's first truthy value."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() >= deadline:
            raise MakegoodError(f"gave up after {timeout:g} s of waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 2, 0.05)
    return value


class Process:
    """A child in its own session, started at once. `env` is its whole environment; None inherits ours."""

    def __init__(
        self,
        argv: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        log: Path,
        cwd: Path | None = None,
    ) -> None:
        self.log = log
        self._name = Path(argv[0]).name
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._watchdog.stdin is not None
        self._lifeline = self._watchdog.stdin
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("ab") as output:
                self._log_start = output.tell()
                self._child = subprocess.Popen(
                    argv,
                    env=env,
                    cwd=cwd,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
        except OSError as error:
            self._end_group()
            raise MakegoodError(f"could not start {self._name}: {error}") from None
        self._lifeline.write(b"%d\n" % self.pid)

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        if self._child.poll() is None:
            return True
        self._end_group()
        return False

    def output(self) -> str:
        """What the log has gained since this child started."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def last_line(self) -> str:
        return self.output().strip().rpartition("\n")[2] or "it printed nothing"

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def wait(self, timeout: float = 30) -> int:
        """The exit status; minus the signal's number if one ended it."""
        wait_until(lambda: not self.running, timeout=timeout, what=f"{self._name} (pid {self.pid}) to end")
        return self._child.returncode

    def kill(self) -> None:
        """SIGKILL the child and all that it started, and wait for it to be gone."""
        self._child.kill()
        self._end_group()
        self._child.wait()

    def stop(self, grace: float = 10) -> None:
        self.signal(signal.SIGTERM)
        # A stopped process handles nothing until it is continued.
        self.signal(signal.SIGCONT)
        try:
            self._child.wait(grace)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.kill()

    def _end_group(self) -> None:
        self._lifeline.close()
        self._watchdog.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
