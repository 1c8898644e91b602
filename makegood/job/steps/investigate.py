"""Investigate: a model reads the customer's words and proposes claims."""

import re

from makegood.domain.escalations import Reason
from makegood.domain.facts import Outcome, Question
from makegood.job import metered
from makegood.job.context import Run
from makegood.job.drafting.prompts import investigator_request, opening
from makegood.job.exits import Escalate
from makegood.job.steps.toolbox import Found, Toolbox
from makegood.loop.replies import Reply
from makegood.loop.tools import Conversation, ToolError, run_tools
from makegood.store.jobs.progress import Step
from makegood.store.jobs.records import event

_NEEDS_INFO = re.compile(rf"NEEDS_INFO\W*({'|'.join(Question)})?", re.IGNORECASE)
_REMINDER = "Nothing was done, and the customer cannot see this. Call a tool, or reply ANSWER or NEEDS_INFO."


def investigate(run: Run) -> None:
    if run.worker.model is None:
        raise Escalate(
            Reason.NEEDS_HUMAN, "the job states no reason, and the template writer cannot work one out"
        )
    toolbox = Toolbox(run)

    def ask(conversation: Conversation) -> Reply:
        request = investigator_request(conversation, run.settings.max_output_tokens)
        return metered.ask(run, "investigate", request)

    found = run_tools(
        run.progress.conversation or _opening(run, toolbox),
        ask=ask,
        use_tool=toolbox.use,
        conclude=lambda text: _question_in(text, run.progress.conversation),
        policy=run.stop_policy,
        save=lambda conversation: run.save(conversation=conversation),
    )

    if isinstance(found, tuple):
        order_id, claims = found
        if order_id != run.order_id:
            # A later call in the same turn read another of the customer's orders.
            toolbox.use("getOrder", {"order_id": order_id})
        reasons = ", ".join(claim.reason for claim in claims)
        _conclude(run, reasons, step=Step.DECIDE, claims=claims, inferred=True)
        return
    question = found if run.order_id else Question.ORDER
    outcome = Outcome.NEEDS_INFO if question else Outcome.ANSWERED
    _conclude(run, outcome, step=Step.CONFIRM, outcome=outcome, question=question)


def _conclude(run: Run, conclusion: str, **changes: object) -> None:
    # The conversation is kept only to be replayed, and is larger than all the rest of the job.
    run.save(event("investigated", conclusion), conversation=None, **changes)


def _opening(run: Run, toolbox: Toolbox) -> Conversation:
    case: dict[str, object] = {"customer_message": run.request.message}
    if run.request.order_id:
        case |= toolbox.describe(run.look()[0])
    if run.progress.cleared:
        case["cleared_by_a_person"] = True
    return opening(run.config, run.settings.model, case)


def _question_in(text: str, conversation: Conversation | None) -> Found:
    """The text itself is never sent: a model can say "refunded" when nothing was."""
    if asked := _NEEDS_INFO.search(text):
        return Question((asked[1] or Question.PROBLEM).lower())
    if text.endswith(("?", "？")):
        return Question.PROBLEM
    reminded = conversation and any(message["content"] == _REMINDER for message in conversation.messages)
    if "ANSWER" not in text and not reminded:
        raise ToolError(_REMINDER)
    return None
