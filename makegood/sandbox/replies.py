"""What the stand-in model says, before it is signed, cut to length and billed."""

from dataclasses import dataclass

from makegood.sandbox.server import Json


@dataclass(frozen=True)
class Reply:
    """`usage`, if given, is reported and billed in place of what was counted."""

    content: list[Json]
    stop_reason: str = "end_turn"
    usage: Json | None = None


def says(text: str, stop_reason: str = "end_turn") -> Reply:
    return Reply([{"type": "text", "text": text}], stop_reason)


def calls(*uses: tuple[str, Json]) -> Reply:
    """A turn that uses tools, each given as (name, input). The server adds their ids."""
    return Reply([{"type": "tool_use", "name": name, "input": given} for name, given in uses], "tool_use")
