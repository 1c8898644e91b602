"""The demo on a terminal, and the ways it ends. test_packaging.py runs it with --exit."""

import os
import pty
import re
import signal
import subprocess
import threading
from contextlib import suppress

import httpx2
import pytest

from makegood import Client
from makegood.domain.errors import MakegoodError
from makegood.sandbox import samples
from makegood.sandbox.demo import Demo
from makegood.sandbox.environment import MAKEGOOD, isolated
from makegood.sandbox.faults import Status
from makegood.sandbox.model import StandInModel
from makegood.sandbox.process import wait_until

# Left over from work with a real deployment.
USERS_OWN = {"MAKEGOOD_KEY_PREFIX": "live", "MAKEGOOD_CONFIG_DIR": "/no/such", "MAKEGOOD_LOCALE": "?"}

pytestmark = pytest.mark.real


def processes():
    """Each live process's parent and command."""
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,stat=,args="], text=True)
    lines = (line.split(maxsplit=3) for line in listing.splitlines())
    return {int(pid): (int(parent), args) for pid, parent, state, args in lines if state[0] != "Z"}


class Terminal:
    """The demo on a terminal of 80 columns."""

    def __init__(self, folder):
        self.temp = folder / "temp"
        self.temp.mkdir()
        self._seen = b""
        ours, theirs = pty.openpty()
        env = isolated(TMPDIR=str(self.temp), TERM="xterm", COLUMNS="80", LINES="24", **USERS_OWN)
        self.demo = subprocess.Popen([*MAKEGOOD, "demo"], env=env, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self._reader = threading.Thread(target=self._read, args=(ours,), daemon=True)
        self._reader.start()

    def _read(self, descriptor):
        with suppress(OSError):
            while chunk := os.read(descriptor, 65536):
                self._seen += chunk
        os.close(descriptor)

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", self._seen.decode(errors="replace"))

    def children(self):
        return {pid: args for pid, (parent, args) in processes().items() if parent == self.demo.pid}

    def until(self, condition):
        wait_until(lambda: condition() or self.demo.poll() is not None, timeout=100, what="the demo")
        assert self.demo.poll() is None, self.text

    def end(self, number):
        """Its exit status, once every process that it started has gone too."""
        children = self.children()
        for name in ("redis-server|valkey-server", "makegood serve", "makegood flower", "makegood worker"):
            assert re.search(name, " ".join(children.values()))
        self.demo.send_signal(number)
        status = self.demo.wait(30)
        wait_until(lambda: not children.keys() & processes().keys(), what="the demo's processes to end")
        self._reader.join(30)
        assert "Traceback" not in self.text
        return status


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.demo.kill()
    terminal.demo.wait()


def test_on_a_terminal_it_stays_up_for_the_commands_it_prints_until_ctrl_c(terminal, tmp_path):
    terminal.until(lambda: "Ctrl-C stops everything." in terminal.text)
    progress, _, report = terminal.text.partition("late-thai: the reply")
    assert re.search(r"late-thai .* running", progress)
    for scene in samples.SCENES:
        assert re.search(rf"^{scene.job['id']} +{scene.caption} .* \$[0-9.]+ *$", report, re.MULTILINE)

    console, name, password = re.search(r"console: (\S+)\s+name: (\S+) +password: (\S+)", report).groups()
    waiting = httpx2.get(f"{console}/v1/escalations", auth=(name, password), trust_env=False).json()
    assert (waiting["total"], waiting["cases"][0]["id"]) == (5, "allergy-th")

    commands = [line for line in report.partition("In another terminal")[2].splitlines() if line[:2] == "  "]
    other_terminal = subprocess.run(
        ["/bin/sh", "-ec", "\n".join(commands)],
        env=isolated(PATH=os.defpath, **USERS_OWN),
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
    )
    assert other_terminal.returncode == 0, other_terminal.stderr
    assert "mine-1\tdone\trefunded 4.25 USD" in other_terminal.stdout
    with Client(re.search(r"MAKEGOOD_REDIS_URL=(\S+)", report)[1]) as client:
        assert [client.wait(job, 30).outcome for job in ("needs-approval", "cost-cap")] == ["refunded"] * 2

    assert any(terminal.temp.iterdir())
    assert terminal.end(signal.SIGINT) == 0
    assert not any(terminal.temp.iterdir())


def test_stopped_while_it_starts_it_leaves_nothing(terminal):
    terminal.until(lambda: "makegood worker" in " ".join(terminal.children().values()))
    # Interrupted inside an import, Python may end by the signal itself, which a shell also shows as 130.
    assert terminal.end(signal.SIGTERM) in (130, -signal.SIGINT)
    assert not any(terminal.temp.iterdir())


def test_killed_it_leaves_no_process(terminal):
    terminal.until(lambda: "makegood worker" in " ".join(terminal.children().values()))
    assert terminal.end(signal.SIGKILL) == -signal.SIGKILL


def test_a_key_that_is_refused_ends_it_with_advice(monkeypatch):
    with StandInModel() as model, Demo(use_claude=True) as demo:
        model.fail(None, Status(401), times=None)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "expired")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        demo.start()
        with pytest.raises(MakegoodError, match=r"401.*unset ANTHROPIC_API_KEY to use the stand-in model"):
            list(demo.play())
