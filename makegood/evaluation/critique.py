"""Self-Refine: the writer reviews its own draft, in its own conversation, and nothing else does."""

from dataclasses import replace

from makegood.domain.findings import Finding
from makegood.gateways.models.claude import asking
from makegood.job.context import Context
from makegood.job.drafting.judge import read_findings
from makegood.job.drafting.prompts import briefing, judge_request
from makegood.loop.refining import Checker
from makegood.loop.stop import Standing, Stop, Stopped, StopReason

_ASK = (
    "Now review your own message. Check every figure against `facts`, then answer each question. "
    "Where it fails one, say in `feedback` what to change."
)


def self_critique(ctx: Context) -> Checker:
    config, facts, settings = ctx.worker.config, ctx.job.progress.facts, ctx.worker.settings
    assert facts
    case = briefing(facts, ctx.job.request.message) | {"wording": config.verifier.wording(facts)}
    questions = config.rubric.questions
    ask = "\n".join([_ASK, *(f"- {name}: {question}" for name, question in questions.items())])

    def check(text: str) -> list[Finding]:
        request = replace(
            judge_request(config, settings.model, case, settings.max_output_tokens),
            system=config.prompts.writer,
            messages=(
                *asking(case),
                {"role": "assistant", "content": text},
                {"role": "user", "content": ask},
            ),
        )
        reply = ctx.calls.ask_model("critique", request)
        ctx.job.stop_policy.enforce(Standing(fault=reply.fault))
        if (findings := read_findings(reply, questions)) is None:
            raise Stopped(Stop(StopReason.MODEL_ERROR, "the writer's critique could not be read"))
        return findings

    return Checker("self", check)
