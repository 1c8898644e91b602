"""`makegood webhooks`."""

from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, connect
from makegood.domain.base import Frozen
from makegood.domain.errors import InvalidInput

app = typer.Typer(help="See and resend webhooks that did not get through.", no_args_is_help=True)


class _Listed(Frozen):
    id: str
    type: str
    job_id: str
    attempts: int
    error: str | None


@app.command("list")
def list_webhooks(
    pending: Annotated[bool, typer.Option("--pending", help="Those still being tried, instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the deliveries that were given up."""
    with connect() as service:
        terminal.print_list(
            (
                _Listed(
                    id=one.id, type=one.type, job_id=one.record.id, attempts=one.attempts, error=one.error
                )
                for one in service.outbox.all(given_up=not pending)
            ),
            as_json,
            ("Delivery", "Type", "Job", "Attempts", "Last error"),
            lambda listed: dict(listed).values(),
            if_empty="None are pending." if pending else "None were given up.",
        )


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
        chosen = ids or [one.id for one in service.outbox.pending_or_given_up()]
        unknown = [one for one in chosen if not service.outbox.resend(one)]
    print(f"{len(chosen) - len(unknown)} will be sent again.")
    if unknown and ids:
        raise InvalidInput(f"no delivery is waiting under the id {', '.join(unknown)}")
