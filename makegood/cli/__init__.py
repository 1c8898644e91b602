"""The command line. Results go to standard output, and all else to standard error."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def main() -> None:
    with _ended_quietly_by_ctrl_c():
        from makegood.cli.app import app
        from makegood.cli.terminal import complain
        from makegood.domain.errors import MakegoodError

    for stream in (sys.stdout, sys.stderr):
        # Messages come in any language, whatever the machine's locale.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="makegood")
    except MakegoodError as error:
        complain(str(error))
        sys.exit(1)


@contextmanager
def _ended_quietly_by_ctrl_c() -> Iterator[None]:
    """By the signal itself, since an import may swallow a KeyboardInterrupt or raise another error for it."""
    before = signal.getsignal(signal.SIGINT)
    if before is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
