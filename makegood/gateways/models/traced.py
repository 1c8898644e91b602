"""A span for each model call, by OpenTelemetry's conventions for generative AI."""

from opentelemetry.trace import SpanKind

from makegood.gateways import tracing
from makegood.gateways.models.claude import Answer, Model, Request

_PROVIDERS = {"bedrock": "aws.bedrock", "vertex": "gcp.vertex_ai", "foundry": "azure.ai.inference"}


def traced_call(model: Model, request: Request, *, platform: str, step: str) -> Answer:
    asked: dict[str, str | int] = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(platform, platform),
        "gen_ai.request.model": request.model,
        "gen_ai.request.max_tokens": request.max_tokens,
        "makegood.model.step": step,
    }
    with tracing.span(f"chat {request.model}", asked, kind=SpanKind.CLIENT) as span:
        answer = model.call(request)
        usage = answer.usage
        span.set_attributes(
            {
                "gen_ai.usage.input_tokens": usage.prompt,
                "gen_ai.usage.output_tokens": usage.output,
                "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
                "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_5m + usage.cache_write_1h,
                "gen_ai.response.finish_reasons": [str(answer.reply.stop_reason)] if answer.reply else [],
            }
        )
        if answer.request_id:
            span.set_attribute("anthropic.request.id", answer.request_id)
        return answer
