"""Reads one e-mail: bytes in, a value out. It touches no network and stores nothing."""

from __future__ import annotations

import email
import email.policy
import email.utils
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import Message
from enum import StrEnum

from makegood.gateways.channels.mail import authentication, charsets

_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_SIGNATURES = {
    rb"\xff\xd8\xff": "image/jpeg",
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"....ftyp(?:hei[cx]|mif1)": "image/heic",
}


class Kind(StrEnum):
    PERSON = "person"
    BOUNCE = "bounce"  # A mail could not be delivered, and no more tries will be made.
    AUTOMATIC = "automatic"  # Out-of-office notices, receipts, notices of delay and other machines.
    LIST = "list"


@dataclass(frozen=True)
class Photo:
    name: str
    media_type: str  # By its content, whatever the mail calls it.
    size: int  # In bytes.


@dataclass(frozen=True)
class Parsed:
    """What one mail says. Every id is in its angle brackets, as a header has it."""

    sender: str | None = None  # The one address in From, in lower case.
    vouched: bool = False  # The named server vouches for the sender's domain.
    message_id: str | None = None
    references: tuple[str, ...] = ()  # Oldest first, so In-Reply-To is last.
    subject: str = ""
    date: datetime | None = None  # In UTC, by the sender's clock.
    text: str = ""  # The new words only.
    photos: tuple[Photo, ...] = ()
    other_attachments: tuple[str, ...] = ()
    kind: Kind = Kind.PERSON
    bounced: tuple[str, ...] = ()  # The ids of the mails that a bounce is about.
    fault: str | None = None  # For a reviewer: why the rest may be incomplete or wrong.


def parse(raw: bytes, *, authserv: str) -> Parsed:
    """Never raises. `authserv` names the server whose Authentication-Results header is believed."""
    try:
        return _parse(email.message_from_bytes(raw, policy=email.policy.default), authserv)
    except Exception:
        return Parsed(fault="The mail is malformed and could not be read.")


def photo(raw: bytes, number: int) -> tuple[bytes, str] | None:
    """The bytes and media type of `parse(raw).photos[number]`, so counted from 0."""
    try:
        found = list(_photos(email.message_from_bytes(raw, policy=email.policy.default)))
    except Exception:
        return None
    return found[number][1:] if 0 <= number < len(found) else None


def _parse(message: Message, authserv: str) -> Parsed:
    addresses = email.utils.getaddresses([str(value) for value in message.get_all("from", [])])
    sender = addresses[0][1].lower() if len(addresses) == 1 and "@" in addresses[0][1] else None
    fields = [(name.lower(), value) for name, value in message.raw_items()]
    when = email.utils.parsedate_tz(str(message.get("date", "")))
    kind = _kind(message, sender or "")
    ids = _ID.findall(f"{message.get('references', '')} {message.get('in-reply-to', '')}")
    returned = re.findall(rf"(?im)^message-id:\s*({_ID.pattern})", message.as_string().partition("\n\n")[2])
    photos = tuple(Photo(name, media_type, len(data)) for name, data, media_type in _photos(message))
    names = (charsets.one_line(part.get_filename() or "") for part in message.walk())
    return Parsed(
        sender=sender,
        vouched=sender is not None and authentication.vouched(fields, sender.partition("@")[2], authserv),
        message_id=next(iter(_ID.findall(str(message.get("message-id", "")))), None),
        references=tuple(dict.fromkeys(ids)),
        subject=charsets.one_line(str(message.get("subject", ""))),
        date=datetime.fromtimestamp(email.utils.mktime_tz(when), UTC) if when else None,
        text=_text(message),
        photos=photos,
        other_attachments=tuple(name for name in names if name and all(name != it.name for it in photos)),
        kind=kind,
        bounced=tuple(dict.fromkeys(returned or ids[-1:])) if kind is Kind.BOUNCE else (),
        fault=None if sender else "The mail does not name exactly one sender.",
    )


def _kind(message: Message, sender: str) -> Kind:
    if message.get_param("report-type") == "delivery-status" or sender.startswith("mailer-daemon@"):
        delayed = re.search(r"(?im)^action: *delayed", message.as_string())
        return Kind.AUTOMATIC if delayed else Kind.BOUNCE
    if str(message.get("auto-submitted", "no")).lower() != "no" or "x-autoreply" in message:
        return Kind.AUTOMATIC
    return Kind.LIST if "list-id" in message or "list-unsubscribe" in message else Kind.PERSON


def _text(message: Message) -> str:
    for media_type in ("text/plain", "text/html"):
        for part in message.walk():
            data = part.get_payload(decode=True)
            if part.get_content_type() == media_type and isinstance(data, bytes):
                text = charsets.printable(charsets.decode(data, part.get_content_charset()))
                if media_type == "text/html":
                    text = html.unescape(re.sub(r"<[^<>]*>", " ", text))
                return "\n".join(line for line in text.split("\n") if not line.startswith(">")).strip()
    return ""


def _photos(message: Message) -> Iterator[tuple[str, bytes, str]]:
    for part in message.walk():
        data = part.get_payload(decode=True)
        for signature, media_type in _SIGNATURES.items():
            if isinstance(data, bytes) and re.match(signature, data, re.DOTALL):
                yield charsets.one_line(part.get_filename() or "photo"), data, media_type
