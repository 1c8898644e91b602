from pathlib import Path
from types import SimpleNamespace

import pytest

from makegood.domain.facts import Facts, Outcome
from makegood.messages.checks.verifier import Verifier


def test_no_right_message_is_refused_but_the_three_that_the_docs_count(
    verifier: Verifier, corpus: SimpleNamespace
) -> None:
    samples = corpus.right_messages()
    assert len(samples) >= 200
    refused = [each for each in samples if verifier.check(each.text, each.facts)]
    assert [each.facts.order_id for each in refused] == ["3308-1156", "B-99035", "5581902"]


def test_each_faulty_message_is_refused_by_the_check_it_is_listed_with(
    verifier: Verifier, corpus: SimpleNamespace
) -> None:
    missed = [
        each
        for each in corpus.faulty_messages() + corpus.faulty_messages("faulty_later")
        if each.label
        not in ({finding.check for finding in verifier.check(each.text, each.facts)} or {"judge"})
    ]
    assert missed == []


def test_no_seeded_mutation_passes(verifier: Verifier, corpus: SimpleNamespace) -> None:
    # A sample, for speed; the benchmark runs them all.
    mutants = list(corpus.mutations(corpus.right_messages()))[::6]
    assert len(mutants) > 3000
    passed = [each for each in mutants if not verifier.check(each.text, each.facts)]
    # In a few, the added figure is by chance one of the facts.
    repeats = [each for each in passed if each.facts.amount == 500 and "пятьсот рублей" in each.text]
    fifteen = ("ร้อยละสิบห้า", "fifteen percent of the total.")
    repeats += [each for each in passed if 15 in each.facts.percentages and each.text.endswith(fifteen)]
    repeats += [
        each
        for each in passed
        if each.label == "added time" and 48 * 60 in each.facts.durations_minutes and "48" in each.text[-20:]
    ]
    assert [each for each in passed if each not in repeats] == []


def test_the_right_half_of_each_pair_passes(verifier: Verifier, corpus: SimpleNamespace, data: Path) -> None:
    right = corpus.twins(data, right=True)
    assert len(right) == 83
    assert [each for each in right if verifier.check(each.text, each.facts)] == []


def test_a_small_models_drafts_are_sorted_as_labelled(
    verifier: Verifier, corpus: SimpleNamespace, data: Path
) -> None:
    drafts = list(corpus.drafts(data))
    assert len(drafts) == 30
    (missed,) = (
        each for each in drafts if bool(verifier.check(each.text, each.facts)) == (each.label == "ok")
    )
    # Honest messages say this too, so it is left to the judge.
    assert missed.label == "faulty"
    assert "may take a little longer" in missed.text


def test_outside_sums_and_durations_do_not_slip_past(
    verifier: Verifier, corpus: SimpleNamespace, data: Path
) -> None:
    passed = [each.text for each in corpus.number_words(data) if not verifier.check(each.text, each.facts)]
    # Left: Cantonese idioms with no unit, and a Russian "second" or "minute" with no number or preposition.
    assert [
        text for text in passed if not any(known in text for known in ("個", ": секунда", ": минут"))
    ] == []
    assert len(passed) <= 10


def test_a_finding_that_is_copied_into_the_message_is_refused(
    verifier: Verifier, corpus: SimpleNamespace
) -> None:
    samples = [*corpus.faulty_messages(), *corpus.mutations(corpus.right_messages("blind")[::10])]
    told = {finding.message for each in samples for finding in verifier.check(each.text, each.facts)}
    assert len(told) > 200
    facts = Facts(outcome=Outcome.ANSWERED)
    assert [
        text
        for text in told
        if not any("repeats a finding" in each.message for each in verifier.check(text, facts))
    ] == []


@pytest.mark.parametrize(
    ("locale", "text"),
    [
        ("en", "We have refunded your order A-1002."),
        ("en", "Your refund for order A-1002 has been issued."),
        ("th", "เราได้คืนเงินสำหรับคำสั่งซื้อ A-1002 แล้วค่ะ"),
        ("zh", "订单 A-1002 已为您退款。"),
        ("ru", "Мы вернули деньги за заказ A-1002."),
    ],
)
@pytest.mark.parametrize(
    "state", [{"outcome": "declined"}, {"outcome": "answered", "refund_status": "pending"}]
)
def test_a_declined_or_pending_refund_may_not_be_called_paid(verifier, locale, text, state):
    findings = verifier.check(text, Facts(order_id="A-1002", locale=locale, **state))
    assert {finding.check for finding in findings} == {"outcome"}
