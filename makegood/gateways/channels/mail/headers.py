"""A mail's own headers. Who sent it is read strictly, and everything else leniently."""

from __future__ import annotations

import email.utils
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header

from makegood.gateways.channels.mail import charsets

MAX_BYTES = 256_000
_MAX_VALUE = 4000

_FIELD = re.compile(r"([!-9;-~]+)[ \t]*:(.*)", re.DOTALL)
_ID = re.compile(r"<([!-;=?-~]{1,250})>")
_BARE_ID = re.compile(r"[!-;=?-~]{1,250}")
_WORD = r"=\?[^?\s]{1,40}\?[bq]\?[^?]*\?="
_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD})*", re.IGNORECASE | re.ASCII)
_ASIDE = re.compile(r'"(?:[^"\\]|\\.)*"|\([^()"\\]*\)')
_ADDRESS = re.compile(r'[^\x00-\x20\x7f"(),:;<>@\[\\\]]{1,64}@[^\x00-,/:-@\[-`{-\x7f]{1,253}')
_MAILBOX = re.compile(r'([^<>"()]*)<([^<>]*)>')


@dataclass(frozen=True)
class Headers:
    fields: tuple[tuple[str, str], ...]  # From the top: lower-cased names, and unfolded, undecoded values.
    well_formed: bool

    @classmethod
    def read(cls, raw: bytes) -> Headers:
        """Not by the standard parser, which stops at a bad line and so misses a second From below it."""
        head = re.split(rb"(?:^|\n)\r?\n", raw[: MAX_BYTES + 4], maxsplit=1)[0]
        text = head.decode("ascii", "surrogateescape").replace("\r\n", "\n").rstrip("\r\n")
        lines = re.sub(r"\n(?=[ \t])", "", text).split("\n")
        if lines[0].startswith("From ") and not _FIELD.match(lines[0]):
            del lines[0]  # The separator of an mbox file.
        found = [_FIELD.match(line) for line in lines]
        fields = tuple((it[1].lower(), it[2].strip()) for it in found if it)
        return cls(fields, all(found) and "\r" not in text and len(head) <= MAX_BYTES)

    def __contains__(self, name: str) -> bool:
        return bool(self.every(name))

    def every(self, name: str) -> list[str]:
        return [value for field, value in self.fields if field == name]

    def first(self, name: str) -> str:
        return next(iter(self.every(name)), "")[:_MAX_VALUE]

    def sender(self) -> str | None:
        """None unless there is one From, and it can be read as one address only."""
        values = self.every("from")
        if len(values) != 1 or len(values[0]) > _MAX_VALUE:
            return None
        # Neither stand-in can be part of an address, so none is pieced together around a comment or quote.
        bare = _ASIDE.sub(lambda aside: " " if aside[0][0] == "(" else ",", values[0]).strip()
        name, address = it.groups() if (it := _MAILBOX.fullmatch(bare)) else ("", bare)
        address = address.strip()
        if "@" in name and name.strip().lower() != address.lower():
            return None
        if not _ADDRESS.fullmatch(address) or "=?" in address:
            return None
        # Only ASCII is lowered: Unicode would turn the Kelvin sign into somebody else's k.
        address = _bytes(address).lower().decode("utf-8", "replace")
        return address if address.isprintable() and "\ufffd" not in address else None

    def domains(self, *names: str) -> set[str]:
        return {domain for name in names for domain in domains(self.first(name))}

    def message_id(self) -> str | None:
        return next(iter(ids(self.first("message-id"))), None)

    def references(self) -> tuple[str, ...]:
        parents = ids(self.first("in-reply-to"))
        earlier = [it for it in ids(" ".join(self.every("references"))) if it not in parents]
        found = list(dict.fromkeys(earlier + parents))
        return (*found[:1], *found[1:][-99:])  # The thread's first, and its latest.

    def date(self) -> datetime | None:
        try:
            when = email.utils.parsedate_to_datetime(self.first("date"))
            return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
        except (ValueError, OverflowError, IndexError):
            return None


def ids(value: str) -> list[str]:
    found = _ID.findall(value) or [it for it in [value] if "@" in it and _BARE_ID.fullmatch(it)]
    return [f"<{it}>" for it in found]


def domains(text: str) -> set[str]:
    return {it.lower() for it in re.findall(r"@([\w-]+(?:\.[\w-]+)+)", text)}


def words(value: str, charset: str | None = None) -> str:
    """A header's value as one line of text. Raw 8-bit bytes in it are tried in the body's `charset`."""
    text = charsets.decode(_bytes(value[:_MAX_VALUE]), charset)
    return charsets.one_line(_WORDS.sub(_encoded_words, text))


def _encoded_words(run: re.Match[str]) -> str:
    """Neighbours are decoded together, since some clients split a character between them."""
    try:
        pieces = decode_header(run[0]) if run[0].isascii() else [(run[0], None)]
    except HeaderParseError:
        return run[0]
    return "".join(
        charsets.decode(piece, (label or "").partition("*")[0]) if isinstance(piece, bytes) else piece
        for piece, label in pieces
    )


def _bytes(value: str) -> bytes:
    return value.encode("utf-8", "surrogateescape")
