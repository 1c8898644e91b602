"""The judge: a separate model answers each criterion of the rubric, and code computes the verdict."""

from pydantic import BaseModel, StrictBool, TypeAdapter, ValidationError

from makegood.domain.base import digest
from makegood.domain.findings import Finding
from makegood.job.context import Context
from makegood.job.drafting.wordings import Wording
from makegood.loop.refining import Checker
from makegood.loop.replies import Reply
from makegood.loop.stop import Standing, Stop, Stopped, StopReason

_TRIES = 2
_LONGEST_FEEDBACK = 400


class _Answer(BaseModel):
    passed: StrictBool
    feedback: str


_ANSWERS = TypeAdapter(dict[str, _Answer])


def judge(ctx: Context, wording: Wording) -> Checker:
    model = ctx.worker.settings.judge_model

    def check(text: str) -> list[Finding]:
        request = wording.judge_request(model, text, ctx.worker.settings.max_output_tokens)
        for _ in range(_TRIES):
            reply = ctx.calls.ask_model("judge", request)
            ctx.job.stop_policy.enforce(Standing(fault=reply.fault))
            if (findings := read_findings(reply, wording.questions(text))) is not None:
                return findings
        raise Stopped(
            Stop(StopReason.MODEL_ERROR, "the judge's answer could not be read, so the draft is unjudged")
        )

    return Checker("judge", check, basis=digest(model, *wording.judged_by))


def read_findings(reply: Reply, questions: dict[str, str]) -> list[Finding] | None:
    """None unless the reply answers every criterion, and nothing else."""
    try:
        answers = _ANSWERS.validate_json(reply.text)
    except ValidationError:
        return None
    if reply.stop_reason != "end_turn" or answers.keys() != questions.keys():
        return None
    return [
        Finding(
            check=f"judge.{name}",
            message=answer.feedback[:_LONGEST_FEEDBACK].strip() or f"The draft fails this: {questions[name]}",
            expected=questions[name],
        )
        for name, answer in answers.items()
        if not answer.passed
    ]
