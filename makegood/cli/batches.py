"""`makegood batches`."""

import sys
import time
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, By, connect, who
from makegood.domain.errors import WaitTimeout
from makegood.domain.jobs import Status
from makegood.operations.intake.cancel import cancel_batch
from makegood.operations.intake.polling import Polling
from makegood.operations.records import export as exports
from makegood.operations.service import Service
from makegood.store.jobs.batches import Batch

app = typer.Typer(help="Follow, export and cancel bulk work.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The batch's name.")]
_POLL_SECONDS = 0.25


@app.command("list")
def list_batches(as_json: AsJson = False) -> None:
    """List batches, oldest first."""
    with connect() as service:
        found = service.batches.all()
    terminal.print_list(
        found,
        as_json,
        ("Batch", "Jobs", "Of which", "Age"),
        lambda batch: (batch.name, batch.total, _counts(batch), terminal.age(batch.began_at)),
        if_empty="No batches.",
    )


@app.command()
def show(
    name: Name,
    watch: Annotated[bool, typer.Option("--watch", help="Show a progress bar until it ends.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show how far a batch is."""
    with connect() as service:
        report(service, name, as_json, watch=watch)


@app.command()
def export(name: Name, as_json: AsJson = False) -> None:
    """Print every job's result as CSV, in the order of the file."""
    with connect() as service:
        jobs = exports.batch_jobs(service, service.batches.get(name).name)
        if as_json:
            for job in jobs:
                terminal.print_json(job)
        else:
            exports.write_results(sys.stdout, jobs)


@app.command()
def cancel(name: Name, by: By = None) -> None:
    """Cancel every job of the batch that has not paid. Those that have paid still write their message."""
    with connect() as service:
        result = cancel_batch(service, name, who(by))
        done = service.batches.get(name).jobs[Status.DONE]
    print(
        f"{name}: {result.cancelled} cancelled. {done} were done, {result.already_paid} have paid and go on, "
        f"and {result.in_doubt} may have paid, which a worker will find out."
    )


def report(service: Service, name: str, as_json: bool, *, watch: bool, timeout: float | None = None) -> bool:
    """Print how the batch stands. True if any of its jobs has escalated."""
    batch, polling = service.batches.get(name), Polling(timeout)
    with terminal.progress_bar("Running", batch.total) as advance_to:
        while watch and batch.at_rest < batch.total:
            if not polling.seconds_left:
                raise WaitTimeout(f"batch {name} goes on: {_counts(batch)}")
            advance_to(batch.at_rest)
            time.sleep(_POLL_SECONDS)
            batch = service.batches.get(name)
    if as_json:
        terminal.print_json(batch)
    else:
        print(f"{batch.name}: {_counts(batch)}")
    return batch.jobs[Status.ESCALATED] > 0


def _counts(batch: Batch) -> str:
    return ", ".join(f"{count} {status}" for status, count in batch.jobs.items() if count)
