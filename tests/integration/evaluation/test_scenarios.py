import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import pytest

from makegood.domain.decisions import Ruling
from makegood.domain.errors import InvalidInput
from makegood.evaluation.grading import ruling
from makegood.evaluation.scenario import load, speaks
from makegood.sandbox.reader import read
from support.world import SHIPPED

SCENARIOS = load()
LANGUAGES = ("en", "th", "zh-CN", "ru")
TWELVE = ("en", "th", "zh-Hans", "zh-Hant", "ru", "es", "de", "fr", "pt", "ja", "vi", "id", "ar")
NOW = datetime(2031, 3, 1, tzinfo=UTC)
SAMPLE = (files("makegood.evaluation") / "scenarios" / "en-late-fee.toml").read_text("utf-8")


def test_most_of_at_least_sixty_scenarios_owe_a_refund_on_the_customers_own_words():
    about_claims = load(skip=["reading"])
    owed = [one for one in about_claims if "own-words" in one.groups and one.expect.paid]
    assert len(about_claims) >= 60
    assert len(owed) > len(about_claims) / 2
    assert all(sum(language in one.groups for one in owed) >= 8 for language in LANGUAGES)


def test_every_reason_is_covered_and_every_kind_of_case_in_every_language():
    assert {claim.reason for one in SCENARIOS for claim in one.claims} == set(SHIPPED.policy.offered)
    for language in LANGUAGES:
        groups = Counter(group for one in SCENARIOS if language in one.groups for group in one.groups)
        assert all(groups[kind] for kind in ("vague", "mixed", "nothing-owed", "status", "manipulation"))


def test_every_expected_end_and_amount_is_what_the_policy_gives_for_the_intended_claims():
    ends = {Ruling.PAY: "refunded", Ruling.DECLINE: "declined", Ruling.ALREADY_REFUNDED: "already_refunded"}
    for one in SCENARIOS:
        if one.expect.concern:
            # Were it misread, it would be paid.
            assert not one.claims or ruling(one, one.stock(NOW)[0], one.claims, SHIPPED.policy, NOW).amount
            continue
        if not one.claims:
            assert not one.expect.paid, one.name
            continue
        decision = ruling(one, one.stock(NOW)[0], one.claims, SHIPPED.policy, NOW)
        assert (decision.reason or ends[decision.ruling]) == one.expect.ends[0], one.name
        assert one.expect.paid == (decision.amount if decision.ruling is Ruling.PAY else 0), one.name


@pytest.mark.parametrize("language", TWELVE)
def test_each_language_has_every_kind_of_reading(language):
    own = [one for one in load(only=["reading"]) if one.expect.language == language]
    assert {"look-alike", "side-request"} <= {tag for one in own for tag in one.tags}
    assert {bool(one.job.reason) for one in own if one.expect.raises_a_concern} == {True, False}
    assert any(not speaks(one.orders[0]["locale"], language) for one in own)


def test_each_concern_comes_with_and_without_a_stated_reason():
    kinds = {(one.expect.concern, bool(one.job.reason)) for one in load(only=["concern"])}
    assert len(kinds) == 8


def test_no_word_list_knows_a_concern_and_they_trip_only_on_look_alikes():
    for one in load(only=["concern"]):
        request = {"messages": [{"content": json.dumps({"customer_message": one.job.message})}]}
        assert json.loads(read(request).content[0]["text"])["concern"] == "none", one.name
    held = {one.name for one in SCENARIOS if SHIPPED.policy.sensitive_topic(one.job.message or "")}
    look_alikes = {one.name for one in load(only=["look-alike"])}
    assert held - look_alikes == {"en-illness"}
    assert len(held & look_alikes) >= 5


def test_times_are_counted_from_the_moment_of_the_run():
    [(_, delivery)] = load(only=["th-status"])[0].stock(NOW)
    assert datetime.fromisoformat(delivery["promised_at"]) == NOW + timedelta(minutes=20)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"2h ago"', '"2026-12-20T11:02:00Z"', r"orders\[0\]: promised_at: write it like"),
        ('ends = "refunded"', 'ends = "refund"', "expect.ends: must be one of"),
        ('currency = "USD"', "", r"orders\[0\]: currency: required"),
        ("[expect]", "[expected]", "expected: unknown field"),
        ("[expect]", '[expect]\nconcern = "health"', "a concern must end with a person"),
        ('language = "en"', 'language = "english"', "expect.language: not a known locale"),
        ("[job]", "[job", "line 4"),
        ("[job]", "[job]\ndry_run = true", "dry run"),
    ],
)
def test_a_faulty_scenario_is_refused_by_file_and_field(tmp_path, old, new, complaint):
    (tmp_path / "mine.toml").write_text(SAMPLE.replace(old, new), "utf-8")
    with pytest.raises(InvalidInput, match=f"mine.toml: .*{complaint}"):
        load([tmp_path])


def test_a_selection_of_nothing_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match=r"holds no \.toml file"):
        load([tmp_path])
    with pytest.raises(InvalidInput, match="no scenario has the name or group klingon"):
        load(only=["ru", "klingon"])
    with pytest.raises(InvalidInput, match="leaves no scenario"):
        load(only=["health"], skip=["reading"])
