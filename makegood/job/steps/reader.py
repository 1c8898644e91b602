"""The reader: the cheaper model reads the customer's message, once."""

from contextlib import suppress

from pydantic import ValidationError

from makegood.domain.jobs import JobRequest
from makegood.domain.readings import Concern, ReadersAnswer, Reading, Wish
from makegood.gateways.models.claude import Request, asking, output_schema
from makegood.job.context import Context
from makegood.job.drafting.prompts import THINKING_TOKENS
from makegood.settings.config import Config

_TRIES = 2
# A few quotes, in a script that takes several tokens a word.
_READING_TOKENS = 400


def read_message(ctx: Context, message: str) -> Reading | None:
    """None if the model gives no answer that can be read."""
    config, settings = ctx.worker.config, ctx.worker.settings
    replied = ctx.thread.turns.last_reply
    request = reader_request(
        config,
        settings.judge_model,
        ctx.job.request,
        settings.max_output_tokens,
        last_reply=replied.progress.reply if replied else None,
        is_mail=ctx.job.lease.record.mail is not None,
    )
    for _ in range(_TRIES):
        reply = ctx.calls.ask_model("read", request)
        with suppress(ValidationError):
            if reply.stop_reason == "end_turn":
                return ReadersAnswer.model_validate_json(reply.text).verified(message, config.answers.answers)
    return None


def reader_request(
    config: Config,
    model: str,
    job: JobRequest,
    max_tokens: int | None,
    *,
    last_reply: str | None = None,
    is_mail: bool = False,
) -> Request:
    text = {"type": "string"}
    properties: dict[str, object] = {
        "language": text,
        "concern": text | {"enum": list(Concern)},
        "wants": text | {"enum": list(Wish)},
        "name": text,
        "other_requests": {"type": "array", "items": text},
    }
    case = {"order_id": job.order_id, "customer_message": job.message}
    if last_reply:
        case = {"our_last_reply": last_reply, **case}
    if not job.order_id:
        properties["order_number"] = text
    if is_mail:
        properties["unrelated_topic"] = text
    approved = {answer_id: answer.question for answer_id, answer in config.answers.answers.items()}
    if approved:
        properties["answers"] = {"type": "array", "items": text | {"enum": list(approved)}}
    return Request(
        model=model,
        system=config.prompts.reader,
        messages=asking({"approved_answers": approved, **case} if approved else case),
        schema=output_schema({"type": "object", "properties": properties, "required": list(properties)}),
        max_tokens=max_tokens or THINKING_TOKENS + _READING_TOKENS,
    )
