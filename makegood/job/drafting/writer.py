"""The writer: a model drafts the message, knowing why each earlier draft was refused."""

from makegood.domain.base import changed
from makegood.domain.drafts import Draft
from makegood.domain.findings import Finding
from makegood.job.context import Context
from makegood.job.drafting.prompts import Briefing
from makegood.job.drafting.wordings import Wording
from makegood.loop.refining import Drafts
from makegood.loop.replies import Reply
from makegood.loop.stop import Standing

# Anything shorter could be the very sentence that the judge asked for.
_SHORTEST_ECHO = 40


def draft(ctx: Context, wording: Wording, earlier: Drafts) -> Draft:
    job, worker, facts = ctx.job, ctx.worker, wording.facts
    case: Briefing = {}
    if lessons := worker.lessons.applicable(facts.locale, facts.reasons):
        case["lessons"] = [lesson.text for lesson in lessons]
        job.note(lessons=tuple(dict.fromkeys((*job.progress.lessons, *(lesson.id for lesson in lessons)))))
    if job.progress.guidance:
        case["reviewer_note"] = job.progress.guidance
    if earlier:
        case["earlier_drafts"] = [
            {
                "text": refused.added or refused.text,
                "findings": [finding.message for finding in refused.findings],
            }
            for refused in earlier
        ]
    request = wording.writer_request(worker.settings.model, case, worker.settings.max_output_tokens)
    reply = ctx.calls.ask_model("write", request)
    job.stop_policy.enforce(Standing(fault=reply.fault))
    made = wording.draft(reply.text)
    return changed(made, defects=_defects(reply, made, earlier))


def _defects(reply: Reply, made: Draft, earlier: Drafts) -> tuple[Finding, ...]:
    if reply.stop_reason != "end_turn":
        message = "The draft stopped before its end. Write a shorter one, as plain text."
        return (Finding(check="cut_off", message=message, found=reply.stop_reason, expected="end_turn"),)
    if not made.text:
        return (Finding(check="empty", message="The draft was empty. Write the message."),)
    # The checks in code cannot know the judge's free-form feedback when they see it.
    feedback = (f.message for draft in earlier for f in draft.findings if len(f.message) >= _SHORTEST_ECHO)
    if echo := next((message for message in feedback if message in reply.text), None):
        return (
            Finding(check="placeholder", message="Act on the findings; do not copy them in.", found=echo),
        )
    return ()
