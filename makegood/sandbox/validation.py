"""Finds in a request what the real Messages API answers with a 400."""

from collections.abc import Iterator
from itertools import takewhile

from makegood.sandbox.server import Json
from makegood.sandbox.transcript import blocks, signature

# A test holds these to the SDK's, whose import takes seconds.
FIELDS = {
    "cache_control",
    "container",
    "diagnostics",
    "inference_geo",
    "max_tokens",
    "messages",
    "metadata",
    "model",
    "output_config",
    "service_tier",
    "speed",
    "stop_sequences",
    "stream",
    "system",
    "thinking",
    "tool_choice",
    "tools",
    "user_profile_id",
    "workspace_id",
}


def objection(request: Json) -> str | None:
    """Why the request is invalid, if it is."""
    try:
        return next(_parameter_faults(request), None) or next(_message_faults(request), None)
    except (AttributeError, KeyError, TypeError) as error:
        return f"The request is malformed: {error!r}"


def _parameter_faults(request: Json) -> Iterator[str]:
    for name in ("model", "max_tokens", "messages"):
        if not request.get(name):
            yield f"{name}: Field required"
    for name in sorted(request.keys() - FIELDS):
        yield f"{name}: Extra inputs are not permitted"
    if not isinstance(request["model"], str):
        yield "model: Input should be a valid string"
    if type(request["max_tokens"]) is not int or request["max_tokens"] < 1:
        yield "max_tokens: Input should be a positive integer"
    if request.get("stream"):
        yield "stream: the stand-in model does not stream"
    if "budget_tokens" in (request.get("thinking") or {}):
        yield "thinking.budget_tokens: not supported for this model"
    if (request.get("tool_choice") or {}).get("type") in ("any", "tool"):
        yield "tool_choice: forcing tool use is not supported for this model"
    for index, tool in enumerate(request.get("tools") or ()):
        if not tool["name"] or tool["input_schema"].get("type") != "object":
            yield f"tools.{index}: a tool needs a name and an input_schema of type object"
    if not all(block["text"].strip() for block in blocks(request.get("system") or None)):
        yield "system: text content blocks must be non-empty"


def _message_faults(request: Json) -> Iterator[str]:
    unanswered: list[str] = []
    for index, message in enumerate(request["messages"]):
        place, content = f"messages.{index}", blocks(message["content"])
        if message["role"] not in ("user", "assistant"):
            yield f"{place}.role: Input should be 'user' or 'assistant'"
        if not content or any(block["type"] == "text" and not block["text"].strip() for block in content):
            yield f"{place}: all messages and text content blocks must be non-empty"
        results = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        leading = {block["tool_use_id"] for block in takewhile(lambda b: b["type"] == "tool_result", content)}
        if missing := [use for use in unanswered if use not in leading]:
            yield f"{place}: `tool_use` ids were found without `tool_result` blocks right after: {missing}"
        if sorted(results) != sorted(unanswered):
            yield f"{place}: each `tool_result` must answer one `tool_use` of the previous message"
        for block in content:
            if block["type"] == "thinking" and block["signature"] != signature(
                request, index, block["thinking"]
            ):
                yield f"{place}: Invalid `signature` in `thinking` block"
        unanswered = [block["id"] for block in content if block["type"] == "tool_use"]
    if request["messages"][-1]["role"] != "user":
        yield "This model does not support assistant message prefill. End with a user message."
