"""Picks a message's statements from its facts, in the order in which they are said."""

import re
from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from makegood.domain.facts import Facts, Outcome, Question, UnmetClaim
from makegood.domain.statuses import ORDER_WORDS, plain_word
from makegood.messages.catalogue import Templates
from makegood.messages.details import Particulars
from makegood.messages.phrases import arrival_phrase, isolated

_PLAIN_ID = re.compile(r"#?[A-Za-z0-9]+(?:[-_/][A-Za-z0-9]+)*")
_LONG_RECEIPT, _SHORT_RECEIPT = 10, 3
_UNDER_WAY = ("preparing", "in_transit")


class Role(Enum):
    """What a statement is for, which says whether a message can do without it."""

    COURTESY = auto()
    # A plain sentence, which the checks read as they read a writer's.
    FACT = auto()
    # From here on, the checks know a statement word for word.
    SALUTATION = auto()
    RECEIPT = auto()
    SHORT_RECEIPT = auto()
    DETAIL = auto()
    UNMET = auto()
    CHOICES = auto()
    ARRANGED = auto()
    PASSED_ON = auto()
    ANSWER = auto()


class Place(IntEnum):
    """A paragraph."""

    SALUTATION = auto()
    OPENING = auto()
    NEWS = auto()
    RECEIPT = auto()
    ARRIVAL = auto()
    UNMET = auto()
    OTHER_REQUESTS = auto()
    CLOSING = auto()


class Statement(NamedTuple):
    place: Place
    role: Role
    text: str


def statements(known: Particulars, *, holding: bool = False) -> tuple[Statement, ...]:
    return tuple(one for one in _Picker(known).all(holding) if one.text)


