"""The stand-in model's own token count and prices, against which makegood's ledger is checked."""

import json
import time
from dataclasses import dataclass, replace
from decimal import Decimal

from makegood.sandbox.replies import Reply
from makegood.sandbox.server import Json
from makegood.sandbox.transcript import blocks, fingerprint, output_format

_BYTES_PER_TOKEN = 4
_SHORTEST_CACHED_PREFIX = 512
_CACHE_SECONDS = {"5m": 300, "1h": 3600}


@dataclass(frozen=True)
class Price:
    """USD per million tokens."""

    input: str
    output: str
    write_5m: str
    write_1h: str
    read: str
    long_prompt_factor: int = 1


PRICES = {
    "claude-haiku-5-5": Price("0.10", "0.50", "0.125", "0.20", "0.01", long_prompt_factor=5),
    "claude-sonnet-5-5": Price("2", "10", "2.50", "4", "0.10"),
    "claude-opus-5-5": Price("4", "20", "5", "8", "0.20"),
    "claude-opus-4-8": Price("5", "25", "6.25", "10", "0.50"),
}


def cost_usd(price: Price, usage: Json, *, regional: bool = False) -> Decimal:
    fresh = usage["input_tokens"]
    written = usage.get("cache_creation_input_tokens") or 0
    for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    read = usage.get("cache_read_input_tokens") or 0
    cost: Decimal = (
        Decimal(price.input) * fresh
        + Decimal(price.write_5m) * (written - for_an_hour)
        + Decimal(price.write_1h) * for_an_hour
        + Decimal(price.read) * read
        + Decimal(price.output) * usage["output_tokens"]
    )
    if fresh + written + read > 100_000:
        cost *= price.long_prompt_factor
    if regional or usage.get("inference_geo") == "us":
        cost *= Decimal("1.1")
    return cost.scaleb(-6)


def _bytes(block: Json) -> bytes:
    text = block.get("text", block.get("thinking"))
    return (text if isinstance(text, str) else json.dumps(block, ensure_ascii=False)).encode(errors="replace")


def tokens(content: list[Json]) -> int:
    return sum(-(-len(_bytes(block)) // _BYTES_PER_TOKEN) for block in content)


def prompt_tokens(request: Json) -> int:
    parts = [request.get("tools"), request.get("system"), *(m["content"] for m in request["messages"])]
    return sum(tokens(blocks(part)) for part in parts) + tokens([f] if (f := output_format(request)) else [])


def cut_to(max_tokens: int, reply: Reply) -> tuple[Reply, int]:
    """As much of the reply as fits, and its output tokens."""
    kept: list[Json] = []
    left = max_tokens
    for block in reply.content:
        if (needed := tokens([block])) > left:
            if left and block["type"] in ("text", "thinking"):
                start = _bytes(block)[: left * _BYTES_PER_TOKEN].decode(errors="ignore")
                kept.append({**block, block["type"]: start})
            return replace(reply, content=kept, stop_reason="max_tokens"), max_tokens
        kept.append(block)
        left -= needed
    return reply, max_tokens - left


class PromptCache:
    """Caches the tools and the system prompt, up to each system block that has `cache_control`."""

    def __init__(self) -> None:
        self._expiry: dict[tuple[str, str], float] = {}

    def input_usage(self, request: Json) -> Json:
        """How the prompt splits into tokens that are fresh, written to the cache and read from it."""
        now = time.monotonic()
        prefix = blocks(request.get("tools"))
        written = dict.fromkeys(_CACHE_SECONDS, 0)
        read = covered = 0
        for block in blocks(request.get("system")):
            prefix.append(block)
            if not block.get("cache_control") or (size := tokens(prefix)) < _SHORTEST_CACHED_PREFIX:
                continue
            ttl = "1h" if block["cache_control"].get("ttl") == "1h" else "5m"
            key = (request["model"], fingerprint(prefix))
            if self._expiry.get(key, 0) > now:
                read, written = size, dict.fromkeys(written, 0)
            else:
                written[ttl] += size - covered
            self._expiry[key] = now + _CACHE_SECONDS[ttl]
            covered = size
        return {
            "input_tokens": prompt_tokens(request) - covered,
            "cache_creation_input_tokens": sum(written.values()),
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": count for ttl, count in written.items()},
            "cache_read_input_tokens": read,
        }
