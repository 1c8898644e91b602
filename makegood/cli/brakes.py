"""`makegood pause` and `resume`."""

import time
from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from makegood.cli.options import By, connect, who
from makegood.cli.terminal import say
from makegood.domain.errors import StoreUnavailable
from makegood.operations.review.authority import require_lead
from makegood.store.fleet.gates import BUDGET, PAYMENTS, RETRY_AFTER, Pause
from makegood.store.redis.errors import NoWrites

_RETRY_SECONDS = 0.05

Payouts = Annotated[bool, typer.Option("--payouts", help="Only payouts. Jobs that pay nothing go on.")]
Everything = Annotated[bool, typer.Option("--all", help="Everything, which is the default.")]


def pause(payouts: Payouts = False, everything: Everything = False, by: By = None) -> None:
    """Stop every worker at its next call. Jobs are still accepted, and wait."""
    chosen = Pause.PAYOUTS if payouts and not everything else Pause.ALL
    with connect() as service:
        require_lead(service, who(by), "pause")
        _once_writable(partial(service.gates.pause, chosen, f"{chosen.in_words} by {who(by)}", who(by)))
    print(f"{chosen.in_words.capitalize()}. Calls under way will finish. Undo with `makegood resume`.")


def _once_writable(pause: Callable[[], None]) -> None:
    """Workers hold their refunds for a moment after Redis takes writes again, so this gets in first."""
    waiting = False
    while True:
        try:
            return pause()
        except StoreUnavailable as error:
            # A restart may be how it is mended.
            if not (waiting or isinstance(error, NoWrites)):
                raise
            if not waiting:
                say(f"{error}. No refund is sent while it is so. Keep this running, to pause as it recovers.")
            waiting = True
            time.sleep(_RETRY_SECONDS)


def resume(payouts: Payouts = False, everything: Everything = False, by: By = None) -> None:
    """Let paused jobs go on, and those that wait for a breaker or a service's Retry-After."""
    with connect() as service:
        require_lead(service, who(by), "resume")
        chosen = [gate.name for gate in service.gates.shut() if gate.name != BUDGET]
        if payouts and not everything:
            chosen = [name for name in chosen if name in (Pause.PAYOUTS, PAYMENTS, RETRY_AFTER)]
        lifted = [service.gates.resume(name, who(by)) for name in chosen]
        left = [gate.cause for gate in service.gates.shut() if gate.name not in chosen]
    done = "Resumed" if any(lifted) else "Nothing to resume"
    print(done + "".join(f". Jobs still wait: {cause}" for cause in left) + ".")
