"""Claude, through the Anthropic SDK."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import httpx2
from pydantic import SecretStr, ValidationError
from pydantic_core import to_json

from makegood.domain.cost import Usage
from makegood.gateways.clients import HttpClient
from makegood.gateways.errors import ServiceError, Upstream, may_be_retried, retry_after, transport_failure
from makegood.loop.replies import Block, Reply

# The SDK takes a second to import, which a worker with no model, or with a bad setting, need not wait for.
if TYPE_CHECKING:
    import anthropic

_ACCOUNT = {
    401: "the API key is refused",
    402: "the account is out of credit or over a spend limit",
    403: "the API key lacks permission",
    404: "no such model",
}
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_OUT_OF_MONEY = re.compile(r"credit balance|(spend|usage)[ _]limit", re.IGNORECASE)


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

    @cached_property
    def body(self) -> bytes:
        output: dict[str, Any] = {"effort": "low"}
        if self.schema:
            output["format"] = {"type": "json_schema", "schema": self.schema}
        body = {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "system": [{"type": "text", "text": self.system, "cache_control": {"type": "ephemeral"}}],
            "messages": list(self.messages),
            "output_config": output,
            **({"tools": list(self.tools)} if self.tools else {}),
        }
        return to_json(body)

    def most_prompt_tokens(self) -> int:
        return len(self.body) + self.replayed_tokens


def as_data(value: object) -> str:
    """JSON for a prompt. Whatever a customer wrote stays inside its string."""
    return _COMPACT.encode(value)


def asking(value: object) -> tuple[Block, ...]:
    return ({"role": "user", "content": as_data(value)},)


def output_schema(schema: Block) -> Block:
    import anthropic

    return anthropic.transform_schema(schema)


@dataclass(frozen=True)
class Answer:
    """What was billed, and the reply, which is None if the rest could not be read."""

    usage: Usage
    reply: Reply | None


class Model:
    def __init__(self, api_key: SecretStr, base_url: str | None, timeout: float) -> None:
        import anthropic

        base_url = base_url or "https://api.anthropic.com"
        self._url = f"{base_url.rstrip('/')}/v1/messages"
        # The SDK's own retries would be billed behind the ledger's back.
        self._client = anthropic.Anthropic(
            api_key=api_key.get_secret_value(),
            base_url=base_url,
            timeout=timeout,
            max_retries=0,
            http_client=HttpClient(timeout, follow_redirects=True),
        )

    def call(self, request: Request) -> Answer:
        import anthropic

        try:
            # Not `messages.create`: the bytes sent are then the very ones that were reserved for.
            content = self._client.post(self._url, cast_to=httpx2.Response, content=request.body).read()
            message = json.loads(content)
        except anthropic.APIStatusError as error:
            raise _refusal(error) from None
        except anthropic.APIConnectionError as error:
            raise transport_failure(Upstream.MODEL, error.__cause__) from None
        except (ValueError, RecursionError):
            message = None
        if (usage := _usage(message)) is None:
            raise ServiceError(Upstream.MODEL, "reply unreadable", unknown=True)
        return Answer(usage, _reply(message, usage))


def _refusal(error: "anthropic.APIStatusError") -> ServiceError:
    status, headers, explanation = error.status_code, error.response.headers, str(error.api_message or "")
    retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), may_be_retried(status))
    # Low credit and a spend limit of one's own arrive as a 400, with only their wording to go by.
    out_of_money = status in (400, 429) and _OUT_OF_MONEY.search(f"{error.error_code} {explanation}")
    account = _ACCOUNT.get(status) or (out_of_money and _ACCOUNT[402])
    fleet_wide = bool(account) or status == 429
    return ServiceError(
        Upstream.MODEL,
        f"answered {status}: {account}" if account else f"answered {status}",
        status=status,
        final=not (retry or fleet_wide),
        fleet_wide=fleet_wide,
        retry_after=retry_after(headers),
        explanation=explanation[:200],
        request_id=headers.get("request-id"),
    )


def _usage(message: Any) -> Usage | None:
    try:
        usage = message["usage"]
        written = usage.get("cache_creation_input_tokens") or 0
        for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        return Usage(
            input=usage["input_tokens"],
            output=usage["output_tokens"],
            cache_write_5m=written - for_an_hour,
            cache_write_1h=for_an_hour,
            cache_read=usage.get("cache_read_input_tokens") or 0,
            region=usage.get("inference_geo"),
        )
    except (AttributeError, KeyError, TypeError, ValidationError):
        return None


def _reply(message: dict[str, Any], usage: Usage) -> Reply | None:
    blocks = message.get("content")
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        return None
    try:
        as_data(blocks).encode()
    except UnicodeEncodeError:
        return None
    return Reply(str(message.get("stop_reason")), tuple(blocks), usage.output)
