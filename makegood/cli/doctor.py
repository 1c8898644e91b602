"""`makegood doctor`."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import typer
from rich.table import Table

from makegood.cli import terminal
from makegood.cli.options import AsJson
from makegood.operations.doctor.checks import Check, Health

_STYLES = {Health.OK: "green", Health.WARNING: "yellow", Health.FAILURE: "bold red", Health.SKIPPED: "dim"}


def doctor(
    order: Annotated[
        str | None, typer.Option(metavar="ID", help="Also hold this order against the shop protocol.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the settings and every service, and say how to mend each fault. It moves no money."""
    from makegood.job.preflight import check_models
    from makegood.job.worker import Worker
    from makegood.operations.doctor.examine import StartUp, examine

    print_checks(examine(order, StartUp(check_models, Worker)), as_json)


def print_checks(checks: Iterable[Check], as_json: bool, area_width: int = 8) -> None:
    """Exits with 1 if any has failed."""
    counts: Counter[Health] = Counter()
    for check in checks:
        counts[check.health] += 1
        if as_json:
            terminal.print_json(check)
        else:
            _show(check, area_width)
    terminal.say(f"Failures: {counts[Health.FAILURE]}. Warnings: {counts[Health.WARNING]}.")
    if counts[Health.FAILURE]:
        raise typer.Exit(1)


def _show(check: Check, area_width: int) -> None:
    """At once, since a service that is down takes a while to check."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    area = terminal.plain(check.area.ljust(area_width))
    label = terminal.plain(f"{check.health:<9}", _STYLES[check.health]) + area
    grid.add_row(label, terminal.plain(f"{check.detail}\n→ {check.mend}" if check.mend else check.detail))
    terminal.console().print(grid)
