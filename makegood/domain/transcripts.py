"""What a model and its tools have said to each other so far."""

from typing import Any

from makegood.domain.base import Frozen, changed


class Transcript(Frozen):
    """Only ever appended to: the API binds a replayed turn to all that came before it."""

    model: str
    system: str
    tools: tuple[dict[str, Any], ...]
    messages: tuple[dict[str, Any], ...]
    turns: int = 0
    replayed_tokens: int = 0
    # Why a tool asked for a person. The loop stays stopped until someone clears it.
    handover: str | None = None

    def adding(self, role: str, content: object) -> "Transcript":
        return changed(self, messages=(*self.messages, {"role": role, "content": content}))
