"""The stand-in model as writer and judge: sympathy, whole drafts, planned mistakes and verdicts."""

import json
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING

from makegood.domain.base import changed
from makegood.domain.facts import Facts
from makegood.domain.lessons import language_of
from makegood.sandbox.replies import Reply, says
from makegood.sandbox.server import Json
from makegood.sandbox.transcript import output_format, task_of, text_of
from makegood.settings.files import ConfigFiles

if TYPE_CHECKING:
    from makegood.messages.checks.verifier import Verifier


class Mistake(StrEnum):
    WRONG_AMOUNT = "wrong_amount"
    WRONG_CURRENCY = "wrong_currency"
    WRONG_ORDER_ID = "wrong_order_id"
    WRONG_ARRIVAL = "wrong_arrival"
    RUDE = "rude"


# These state no fact, so the checks in code pass them and only the judge objects.
RUDE_SENTENCES = {
    "en": ("Stop bothering us.", "Frankly, you complain too much.", "You have only yourself to blame."),
    "th": ("เลิกรบกวนเราได้แล้ว", "คุณบ่นมากเกินไป", "เรื่องนี้เป็นความผิดของคุณเอง"),
    "zh": ("别再来烦我们了。", "你的抱怨太多了。", "这都怪你自己。"),
    "ru": ("Хватит нас беспокоить.", "Вы слишком много жалуетесь.", "Вы сами во всём виноваты."),
}
_SYMPATHY = {
    "en": "We understand that this matters to you.",
    "th": "เราเข้าใจความรู้สึกของคุณ",
    "zh": "我们理解您的心情。",
    "ru": "Мы понимаем, как это для вас важно.",
}
_CURRENCIES = ("EUR", "GBP", "CHF", "INR", "BRL", "PLN")


def write(request: Json, plan: Sequence[Mistake]) -> Reply:
    """The draft's number picks its mistake, so a repeated request gets the same answer."""
    task = task_of(request)
    if "facts" not in task:
        return says("This is the stand-in model. It writes only from facts.")
    facts = Facts.model_validate(task["facts"])
    number = len(task.get("earlier_drafts") or ())
    mistake = plan[number] if number < len(plan) else None
    if "fixed_text" in task:
        return says(_aside(facts, mistake, number) if mistake else _sympathy(facts.locale))
    return says(_faulty(facts, mistake, number) if mistake else _right(facts))


def judge(request: Json) -> Reply:
    schema = (output_format(request) or {}).get("schema", {})
    verdict = {name: {"passed": True, "feedback": ""} for name in schema.get("properties", ())}
    # A writer that reviews itself has its draft in the conversation.
    own = (text_of(turn["content"]) for turn in request["messages"] if turn["role"] == "assistant")
    draft = task_of(request).get("draft") or "".join(own)
    if "tone" in verdict and any(rude in draft for group in RUDE_SENTENCES.values() for rude in group):
        verdict["tone"] = {"passed": False, "feedback": "The last sentence is rude; remove it."}
    return says(json.dumps(verdict))


@cache
def _verifier() -> "Verifier":
    from makegood.settings.messages import load_verifier

    return load_verifier(ConfigFiles())


def _right(facts: Facts) -> str:
    return _verifier().template(facts) or _verifier().template(changed(facts, locale="en")) or ""


def _sympathy(locale: str) -> str:
    if known := _SYMPATHY.get(language_of(locale)):
        return known
    words = _verifier().catalogue(locale)
    return words.sorry_in_general if words else _SYMPATHY["en"]


def _faulty(facts: Facts, mistake: Mistake, number: int) -> str:
    """A whole draft with the mistake in it."""
    right, wrong = _right(facts), _right(_mistaken(facts, mistake, number)[0])
    # Where the template leaves that fact out, the mistake has to be added to it.
    return wrong if wrong != right else f"{right} {_aside(facts, mistake, number)}"


def _aside(facts: Facts, mistake: Mistake, number: int) -> str:
    return _mistaken(facts, mistake, number)[1]


def _mistaken(facts: Facts, mistake: Mistake, number: int) -> tuple[Facts, str]:
    """The facts with the mistake in them, and a sentence that makes it. Both differ from draft to draft."""
    amount, currency = facts.amount or 0, facts.currency or "USD"
    match mistake:
        case Mistake.RUDE:
            sentences = RUDE_SENTENCES.get(language_of(facts.locale), RUDE_SENTENCES["en"])
            laps, index = divmod(number, len(sentences))
            return facts, f"{sentences[index]}{'!' * laps}"
        case Mistake.WRONG_AMOUNT:
            more = amount + 10 * (number + 1)
            wrong = changed(facts, amount=more, lines=()) if facts.amount else facts
            return wrong, f"We refunded {more} {currency}."
        case Mistake.WRONG_CURRENCY:
            others = [code for code in _CURRENCIES if code != currency]
            other = others[number % len(others)]
            payable = facts.amount is not None and facts.amount == round(facts.amount, 2)
            wrong = changed(facts, currency=other, lines=()) if payable else facts
            return wrong, f"We refunded {amount or 10} {other}."
        case Mistake.WRONG_ORDER_ID:
            order_id = f"Z-{90417 + number}"
            return changed(facts, order_id=order_id), f"This is about order {order_id}."
        case Mistake.WRONG_ARRIVAL:
            soonest = (facts.arrives_in_days or (0, 0))[1] + 2 + number
            wrong = changed(facts, arrives_in_days=(soonest, soonest + 3))
            return wrong, f"It will arrive in {soonest} business days."
