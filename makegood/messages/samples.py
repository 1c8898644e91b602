"""Sample facts that, between them, bring out every sentence of a language's catalogue."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from makegood.domain.facts import Arrangement, Facts, Ground, LineKind, Outcome, Question
from makegood.domain.money import from_minor
from makegood.messages.catalogue import Templates
from makegood.messages.locales import locate

_HOUR, _DAY = 60, 24 * 60
_MUGS, _LAMP = {"name": "Nordic Mug", "quantity": 2}, {"name": "Luna Lamp"}
_EVENING = "2026-03-04T18:30:00+01:00"
_LIMITS = {Ground.NOT_LATE_ENOUGH: 30, Ground.WINDOW_CLOSED: 14 * _DAY, Ground.STILL_ON_ITS_WAY: 24 * _HOUR}
# Between them, these take every plural form that a number of days can.
_ARRIVALS = ((0, 0), (1, 1), (2, 2), (2, 3), (5, 10), (11, 11), (21, 21))

_Fields = dict[str, Any]


class Sample(NamedTuple):
    title: str
    facts: Facts
    holding: bool = False


def samples(locale: str, words: Templates) -> Iterator[Sample]:
    """The first is an ordinary refund."""
    currency = next(iter(locate(locale).own_currencies), "USD")
    usual = {"locale": locale, "order_id": "A-1002", "currency": currency}
    for title, fields in (*_refunds(words, currency), *_others(words, from_minor(2241, currency))):
        yield Sample(title, Facts.model_validate(usual | fields))
    waiting = usual | {"outcome": Outcome.ANSWERED, "customer_name": "Dana"}
    yield Sample("holding: a person will reply", Facts.model_validate(waiting), holding=True)
    yield Sample("holding: an urgent case", Facts.model_validate(waiting | {"urgent": True}), holding=True)


def _refunds(words: Templates, currency: str) -> Iterator[tuple[str, _Fields]]:
    def line(kind: LineKind, minor: int, **more: object) -> _Fields:
        return {"kind": kind, "amount": from_minor(minor, currency), **more}

    def refund(reasons: list[str], *lines: _Fields, **more: object) -> _Fields:
        amount = sum(line["amount"] for line in lines) or from_minor(2241, currency)
        return {"reasons": reasons, "lines": lines, "amount": amount, "arrives_in_days": (3, 5), **more}

    mugs = line(LineKind.ITEM, 2490, item=_MUGS)
    priced = mugs, line(LineKind.DISCOUNT, -249), line(LineKind.TAX, 157)
    yield "refunded: items", refund(["damaged"], *priced, payment_method="card", customer_name="Dana")
    many = [line(LineKind.ITEM, 300, item={"name": f"Poster {letter}"}) for letter in "ABCDEFGHIJ"]
    unnamed, fee = line(LineKind.ITEM, 500), line(LineKind.FEE, -350, percent=10)
    yield "refunded: a long return", refund(["returned"], unnamed, *many, fee, line(LineKind.DELIVERY, 499))
    late = line(LineKind.LATE_DELIVERY, 299, minutes=75), line(LineKind.LATE_ORDER, 860, percent=20)
    yield "refunded: three reasons", refund(["late", "missing_items", "wrong_items"], mugs, *late)
    parcel = line(LineKind.LATE_PARCEL, 860, percent=10, minutes=5 * _DAY)
    yield "refunded: a late parcel", refund(["late"], parcel, line(LineKind.EARLIER, -299))
    whole = line(LineKind.ORDER, 4324)
    yield "refunded: in full", refund(["not_delivered"], whole)
    yield "refunded: what was left", refund(["cancelled"], whole, line(LineKind.EARLIER, -900))
    yield "refunded: goodwill", refund(["goodwill"], mugs, line(LineKind.GOODWILL, 500))
    yield "refunded: a reviewer's sum", refund(["reviewed"], line(LineKind.REVIEWED, 1000), passed_on=True)
    before = {"some_refunded_before": True, "refunded_before": [_LAMP]}
    yield "refunded: some of it before", refund(["missing_items"], mugs, **before)
    for unmet in (
        _unmet(Ground.NOT_LATE_ENOUGH, about="delay", minutes_late=15),
        _unmet(Ground.WINDOW_CLOSED, about="items", items=[_LAMP, _MUGS]),
        _unmet(Ground.ORDER_STATE, about="order"),
    ):
        yield f"refunded: but not the {unmet['about']}", refund(["missing_items"], mugs, unmet=[unmet])
    methods = list(words.goes_to)
    for n in range(max(len(methods), len(_ARRIVALS))):
        days, method = _ARRIVALS[n % len(_ARRIVALS)], methods[n] if n < len(methods) else None
        yield "refunded: where and when", refund([], arrives_in_days=days, payment_method=method)
    shown = ("damaged", "returned", "late", "missing_items", "wrong_items", "not_delivered", "cancelled")
    for reason in (reason for reason in words.reasons if reason not in shown):
        yield f"refunded: {reason}", refund([reason])


def _others(words: Templates, amount: Decimal) -> Iterator[tuple[str, _Fields]]:
    for ground in Ground:
        for minutes in (20, 0) if ground is Ground.NOT_LATE_ENOUGH else (None,):
            unmet = {"unmet": [_unmet(ground, minutes_late=minutes)], "due": _EVENING, "overdue": True}
            yield f"declined: {ground}", {"outcome": Outcome.DECLINED, "ground": ground, **unmet}

    known = {"amount": amount, "refunded_before": [_MUGS], "refunded_on": date(2026, 3, 2)}
    known |= {"arrives_in_days": (3, 5), "payment_method": "card"}
    for outcome, status in (
        (Outcome.ALREADY_REFUNDED, "succeeded"),
        (Outcome.ANSWERED, "succeeded"),
        (Outcome.ANSWERED, "pending"),
    ):
        earlier = {"outcome": outcome, "refund_status": status}
        yield f"{outcome}: a refund that is {status}", earlier | known
        yield f"{outcome}: the same, with no sum", earlier

    for status in (*words.statuses, "unknown"):
        when = {"delivered": _EVENING} if status == "delivered" else {"due": date(2026, 3, 6)}
        yield (
            f"answered: {status}",
            {"outcome": Outcome.ANSWERED, "delivery_status": status, **when},
        )
    choices = [
        {"order_id": "A-1002", "placed_on": date(2026, 3, 2), "items": [_MUGS], "has_more": True},
        {"order_id": "A-987", "placed_on": date(2026, 2, 17), "items": [_LAMP]},
    ]
    for question in words.questions:
        order: _Fields = {"order_id": None, "choices": choices} if question is Question.ORDER else {}
        yield f"needs_info: {question}", {"outcome": Outcome.NEEDS_INFO, "question": question, **order}
    for what in words.arranged:
        yield f"arranged by a reviewer: {what}", {"outcome": Outcome.ANSWERED, "arranged": what}
    if Arrangement.CREDIT in words.arranged:
        credit = {"arranged": Arrangement.CREDIT, "credit": amount}
        yield "arranged by a reviewer: credit, with its sum", {"outcome": Outcome.ANSWERED, **credit}
    yield "an id that could be taken for words", {"outcome": Outcome.ANSWERED, "order_id": "web 17"}


def _unmet(ground: Ground, **more: object) -> _Fields:
    return {"ground": ground, "limit_minutes": _LIMITS.get(ground), **more}
