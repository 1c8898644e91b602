"""How the console says things to people who are not engineers."""

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from typing import Any

from babel import Locale

from makegood.domain.escalations import IN_PLAIN_WORDS, Action, Reason
from makegood.domain.money import decimals
from makegood.operations.review.actions import Handling

DONE = {
    Handling.TAKE: "The case is yours.",
    Handling.RELEASE: "The case is free for others.",
    Handling.NOTE: "Your note is saved.",
    Handling.REFRESH: "A worker reads the order again, and gives the case back.",
    Action.APPROVE: "Approved. A worker reads the order again, pays and writes the message.",
    Action.RETRY: "The job goes on from where it stood.",
    Action.SEND: "Your message is accepted. A worker reads the order again and releases it.",
    Action.DECLINE: "Declined. A worker reads the order again and releases the message.",
    Action.CLOSE: "Closed as handled elsewhere. The customer gets no message from here.",
    Action.PAID: "Recorded as paid. A worker confirms it and writes the message.",
    Action.NOT_PAID: "Recorded as not paid. A worker looks once more, then decides afresh.",
}
_EVENTS = {
    "accepted": "Job received",
    "started": "A worker began",
    "read": "Message read",
    "follow_up": "Follow-up case opened",
    "intent": "Refund prepared",
    "intent_withdrawn": "Prepared refund dropped",
    "refund_accepted": "Refund accepted by the shop",
    "provider_request": "The payment provider's id for the request",
    "answering": "Nothing is claimed",
    "confirmed": "Facts confirmed",
    "escalated": "Sent to the queue",
    "sent": "Message approved",
    "lease_expired": "A worker stopped answering",
    "retry": "Will try again",
    "webhook_delivered": "Helpdesk told",
    "webhook_given_up": "Helpdesk could not be reached",
}
_ENGLISH = Locale("en")


def sentence(text: str) -> str:
    text = text[:1].upper() + text[1:]
    return text if text.endswith((".", "!", "?")) else f"{text}."


def label(name: str) -> str:
    return name.replace("_", " ").capitalize()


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
