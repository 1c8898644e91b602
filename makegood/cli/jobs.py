"""`makegood jobs`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, By, JobId, connect, who
from makegood.cli.story import tell
from makegood.domain.escalations import MoneyMoved
from makegood.domain.jobs import Job, Status
from makegood.operations.intake import cancel as cancellation
from makegood.operations.records import lookup
from makegood.operations.service import Service

app = typer.Typer(help="Look at jobs.", no_args_is_help=True)


@app.command("list")
def list_jobs(
    status: Annotated[Status | None, typer.Option(help="Only jobs in this status.")] = None,
    as_json: AsJson = False,
) -> None:
    """List jobs, oldest first."""
    with connect() as service:
        headers = ("Job", "Order", "Status", "Result", "Cost", "Age")
        terminal.print_list(readable_jobs(service, status), as_json, headers, _row, if_empty="No jobs.")


def readable_jobs(service: Service, status: Status | None) -> Iterator[Job]:
    """A damaged record is named on standard error, and does not hide the others."""
    for record in service.jobs.all(status):
        try:
            yield record.report()
        except ValueError:
            terminal.complain(str(lookup.unreadable(record.id)))


def _row(job: Job) -> tuple[object, ...]:
    cost, age = f"${job.cost_usd:f}", terminal.age(job.accepted_at)
    return job.id, job.order_id, terminal.status(job), terminal.result(job), cost, age


@app.command()
def show(job_id: JobId, as_json: AsJson = False) -> None:
    """Tell a job's story: its steps, its drafts with their findings, and its ledger."""
    with connect() as service:
        story = lookup.story(service, job_id)
    if as_json:
        terminal.print_json(story)
    else:
        tell(story, with_history=True)


@app.command()
def cancel(job_id: JobId, by: By = None, as_json: AsJson = False) -> None:
    """Stop a job. Money that has moved stays moved, and the command says so."""
    with connect() as service:
        job = cancellation.cancel(service, job_id, who(by))
    if as_json:
        terminal.print_json(job)
    elif job.refund:
        refund = f"{job.refund.amount:f} {job.refund.currency} ({job.refund.id})"
        print(f"{job.id}: cancelled, but money has already moved: {refund}. The customer gets no message.")
    elif job.money_moved is MoneyMoved.UNKNOWN:
        print(f"{job.id}: money may have moved. A worker will find out, send nothing more, and cancel.")
    else:
        print(f"{job.id}: cancelled. No money moved.")
