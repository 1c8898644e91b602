"""Installs Inspect AI, DSPy, OpenEvals and Promptfoo apart from .venv, whose pins they need not share."""

import sys
import tomllib
from pathlib import Path

from support import installs

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv")

_PINS = ROOT / "tests/real/eval_tools/requirements.txt"
_PROMPTFOO = {"promptfoo": "0.126.0"}


def python_tools(log):
    """An environment with the three Python tools and makegood's dependencies, but not makegood."""
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    def install(home):
        installs.run([*UV, "venv", f"--python={sys.executable}", home], log=log)
        options = [f"--python={home}", "--compile-bytecode", f"--requirement={_PINS}"]
        installs.run([*UV, "pip", "install", *options, *needed], log=log)

    return installs.installed("eval-tools", (_PINS.read_text(), needed, sys.version), install)


def promptfoo(log):
    pins = (installs.NODE, _PROMPTFOO, installs.PUBLISHED_BEFORE)
    return installs.installed("promptfoo", pins, lambda home: installs.from_npm(_PROMPTFOO, home, log))
