"""What else a customer asks: an approved answer goes in the reply, and the rest to a person, as a job."""

from makegood.domain.base import digest
from makegood.domain.escalations import Reason
from makegood.domain.follow_ups import following
from makegood.domain.jobs import Status
from makegood.domain.progress import Progress
from makegood.domain.states import Remark
from makegood.job.context import Context
from makegood.job.transitions import Escalate, Wait
from makegood.store.jobs.records import event


def approved_answers(ctx: Context) -> dict[str, str | None]:
    """By id. The text is None if the operator has none in the reply's language."""
    progress, answers = ctx.job.progress, ctx.worker.config.answers
    chosen = progress.reading.answers if progress.reading else ()
    return {one: answers.text(one, progress.locale or ctx.worker.settings.locale) for one in chosen}


def also_asked(ctx: Context) -> str | None:
    """For a reviewer: the requests that makegood cannot answer."""
    if (reading := ctx.job.progress.reading) is None:
        return None
    approved = ctx.worker.config.answers.answers
    asked = [f"“{quote}”" for quote in reading.other_requests]
    asked += [
        f"“{approved[one].question if one in approved else one}”, which has no answer in their language"
        for one, text in approved_answers(ctx).items()
        if not text
    ]
    asked += ["something that the model could not quote"] if reading.misquoted else []
    return f"the customer also asks: {'; '.join(asked)}" if asked else None


def open_follow_up(ctx: Context) -> None:
    """Once, unless a reviewer answers in their own words. It holds up nothing."""
    job, progress, request = ctx.job, ctx.job.progress, ctx.job.request
    reading = progress.reading
    opened = progress.follow_up or progress.follow_up_of
    if not reading or opened or (progress.ending and progress.ending.text) or not also_asked(ctx):
        return
    start = Progress(reading=reading, cleared=True, follow_up_of=request.id, reply_to=progress.reply_to)
    # The second id is in case a producer has used the first.
    for suffix in ("follow-up", f"follow-up.{digest(request.id, request.message)[:12]}"):
        follow_up = following(request, progress, suffix)
        if job.dry_run or ctx.worker.jobs.add_follow_up(job.lease, follow_up, start):
            job.keep(event(Remark.FOLLOW_UP, follow_up.id), follow_up=follow_up.id)
            return


def hand_over(ctx: Context, first_id: str) -> Escalate | Wait:
    """All that a follow-up job does. It lets the first job pay, or its case would show an old order."""
    if any(first.status in (Status.QUEUED, Status.RUNNING) for first in ctx.worker.jobs.many([first_id])):
        return Wait(f"job {first_id} is being worked on", seconds=ctx.worker.settings.retry_base_seconds)
    if ctx.job.request.order_id:
        ctx.orders.read()
    why = ctx.job.progress.reopened_for or f"job {first_id} deals with the refund, and {also_asked(ctx)}"
    return Escalate(Reason.NEEDS_HUMAN, why)


def told_facts(ctx: Context) -> dict[str, object]:
    """What the reading adds to a message's facts."""
    progress, answers = ctx.job.progress, approved_answers(ctx).values()
    if (reading := progress.reading) is None:
        return {}
    return {
        "answers": tuple(filter(None, answers)),
        "passed_on": bool(progress.follow_up and (reading.other_requests or not all(answers))),
        **({"customer_name": reading.name} if reading.name else {}),
    }
