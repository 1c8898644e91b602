"""How the console says things to people who are not engineers."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from babel import Locale
from jinja2 import pass_context
from jinja2.runtime import Context

from makegood.domain.base import path_segment
from makegood.domain.escalations import IN_PLAIN_WORDS, Action, Reason
from makegood.domain.facts import Outcome
from makegood.domain.money import decimals
from makegood.domain.statuses import REFUNDED_WORDS, DeliveryStatus, OrderStatus
from makegood.operations.review.actions import Handling

DONE = {
    Handling.TAKE: "The case is yours.",
    Handling.RELEASE: "The case is free for others.",
    Handling.NOTE: "Your note is saved.",
    Handling.REFRESH: "A worker reads the order again, and gives the case back.",
    Handling.ASK: "A worker sends your question. The answer will come back as a case.",
    Handling.ARRANGE: "Recorded. A worker reads the order again and releases the message.",
    Handling.REOPEN: "Reopened. This is the new case.",
    Action.APPROVE: "Approved. A worker reads the order again, pays and writes the message.",
    Action.RETRY: "The job goes on from where it stood.",
    Action.SEND: "Your message is accepted. A worker reads the order again and releases it.",
    Action.DECLINE: "Declined. A worker reads the order again and releases the message.",
    Action.CLOSE: "Closed as handled elsewhere. The customer gets no message from here.",
    Action.PAID: "Recorded as paid. A worker confirms it and writes the message.",
    Action.NOT_PAID: "Recorded as not paid. A worker looks once more, then decides afresh.",
}
REFERRED = "Nothing is paid yet. Your approval waits for a lead."
_EVENTS = {
    "referred": "Approval left for a lead",
    "accepted": "Job received",
    "started": "A worker began",
    "read": "Message read",
    "message_joined": "A new message joined the case",
    "joined": "Joined an open case",
    "follow_up": "Follow-up case opened",
    "intent": "Refund prepared",
    "intent_withdrawn": "Prepared refund dropped",
    "refund_accepted": "Refund accepted by the shop",
    "provider_request": "The payment provider's id for the request",
    "answering": "Nothing is claimed",
    "confirmed": "Facts confirmed",
    "escalated": "Sent to the queue",
    "sent": "Message approved",
    "refreshed": "A fresh read of the order was asked for",
    "lease_expired": "A worker stopped answering",
    "retry": "Will try again",
    "mail_sent": "Mailed to the customer",
    "mail_failed": "The mail did not reach the customer",
    "webhook_delivered": "Helpdesk told",
    "webhook_given_up": "Helpdesk could not be reached",
}
_FIELDS = {
    "send.text": "Your reply",
    "decline.text": "Your decline",
    "ask.text": "Your question",
    "arrange.text": "Your message",
    "note.note": "Your note",
    "retry.note": "Your note to the writer",
    "cost_cap_usd": "Cost cap in USD",
}
_CODES = frozenset[str]((*Reason, *Outcome, *OrderStatus, *DeliveryStatus, *REFUNDED_WORDS))
_CODE = re.compile(r"(?<![\w.-])[a-z]+(?:_[a-z]+)+(?![\w-])")
_JSON = re.compile(r'\[?\{\s*"(?:.*\}\]?|.*)')
_JSON_TEXT = re.compile(r'(?:"\s*:|\[)\s*"((?:[^"\\]|\\.)*)')
_TAG = re.compile(r"</?(?:!doctype|html|head|title|body|center|h1|hr|p)\b[^>]*>", re.IGNORECASE)
# Programs may match on a job's `waiting_for`, so it keeps these words though some of the limit may be left.
_USED_UP = re.compile(r"(payout limit for [A-Z]{3}) is used up")
_ENGLISH = Locale("en")


def sentence(text: str) -> str:
    text = text[:1].upper() + text[1:]
    return text if text.endswith((".", "!", "?", ".”")) else f"{text}."


def label(name: str) -> str:
    return name.removeprefix("judge.").replace("_", " ").capitalize()


@pass_context
def plainly(context: Context, text: str) -> str:
    """A line that was written for a log, without its codes or a service's raw answer."""
    codes = _CODES.union(context.get("codes", ()))
    text = _TAG.sub("", _JSON.sub(lambda found: _words_of_json(found[0]), text))
    text = (
        text.replace("judge.", "")
        .replace("money_moved=", "money moved: ")
        .replace("concern none", "no concern")
    )
    text = _USED_UP.sub(r"\1 has too little left", text)
    return _CODE.sub(lambda found: found[0].replace("_", " ") if found[0] in codes else found[0], text)


def _words_of_json(body: str) -> str:
    """Its texts, without their keys. It may have been cut off anywhere."""
    texts = []
    for quoted in _JSON_TEXT.findall(body):
        with suppress(ValueError):
            texts.append(json.loads(f'"{quoted}"'))
    sentences = [text for text in texts if " " in text] or [text.replace("_", " ") for text in texts]
    return f"“{'; '.join(sentences)}”" if sentences else "no reason was given"


def field_name(name: str) -> str:
    """Of a form's `section.field`."""
    section, field, *objection = name.split(".")
    if objection:
        return "Your reason against a check"
    return _FIELDS.get(f"{section}.{field}") or _FIELDS.get(field) or label(field)


def reckoned(line: str) -> str:
    """A line of a reckoning starts with the policy's name for the reason."""
    name, colon, rest = line.partition(": ")
    return f"{label(name)}: {rest}" if colon and name.isidentifier() else line


def why(reason: str) -> str:
    return IN_PLAIN_WORDS[Reason(reason)] if reason in list(Reason) else reason


def money(amount: Decimal, currency: str) -> str:
    return f"{amount:,.{decimals(currency)}f}\u00a0{currency}"


def dollars(amount: Decimal) -> str:
    """Exact, with at least the cents."""
    places = max(2, -int(amount.normalize().as_tuple().exponent))
    return f"${amount:,.{places}f}"


def span(length: timedelta) -> str:
    seconds = int(length.total_seconds())
    units = (("d", 86400, 2), ("h", 3600, 1), ("min", 60, 1))
    return next(
        (f"{seconds // size}\u00a0{unit}" for unit, size, least in units if seconds >= least * size),
        "<\u00a01\u00a0min",
    )


def language(tag: str) -> str:
    code = tag.partition("-")[0].lower()
    return "Unknown" if code == "und" else str(_ENGLISH.languages.get(code, tag))


FILTERS: dict[str, Callable[..., Any]] = {
    "sentence": sentence,
    "label": label,
    "plainly": plainly,
    "host": lambda url: urlsplit(url).hostname,
    "path_segment": path_segment,
    "field_name": field_name,
    "reckoned": reckoned,
    "why": why,
    "money": money,
    "dollars": dollars,
    "span": span,
    "language": language,
    "happening": lambda kind: _EVENTS.get(kind, label(kind)),
    "plain": lambda amount: f"{amount:f}",
    "count": lambda number: f"{number:,}",
}
