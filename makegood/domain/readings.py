"""What a model makes of a customer's message, before anything is paid."""

from collections.abc import Collection
from contextlib import suppress
from enum import StrEnum
from typing import Annotated, Any

from babel import Locale
from babel.core import get_global, parse_locale
from pydantic import BeforeValidator, ConfigDict

from makegood.domain.base import Frozen, known_locale
from makegood.domain.terms import Terms, folded

_MOST_REQUESTS = 10
_LONGEST_QUOTE = 300
_MOST_NAME_WORDS = 5
_LONGEST_NUMBER = 100
_PARTICLES = "al bin binti da de del della der di dos du la le van von y"


class Concern(StrEnum):
    NONE = "none"
    HEALTH = "health"
    SAFETY = "safety"
    LEGAL = "legal"
    CHARGEBACK = "chargeback"

    @property
    def is_urgent(self) -> bool:
        return self in (Concern.HEALTH, Concern.SAFETY, Concern.LEGAL)


class Wish(StrEnum):
    REFUND = "refund"
    REPLACEMENT = "replacement"
    CREDIT = "credit"
    ANSWER = "answer"
    NOTHING = "nothing"


class Reading(Frozen):
    """`name` and `other_requests` are the customer's own words."""

    concern: Concern
    wants: Wish
    language: str | None = None
    name: str | None = None
    other_requests: tuple[str, ...] = ()
    # The model saw a further request, but could not quote it. A person looks, and the reply says nothing.
    misquoted: bool = False
    # The ids of the operator's approved answers that fit.
    answers: tuple[str, ...] = ()
    # The order's number, as the customer wrote it.
    order: str | None = None
    # The message has nothing to do with any order.
    unrelated: bool = False


def _listed(value: Any) -> Any:
    return [] if value == "" else value


class ReadersAnswer(Frozen):
    """As the model gives it. Nothing here has been held against the message."""

    model_config = ConfigDict(extra="ignore")

    language: str
    concern: Concern
    wants: Wish
    other_requests: tuple[str, ...]
    name: str = ""
    order_number: str = ""
    unrelated_topic: str = ""
    answers: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()

    def verified(self, message: str, approved: Collection[str]) -> Reading:
        quotes = [quote.strip() for quote in self.other_requests if quote.strip()]
        true = [quote[:_LONGEST_QUOTE] for quote in quotes if _occurs(quote, message)]
        return Reading(
            concern=self.concern,
            wants=self.wants,
            language=_known(self.language),
            name=_signed(self.name.strip(), message),
            other_requests=tuple(dict.fromkeys(true))[:_MOST_REQUESTS],
            misquoted=len(true) < len(quotes) or not set(self.answers) <= set(approved),
            answers=tuple(dict.fromkeys(one for one in self.answers if one in approved)),
            order=_order_number(self.order_number.strip(), message),
            unrelated=bool(self.unrelated_topic.strip()),
        )


def _occurs(words: str, message: str) -> bool:
    """A model may end a quote with a full stop of its own, or straighten an apostrophe."""
    words = folded(words).replace("’", "'").strip(" .,!?。！？\"'“”«»")
    return bool(words) and words in folded(message).replace("’", "'")


def _order_number(quote: str, message: str) -> str | None:
    is_number = any(map(str.isdigit, quote)) and len(quote.split()) == 1 and quote.isprintable()
    return quote if is_number and len(quote) <= _LONGEST_NUMBER and _occurs(quote, message) else None


def _signed(name: str, message: str) -> str | None:
    """The name, if the message has it as whole words and it is not written like a sentence."""
    words = name.split(" ")
    lower = [word for word in words if word.islower() and word not in _PARTICLES.split()]
    if not name.isprintable() or len(words) > _MOST_NAME_WORDS or (lower and len(words) > 2):
        return None
    # A catalogue adds the honorific itself.
    return name.removesuffix("様").strip() if Terms([name]).found_in(folded(message)) else None


def _known(tag: str) -> str | None:
    """The tag, or failing that its language alone."""
    for candidate in (tag.strip(), tag.strip().split("-")[0]):
        with suppress(ValueError):
            if candidate.casefold() not in ("und", "root"):
                return known_locale(candidate)
    return None


def reply_locale(reading: Reading | None, usual: str) -> str:
    """The customer's language. If that is the `usual` locale's, its way of writing sums and dates is kept."""
    spoken = reading and reading.language
    if not spoken:
        return usual
    theirs, ours = Locale.parse(spoken, sep="-"), Locale.parse(usual, sep="-")
    same = theirs.language == ours.language and theirs.script in (None, _script(ours))
    return usual if same else spoken


def _script(locale: Locale) -> str | None:
    return locale.script or parse_locale(get_global("likely_subtags").get(locale.language, "und"))[2]
