"""Investigate: a model reads the customer's words and proposes claims."""

import re

from makegood.domain.base import changed
from makegood.domain.escalations import Reason
from makegood.domain.facts import Question
from makegood.domain.states import Move
from makegood.domain.transcripts import Transcript
from makegood.job.context import Context
from makegood.job.drafting.prompts import investigator_request, opening
from makegood.job.orders import Read
from makegood.job.steps.converse import ask_or_answer
from makegood.job.steps.follow_up import hand_over
from makegood.job.steps.toolbox import Found, Toolbox
from makegood.job.transitions import Advance, Escalate, Transition
from makegood.loop.replies import Reply
from makegood.loop.tools import ToolError, run_tools

_NEEDS_INFO = re.compile(r"NEEDS_INFO\W*(order|items|problem)?", re.IGNORECASE)
_REMINDER = "Nothing was done, and the customer cannot see this. Call a tool, or reply ANSWER or NEEDS_INFO."


def investigate(ctx: Context, read: Read | None) -> Transition:
    job, settings = ctx.job, ctx.worker.settings
    if job.progress.follow_up_of:
        return hand_over(ctx, job.progress.follow_up_of)
    if ctx.worker.model is None:
        return Escalate(
            Reason.NEEDS_HUMAN, "the job states no reason, and the template writer cannot work one out"
        )
    toolbox = Toolbox(ctx, read)

    def ask(transcript: Transcript) -> Reply:
        toolbox.read = None
        return ctx.calls.ask_model(
            "investigate", investigator_request(transcript, settings.max_output_tokens)
        )

    found = run_tools(
        job.progress.conversation or _opening(ctx, toolbox),
        ask=ask,
        use_tool=toolbox.use,
        conclude=lambda text: _question_in(text, job.progress.conversation),
        policy=job.stop_policy,
        save=lambda transcript: job.keep(conversation=transcript),
    )

    # The transcript is kept only to be replayed, and is larger than all the rest of the job.
    if isinstance(found, tuple):
        order_id, claims = found
        # A later call in the same turn may have read another of the customer's orders.
        read = toolbox.order(order_id)
        progress = changed(job.progress, conversation=None, choices=(), claims=claims, inferred=True)
        return Advance(Move.INVESTIGATED, progress, ", ".join(claim.reason for claim in claims), read)
    return ask_or_answer(ctx, found if job.progress.order or job.request.order_id else Question.ORDER)


def _opening(ctx: Context, toolbox: Toolbox) -> Transcript:
    seen, choices = ctx.job.progress.order, ctx.job.progress.choices
    case: dict[str, object] = {"customer_message": ctx.thread.words}
    if history := ctx.thread.history():
        case["earlier_in_thread"] = history
    if name := ctx.job.request.order_id or (seen and seen.id):
        case |= toolbox.describe(name)
    if others := [one for one in choices if not (seen and one.order_id == seen.name)]:
        case["customers_orders"] = [one.model_dump(mode="json", exclude_defaults=True) for one in others]
    if reading := ctx.job.progress.reading:
        approved = ctx.worker.config.answers.answers
        aside = {
            "for_a_person": reading.other_requests,
            "already_answered": [approved[one].question for one in reading.answers if one in approved],
        }
        case |= {name: asked for name, asked in aside.items() if asked}
    if ctx.job.progress.cleared:
        case["cleared_by_a_person"] = True
    return opening(ctx.worker.config, ctx.worker.settings.model, case)


def _question_in(text: str, conversation: Transcript | None) -> Found:
    """The text itself is never sent: a model can say "refunded" when nothing was."""
    if asked := _NEEDS_INFO.search(text):
        return Question((asked[1] or Question.PROBLEM).lower())
    if text.endswith(("?", "？")):
        return Question.PROBLEM
    reminded = conversation and any(message["content"] == _REMINDER for message in conversation.messages)
    if "ANSWER" not in text and not reminded:
        raise ToolError(_REMINDER)
    return None
