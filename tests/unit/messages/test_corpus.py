from pathlib import Path
from types import SimpleNamespace

from makegood.domain.facts import Facts, Outcome
from makegood.messages.checks.verifier import Verifier


def test_no_right_message_in_the_corpus_is_refused(verifier: Verifier, corpus: SimpleNamespace) -> None:
    samples = corpus.right_messages()
    assert len(samples) >= 200
    assert [(each.text, found) for each in samples if (found := verifier.check(each.text, each.facts))] == []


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
    mutants = list(corpus.mutations(corpus.right_messages()))[::3]
    assert len(mutants) > 3000
    assert [each for each in mutants if not verifier.check(each.text, each.facts)] == []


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
