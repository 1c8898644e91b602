"""Lessons: short advice for the writer, learned from earlier jobs and turned on by a person.

No model writes one. A proposal's words come from the table below, so nothing that a
customer or a model said can travel to another job.
"""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, Field

from makegood.domain.base import Frozen

MOST_ON = 20
MOST_PER_JOB = 5
# Sources besides the checks' names.
SHORTENED = "reviewers.shortened"
REWRITTEN = "reviewers.rewritten"

_ONLY_FEELING = "Respond to how it was for the customer. State, explain and promise nothing."
_BY_SOURCE = {
    "amount": "Name the refund's amount exactly as `wording` gives it, and no other sum.",
    "currency": "Keep the currency exactly as `wording` gives it, next to the amount.",
    "order_id": "Give the order id once, exactly as the facts spell it.",
    "arrival": "Give the arrival time exactly as `wording` does, and none if it gives none.",
    "duration": "Name no length of time that is not in the facts, not even one that the customer gave.",
    "date": "Name no day or date.",
    "percentage": "Name no percentage that is not in the facts.",
    "number": "Use no figure that is not in the facts.",
    "language": "Write every sentence in the language of the locale, whatever the customer wrote in.",
    "placeholder": "Use no name, signature or brackets; the message is sent as it stands.",
    "offer": "Offer and promise nothing beyond the facts: no voucher, credit, replacement or follow-up.",
    "outcome": "Say what the outcome is, plainly and in the right tense, and nothing that casts doubt on it.",
    "cut_off": "Keep to a few short sentences, and finish the last one.",
    "length": "Keep to a few short sentences.",
    "banned": "Check the draft against `never_write` before you finish.",
    "glossary": "Use the glossary's words, and none of their alternatives.",
    "judge.policy": "Give the reason as `facts.rules` does, without adding to it or softening it.",
    "judge.tone": "Be warm and brief, apologise once, and never suggest that the customer is at fault.",
    "judge.clarity": "Put the amount and the arrival time in plain sentences of their own.",
    "judge.answers_customer": "Begin by answering the point that the customer raised.",
    "judge.nothing_invented": "Give no cause, condition or next step that is not in the facts.",
    "judge.added_sentence_1": _ONLY_FEELING,
    "judge.added_sentence_2": _ONLY_FEELING,
    SHORTENED: "Reviewers shorten these messages. Say only what the customer needs, in fewer words.",
}
# Figures, e-mail addresses and links: how a customer's details, or a fact, would get in.
_PARTICULARS = re.compile(r"\d|@|://|www\.", re.IGNORECASE)


def lesson_for(check: str) -> str | None:
    return _BY_SOURCE.get(check)


def _general(text: str) -> str:
    if _PARTICULARS.search(text) or not text.isprintable() or not text.strip():
        raise ValueError("a lesson is one line of general advice, with no digits, addresses or links")
    return text.strip()


class LessonStatus(StrEnum):
    PROPOSED = "proposed"
    ON = "on"
    WITHDRAWN = "withdrawn"


class Lesson(Frozen):
    """`language` and `reason` are None where it applies to all. `jobs` and `examples` back a proposal.

    `text` is None only in a proposal whose words a person must find, by reading the examples.
    """

    id: str
    text: Annotated[str, Field(max_length=300), AfterValidator(_general)] | None
    language: str | None = None
    reason: str | None = None
    status: LessonStatus = LessonStatus.ON
    source: str | None = None
    jobs: int = 0
    examples: tuple[str, ...] = ()
    by: str | None = None
    at: AwareDatetime | None = None


def language_of(locale: str) -> str:
    return locale.replace("_", "-").partition("-")[0].lower()


def in_scope(lessons: Iterable[Lesson], locale: str, reasons: Sequence[str]) -> list[Lesson]:
    """The narrowest few that are on and apply."""
    fitting = [
        lesson
        for lesson in lessons
        if lesson.status is LessonStatus.ON
        and lesson.language in (None, language_of(locale))
        and lesson.reason in (None, *reasons)
    ]
    fitting.sort(key=lambda lesson: ((lesson.language is None) + (lesson.reason is None), lesson.id))
    return fitting[:MOST_PER_JOB]
