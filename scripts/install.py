"""Keeps .venv in step with requirements.txt and pyproject.toml. `./run` calls this first.

Given `bench`, it keeps .venv-bench instead, so that the peers' dependencies stay out of the tests.
"""

import fcntl
import hashlib
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BENCH = sys.argv[1:] == ["bench"]
VENV = ROOT / (".venv-bench" if BENCH else ".venv")
PINS = ROOT / ("benchmarks/requirements.txt" if BENCH else "requirements.txt")
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "installed"
MADE_IN = VENV / "made-in"


def install() -> None:
    STAMP.unlink(missing_ok=True)
    if not usable():
        for folder in ("bin", "lib"):
            shutil.rmtree(VENV / folder, ignore_errors=True)
        venv.create(VENV, symlinks=True)
    MADE_IN.write_bytes(bytes(ROOT))
    pins: list[str | Path] = ["--requirement", PINS, "--editable", ROOT]
    subprocess.run(
        [*pip(), "install", "--quiet", "--disable-pip-version-check", *pins], check=True, stdout=sys.stderr
    )


def usable() -> bool:
    """Not if its Python is gone or too old, or the checkout has moved: scripts in it hold absolute paths."""
    moved = MADE_IN.exists() and MADE_IN.read_bytes() != bytes(ROOT)
    return not moved and PYTHON.exists() and works(PYTHON, "-c", "import tomllib")


def pip() -> list[str | Path]:
    if works(PYTHON, "-m", "pip", "--version") or works(PYTHON, "-m", "ensurepip"):
        return [PYTHON, "-m", "pip"]
    # Debian ships Python without ensurepip, but the system's own pip can fill another environment.
    borrowed: list[str | Path] = [sys.executable, "-m", "pip", "--python", PYTHON]
    if works(*borrowed, "--version"):
        return borrowed
    sys.exit("This Python has neither ensurepip nor pip; on Debian or Ubuntu, install python3-venv.")


def works(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def main() -> None:
    sources = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    wanted = hashlib.sha256(sources + bytes(ROOT)).hexdigest()
    VENV.mkdir(exist_ok=True)
    with (VENV / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if PYTHON.exists() and STAMP.exists() and STAMP.read_text() == wanted:
            return
        print(f"Installing makegood's dependencies into {VENV.name} ...", file=sys.stderr)
        try:
            install()
        except subprocess.CalledProcessError:
            sys.exit("The install failed; pip's message is above.")
        STAMP.write_text(wanted)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Cannot set up {VENV.name}: {error}")
