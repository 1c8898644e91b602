"""Bytes to text, for mail whose charset label is missing, wrong or narrower than what was written."""

from __future__ import annotations

import re

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff\u202a-\u202e\u2066-\u2069]")
_BREAKS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")


def decode(data: bytes, label: str | None) -> str:
    try:
        return data.decode(label or "utf-8", "replace")
    except (LookupError, ValueError):
        return data.decode("utf-8", "replace")


def printable(text: str) -> str:
    """The text with plain line ends, and without control characters or halves of surrogate pairs."""
    return _CONTROLS.sub("", _BREAKS.sub("\n", text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
