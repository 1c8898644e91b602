"""`makegood reconcile`."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings


def reconcile(
    days: Annotated[
        int, typer.Option(min=1, max=3650, help="Compare the jobs that ended within this many days.")
    ] = 45,
    as_json: AsJson = False,
) -> None:
    """Compare the refund book with the provider, and escalate what differs. Exits with 1 on anything new."""
    from makegood.job import reconcile as reconciliation
    from makegood.job.worker import Worker

    # It calls no model, so it needs no key.
    settings = WorkerSettings.read(writer="template")
    worker = Worker(settings, Config.of(settings).validate(), redis_patience=0)
    result = reconciliation.reconcile(worker, since=datetime.now(UTC) - timedelta(days=days))
    terminal.print_list(
        result.differences,
        as_json,
        ("Order", "Job", "Difference", "Escalated"),
        lambda one: (
            one.order_id,
            one.job_id,
            one.detail,
            "now" if one.escalated else one.job_id and "before",
        ),
    )
    terminal.say(f"Orders compared: {result.orders}. Differences: {len(result.differences)}.")
    if any(difference.escalated or not difference.job_id for difference in result.differences):
        raise typer.Exit(1)
