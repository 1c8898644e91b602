"""`makegood pause` and `resume`."""

from typing import Annotated

import typer

from makegood.cli.options import By, connect, who
from makegood.operations.review.authority import require_lead
from makegood.store.fleet.gates import BUDGET, PAYMENTS, RETRY_AFTER, Pause

Payouts = Annotated[bool, typer.Option("--payouts", help="Only payouts. Jobs that pay nothing go on.")]
Everything = Annotated[bool, typer.Option("--all", help="Everything, which is the default.")]


def pause(payouts: Payouts = False, everything: Everything = False, by: By = None) -> None:
    """Stop every worker at its next call. Jobs are still accepted, and wait."""
    chosen = Pause.PAYOUTS if payouts and not everything else Pause.ALL
    with connect() as service:
        require_lead(service, who(by), "pause")
        service.gates.pause(chosen, f"{chosen.in_words} by {who(by)}", who(by))
    print(f"{chosen.in_words.capitalize()}. Calls under way will finish. Undo with `makegood resume`.")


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
