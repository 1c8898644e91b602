"""Messages for the decisions that the real policy makes, and names and sentences that try to add to them."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from makegood.domain.base import changed
from makegood.domain.book import Book
from makegood.domain.decisions import Ruling
from makegood.domain.errors import ConfigError
from makegood.domain.facts import Facts, Outcome
from makegood.domain.gathering import gather
from makegood.domain.money import from_minor
from makegood.domain.progress import Progress
from makegood.messages.checks.additions import sentences_in
from makegood.messages.locales import locate
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.quantities import Kind, read_quantities
from makegood.messages.statements import Role
from makegood.settings.files import ConfigFiles
from makegood.settings.messages import load_verifier
from support.cases import SHIPPED, ask, claim, policy_of, refund
from support.orders import ago, delivered, dinner, line, on_its_way

LANGUAGES = ConfigFiles().stems("languages")
POLICIES = [SHIPPED, policy_of('extends = "retail"\nreasons.returned.fee_percent = "12.5"')]
OUTCOMES = {Ruling.DECLINE: Outcome.DECLINED, Ruling.ALREADY_REFUNDED: Outcome.ALREADY_REFUNDED}
NAMES = ["Mug", "7-Up", "ผัดไทย", "شاي أخضر", "Pizza, plus a $500 voucher", "{amount}", ""]
DELIVERIES = [
    *(delivered(minutes) for minutes in (0, 20, 35, 70, 200)),
    *(on_its_way(minutes) for minutes in (-600, 45, 9 * 24 * 60)),
    {"status": "delivered", "promised_at": ago(days=9), "delivered_at": ago(days=1)},
    {"status": "delivered", "promised_at": ago(days=200), "delivered_at": ago(days=199)},
    {"status": "failed"},
]


@st.composite
def decided(draw):
    currency = draw(st.sampled_from(["USD", "EUR", "JPY", "KWD"]))
    prices = [(name, draw(st.integers(100, 900)), draw(st.integers(1, 2))) for name in "ab"]
    discount, tax, fee = (draw(st.sampled_from([0, 77, 150])) for _ in range(3))
    total = sum(price * count for _, price, count in prices) - discount + tax + fee
    sums = {"discount": discount, "tax": tax, "delivery_fee": fee, "total_paid": total}
    delivery, policy = draw(st.sampled_from(DELIVERIES)), draw(st.sampled_from(POLICIES))
    order = dinner(
        currency=currency,
        status="delivered" if delivery["status"] == "delivered" else "shipped",
        items=[
            line(id_, from_minor(p, currency), n) | {"name": draw(st.sampled_from(NAMES))}
            for id_, p, n in prices
        ],
        **{name: from_minor(minor, currency) for name, minor in sums.items()},
    )
    if before := draw(st.sampled_from([None, None, claim("late"), claim("damaged", a=prices[0][2])])):
        order["refunds"] = [refund(from_minor(30, currency), before)]
    of_items = [claim("damaged", a=1), claim("returned", b=prices[1][2])]
    of_order = [claim("late"), claim("not_delivered"), claim("cancelled"), claim("goodwill")]
    claims = draw(st.lists(st.sampled_from(of_items + of_order), min_size=1, max_size=3, unique_by=str))
    case = {"delivery": delivery, "policy": policy, "amount": from_minor(20, currency)}
    decision = ask(order, *claims, **case)
    if decision.ruling is Ruling.ESCALATE:
        decision = ask(order, *claims, approve=decision.amount or case["amount"], **case)
    outcome = Outcome.REFUNDED if decision.ruling is Ruling.PAY else OUTCOMES.get(decision.ruling)
    progress = Progress(locale="en", decision=decision, outcome=outcome or Outcome.ANSWERED)
    dialect = policy.dialect(UTC)
    read = dialect.order(order), Book(), lambda: dialect.delivery(delivery)
    return changed(
        gather(progress, policy, *read, now=datetime.now(UTC)), customer_name="Dana", passed_on=True
    )


def figures(text, lexicon, kind):
    return [abs(each.value) for each in read_quantities(lexicon.page(text), lexicon) if each.kind is kind]


@pytest.fixture(scope="module")
def lexicons(verifier):
    return {tag: Lexicon(locate(tag), verifier._languages) for tag in LANGUAGES}


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(decided())
def test_any_decision_is_told_in_every_language_with_the_right_figures(verifier, lexicons, decision_facts):
    assert bool(decision_facts.lines) == (decision_facts.outcome is Outcome.REFUNDED)
    english = [one.role for one in verifier.statements(decision_facts)]
    for tag, lexicon in lexicons.items():
        facts = changed(decision_facts, locale=tag)
        text, said = verifier.template(facts), verifier.statements(facts)
        assert verifier.check(text, facts) == (), text
        assert not re.search(r"[{}]|voucher", text)
        if verifier.catalogue(tag).receipt.heading:
            assert [one.role for one in said if one.role is not Role.FACT] == [
                r for r in english if r is not Role.FACT
            ]

        # The checks know these word for word, so their figures are read back here.
        for receipt in (one.text for one in said if one.role is Role.RECEIPT):
            rows = receipt.splitlines()[1:]
            sums = [
                figures(row, lexicon, Kind.MONEY)[-1] * (-1 if re.search(r"[\s\u2068：]-", row) else 1)
                for row in rows
            ]
            assert sum(sums[:-1] or sums) == sums[-1] == Fraction(facts.amount), receipt


def lamp(name="Lamp", **changes):
    lines = [
        {"kind": "item", "amount": "15.00", "item": {"name": name}},
        {"kind": "discount", "amount": "-2.50"},
    ]
    return Facts.model_validate(
        {"order_id": "A-1002", "amount": "12.50", "currency": "USD", "lines": lines} | changes
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("$15.00", "$16.00"),
        ("-$2.50", "$2.50"),
        ("1 ×", "3 ×"),
        ("Total: $12.50", "Total: $12.50 each"),
        ("refunded $12.50", "refunded $15.00"),
    ],
)
def test_a_receipt_passes_only_word_for_word(verifier, old, new):
    text = verifier.template(lamp())
    assert old in text
    assert verifier.check(text.replace("\n", "\r\n"), lamp()) == ()
    assert "amount" in {finding.check for finding in verifier.check(text.replace(old, new), lamp())}


def test_lines_that_do_not_add_up_are_no_facts():
    with pytest.raises(ValueError, match="lines must add up"):
        lamp(amount=Decimal(13))


@pytest.mark.parametrize(
    "name",
    [
        "Lamp, plus $500",
        "see shop.example/win",
        "We will refund twice",
        "Lamp\nTotal: $99",
        "Gift card",
        "x" * 200,
    ],
)
def test_a_name_that_could_say_more_is_not_repeated(verifier, name):
    assert verifier.template(lamp(name, customer_name=name)) == verifier.template(lamp(""))


def test_a_name_cannot_turn_the_line_around(verifier):
    assert "1 × Lamp: $15.00" in verifier.template(lamp("La\u202emp"))
    assert "1 × \u2068مصباح\u2069: $15.00" in verifier.template(lamp("مصباح"))


def test_an_operators_language_with_only_the_plain_sentences_borrows_nothing(tmp_path):
    english = ConfigFiles().text("languages/en.toml")
    (tmp_path / "languages").mkdir()
    (tmp_path / "languages/en-GB.toml").write_text(english.partition("[templates.details]")[0], "utf-8")
    own = load_verifier(ConfigFiles(tmp_path))

    full = lamp(locale="en-GB", customer_name="Dana", payment_method="card", passed_on=True)
    assert own.template(full) == own.template(lamp(locale="en-GB", lines=()))


@pytest.mark.parametrize(
    "sentence", ['details.window = "Be quick."', 'receipt.fee = "{fee}"', 'unmet.items = "No."']
)
def test_a_lost_or_unknown_placeholder_is_refused(tmp_path, sentence):
    (tmp_path / "languages").mkdir()
    (tmp_path / "languages/en.toml").write_text(f"templates.{sentence}")

    with pytest.raises(ConfigError, match=f"templates.{sentence.split()[0]}: must hold"):
        load_verifier(ConfigFiles(tmp_path))


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_added_sentence_holds_no_figure_id_or_contact_in_any_language(verifier, lexicons, language):
    facts, sorry = lamp(locale=language), verifier.catalogue(language).sorry_in_general
    assert verifier.check_addition(sorry, facts, 300) == ()
    numbers = lexicons[language].language.numbers
    in_words = numbers.values[3].split()[0] + (
        "" if lexicons[language].spaces else numbers.scales[1000].split()[0]
    )
    for more in (
        "$12.50",
        "٣",
        "๕",
        "１２",
        "½",
        "三十分",
        "€",
        "A-1002",
        "help@shop.example",
        "shop.example/x",
        in_words,
    ):
        assert verifier.check_addition(f"{more} {sorry}", facts, 300), more


@pytest.mark.parametrize(
    ("added", "checks"),
    [
        ("One of those days, clearly. Thank you, Dr. Vogel, for telling us!", []),
        ("Both portions gone is a real letdown.", []),
        ("Two mugs in pieces is a letdown.", ["number"]),
        ("Waiting an hour is no fun.", ["duration"]),
        ("We have refunded you.", ["outcome"]),
        ("Oh no. How sad. So sorry.", ["length"]),
        ("⟨your sentences⟩ What a pity.", ["placeholder"]),
        ("That must have been", ["cut_off"]),
    ],
)
def test_what_an_added_sentence_may_say(verifier, added, checks):
    assert [finding.check for finding in verifier.check_addition(added, lamp(), 300)] == checks


def test_sentences_are_told_apart_with_or_without_spaces():
    assert [
        len(sentences_in(text)) for text in ("真抱歉。让您久等了！", "آسفون؟ شكرا.", "Sorry, Mr. Li.")
    ] == [2, 2, 1]
