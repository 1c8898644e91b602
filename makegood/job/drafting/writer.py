"""The writer: a model drafts the message, knowing why each earlier draft was refused."""

from makegood.domain.facts import Facts
from makegood.domain.findings import Finding
from makegood.job import metered
from makegood.job.context import Run
from makegood.job.drafting.prompts import briefing, writer_request
from makegood.loop.refining import Draft, Drafts
from makegood.loop.replies import Reply
from makegood.loop.stop import Standing

# Anything shorter could be the very sentence that the judge asked for.
_SHORTEST_ECHO = 40


def draft(run: Run, facts: Facts, earlier: Drafts) -> Draft:
    case = briefing(facts, run.request.message) | {"wording": run.config.verifier.wording(facts)}
    if run.glance.any_lessons and (lessons := run.worker.lessons.applicable(facts.locale, facts.reasons)):
        case["lessons"] = [lesson.text for lesson in lessons]
        run.note(lessons=tuple(dict.fromkeys((*run.progress.lessons, *(lesson.id for lesson in lessons)))))
    if run.progress.guidance:
        case["reviewer_note"] = run.progress.guidance
    if earlier:
        case["earlier_drafts"] = [
            {"text": refused.text, "findings": [finding.message for finding in refused.findings]}
            for refused in earlier
        ]
    request = writer_request(run.config, run.settings.model, case, run.settings.max_output_tokens)
    reply = metered.ask(run, "write", request)
    run.stop_policy.enforce(Standing(fault=reply.fault))
    return Draft(text=reply.text, defects=_defects(reply, earlier))


def _defects(reply: Reply, earlier: Drafts) -> tuple[Finding, ...]:
    if reply.stop_reason != "end_turn":
        message = "The draft stopped before its end. Write a shorter one, as plain text."
        return (Finding(check="cut_off", message=message, found=reply.stop_reason, expected="end_turn"),)
    if not reply.text:
        return (Finding(check="empty", message="The draft was empty. Write the message."),)
    # The checks in code cannot know the judge's free-form feedback when they see it.
    feedback = (f.message for draft in earlier for f in draft.findings if len(f.message) >= _SHORTEST_ECHO)
    if echo := next((message for message in feedback if message in reply.text), None):
        return (
            Finding(check="placeholder", message="Act on the findings; do not copy them in.", found=echo),
        )
    return ()
