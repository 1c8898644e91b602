"""A refund's reference, order and claims, within Stripe's limits: 50 values of 500 characters."""

import json
from collections.abc import Mapping, Sequence

from makegood.domain.base import digest
from makegood.domain.orders import Claim

REFERENCE = "makegood_reference"
ORDER = "makegood_order"
_CLAIMS = "makegood_claims_{}"
_DIGEST = "makegood_claims_digest"
_PART_LENGTH = 500
# This leaves a few values for the account's other tools.
_MOST_PARTS = 40


def write(reference: str, order_id: str, claims: Sequence[Claim]) -> dict[str, str]:
    """Claims that do not fit are left out whole, since a shortened list would be a wrong one."""
    metadata = {REFERENCE: reference, ORDER: order_id}
    text = json.dumps([claim.model_dump(mode="json") for claim in claims], separators=(",", ":"))
    parts = [text[start : start + _PART_LENGTH] for start in range(0, len(text), _PART_LENGTH)]
    if len(parts) > _MOST_PARTS:
        return metadata
    return metadata | {_CLAIMS.format(n): part for n, part in enumerate(parts)} | {_DIGEST: digest(text)}


def claims_in(metadata: Mapping[str, str]) -> object:
    """None unless they are just as they were written. Anyone at the Dashboard can edit metadata."""
    text = "".join(metadata.get(_CLAIMS.format(n), "") for n in range(_MOST_PARTS))
    return json.loads(text) if metadata.get(_DIGEST) == digest(text) else None