class _Picker:
    def __init__(self, known: Particulars) -> None:
        self._known = known
        self._facts, self._words = facts, words = known.facts, known.words
        self._values = {}
        if order := facts.order_id:
            shown = isolated(order, known.lexicon, is_id=True)
            self._values["order"] = shown if _PLAIN_ID.fullmatch(order) else words.quoted.format(order=shown)
        if facts.amount is not None:
            self._values["amount"] = known.money(facts.amount)
        if facts.arrives_in_days:
            self._values["days"] = arrival_phrase(facts.arrives_in_days, known.lexicon) or ""

    def all(self, holding: bool) -> Iterator[Statement]:
        known, facts, words = self._known, self._facts, self._words
        yield Statement(Place.SALUTATION, Role.SALUTATION, known.salutation())
        yield self._courtesy(Place.OPENING, words.greeting)
        if facts.outcome is Outcome.REFUNDED:
            yield from (self._courtesy(Place.OPENING, sentence) for sentence in _apology(facts, words))
            yield from self._refunded()
        else:
            yield self._fact(words.about_order if facts.order_id else words.about_no_order, Place.OPENING)
            if holding and facts.urgent:
                yield self._courtesy(Place.OPENING, words.details.urgent)
            yield from [self._fact(words.holding)] if holding else self._news()
        yield Statement(Place.OTHER_REQUESTS, Role.ARRANGED, known.arranged())
        yield from (Statement(Place.OTHER_REQUESTS, Role.ANSWER, answer) for answer in facts.answers)
        if facts.passed_on:
            yield Statement(Place.OTHER_REQUESTS, Role.PASSED_ON, known.say(words.details.passed_on))
        if not holding and facts.outcome is not Outcome.NEEDS_INFO:
            yield self._courtesy(Place.CLOSING, words.closing)

    def _refunded(self) -> Iterator[Statement]:
        known, words = self._known, self._words
        yield _detail(known.delay_refunded())
        yield self._fact(words.refunded)
        yield _detail(known.in_place_of_a_receipt())
        yield Statement(Place.RECEIPT, Role.RECEIPT, known.receipt(_LONG_RECEIPT))
        yield Statement(Place.RECEIPT, Role.SHORT_RECEIPT, known.receipt(_SHORT_RECEIPT))
        yield from self._arrival(words.arrives, words.arrives_at_once)
        if self._facts.some_refunded_before and words.some_refunded_before:
            yield self._fact(words.some_refunded_before, Place.UNMET)
            yield _detail(known.refunded_before(), Place.UNMET)
        yield from self._unmet()

    def _news(self) -> Iterator[Statement]:
        facts, words = self._facts, self._words
        if facts.outcome is Outcome.DECLINED:
            yield self._fact(words.declined)
            yield from self._grounds()
        elif facts.outcome is Outcome.NEEDS_INFO:
            question = facts.question or (Question.PROBLEM if facts.order_id else Question.ORDER)
            yield self._fact(words.questions[question])
            yield Statement(Place.RECEIPT, Role.CHOICES, self._known.choices())
        elif facts.outcome is Outcome.ALREADY_REFUNDED or facts.amount is not None or facts.refund_status:
            yield from self._earlier_refund()
            yield from self._unmet()
            # The question may as well have been about the order.
            if (status := self._status()) in _UNDER_WAY:
                yield _detail(self._known.say(words.statuses[status]), Place.UNMET)
                yield _detail(self._known.delivery_time(), Place.UNMET)
        elif not facts.arranged:
            status = self._status()
            yield self._fact(words.statuses[status] if status else words.no_news)
            if status in (("delivered",) if facts.delivered else (*_UNDER_WAY, "pending")):
                yield _detail(self._known.delivery_time())

    def _earlier_refund(self) -> Iterator[Statement]:
        facts, words, arrival = self._facts, self._words, self._words.arrives_if_not_yet
        if facts.refund_status == "pending":
            with_sum, without = words.refund_pending, words.refund_pending_no_amount
            arrival = words.arrives_once_paid
        elif facts.outcome is Outcome.ALREADY_REFUNDED:
            with_sum, without = words.already_refunded, words.already_refunded_no_amount
        else:
            with_sum, without = words.refund_succeeded, words.refund_succeeded_no_amount
        yield self._fact(without if facts.amount is None else with_sum)
        yield _detail(self._known.refunded_before())
        yield _detail(self._known.refunded_on())
        yield from self._arrival(arrival)

    def _arrival(self, later: str, at_once: str = "") -> Iterator[Statement]:
        yield _detail(self._known.goes_to(), Place.ARRIVAL)
        if days := self._facts.arrives_in_days:
            yield self._fact(at_once if days == (0, 0) else later, Place.ARRIVAL)

    def _grounds(self) -> Iterator[Statement]:
        """Why nothing is refunded: each ground once, with its figures."""
        first = self._facts.ground
        claims = {first: UnmetClaim(ground=first)} if first else {}
        claims |= {claim.ground: claim for claim in reversed(self._facts.unmet)}
        for ground, claim in claims.items():
            sentence = self._words.grounds[ground]
            yield self._fact(sentence) if ground is first else _detail(self._known.say(sentence))
            yield from map(_detail, self._known.figures(claim))

    def _unmet(self) -> Iterator[Statement]:
        for claim in self._facts.unmet:
            if refusal := self._known.not_met(claim):
                ground = self._known.say(self._words.grounds[claim.ground])
                yield Statement(Place.UNMET, Role.UNMET, joined([refusal, ground]))
                yield from (_detail(figure, Place.UNMET) for figure in self._known.figures(claim))

    def _status(self) -> str | None:
        # A cancelled order may keep a stale delivery record; otherwise the delivery is the fresher news.
        word = self._facts.order_status or ""
        status = ORDER_WORDS.get(plain_word(word), word)
        names = [*(["cancelled"] if status == "cancelled" else []), self._facts.delivery_status, word, status]
        return next((name for name in names if name in self._words.statuses), None)

    def _fact(self, sentence: str, place: Place = Place.NEWS) -> Statement:
        return Statement(place, Role.FACT, self._known.say(sentence, **self._values))

    def _courtesy(self, place: Place, sentence: str) -> Statement:
        return Statement(place, Role.COURTESY, self._known.say(sentence))


def joined(sentences: list[str]) -> str:
    # A wide full stop brings its own space.
    return "".join(
        text if text.endswith(("。", "！", "？")) else f"{text} " for text in sentences if text
    ).strip()


def _detail(text: str, place: Place = Place.NEWS) -> Statement:
    return Statement(place, Role.DETAIL, text)


def _apology(facts: Facts, templates: Templates) -> list[str]:
    # With items, only a parcel was lost, and not the order.
    in_part = {"not_delivered": "missing_items"} if facts.items else {}
    reasons = list(dict.fromkeys(in_part.get(reason, reason) for reason in facts.reasons))
    known = [templates.reasons[reason] for reason in reasons if reason in templates.reasons]
    if known:
        listed = templates.between_reasons.join(known[:-1])
        phrase = f"{listed}{templates.before_last_reason}{known[-1]}" if listed else known[-1]
        return [templates.sorry.replace("{reasons}", phrase)]
    if reasons == ["goodwill"]:
        return [templates.goodwill]
    return [templates.sorry_in_general] if reasons else []
