"""Reads the parts of a Messages API request."""

import hashlib
import json
from typing import Any, Literal

from makegood.sandbox.server import Json

Role = Literal["reader", "investigator", "writer", "judge"]


def blocks(content: Any) -> list[Json]:
    """Content as a list of blocks, whichever way it was written."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def text_of(content: Any) -> str:
    return "".join(block["text"] for block in blocks(content) if block["type"] == "text")


def json_in(content: Any) -> Json:
    """The JSON object that the content holds; empty if it holds none."""
    try:
        value = json.loads(text_of(content))
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def task_of(request: Json) -> Json:
    return json_in(request["messages"][0]["content"])


def output_format(request: Json) -> Json | None:
    return (request.get("output_config") or {}).get("format")


def role_of(request: Json) -> Role:
    if request.get("tools"):
        return "investigator"
    if not (shape := output_format(request)):
        return "writer"
    return "reader" if "other_requests" in shape["schema"].get("properties", ()) else "judge"


def fingerprint(*parts: list[Json]) -> str:
    """A hash of lists of blocks. Cache marks may move without changing it."""
    bare = [[{k: v for k, v in block.items() if k != "cache_control"} for block in part] for part in parts]
    return hashlib.sha256(json.dumps(bare, sort_keys=True).encode()).hexdigest()


def signature(request: Json, position: int, thinking: str) -> str:
    """Binds a thought in the message at `position` to everything that came before it."""
    earlier = [blocks(message["content"]) for message in request["messages"][:position]]
    system, tools = blocks(request.get("system")), blocks(request.get("tools"))
    return fingerprint(system, tools, *earlier, blocks(thinking))
