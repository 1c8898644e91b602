"""What a thread asks of its jobs: to take turns, to leave a person's case to them, and not to repeat."""

from makegood.domain.base import changed
from makegood.domain.escalations import Reason
from makegood.domain.facts import Outcome, Question
from makegood.domain.readings import Concern, Wish
from makegood.domain.states import Move
from makegood.domain.threads import Turn
from makegood.job.context import Context
from makegood.job.transitions import Advance, Escalate, Join, Wait

_ASKED = {
    Question.ORDER: "which order this is about",
    Question.ITEMS: "which items were affected",
    Question.PROBLEM: "what went wrong",
    Question.PHOTO: "for a photo",
}


def wait_for(ahead: Turn) -> Wait:
    """The job is woken when that one comes to rest."""
    return Wait(f"job {ahead.request.id} comes first in its thread")


def join_case(ctx: Context, *, urgent: bool) -> Join | None:
    """A job that states its own refund keeps its own case, or that refund could be lost in another's."""
    job, case = ctx.job, ctx.thread.turns.case
    if not case or job.progress.cleared or job.request.reason or job.request.refund_id:
        return None
    return Join(case.request.id, urgent)


def say_nothing(ctx: Context) -> Advance | None:
    """For thanks. An answer to a question can read like thanks, so it never counts as such."""
    job, reading = ctx.job, ctx.job.progress.reading
    if not (job.request.thread and reading) or job.request.reason or ctx.thread.turns.joined:
        return None
    asks = reading.other_requests or reading.misquoted or reading.answers
    if reading.wants is not Wish.NOTHING or reading.concern is not Concern.NONE or asks:
        return None
    if ctx.thread.turns.question or ctx.thread.has_attachment:
        return None
    return Advance(
        Move.SAY_NOTHING,
        changed(job.progress, outcome=Outcome.HANDLED_ELSEWHERE, only_thanks=True),
        "only thanks",
    )


def held_for_its_thread(ctx: Context) -> Escalate | None:
    """Why a person must answer, whatever the message says."""
    turns, most = ctx.thread.turns, ctx.worker.settings.thread_max_replies
    if ctx.job.progress.cleared:
        return None
    if turns.is_anothers:
        return Escalate(Reason.NEEDS_HUMAN, "the message is in a thread that another customer began")
    if turns.case:
        return Escalate(Reason.NEEDS_HUMAN, f"a person has this thread, in job {turns.case.request.id}")
    if theirs := turns.taken_over:
        what = "answers the question" if theirs is turns.question else "writes again after the decision"
        detail = f"the customer {what} of a reviewer, in job {theirs.request.id}"
        was_urgent = theirs.progress.ending is not None and theirs.progress.ending.urgent
        return Escalate(Reason.NEEDS_HUMAN, detail, urgent=was_urgent and theirs is turns.question)
    if turns.automatic_replies >= most:
        return Escalate(Reason.NEEDS_HUMAN, f"the thread has had {most} automatic replies")
    return None


def ask_or_answer(ctx: Context, question: Question | None) -> Advance | Escalate:
    """With no question, the customer is told how their order stands."""
    progress, turns = ctx.job.progress, ctx.thread.turns
    if question and not progress.cleared and turns.has_asked(question, progress.order):
        return Escalate(Reason.NEEDS_HUMAN, f"the customer has been asked {_ASKED[question]} once already")
    if not question and not progress.cleared and turns.just_declined:
        return Escalate(Reason.NEEDS_HUMAN, "the customer writes again after a decline")
    outcome = Outcome.NEEDS_INFO if question else Outcome.ANSWERED
    progress = changed(progress, conversation=None, outcome=outcome, question=question)
    if question is Question.ORDER and not ctx.job.request.order_id:
        progress = changed(progress, order=None)
    return Advance(Move.ANSWER, progress, outcome)
