"""A mail's parts, read by the standard parser within bounds."""

from __future__ import annotations

import email.errors
import itertools
from collections.abc import Iterator
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32, Policy
from typing import cast

from makegood.gateways.channels.mail import charsets, headers

MAX_PARTS = 300
MAX_DEPTH = 16
MAX_LINES = 700_000  # 50 MB of base64.
_MAX_FIELD = 4000
_MAX_PARAMETERS = 40
_MAX_FIELDS = 10_000


class Unreadable(Exception):
    """Its text is for a reviewer."""


class _Policy(Compat32):
    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        # Reading a header's parameters takes time with the square of their number.
        name, value = super().header_source_parse(sourcelines)
        return name, ";".join(value[:_MAX_FIELD].split(";")[:_MAX_PARAMETERS])

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value  # Raw 8-bit bytes stay as they are, for `headers.words`.


class Part(Message):
    depth = 0

    def attach(self, payload: Message | str) -> None:
        if self.depth >= MAX_DEPTH:
            raise Unreadable(f"The mail's parts are nested more than {MAX_DEPTH} deep.")
        if isinstance(payload, Part):
            payload.depth = self.depth + 1
        super().attach(payload)

    def children(self) -> list[Part]:
        payload = self.get_payload() if self.is_multipart() else []
        return [it for it in payload if isinstance(it, Part)]

    def every(self) -> Iterator[Part]:
        yield self
        for child in self.children():
            yield from child.every()

    def data(self) -> bytes:
        if encoding := self.get("content-transfer-encoding"):
            self.replace_header("content-transfer-encoding", encoding.strip())  # A space would defeat it.
        data = self.get_payload(decode=True)
        return data if isinstance(data, bytes) else b""

    def parameter(self, name: str, header: str = "content-type") -> str:
        try:
            value = self.get_param(name, "", header)
        except (TypeError, ValueError):  # Pieces of an RFC 2231 value that do not fit together.
            return ""
        if isinstance(value, tuple):
            return charsets.one_line(charsets.decode(value[2].encode("latin-1", "replace"), value[0]))
        return headers.words(value)

    def name(self) -> str:
        """Its file name, without any folder."""
        name = self.parameter("filename", "content-disposition") or self.parameter("name")
        return name.replace("\\", "/").rpartition("/")[2][-200:]

    def content_id(self) -> str:
        return self.get("content-id", "").strip().strip("<>")

    def damaged(self) -> bool:
        """Cut short, or not in the form that it claims. Ask after `data`, which finds bad base64."""
        harmless = (
            email.errors.InvalidBase64PaddingDefect,
            email.errors.InvalidMultipartContentTransferEncodingDefect,
            email.errors.MissingHeaderBodySeparatorDefect,
        )
        return any(not isinstance(defect, harmless) for defect in self.defects)


def read(raw: bytes) -> Part:
    if raw.count(b"\n") + raw.count(b"\r") - raw.count(b"\r\n") > MAX_LINES:
        raise Unreadable(f"The mail has more than {MAX_LINES:,} lines.")
    parts, fields = itertools.count(), itertools.count(1)

    class Counted(Part):
        def __init__(self, policy: Policy[Message]) -> None:
            if next(parts) > MAX_PARTS:
                raise Unreadable(f"The mail has more than {MAX_PARTS} parts.")
            super().__init__(policy)

        def set_raw(self, name: str, value: str) -> None:
            if next(fields) > _MAX_FIELDS:
                raise Unreadable(f"The mail has more than {_MAX_FIELDS:,} headers.")
            super().set_raw(name, value)

    mail = BytesParser(policy=_Policy(message_factory=Counted)).parsebytes(raw)
    return cast(Part, mail)
