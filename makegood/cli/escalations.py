"""`makegood escalations`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from makegood.cli import options, terminal
from makegood.cli.options import AsJson, By, JobId, connect
from makegood.cli.story import money_moved, tell
from makegood.domain.errors import ActionRefused
from makegood.domain.escalations import IN_PLAIN_WORDS
from makegood.domain.jobs import Status
from makegood.operations import lookup
from makegood.operations.review import Review

app = typer.Typer(help="Drain the human queue.", no_args_is_help=True)

HowYouKnow = Annotated[str, typer.Option("--note", help="How you know, for the audit trail.")]
Words = Annotated[
    str | None, typer.Option("--text", help="Your own message. It is checked against the facts.")
]
Override = Annotated[
    str | None, typer.Option(metavar="WHY", help="Send though the checks object, and record why.")
]


@app.command("list")
def list_escalations(as_json: AsJson = False) -> None:
    """List the queue, oldest first."""
    with connect() as service:
        jobs = [record.report() for record in service.jobs.all(Status.ESCALATED)]
    if as_json:
        for job in jobs:
            terminal.print_json(job)
    elif jobs:
        rows = [
            (
                job.id,
                money_moved(e),
                f"{IN_PLAIN_WORDS[e.reason]} ({e.reason})",
                terminal.age(e.at),
                ", ".join(e.actions),
            )
            for job in jobs
            if (e := job.escalation)
        ]
        terminal.console().print(terminal.table(("Job", "Money moved", "Why", "Waiting", "You can"), rows))
    else:
        terminal.say("The queue is empty.")


@app.command()
def show(job_id: JobId, as_json: AsJson = False) -> None:
    """Show whether money moved, why the job is here, its best draft, and what you can do."""
    with connect() as service:
        story = lookup.story(service, job_id)
    if story.escalation is None:
        raise ActionRefused(
            f"job {job_id} is {story.status}, not escalated; see it with `makegood jobs show`"
        )
    if as_json:
        terminal.print_json(story)
    else:
        tell(story, with_history=False)


@app.command()
def approve(
    job_id: JobId,
    amount: Annotated[
        str | None, typer.Option(metavar="N", help="Pay this instead of the policy's amount.")
    ] = None,
    revision: Annotated[
        int | None, typer.Option(help="Refuse if the job has changed since `show` printed this number.")
    ] = None,
    by: By = None,
) -> None:
    """Let a worker pay. The approval is void if the order's refunds change first."""
    chosen = options.amount(amount, "--amount")
    with _reviewing(job_id, by, "approved; a worker will pay and write the message", revision) as review:
        review.approve(chosen)


@app.command()
def retry(
    job_id: JobId,
    cost_cap_usd: Annotated[
        str | None, typer.Option(metavar="N", help="A new cap for the whole job.")
    ] = None,
    by: By = None,
) -> None:
    """Let the job go on from where it stood."""
    cap = options.amount(cost_cap_usd, "--cost-cap-usd")
    with _reviewing(job_id, by, "queued again") as review:
        review.retry(cap)


@app.command()
def send(
    job_id: JobId,
    text: Words = None,
    draft: Annotated[bool, typer.Option("--draft", help="Send the best draft.")] = False,
    template: Annotated[bool, typer.Option("--template", help="Send the template.")] = False,
    override: Override = None,
    by: By = None,
) -> None:
    """Finish the job with a message. Pays nothing."""
    if (text is not None) + draft + template != 1:
        raise typer.BadParameter("give one of --text, --draft and --template")
    with _reviewing(job_id, by, "a worker will read the order again and release the message") as review:
        if (
            text is None
            and (text := review.escalation.draft if draft else review.escalation.template) is None
        ):
            raise ActionRefused(f"job {job_id} has no {'draft' if draft else 'template'}; give --text")
        review.send(text, override=override)


@app.command()
def decline(job_id: JobId, text: Words = None, override: Override = None, by: By = None) -> None:
    """Pay nothing, and tell the customer so in their language."""
    with _reviewing(job_id, by, "declined; a worker will release the message") as review:
        review.decline(text, override=override)


@app.command()
def close(
    job_id: JobId,
    note: Annotated[str | None, typer.Option(help="For the audit trail.")] = None,
    by: By = None,
) -> None:
    """Close the job as handled elsewhere, with no message."""
    with _reviewing(job_id, by, "closed as handled elsewhere") as review:
        review.close(note)


@app.command()
def paid(
    job_id: JobId,
    refund_id: Annotated[str, typer.Option(help="The refund, as the order shows it.")],
    note: HowYouKnow,
    by: By = None,
) -> None:
    """Confirm that a refund on the order is the one whose outcome is unknown."""
    with _reviewing(job_id, by, "recorded as paid; a worker will confirm it and write the message") as review:
        review.paid(refund_id, note)


@app.command("not-paid")
def not_paid(
    job_id: JobId,
    note: HowYouKnow,
    by: By = None,
) -> None:
    """Confirm that a refund whose outcome is unknown was not paid. The job then pays afresh."""
    with _reviewing(
        job_id, by, "recorded as not paid; a worker will look once more, then decide afresh"
    ) as review:
        review.not_paid(note)


@contextmanager
def _reviewing(job_id: str, reviewer: str | None, done: str, revision: int | None = None) -> Iterator[Review]:
    with connect() as service:
        yield Review(service, job_id, options.who(reviewer), revision)
    print(f"{job_id}: {done}")
