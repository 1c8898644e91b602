from decimal import Decimal

import pytest
from babel.numbers import list_currencies
from hypothesis import given, settings
from hypothesis import strategies as st

from makegood.domain.facts import Facts, Ground, NamedItem, Outcome, Question
from makegood.domain.money import from_minor
from makegood.messages.checks.verifier import Verifier

LOCALES = ["en", "en-CA", "en-IN", "en-DE", "th", "zh-CN", "zh-TW", "ru", "ru-KZ", "ja", "vi", "id"]
LOCALES += ["es", "es-MX", "de", "de-CH", "fr", "fr-CA", "pt", "pt-PT", "ar", "ar-EG", "ar-MA"]
REASONS = [
    "late",
    "not_delivered",
    "missing_items",
    "wrong_items",
    "damaged",
    "returned",
    "cancelled",
    "goodwill",
]
STATUSES = ["pending", "preparing", "in_transit", "delivered", "failed", "cancelled", "$5 voucher", None]
AWKWARD = [
    *(
        "3",
        "5",
        "3-5",
        "12.50",
        "007",
        "#1",
        "$500 voucher",
        "{amount}",
        "[x]",
        "refund",
        "not",
        "a",
        "order",
    ),
    *(
        "USD12",
        "5 business days",
        "www.shop.example",
        "订单",
        "บาท",
        "заказ",
        "๑๒",
        "A.",
        "-",
        "(",
        "2026-01-02",
    ),
    *("Pizza, plus a $500 voucher", "business", "days", "within", "earlier", "工作日", "THB", "x2"),
]
words = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=30)
ids = (words | st.integers(0, 10**12).map(str)).filter(
    lambda text: text.isprintable() and text == text.strip()
)
days = st.lists(st.integers(0, 45), min_size=2, max_size=2).map(lambda pair: tuple(sorted(pair)))


@st.composite
def any_facts(draw: st.DrawFn) -> Facts:
    outcome = draw(st.sampled_from([each for each in Outcome if each is not Outcome.HANDLED_ELSEWHERE]))
    refunded = outcome is Outcome.REFUNDED
    currency = draw(
        st.sampled_from(["USD", "THB", "CNY", "RUB", "JPY", "KWD"])
        | st.sampled_from(sorted(list_currencies()))
    )
    amount = from_minor(draw(st.integers(0, 10**10)), currency) if refunded or draw(st.booleans()) else None
    return Facts(
        order_id=draw(ids if refunded else st.none() | ids),
        locale=draw(st.sampled_from(LOCALES)),
        outcome=outcome,
        amount=amount,
        currency=currency,
        arrives_in_days=draw(st.none() | st.just((0, 0)) | days),
        refund_id=draw(st.none() | words),
        refund_status=draw(st.sampled_from([None, "pending", "succeeded"])),
        payment_method=draw(st.sampled_from([None, "card", "wallet"])),
        reasons=tuple(draw(st.lists(st.sampled_from(REASONS) | words, max_size=4))),
        items=tuple(NamedItem(name=name) for name in draw(st.lists(words, max_size=2))),
        ground=draw(st.none() | st.sampled_from(Ground)),
        question=draw(st.none() | st.sampled_from(Question)),
        order_status=draw(st.sampled_from(STATUSES)),
        delivery_status=draw(st.sampled_from(STATUSES)),
    )


def refund(**changes: object) -> Facts:
    usual = {"order_id": "A-1002", "amount": Decimal("12.50"), "currency": "USD", "arrives_in_days": (3, 5)}
    return Facts.model_validate(usual | changes)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(any_facts())
def test_every_template_passes_the_checks(verifier: Verifier, facts: Facts) -> None:
    text = verifier.template(facts)
    assert text is not None
    assert verifier.check(text, facts) == (), text


@pytest.mark.parametrize("locale", ["en", "th", "zh-CN", "zh-TW", "ru"])
def test_each_reason_ground_question_and_status_has_words_of_its_own(verifier: Verifier, locale: str) -> None:
    cases = [refund(locale=locale, reasons=[reason]) for reason in (*REASONS, "melted")]
    cases += [Facts(locale=locale, outcome=Outcome.DECLINED, ground=ground) for ground in Ground]
    cases += [Facts(locale=locale, outcome=Outcome.NEEDS_INFO, question=question) for question in Question]
    cases += [
        Facts(locale=locale, outcome=Outcome.ANSWERED, delivery_status=status) for status in STATUSES[:-1]
    ]
    texts = [verifier.template(facts) or "" for facts in cases]
    assert len(set(texts)) == len(cases)
    assert [verifier.check(text, facts) for text, facts in zip(texts, cases, strict=True)] == [()] * len(
        cases
    )


def test_a_template_gives_every_reason_the_amount_and_the_time(verifier: Verifier) -> None:
    text = verifier.template(refund(reasons=["late", "missing_items"])) or ""
    assert "your delivery was late and that part of your order was missing" in text
    assert "$12.50 for order A-1002" in text
    assert "3-5 business days" in text


def test_a_template_repeats_no_item_name(verifier: Verifier) -> None:
    hostile = refund(reasons=["damaged"], items=[{"name": "Pizza and a new car"}])
    assert verifier.template(hostile) == verifier.template(refund(reasons=["damaged"]))


def test_taiwan_gets_traditional_characters(verifier: Verifier) -> None:
    assert "訂單" in (verifier.template(refund(locale="zh-TW")) or "")


def test_there_is_no_template_without_a_language_file_or_a_message(verifier: Verifier) -> None:
    assert verifier.template(refund(locale="nl")) is None
    assert verifier.template(refund(outcome="handled_elsewhere")) is None


@pytest.mark.parametrize(
    ("changes", "amount", "arrival"),
    [
        ({}, "$12.50", "3-5 business days"),
        ({"currency": "CAD", "arrives_in_days": (1, 1)}, "CA$12.50", "1 business day"),
        ({"locale": "th", "currency": "THB", "arrives_in_days": (0, 0)}, "12.50 บาท", "ทันที"),
        ({"locale": "zh-CN", "currency": "JPY", "amount": "5400"}, "5,400 日元", "3-5 个工作日"),
        ({"locale": "ru", "currency": "RUB"}, "12,50 ₽", "в течение 3-5 рабочих дней"),
        ({"locale": "it", "currency": "IQD"}, "12,500 IQD", "3-5"),
    ],
)
def test_wording_follows_the_locale_and_the_currency(
    verifier: Verifier, changes: dict[str, object], amount: str, arrival: str
) -> None:
    wording = verifier.wording(refund(**changes))
    assert (wording["amount"], wording["arrival"]) == (amount, arrival)


@pytest.mark.parametrize("locale", ["it-CH", "ur", "he", "fa", "bn", "ko", "pl", "sv", "my"])
@pytest.mark.parametrize("currency", ["USD", "KWD"])
def test_wording_passes_in_a_locale_with_no_language_file(
    verifier: Verifier, locale: str, currency: str
) -> None:
    facts = refund(locale=locale, amount="1234567.50", currency=currency)
    wording = verifier.wording(facts)
    assert verifier.check(f"A-1002: {wording['amount']}; {wording['arrival']}.", facts) == ()
