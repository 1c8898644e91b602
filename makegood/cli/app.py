"""Every command, by its name."""

import typer

from makegood.cli import (
    audit,
    batches,
    brakes,
    check,
    conformance,
    demo,
    doctor,
    enqueue,
    erase,
    escalations,
    evaluate,
    flower,
    jobs,
    lessons,
    mail,
    policy,
    reconcile,
    report,
    reviewers,
    sentences,
    serve,
    status,
    webhooks,
    worker,
)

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
    mail.mail,
    flower.flower,
    serve.serve,
    enqueue.enqueue,
    check.check,
    sentences.sentences,
    status.status,
    brakes.pause,
    brakes.resume,
    reconcile.reconcile,
    audit.audit,
    erase.erase,
    report.report,
    doctor.doctor,
    conformance.conformance,
):
    app.command()(command)
app.add_typer(jobs.app, name="jobs")
app.add_typer(escalations.app, name="escalations")
app.add_typer(reviewers.app, name="reviewers")
app.add_typer(batches.app, name="batches")
app.add_typer(lessons.app, name="lessons")
app.add_typer(policy.app, name="policy")
app.add_typer(webhooks.app, name="webhooks")
app.add_typer(evaluate.app, name="eval")
