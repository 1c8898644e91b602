"""The command line. Results go to standard output, and all else to standard error."""

import sys

import typer

from makegood.cli import (
    audit,
    batches,
    brakes,
    check,
    demo,
    doctor,
    enqueue,
    erase,
    escalations,
    evaluate,
    flower,
    jobs,
    lessons,
    reconcile,
    report,
    reviewers,
    serve,
    status,
    webhooks,
    worker,
)
from makegood.cli.terminal import complain
from makegood.domain.errors import MakegoodError

app = typer.Typer(
    help="Pay a customer's refund once, and write them a message that is true.",
    no_args_is_help=True,
    add_completion=False,
    # A pretty traceback prints local variables, and with them secrets and customers' words.
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    worker.worker,
    flower.flower,
    serve.serve,
    enqueue.enqueue,
    check.check,
    status.status,
    brakes.pause,
    brakes.resume,
    reconcile.reconcile,
    audit.audit,
    erase.erase,
    report.report,
    doctor.doctor,
):
    app.command()(command)
app.add_typer(jobs.app, name="jobs")
app.add_typer(escalations.app, name="escalations")
app.add_typer(reviewers.app, name="reviewers")
app.add_typer(batches.app, name="batches")
app.add_typer(lessons.app, name="lessons")
app.add_typer(webhooks.app, name="webhooks")
app.add_typer(evaluate.app, name="eval")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Messages come in any language, whatever the machine's locale.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="makegood")
    except MakegoodError as error:
        complain(str(error))
        sys.exit(1)
