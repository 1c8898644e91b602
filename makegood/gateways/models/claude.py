"""What makegood asks of Claude, and what it gets back, wherever Claude is hosted."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from pydantic_core import to_json

from makegood.domain.cost import Usage
from makegood.gateways.errors import ServiceError
from makegood.loop.replies import Block, Reply

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_SMALLEST_SCHEMA = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}


@dataclass(frozen=True, kw_only=True)
class Request:
    model: str
    system: str
    messages: tuple[Block, ...]
    max_tokens: int
    tools: tuple[Block, ...] = ()
    schema: Block | None = None
    # Replayed thinking is billed by its tokens, of which its bytes show only a part.
    replayed_tokens: int = 0

    def parameters(self, *, effort: bool = True) -> dict[str, Any]:
        """For `messages.create`."""
        output: dict[str, Any] = {"effort": "low"} if effort else {}
        if self.schema:
            output["format"] = {"type": "json_schema", "schema": self.schema}
        return {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "system": [{"type": "text", "text": self.system, "cache_control": {"type": "ephemeral"}}],
            "messages": list(self.messages),
            **({"output_config": output} if output else {}),
            **({"tools": list(self.tools)} if self.tools else {}),
        }

    @cached_property
    def body(self) -> bytes:
        """The request as JSON. The SDK's own encoding holds the same text."""
        return to_json(self.parameters())

    def most_prompt_tokens(self) -> int:
        return len(self.body) + self.replayed_tokens


def as_data(value: object) -> str:
    """JSON for a prompt. Whatever a customer wrote stays inside its string."""
    return _COMPACT.encode(value)


def asking(value: object) -> tuple[Block, ...]:
    return ({"role": "user", "content": as_data(value)},)


def probe_request(model: str, *, structured: bool) -> Request:
    """A call of one token that is no job's. An account may be refused structured output alone."""
    schema = _SMALLEST_SCHEMA if structured else None
    return Request(model=model, system="Reply OK.", messages=asking("Hello"), max_tokens=1, schema=schema)


def output_schema(schema: Block) -> Block:
    # The SDK takes a second to import, which a worker with no model need not wait for.
    import anthropic

    return anthropic.transform_schema(schema)


@dataclass(frozen=True)
class Answer:
    """What was billed, and the reply, which is None if the rest could not be read."""

    usage: Usage
    reply: Reply | None
    request_id: str | None = None


@dataclass
class BadRequest(ServiceError):
    """A 400, which may be about this request or about the whole account. Only a probe can tell."""

    structured: bool = False


class Model(Protocol):
    def call(self, request: Request) -> Answer:
        """Makes at most one call that is billed. Raises `ServiceError`."""
