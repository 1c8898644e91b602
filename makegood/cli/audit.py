"""`makegood audit`."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, connect
from makegood.operations.records import audit as trail
from makegood.operations.records.audit import EventRow, Period, RefundRow
from makegood.operations.records.export import write_csv


def audit(
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="From this date or time on. UTC unless it says otherwise."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Up to this date or time, which is not included.")
    ] = None,
    events: Annotated[
        bool,
        typer.Option("--events", help="Every event instead, with reviewers' actions, pauses and erasures."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Export the refunds that were paid, as CSV for finance."""
    period = Period(_time(since, "--since") or Period.since, _time(until, "--until") or Period.until)
    if period.since >= period.until:
        raise typer.BadParameter("must be later than --since, and is not included", param_hint="--until")
    with connect() as service:
        rows: Iterable[EventRow | RefundRow] = (
            trail.events(service, period) if events else trail.refunds(service, period)
        )
        if as_json:
            for row in rows:
                terminal.print_json(row)
        else:
            columns = (EventRow if events else RefundRow).model_fields
            write_csv(sys.stdout, columns, ([_shown(value) for _, value in row] for row in rows))


def _time(text: str | None, flag: str) -> datetime | None:
    if text is None:
        return None
    try:
        when = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(
            "write it as 2026-03-01 or 2026-03-01T09:00+07:00", param_hint=flag
        ) from None
    return when.replace(tzinfo=when.tzinfo or UTC)


def _shown(value: object) -> object:
    # Standard output may be a terminal, and a reviewer's note may quote a customer.
    return terminal.harmless(value) if isinstance(value, str) else value
