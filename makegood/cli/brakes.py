"""`makegood pause` and `resume`."""

from typing import Annotated

import typer

from makegood.cli.options import By, connect, who
from makegood.store.gates import Pause

Payouts = Annotated[bool, typer.Option("--payouts", help="Only payouts. Jobs that pay nothing go on.")]
Everything = Annotated[bool, typer.Option("--all", help="Everything, which is the default.")]
_WHAT = {Pause.ALL: "everything is", Pause.PAYOUTS: "payouts are"}


def pause(payouts: Payouts = False, everything: Everything = False, by: By = None) -> None:
    """Stop every worker at its next call. Jobs are still accepted, and wait."""
    chosen = Pause.PAYOUTS if payouts and not everything else Pause.ALL
    with connect() as service:
        service.gates.pause(chosen, f"{_WHAT[chosen]} paused by {who(by)}", who(by))
    print(f"{_WHAT[chosen].capitalize()} paused. Calls under way will finish. Undo with `makegood resume`.")


def resume(payouts: Payouts = False, everything: Everything = False, by: By = None) -> None:
    """Let paused jobs go on."""
    chosen = [Pause.PAYOUTS] if payouts and not everything else list(Pause)
    with connect() as service:
        lifted = [service.gates.resume(one, who(by)) for one in chosen]
        left = [gate.cause for gate in service.gates.shut()]
    print(
        "; ".join(["Resumed" if any(lifted) else "Nothing to resume", *(f"still {cause}" for cause in left)])
        + "."
    )
