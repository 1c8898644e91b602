"""`makegood webhooks`."""

import json
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, connect
from makegood.domain.errors import InvalidInput

app = typer.Typer(help="See and resend webhooks that did not get through.", no_args_is_help=True)


@app.command("list")
def list_webhooks(
    pending: Annotated[bool, typer.Option("--pending", help="Those still being tried, instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the deliveries that were given up."""
    with connect() as service:
        rows = [
            {
                "id": one.id,
                "type": one.type,
                "job": one.record.id,
                "attempts": one.attempts,
                "error": one.error,
            }
            for one in service.outbox.all(given_up=not pending)
        ]
    for row in rows if as_json else ():
        print(json.dumps(row))
    if not rows:
        terminal.say("None are pending." if pending else "None were given up.")
    elif not as_json:
        headers = ("Delivery", "Type", "Job", "Attempts", "Last error")
        terminal.console().print(terminal.table(headers, (row.values() for row in rows)))


@app.command()
def resend(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Deliveries, as listed.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every one that is pending or was given up.")
    ] = False,
) -> None:
    """Send deliveries again now, under the same ids."""
    if bool(ids) == everything:
        raise typer.BadParameter("name deliveries, or give --all")
    with connect() as service:
        chosen = ids or [
            one.id for given_up in (True, False) for one in service.outbox.all(given_up=given_up)
        ]
        unknown = [one for one in chosen if not service.outbox.resend(one)]
    print(f"{len(chosen) - len(unknown)} will be sent again.")
    if unknown and ids:
        raise InvalidInput(f"no delivery is waiting under the id {', '.join(unknown)}")
