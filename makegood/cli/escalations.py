"""`makegood escalations`."""

import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import Annotated

import typer

from makegood.cli import options, terminal
from makegood.cli.jobs import readable_jobs
from makegood.cli.options import AsJson, By, JobId, connect
from makegood.cli.story import money_moved, tell
from makegood.domain.errors import ActionRefused
from makegood.domain.escalations import IN_PLAIN_WORDS, Action
from makegood.domain.facts import Arrangement
from makegood.domain.jobs import Job, Status
from makegood.operations.review import assignments, cases, conversation, objections
from makegood.operations.review.decisions import Review
from makegood.operations.review.forecast import Forecast
from makegood.operations.service import Service
from makegood.store.review.queue import Assignment, is_urgent

app = typer.Typer(help="Drain the human queue.", no_args_is_help=True)

HowYouKnow = Annotated[str, typer.Option("--note", help="How you know, for the audit trail.")]
Words = Annotated[
    str | None, typer.Option("--text", help="Your own message. It is checked against the facts.")
]
Revision = Annotated[
    int | None, typer.Option(help="Refuse if the job has changed since `show` printed this number.")
]
Override = Annotated[
    str | None, typer.Option(metavar="WHY", help="Send though the checks object, and record why.")
]
Against = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="An objection that --override is for, as a refusal names it."),
]


@app.command("list")
def list_escalations(as_json: AsJson = False) -> None:
    """List the queue: urgent cases first, then the oldest."""
    with connect() as service:
        terminal.print_list(
            sorted(readable_jobs(service, Status.ESCALATED), key=_place),
            as_json,
            ("Job", "Money moved", "Why", "Waiting", "With"),
            partial(_row, service, service.queue.assignments(), service.roles.referred()),
            if_empty="The queue is empty.",
        )


def _place(job: Job) -> tuple[bool, datetime]:
    assert job.escalation
    return not is_urgent(job.escalation), job.escalation.at


def _row(
    service: Service, assigned: Mapping[str, Assignment], referred: set[str], job: Job
) -> tuple[object, ...]:
    entry = job.escalation
    assert entry
    why = f"{IN_PLAIN_WORDS[entry.reason]} ({entry.reason}{', URGENT' if is_urgent(entry) else ''})"
    if doubt := _doubt_about_its_mail(service, job.id):
        why = f"{why}\n{doubt}"
    assignee = assigned[job.id].reviewer if job.id in assigned else "a lead" * (job.id in referred)
    return job.id, money_moved(entry), why, terminal.age(entry.at), assignee


def _doubt_about_its_mail(service: Service, job_id: str) -> str | None:
    """In makegood's own words. An entry's detail may quote the customer, and a list may end up in a log."""
    for record in service.jobs.many([job_id]):
        if record.mail and not record.progress.cleared:
            return record.mail.distrust
    return None


@app.command()
def show(job_id: JobId, as_json: AsJson = False) -> None:
    """Show whether money moved, why the job is here, its best draft, and what you can do."""
    with connect() as service:
        story, record = cases.read(service, job_id), service.jobs.get(job_id)
    if story.escalation is None:
        raise ActionRefused(
            f"job {job_id} is {story.status}, not escalated; see it with `makegood jobs show`"
        )
    if as_json:
        terminal.print_json(story)
    else:
        quoted = shlex.quote(job_id)
        more = {
            f"ask {quoted} --text T": conversation.can_ask(record),
            f"arrange {quoted} WHAT  # {', '.join(Arrangement)}": conversation.can_arrange(record),
        }
        tell(story, with_history=False, more_commands=[command for command, can in more.items() if can])


@app.command()
def take(
    job_id: JobId,
    over: Annotated[bool, typer.Option("--over", help="Take it from whoever has it.")] = False,
    by: By = None,
) -> None:
    """Assign the case to yourself for a while. Nobody else can decide it meanwhile."""
    with connect() as service:
        assignments.take(service, job_id, options.who(by), over=over)
    print(f"{job_id}: yours for {assignments.ASSIGNMENT_MINUTES} minutes")


@app.command()
def release(job_id: JobId, by: By = None) -> None:
    """Give back a case that you took."""
    with connect() as service:
        assignments.release(service, job_id, options.who(by))
    print(f"{job_id}: released")


@app.command("note")
def add_note(job_id: JobId, text: Annotated[str, typer.Argument(metavar="TEXT")], by: By = None) -> None:
    """Add an internal note. Neither the customer nor a model sees it."""
    with connect() as service:
        assignments.add_note(service, job_id, options.who(by), text)
    print(f"{job_id}: noted")


@app.command()
def approve(
    job_id: JobId,
    amount: Annotated[
        str | None,
        typer.Option(
            metavar="N", callback=options.written_sum, help="Pay this instead of the policy's amount."
        ),
    ] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Only say what it would pay.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="In a terminal, do not ask before paying --amount.")
    ] = False,
    revision: Revision = None,
    by: By = None,
) -> None:
    """Let a worker pay. The approval is void if the order's refunds change first."""
    with _reviewing(job_id, by, revision) as review:
        forecast = review.forecast(Action.APPROVE, amount)
        paying = f"{forecast.pays or forecast.refers:,f} {forecast.currency}"
        if forecast.refers:
            if not preview:
                review.approve(forecast.refers)
            print(f"{job_id}: {'an' if preview else 'your'} approval of {paying} {forecast.effect}")
        elif preview:
            print(f"{job_id}: an approval would pay {paying}")
        else:
            if amount is not None and not yes and sys.stdin.isatty():
                typer.confirm(f"Pay {paying}?", abort=True)
            if review.approve(forecast.pays).refers:
                raise ActionRefused(f"job {job_id} waits for a lead, since your limit no longer covers it")
            print(f"{job_id}: approved; a worker will pay {paying} and write the message")
    _warn(forecast)


