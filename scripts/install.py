"""Keeps .venv in step with requirements.txt and pyproject.toml. `./run` calls this first.

Its argument is the command to be run, and it adds only what that needs; it never removes a package.
Given `bench`, it keeps .venv-bench instead, so that the peers' dependencies stay out of the tests.
"""

import ast
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from enum import IntEnum
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = sys.argv[1] if sys.argv[1:] else ""
BENCH = COMMAND == "bench"
VENV = ROOT / (".venv-bench" if BENCH else ".venv")
PINS = ROOT / ("benchmarks/requirements.txt" if BENCH else "requirements.txt")
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "installed"
MADE_IN = VENV / "made-in"


class Need(IntEnum):
    """Each includes those before it."""

    PACKAGE = 1
    EXTRAS = 2
    TOOLS = 3


# Any other command may be set to use Stripe, a cloud's model or tracing.
NEEDS = {"demo": Need.PACKAGE, "test": Need.TOOLS, "lint": Need.TOOLS, "bench": Need.TOOLS}
# pip's settings that uv takes under the same name, and those that do not bear on what is fetched from where.
SHARED_SETTINGS = {"cert", "constraint", "extra-index-url", "find-links", "index-url"}
IDLE_SETTINGS = {"default-timeout", "disable-pip-version-check", "quiet", "retries", "timeout"}


def install(need: Need) -> None:
    STAMP.unlink(missing_ok=True)
    if not usable():
        for folder in ("bin", "lib"):
            shutil.rmtree(VENV / folder, ignore_errors=True)
        venv.create(VENV, symlinks=True)
    MADE_IN.write_bytes(bytes(ROOT))
    command, settings = pip()
    # Python compiles a module when it is first imported, and most of them never are. uv compiles none.
    by_pip = [*command, "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
    # uv takes a fraction of pip's time. Wherever it cannot be used or fails, pip has the last word.
    if (options := for_uv(settings)) is not None:
        fetch_uv = [*by_pip, "--only-binary=:all:", "--constraint", ROOT / "requirements.txt", "uv"]
        by_uv: list[str | Path] = [PYTHON, "-m", "uv", "pip", "install", "--python", PYTHON, *options]
        if works(*fetch_uv) and works(*by_uv, *packages(need)):
            return
    subprocess.run([*by_pip, *packages(need)], check=True, cwd=ROOT, stdout=sys.stderr)


def for_uv(settings: dict[str, str]) -> list[str] | None:
    """uv does not read pip's settings, and must not go round a mirror. None if one cannot be passed on."""
    options = ["--no-config", "--index-strategy=unsafe-best-match"]  # pip's way with several indexes
    for name, value in settings.items():
        # A password in a URL would show in the list of processes.
        if name in SHARED_SETTINGS and "@" not in value:
            options += [f"--{name}={one}" for one in value.split()]
        elif name not in IDLE_SETTINGS:
            return None
    return options


def packages(need: Need) -> list[str | Path]:
    if need is Need.TOOLS:
        return ["--requirement", PINS, "--editable", "."]
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    return ["--constraint", PINS, "--editable", f".[{','.join(extras)}]" if need is Need.EXTRAS else "."]


def usable() -> bool:
    """Not if its Python is gone or too old, or the checkout has moved: scripts in it hold absolute paths."""
    moved = MADE_IN.exists() and MADE_IN.read_bytes() != bytes(ROOT)
    return not moved and PYTHON.exists() and works(PYTHON, "-c", "import tomllib")


def pip() -> tuple[list[str | Path], dict[str, str]]:
    """Its command and settings. The system's pip can fill another environment, which saves installing one."""
    own: list[str | Path] = [PYTHON, "-m", "pip"]
    borrowed: list[str | Path] = [sys.executable, "-m", "pip", "--python", PYTHON]
    for command in (own, borrowed):
        if (settings := settings_of(command)) is not None:
            return command, settings
    if works(PYTHON, "-m", "ensurepip") and (settings := settings_of(own)) is not None:
        return own, settings
    sys.exit("This Python has neither ensurepip nor pip; on Debian or Ubuntu, install python3-venv.")


def settings_of(command: list[str | Path]) -> dict[str, str] | None:
    """Those that `pip install` would go by, or None if this pip does not run."""
    # PIP_QUIET would hide the list.
    loud = os.environ | {"PIP_QUIET": "0"}
    listed = subprocess.run([*command, "config", "list"], capture_output=True, text=True, env=loud)
    if listed.returncode != 0:
        return None
    return {
        name: ast.literal_eval(value)
        for section in ("global", "install", ":env:")
        for name, value in re.findall(rf"^{section}\.([\w-]+)=(.*)$", listed.stdout, re.MULTILINE)
    }


def works(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True, cwd=ROOT).returncode == 0


def main() -> None:
    sources = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    digest = hashlib.sha256(sources + bytes(ROOT)).hexdigest()
    need = NEEDS.get(COMMAND, Need.EXTRAS)
    enough = [f"{digest} {had.name}" for had in Need if had >= need]
    VENV.mkdir(exist_ok=True)
    with (VENV / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if PYTHON.exists() and STAMP.exists() and STAMP.read_text() in enough:
            return
        print(f"Installing makegood's dependencies into {VENV.name} ...", file=sys.stderr)
        try:
            install(need)
        except subprocess.CalledProcessError:
            sys.exit("The install failed; pip's message is above.")
        STAMP.write_text(f"{digest} {need.name}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Cannot set up {VENV.name}: {error}")
