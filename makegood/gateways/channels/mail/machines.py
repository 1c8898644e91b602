"""Tells a person's mail from bounces, automatic notices and lists, which must never be answered."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import StrEnum

from makegood.gateways.channels.mail.headers import Headers, domains, ids
from makegood.gateways.channels.mail.mime import Part
from makegood.gateways.channels.mail.phrases import phrase

# Not X-Auto-Response-Suppress: it asks for no notices, and people's mail carries it too.
_AUTOMATIC_HEADERS = (
    "x-autoreply",
    "x-autorespond",
    "x-autoresponder",
    "x-autoreply-from",
    "x-qq-auto-reply",
)
_LIST_HEADERS = ("list-id", "list-unsubscribe", "list-post", "mailing-list")
_STATUS_TYPES = ("message/delivery-status", "message/global-delivery-status")
_RETURNED_HEADER = re.compile(r"^(?:received|return-path|message-id|from):", re.IGNORECASE | re.MULTILINE)
_RETURNED_ID = re.compile(r"^[> ]{0,4}message-id:\s{0,20}(<[^<>\s]{1,250}>)", re.IGNORECASE | re.MULTILINE)


class Kind(StrEnum):
    PERSON = "person"
    BOUNCE = "bounce"  # A mail could not be delivered, and no more tries will be made.
    AUTOMATIC = "automatic"  # Out-of-office notices, receipts, notices of delay and other machines.
    LIST = "list"


def kind(head: Headers, mail: Part, subject: str, text: str, address: str) -> Kind:
    local_part = _local_part(head)
    no_return = "return-path" in head and not head.first("return-path").strip("<> ")
    automatic = _keyword(head, "auto-submitted") not in ("", "no")
    report = mail.parameter("report-type").lower() if mail.get_content_type() == "multipart/report" else None
    # Only up to the colon: our own subject follows, and may speak of an undelivered parcel.
    undelivered = phrase("undelivered").search(re.split("[:：]", subject)[0])
    if (
        "delivery-status" in (report or "")
        or phrase("daemon").fullmatch(local_part)
        or "x-failed-recipients" in head
        or (local_part == "postmaster" and (no_return or automatic or undelivered))
        or (no_return and undelivered)
    ):
        return Kind.BOUNCE if _failed_for_good(head, mail, subject, text) else Kind.AUTOMATIC
    if automatic or no_return or report is not None or _out_of_office(head, subject):
        return Kind.AUTOMATIC
    precedence = _keyword(head, "precedence")
    listed = precedence == "list" or any(name in head for name in _LIST_HEADERS)
    if precedence in ("bulk", "junk") or (listed and not own_group(head, address)):
        return Kind.LIST if listed else Kind.AUTOMATIC
    no_reply = phrase("no_reply", r"(?:^|[-_.+])%s(?:$|[-_.+\d])").search(local_part)
    return Kind.AUTOMATIC if no_reply else Kind.PERSON


def own_group(head: Headers, address: str) -> str | None:
    """The address of the group that passed the mail on, if it is the shop's own, such as a Google Group."""
    found = re.search(
        r"(?:mailto:|^list )([^\s<>;?]+)", head.first("list-post") or head.first("mailing-list")
    )
    group = found[1].lower() if found else ""
    ours = head.domains("delivered-to") | domains(address)
    return group if domains(group) & ours else None


def bounced(head: Headers, mail: Part) -> tuple[str, ...]:
    """The returned mail's id, or else that of the mail which the bounce answers."""
    found: list[str] = []
    for part in _own_parts(mail):
        for returned in part.children() if part.get_content_maintype() == "message" else []:
            found += ids(returned.get("message-id", "").strip())
        if part.get_content_maintype() == "text":
            for value in _RETURNED_ID.findall(part.data()[:200_000].decode("latin-1")):
                found += ids(value)
    found = found or ids(head.first("x-original-message-id")) or list(head.references()[-1:])
    return tuple(dict.fromkeys(found))[:20]


def _local_part(head: Headers) -> str:
    """Leniently, since a server may call itself just MAILER-DAEMON, with no domain."""
    words = (head.sender() or head.first("from")).lower().rpartition("<")[2].partition("@")[0].split()
    return words[0].strip(">") if words else ""


def _keyword(head: Headers, name: str) -> str:
    return re.split(r"[\s;(]", head.first(name).lower())[0]


def _out_of_office(head: Headers, subject: str) -> bool:
    """Only a subject that opens with the phrase counts: "Re: Automatic reply" is a person's."""
    return (
        any(name in head and _keyword(head, name) not in ("no", "false") for name in _AUTOMATIC_HEADERS)
        or "auto_reply" in (_keyword(head, "precedence"), _keyword(head, "x-precedence"))
        or _keyword(head, "x-apple-action") == "vacation"
        or bool(phrase("automatic_subject", r"[\[【]?%s ?(?:$|[:：\]】(]|- |re:)").match(subject))
    )


def _own_parts(part: Part) -> Iterator[Part]:
    """Not those inside a returned mail."""
    yield part
    for child in part.children() if part.get_content_maintype() == "multipart" else []:
        yield from _own_parts(child)


def _failed_for_good(head: Headers, mail: Part, subject: str, text: str) -> bool:
    """In doubt it did, since a bounce reaches a person and a notice of delay does not."""
    reports = [part for part in _own_parts(mail) if part.get_content_type() in _STATUS_TYPES]
    actions = [block.get("action", "").strip().lower() for it in reports for block in it.children()]
    if any(actions):
        return any(action.startswith("fail") for action in actions)
    # Our own subject and text, which the notice repeats, may well speak of a delay.
    title = subject.partition(":")[0]
    if "x-failed-recipients" in head or phrase("undelivered").search(title):
        return True
    notice = f"{title}\n{_RETURNED_HEADER.split(text[:1500])[0]}"
    return bool(phrase("given_up").search(notice) or not phrase("delayed").search(notice))