@app.command()
def refresh(job_id: JobId, revision: Revision = None, by: By = None) -> None:
    """Have a worker read the order again and give the case back. Nothing is paid."""
    with _reviewing(job_id, by, revision) as review:
        review.refresh()
    print(f"{job_id}: a worker will read the order again")


@app.command()
def retry(
    job_id: JobId,
    cost_cap_usd: Annotated[
        str | None,
        typer.Option(metavar="N", callback=options.written_sum, help="A new cap for the whole job."),
    ] = None,
    note: Annotated[str | None, typer.Option(help="A note to the writer, about wording.")] = None,
    revision: Revision = None,
    by: By = None,
) -> None:
    """Let the job go on from where it stood."""
    with _reviewing(job_id, by, revision) as review:
        forecast = review.forecast(Action.RETRY)
        review.retry(cost_cap_usd, note)
    print(f"{job_id}: queued again; it {forecast.effect}")
    _warn(forecast)


@app.command()
def send(
    job_id: JobId,
    text: Words = None,
    draft: Annotated[bool, typer.Option("--draft", help="Send the best draft.")] = False,
    template: Annotated[bool, typer.Option("--template", help="Send the template.")] = False,
    override: Override = None,
    against: Against = None,
    revision: Revision = None,
    by: By = None,
) -> None:
    """Finish the job with a message. Pays nothing."""
    if (text is not None) + draft + template != 1:
        raise typer.BadParameter("give one of --text, --draft and --template")
    with _reviewing(job_id, by, revision) as review:
        if text is None:
            text = review.escalation.draft if draft else review.escalation.template
        if text is None:
            raise ActionRefused(f"job {job_id} has no {'draft' if draft else 'template'}; give --text")
        review.send(text, override=_reasons(override, against))
    print(f"{job_id}: a worker will read the order again and release the message")


@app.command()
def decline(
    job_id: JobId,
    text: Words = None,
    override: Override = None,
    against: Against = None,
    revision: Revision = None,
    by: By = None,
) -> None:
    """Pay nothing, and tell the customer so in their language."""
    with _reviewing(job_id, by, revision) as review:
        review.decline(text, override=_reasons(override, against))
    print(f"{job_id}: declined; a worker will release the message")


@app.command()
def ask(
    job_id: JobId,
    text: Annotated[str, typer.Option("--text", help="Your question.")],
    override: Override = None,
    against: Against = None,
    revision: Revision = None,
    by: By = None,
) -> None:
    """Ask the customer a question. Their answer comes back as a case."""
    with connect() as service:
        asking = conversation.Asking(service, job_id, options.who(by), revision)
        asking.ask(text, override=_reasons(override, against))
    print(f"{job_id}: a worker will release the question")


@app.command()
def arrange(
    job_id: JobId,
    arranged: Annotated[Arrangement, typer.Argument(help="What you have seen to yourself.")],
    credit: Annotated[str | None, typer.Option(metavar="N", help="The sum of a credit.")] = None,
    text: Words = None,
    override: Override = None,
    against: Against = None,
    revision: Revision = None,
    by: By = None,
) -> None:
    """Record a replacement, credit or return that you arranged, and tell the customer. Pays nothing."""
    with connect() as service:
        arranging = conversation.Arranging(service, job_id, options.who(by), revision)
        arranging.of(arranged, credit).arrange(text, override=_reasons(override, against))
    print(f"{job_id}: {arranged} recorded; a worker will release the message")


@app.command()
def reopen(
    job_id: JobId, note: Annotated[str, typer.Option(help="Why, for the next reviewer.")], by: By = None
) -> None:
    """Bring a job that has ended back to the queue, as a new case."""
    with connect() as service:
        print(f"{job_id}: reopened as {conversation.reopen(service, job_id, options.who(by), note)}")


@app.command()
def close(
    job_id: JobId,
    note: Annotated[str | None, typer.Option(help="For the audit trail.")] = None,
    revision: Revision = None,
    by: By = None,
) -> None:
    """Close the job as handled elsewhere, with no message."""
    with _reviewing(job_id, by, revision) as review:
        review.close(note)
    print(f"{job_id}: closed as handled elsewhere")


@app.command()
def paid(
    job_id: JobId,
    refund_id: Annotated[str, typer.Option(help="The refund, as the shop named it.")],
    note: HowYouKnow,
    revision: Revision = None,
    by: By = None,
) -> None:
    """Confirm that a refund on the order is the one whose outcome is unknown."""
    with _reviewing(job_id, by, revision) as review:
        review.paid(refund_id, note)
    print(f"{job_id}: recorded as paid; a worker will confirm it and write the message")


@app.command("not-paid")
def not_paid(job_id: JobId, note: HowYouKnow, revision: Revision = None, by: By = None) -> None:
    """Confirm that a refund whose outcome is unknown was not paid. The job then pays afresh."""
    with _reviewing(job_id, by, revision) as review:
        review.not_paid(note)
    print(f"{job_id}: recorded as not paid; a worker will look once more, then decide afresh")


def _reasons(override: str | None, against: list[str] | None) -> objections.Override:
    return dict.fromkeys(against, override or "") if against else override


def _warn(forecast: Forecast) -> None:
    for warning in filter(None, (forecast.doubt, forecast.caution, *forecast.waits)):
        terminal.say(f"Note: {warning}.")


@contextmanager
def _reviewing(job_id: str, reviewer: str | None, revision: int | None) -> Iterator[Review]:
    with connect() as service:
        yield Review(service, job_id, options.who(reviewer), revision)
