"""Keeps .venv in step with requirements.txt and pyproject.toml. `./run` calls this first.

Its argument is the command to be run, and it adds only what that needs; it never removes a package.
Given `bench`, it keeps .venv-bench instead, so that the peers' dependencies stay out of the tests.
"""

import fcntl
import hashlib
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


def install(need: Need) -> None:
    STAMP.unlink(missing_ok=True)
    if not usable():
        for folder in ("bin", "lib"):
            shutil.rmtree(VENV / folder, ignore_errors=True)
        venv.create(VENV, symlinks=True)
    MADE_IN.write_bytes(bytes(ROOT))
    # Python compiles a module when it is first imported, and most of them never are.
    options = ["--quiet", "--disable-pip-version-check", "--no-compile"]
    subprocess.run([*pip(), "install", *options, *packages(need)], check=True, cwd=ROOT, stdout=sys.stderr)


def packages(need: Need) -> list[str | Path]:
    if need is Need.TOOLS:
        return ["--requirement", PINS, "--editable", "."]
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    return ["--constraint", PINS, "--editable", f".[{','.join(extras)}]" if need is Need.EXTRAS else "."]


def usable() -> bool:
    """Not if its Python is gone or too old, or the checkout has moved: scripts in it hold absolute paths."""
    moved = MADE_IN.exists() and MADE_IN.read_bytes() != bytes(ROOT)
    return not moved and PYTHON.exists() and works(PYTHON, "-c", "import tomllib")


def pip() -> list[str | Path]:
    """The system's pip can fill another environment, which saves installing one there first."""
    own: list[str | Path] = [PYTHON, "-m", "pip"]
    borrowed: list[str | Path] = [sys.executable, "-m", "pip", "--python", PYTHON]
    for command in (own, borrowed):
        if works(*command, "--version"):
            return command
    if works(PYTHON, "-m", "ensurepip"):
        return own
    sys.exit("This Python has neither ensurepip nor pip; on Debian or Ubuntu, install python3-venv.")


def works(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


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
