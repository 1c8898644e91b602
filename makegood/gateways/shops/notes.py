"""A refund's reference and claims as a line of text, for shops whose refunds keep only a note."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from makegood.domain.orders import Claim

_NOTE = re.compile(r"makegood (\S+)(?: (.*))?", re.DOTALL)


def write(reference: str, claims: Sequence[Claim], *, longest: int) -> str:
    """Claims that do not fit are left out whole, since some of them would pass for all."""
    listed = [claim.model_dump(mode="json", exclude_defaults=not claim.items) for claim in claims]
    note = f"makegood {reference} {json.dumps(listed, separators=(',', ':'))}"
    return note if len(note) <= longest else f"makegood {reference}"


def read(note: str | None) -> dict[str, object]:
    """The refund's `reference` and `claims`, as far as the note has them."""
    if not (match := _NOTE.fullmatch(note or "")):
        return {}
    with suppress(ValueError, RecursionError):
        return {"reference": match[1], "claims": json.loads(match[2] or "")}
    return {"reference": match[1]}
