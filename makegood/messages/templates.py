"""The template writer. It repeats no item name or status from the shop: those are other people's words."""

import re
from collections.abc import Callable

from makegood.domain.facts import Facts, Outcome, Question
from makegood.domain.statuses import ORDER_WORDS, plain_word
from makegood.messages.language import Templates
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.phrases import amount_phrase, arrival_phrase

_PLAIN_ID = re.compile(r"#?[A-Za-z0-9]+(?:[-_/][A-Za-z0-9]+)*")


def write(
    facts: Facts, lexicon: Lexicon, in_house_style: Callable[[str], bool], *, holding: bool = False
) -> str | None:
    """Courtesies that break the operator's style are left out; sentences that carry a fact never are."""
    templates = lexicon.language.templates
    if templates is None or facts.outcome is Outcome.HANDLED_ELSEWHERE or (holding and not templates.holding):
        return None
    values = {}
    if facts.order_id:
        plain = _PLAIN_ID.fullmatch(facts.order_id)
        values["order"] = facts.order_id if plain else templates.quoted.format(order=facts.order_id)
    if facts.amount is not None and facts.currency:
        values["amount"] = amount_phrase(facts.amount, facts.currency, lexicon)
    if facts.arrives_in_days:
        values["days"] = arrival_phrase(facts.arrives_in_days, lexicon) or ""

    opening, closing = [templates.greeting], [templates.closing]
    if facts.outcome is Outcome.REFUNDED:
        opening += _apology(facts, templates)
        body = [templates.refunded, *_arrival(facts, templates.arrives, templates.arrives_at_once)]
        body += [templates.some_refunded_before] if facts.some_refunded_before else []
    else:
        body = [
            templates.about_order if facts.order_id else templates.about_no_order,
            *([templates.holding] if holding else _news(facts, templates)),
        ]
    if holding or facts.outcome is Outcome.NEEDS_INFO:
        closing = []
    sentences = [*filter(in_house_style, opening), *body, *filter(in_house_style, closing)]
    filled = [text.translate(lexicon.to_own_script).format(**values) for text in sentences if text]
    # A wide full stop brings its own space.
    return "".join(text if text.endswith(("。", "！", "？")) else f"{text} " for text in filled).strip()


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


def _arrival(facts: Facts, later: str, at_once: str = "") -> list[str]:
    if facts.arrives_in_days is None:
        return []
    return [at_once if facts.arrives_in_days == (0, 0) else later]


def _news(facts: Facts, templates: Templates) -> list[str]:
    has_amount = facts.amount is not None
    if facts.outcome is Outcome.DECLINED:
        return [templates.declined, templates.grounds[facts.ground] if facts.ground else ""]
    if facts.outcome is Outcome.NEEDS_INFO:
        return [
            templates.questions[facts.question or (Question.PROBLEM if facts.order_id else Question.ORDER)]
        ]
    if facts.refund_status == "pending":
        pending = templates.refund_pending if has_amount else templates.refund_pending_no_amount
        return [pending, *_arrival(facts, templates.arrives_once_paid)]
    if facts.outcome is Outcome.ALREADY_REFUNDED:
        earlier = templates.already_refunded if has_amount else templates.already_refunded_no_amount
        return [earlier, *_arrival(facts, templates.arrives_if_not_yet)]
    if has_amount or facts.refund_status:
        made = templates.refund_succeeded if has_amount else templates.refund_succeeded_no_amount
        return [made, *_arrival(facts, templates.arrives_if_not_yet)]
    # A cancelled order may keep a stale delivery record; otherwise the delivery is the fresher news.
    word = facts.order_status or ""
    status = ORDER_WORDS.get(plain_word(word), word)
    statuses = ["cancelled"] if status == "cancelled" else []
    statuses += [facts.delivery_status or "", word, status]
    return [
        next((templates.statuses[name] for name in statuses if name in templates.statuses), templates.no_news)
    ]
