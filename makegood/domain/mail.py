"""What a job keeps of the mail that it came from, which no producer can set, and the mail that answers it."""

import re
from typing import Literal

from makegood.domain.base import Frozen, digest
from makegood.domain.escalations import Escalation
from makegood.domain.jobs import JobRequest
from makegood.domain.progress import Progress

_OUR_ID = re.compile(r"<makegood\.([0-9a-f]{32})@[^>]+>")
# Marks of a reply or a forward, as mail programs write them in the shipped languages.
_MARKS = re.compile(
    r"^(?:\s*(?:re|aw|antw|res|rv|tr|enc|wg|fwd?|bls|trs|trả lời"
    r"|отв|ответ|回复|回覆|答复|转发|轉寄|返信|転送|رد|ตอบกลับ)"
    r"\s*(?:\[\d+\])?\s*[:：])+",
    re.IGNORECASE,
)


class Photo(Frozen):
    name: str


class Place(Frozen):
    """Where the mail was in the folder. `digest` tells it from whatever has that place later."""

    uid: int
    digest: str


class Mail(Frozen):
    # The named server vouches for the sender's domain.
    vouched: bool = False
    # Why a person must see it before anything is paid or said. Only reviewers read this.
    doubt: str | None = None
    photos: tuple[Photo, ...] = ()
    # Their names. They stay in the mailbox, and makegood opens none.
    other_attachments: tuple[str, ...] = ()
    subject: str = ""
    message_id: str | None = None
    references: tuple[str, ...] = ()
    place: Place | None = None

    @property
    def distrust(self) -> str | None:
        return self.doubt or (None if self.vouched else "the mail server does not vouch for the sender")


class Letter(Frozen):
    """A reply or a holding message. With no `subject`, it goes under the shop's name and `about`."""

    kind: Literal["reply", "holding"]
    to: str | None
    text: str
    # A reviewer stands behind it, so it is no part of a loop between machines.
    reviewed: bool = False
    subject: str | None = None
    about: str | None = None
    in_reply_to: str | None = None
    references: tuple[str, ...] = ()


def reviewers_address(request: JobRequest, mail: Mail | None, progress: Progress) -> str | None:
    """Where a reviewer's words may go: the order's address, or with no order, a sender who is vouched for."""
    return progress.reply_to or (request.email if mail and mail.vouched and not progress.order else None)


def letter_for(
    request: JobRequest, mail: Mail | None, progress: Progress, escalation: Escalation | None
) -> Letter | None:
    """For a job that has just finished, or escalated. A reply with no address is a letter too, and fails."""
    text = (progress.reply_to and escalation.holding_message) if escalation else progress.reply
    if request.reply_by != "email" or not text:
        return None
    if (request.email or "").casefold() != (progress.reply_to or "").strip().casefold():
        # Somebody else wrote about this customer's order, and their subject is not for the customer's eyes.
        mail = None
    if mail:
        references = (*mail.references, *filter(None, [mail.message_id]))
    else:
        # A made-up first mail, under which mail programs gather the replies of one conversation.
        references = (f"<{digest(progress.reply_to, request.conversation)}@thread.invalid>",)
    subject = bare_subject(mail.subject) if mail else None
    return Letter(
        kind="holding" if escalation else "reply",
        to=progress.reply_to,
        text=text,
        reviewed=not escalation and (progress.ended_by_reviewer or progress.approval is not None),
        subject=f"Re: {subject}" if subject else None,
        about=progress.order and f"#{progress.order.name}",
        in_reply_to=mail and mail.message_id,
        references=references,
    )


def bare_subject(subject: str) -> str:
    return _MARKS.sub("", subject).strip()


def message_id(letter_id: str, domain: str) -> str:
    return f"<makegood.{letter_id}@{domain}>"


def letter_id_in(header_id: str | None) -> str | None:
    """None unless it is the Message-ID of one of our own mails."""
    match = _OUR_ID.fullmatch(header_id or "")
    return match[1] if match else None
