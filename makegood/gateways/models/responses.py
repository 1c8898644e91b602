"""Reads what the Messages API answers, without trusting its shape."""

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from makegood.domain.cost import Usage
from makegood.gateways.errors import ServiceError, Upstream, may_be_retried, retry_after
from makegood.gateways.models.claude import BadRequest
from makegood.loop.replies import Reply

if TYPE_CHECKING:
    import anthropic

_ACCOUNT = {
    401: "the API key is refused",
    402: "the account is out of credit or over a spend limit",
    403: "the API key lacks permission",
    404: "no such model",
}
_OUT_OF_MONEY = re.compile(r"credit balance|(spend|usage)[ _]limit", re.IGNORECASE)
# Anthropic's, Bedrock's, and those of the gateways before Vertex and Foundry.
_REQUEST_ID_HEADERS = ("request-id", "x-amzn-requestid", "x-request-id", "apim-request-id")
_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_LONGEST_EXPLANATION = 500


def request_id(headers: Mapping[str, str], body: object) -> str | None:
    """The name by which the platform's support can find a call."""
    named = [
        *map(headers.get, _REQUEST_ID_HEADERS),
        body.get("request_id") if isinstance(body, dict) else None,
    ]
    return next((name for name in named if isinstance(name, str) and _REQUEST_ID.fullmatch(name)), None)


def refusal(error: "anthropic.APIStatusError", *, structured: bool) -> ServiceError:
    status, headers, explanation = error.status_code, error.response.headers, _explanation(error.body)
    if error.error_code:
        explanation = f"{error.error_code}: {explanation}"
    retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), may_be_retried(status))
    # Low credit and a spend limit of one's own arrive as a 400, with only their wording to go by.
    out_of_money = status in (400, 429) and _OUT_OF_MONEY.search(explanation)
    account = _ACCOUNT.get(status) or (out_of_money and _ACCOUNT[402])
    fleet_wide = bool(account) or status == 429
    failure = ServiceError(
        Upstream.MODEL,
        f"answered {status}: {account}" if account else f"answered {status}",
        status=status,
        final=not (retry or fleet_wide),
        fleet_wide=fleet_wide,
        retry_after=retry_after(headers),
        explanation=_one_line(explanation[:_LONGEST_EXPLANATION]),
        request_id=request_id(headers, error.body),
    )
    return BadRequest(**vars(failure), structured=structured) if status == 400 and failure.final else failure


def _explanation(body: object) -> str:
    """Bedrock gives the message bare, and Vertex may put its error in a list."""
    match body:
        case {"error": {"message": str(text)}} | [{"error": {"message": str(text)}}, *_]:
            return text
        case {"message": str(text)} | {"Message": str(text)}:
            return text
    return ""


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def read_usage(message: Any) -> Usage | None:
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


def read_reply(message: dict[str, Any], usage: Usage) -> Reply | None:
    blocks = message.get("content")
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        return None
    try:
        # The SDK could not replay a lone surrogate or a NaN.
        json.dumps(blocks, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        return None
    return Reply(str(message.get("stop_reason")), tuple(blocks), usage.output)
