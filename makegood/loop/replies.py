"""A model's reply, as the loops see it."""

from dataclasses import dataclass
from typing import Any

Block = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """`blocks` are as the API sent them, so that they can be replayed untouched."""

    stop_reason: str
    blocks: tuple[Block, ...]
    output_tokens: int = 0

    @property
    def text(self) -> str:
        texts = (block.get("text") for block in self.blocks if block.get("type") == "text")
        return "".join(text for text in texts if isinstance(text, str)).strip()

    @property
    def fault(self) -> str | None:
        """Why asking again would not help, if the stop reason says so."""
        match self.stop_reason:
            case "refusal":
                return "the model refused the request"
            case "model_context_window_exceeded":
                return "the request does not fit the model's context window"
        return None
