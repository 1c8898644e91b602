"""Follows the README as it is printed."""

import os
import re
import shlex
import sysconfig
from contextlib import ExitStack
from pathlib import Path

from makegood.sandbox.environment import isolated
from makegood.sandbox.model import StandInModel
from makegood.sandbox.process import Process, wait_until
from makegood.sandbox.redis import LocalRedis

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)

# The README's lines that other tests run: the file, and how the test's name starts.
RUN_ELSEWHERE = {
    "./run demo": ("test_demo.py", "test_on_a_terminal_it_stays_up"),
    "pip install .": ("test_packaging.py", "test_the_wheel_runs_the_demo"),
}
RUNS_THIS_TEST = "./run test"


def blocks(page):
    """Each code block's language and text."""
    return BLOCK.findall(page.read_text("utf-8"))


def shell_lines(block):
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in block.replace("\\\n", " ").splitlines())
    return [line for line in lines if line]


def follow(folder, shop):
    """What the doctor and the example printed, and the job's calls. `shop` replaces the README's words."""
    # A Redis of its own, since the README sets no key prefix and the doctor wants the shipped redis.conf.
    with LocalRedis(folder / "redis") as redis, StandInModel() as model:
        ours = shop | {"redis://127.0.0.1:6379/0": redis.url, "your-key": "test-key"}
        with _Reader(folder, ours, ANTHROPIC_BASE_URL=model.url) as reader:
            printed = reader.follow()
    doctor, example = printed.pop("makegood doctor --order 1002"), printed.pop("python")
    assert not printed, "no test looks at what these commands printed"
    return doctor, example, [call.role for call in model.calls if call.request["max_tokens"] > 1]


class _Reader(ExitStack):
    """Types the README into a shell, with `ours` in place of its addresses and keys."""

    def __init__(self, folder, ours, **variables):
        super().__init__()
        self._folder, self._ours, self._exports = folder, ours, []
        self._started = 0
        self._env = isolated(PATH=os.pathsep.join((sysconfig.get_path("scripts"), os.defpath)), **variables)

    def follow(self):
        """What each command printed, with the Python example's under "python".

        Only the worker is waited for in turn. The rest overlap, since the doctor idles for two seconds.
        """
        commands = {}
        for language, block in blocks(README):
            assert language in ("sh", "python"), f"this test cannot run a {language!r} block"
            if language == "python":
                commands["python"] = self._start(f"python -c {shlex.quote(block)}")
                continue
            for line in shell_lines(block):
                if line.startswith("export "):
                    self._exports.append(line)
                elif line == "makegood worker &":
                    self._start_worker(line.removesuffix("&"))
                elif line not in (*RUN_ELSEWHERE, RUNS_THIS_TEST):
                    assert re.fullmatch(r"makegood [^&]+", line), f"no test runs the README's {line!r}"
                    commands[line] = self._start(line)
        for line, process in commands.items():
            assert process.wait(90) == 0, f"{line}\n{process.output()}"
        return {line: process.output() for line, process in commands.items()}

    def _shell(self, line):
        script = "\n".join([*self._exports, f"exec {line}"])
        script = re.sub("|".join(map(re.escape, self._ours)), lambda theirs: self._ours[theirs[0]], script)
        strangers = set(re.findall(r"\w+://[^\s'\"]+", script)) - set(self._ours.values())
        assert not strangers, "the README names an address that this test does not replace"
        return ["/bin/sh", "-ec", script]

    def _start(self, line):
        self._started += 1
        log = self._folder / f"{self._started}.log"
        process = Process(self._shell(line), env=self._env, log=log, cwd=self._folder)
        self.callback(process.kill)
        return process

    def _start_worker(self, line):
        worker = self._start(line)
        wait_until(lambda: " ready." in worker.output() or not worker.running, timeout=60, what="the worker")
        assert worker.running, worker.output()
