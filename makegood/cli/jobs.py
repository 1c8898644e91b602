"""`makegood jobs`."""

from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, JobId, connect
from makegood.cli.story import tell
from makegood.domain.jobs import Status
from makegood.operations import lookup

app = typer.Typer(help="Look at jobs.", no_args_is_help=True)


@app.command("list")
def list_jobs(
    status: Annotated[Status | None, typer.Option(help="Only jobs in this status.")] = None,
    as_json: AsJson = False,
) -> None:
    """List jobs, oldest first."""
    with connect() as service:
        jobs = (record.report() for record in service.jobs.all(status))
        if as_json:
            for job in jobs:
                terminal.print_json(job)
            return
        rows = [
            (
                job.id,
                job.order_id,
                terminal.status(job),
                terminal.result(job),
                f"${job.cost_usd:f}",
                terminal.age(job.accepted_at),
            )
            for job in jobs
        ]
    if rows:
        terminal.console().print(terminal.table(("Job", "Order", "Status", "Result", "Cost", "Age"), rows))
    else:
        terminal.say("No jobs.")


@app.command()
def show(job_id: JobId, as_json: AsJson = False) -> None:
    """Tell a job's story: its steps, its drafts with their findings, and its ledger."""
    with connect() as service:
        story = lookup.story(service, job_id)
    if as_json:
        terminal.print_json(story)
    else:
        tell(story, with_history=True)
