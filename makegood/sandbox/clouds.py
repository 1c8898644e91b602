"""The routes by which the SDK's clients reach the Messages API, on Anthropic's own host and the clouds."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from makegood.sandbox.server import Json

_BEDROCK = re.compile(r"/model/([^/]+)/invoke")
_BEDROCK_ID = re.compile(r"([a-z-]+)\.anthropic\.(.+)")
_VERTEX = re.compile(r"/v1/projects/[^/]+/locations/([^/]+)/publishers/anthropic/models/([^/]+):rawPredict")


@dataclass(frozen=True)
class Route:
    """Bedrock and Vertex name the `model` in the path. A `regional` endpoint costs more."""

    platform: str
    model: str | None = None
    regional: bool = False

    def plain(self, body: Json) -> Json:
        """The request as Anthropic's own API would get it. Empty, and so refused, if it is malformed."""
        if self.model is None:
            return body
        if "model" in body or "anthropic_version" not in body:
            return {}
        return {name: value for name, value in body.items() if name != "anthropic_version"} | {
            "model": self.model
        }


def route_of(path: str) -> Route | None:
    if found := _BEDROCK.fullmatch(path):
        named = _BEDROCK_ID.fullmatch(unquote(found[1]))
        return Route("bedrock", named[2], regional=named[1] != "global") if named else None
    if found := _VERTEX.fullmatch(path):
        return Route("vertex", unquote(found[2]), regional=found[1] != "global")
    return {"/v1/messages": Route("anthropic"), "/anthropic/v1/messages": Route("foundry")}.get(path)
