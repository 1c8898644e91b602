"""Reads one e-mail: bytes in, a value out. It touches no network and stores nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from makegood.domain.jobs import MAX_MESSAGE_CHARACTERS
from makegood.gateways.channels.mail import authentication, contents, headers, machines, mime, quotes
from makegood.gateways.channels.mail.headers import Headers
from makegood.gateways.channels.mail.machines import Kind

__all__ = ["Kind", "Parsed", "Photo", "parse", "photo"]

_MAX_SUBJECT = 500
_MALFORMED = "The mail is malformed and could not be read."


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


def parse(raw: bytes, *, authserv: str, address: str = "", sent: Sequence[str] = ()) -> Parsed:
    """Never raises: what cannot be read is a `fault`.

    `authserv` names the server whose Authentication-Results header is believed. `address` is the shop's own.
    `sent` are the shop's earlier texts in the thread, by which words typed into unmarked history are found.
    """
    parsed = Parsed()
    try:
        head = Headers.read(raw)
        parsed = _from_headers(head, authserv, address)
        return _with_body(parsed, head, mime.read(raw), address, sent)
    except mime.Unreadable as error:
        return replace(parsed, fault=str(error))
    except Exception as error:  # The standard parser raises many kinds, and no mail may stop the reader.
        return replace(parsed, fault=f"{_MALFORMED} ({type(error).__name__})")


def photo(raw: bytes, number: int) -> tuple[bytes, str] | None:
    """The bytes and media type of `parse(raw).photos[number]`, so counted from 0."""
    try:
        photos = contents.read(mime.read(raw)).photos
    except Exception:  # `parse` reports the fault, and lists no photo.
        return None
    return (photos[number].data, photos[number].image_type) if 0 <= number < len(photos) else None


def _from_headers(head: Headers, authserv: str, address: str) -> Parsed:
    """What is known even if the body cannot be read."""
    sender, subject = head.sender(), headers.words(head.first("subject"))[:_MAX_SUBJECT]
    fault = _header_fault(head, sender)
    if sender and sender == machines.own_group(head, address) and "x-original-from" in head:
        # Left as it is, a customer's mail would pass for the shop's own.
        sender, fault = None, "The shop's group put its own address in place of the sender's."
    # Only an ASCII address is believed: others have look-alikes that some step may fold together.
    domain = sender.partition("@")[2] if sender and sender.isascii() and not fault else None
    return Parsed(
        sender=sender,
        vouched=domain is not None and authentication.vouched(head.fields, domain, authserv),
        message_id=head.message_id(),
        references=head.references(),
        subject=subject,
        date=head.date(),
        kind=machines.kind(head, mime.Part(), subject, "", address),
        fault=fault,
    )


def _header_fault(head: Headers, sender: str | None) -> str | None:
    if not head.well_formed:
        return "The mail's headers are malformed or too long."
    if sender is None:
        return "The mail does not name exactly one sender."
    # A signature covers the lower of two, so the upper may have been added to somebody else's mail.
    if any(len(set(head.every(name))) > 1 for name in ("subject", "content-type")):
        return "The mail has two subjects or two content types."
    return None


def _with_body(parsed: Parsed, head: Headers, mail: mime.Part, address: str, sent: Sequence[str]) -> Parsed:
    body = contents.read(mail)
    subject = headers.words(head.first("subject"), body.charset)[:_MAX_SUBJECT]
    *lines, rest = "\n".join([*body.texts, ""]).split("\n", quotes.MAX_LINES)
    whole = "\n".join(lines)
    context = quotes.Context(
        subject=subject,
        has_references=bool(parsed.references),
        has_files=bool(body.photos or body.others),
        domains=head.domains("from", "to", "cc", "delivered-to") | headers.domains(address),
        sent=sent,
    )
    forwarded = [f"{quotes.FORWARDED}\n{text.strip()}" for text in body.forwarded]
    text = "\n\n".join([quotes.new_words(whole, context), *forwarded]).strip()
    if rest or len(text) > MAX_MESSAGE_CHARACTERS:
        body.faults.append("The mail's text is too long to be read to its end.")
    if text.count("\ufffd") > max(3, len(text) // 20):
        body.faults.append("The mail's character set could not be made out.")
    kind = machines.kind(head, mail, subject, whole, address)
    return replace(
        parsed,
        subject=subject,
        text=text[:MAX_MESSAGE_CHARACTERS],
        photos=tuple(Photo(it.name, it.image_type, len(it.data)) for it in body.photos),
        other_attachments=tuple(body.others),
        kind=kind,
        bounced=machines.bounced(head, mail) if kind is Kind.BOUNCE else (),
        fault=parsed.fault or next(iter(body.faults), None),
    )
