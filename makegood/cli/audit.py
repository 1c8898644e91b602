"""`makegood audit`."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, connect
from makegood.domain.base import M
from makegood.domain.decisions import RefundLine
from makegood.operations.records import audit as trail
from makegood.operations.records.audit import EventRow, Period, RefundRow, TotalRow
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
    totals: Annotated[bool, typer.Option("--totals", help="One row for each currency instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Export the refunds that were paid, as CSV for finance."""
    period = Period(_time(since, "--since") or Period.since, _time(until, "--until") or Period.until)
    if period.since >= period.until:
        raise typer.BadParameter("must be later than --since, and is not included", param_hint="--until")
    if events and totals:
        raise typer.BadParameter("events have no totals", param_hint="--totals")
    with connect() as service:
        if events:
            _print(EventRow, trail.events(service, period), as_json)
            return
        refunds = trail.refunds(service, period)
    if totals:
        _print(TotalRow, trail.totals(refunds), as_json)
        return
    _print(RefundRow, refunds, as_json)
    for total in trail.totals(refunds):
        unknown = f", and {total.unknown:f} that is not confirmed" if total.unknown else ""
        terminal.say(f"Paid: {total.amount:f} {total.currency}{unknown}. Refunds: {total.refunds}.")


def _print(kind: type[M], rows: Iterable[M], as_json: bool) -> None:
    if as_json:
        for row in rows:
            terminal.print_json(row)
    else:
        write_csv(sys.stdout, kind.model_fields, ([_shown(value) for _, value in row] for row in rows))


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
    if isinstance(value, tuple):
        value = "; ".join(map(_line, value))
    # Standard output may be a terminal, and a reviewer's note may quote a customer.
    return terminal.harmless(value) if isinstance(value, str) else value


def _line(line: RefundLine) -> str:
    what = (
        f" {line.quantity} x {line.sku or line.item or 'unnamed'}"
        if line.quantity
        else " delivery" * line.delivery
    )
    return f"{line.reason}{what}: {line.amount:f}"
