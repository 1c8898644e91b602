"""The shipped language files."""

import re
from datetime import date
from pathlib import Path

import pytest
from babel import Locale

from makegood.domain.facts import Facts
from makegood.messages.samples import samples
from makegood.settings.files import ConfigFiles
from makegood.settings.messages import load_verifier

SHIPPED = ConfigFiles().stems("languages")
REFUND = {"order_id": "1002-A", "amount": "1249.50", "currency": "SAR", "arrives_in_days": (3, 5)}


def sentences(tag):
    """Each sentence of one file by its key, with nothing laid under it."""
    found = {}
    for key, value in ConfigFiles().shipped(f"languages/{tag}.toml")["templates"].items():
        found |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
    return found


def test_twelve_languages_are_shipped_and_chinese_in_both_scripts():
    assert " ".join(SHIPPED) == "ar de en es fr id ja pt ru th vi zh zh-Hant"


@pytest.mark.parametrize("tag", SHIPPED)
def test_a_shipped_language_has_every_sentence_and_plural_form(tag):
    english, own = sentences("en"), sentences(tag)
    plurals = {f"days.{form}" for form in (*Locale.parse(tag, sep="-").plural_form.tags, "other")}
    assert set(own) == {key for key in english if not key.startswith("days.")} | plurals
    assert [key for key, text in own.items() if not text and english.get(key) != ""] == []


@pytest.mark.parametrize("tag", SHIPPED)
def test_every_sample_message_passes_the_checks_and_has_no_doubled_stop(verifier, tag):
    for title, facts, holding in samples(tag, verifier.catalogue(tag)):
        text = verifier.template(facts, holding=holding)
        assert verifier.check(text, facts) == (), (title, text)
        assert ".." not in text, title


@pytest.mark.parametrize(
    ("locale", "days", "phrase"),
    [
        ("ru", 21, "21 рабочего дня"),
        ("ru", 3, "3 рабочих дней"),
        ("ar", 3, "3 أيام عمل"),
        ("ar", 11, "11 يوم عمل"),
        ("pt", 1, "1 dia útil"),
        ("de", 2, "2 Werktagen"),
    ],
)
def test_days_take_their_plural(verifier, locale, days, phrase):
    assert phrase in verifier.template(Facts(**REFUND | {"arrives_in_days": (days, days)}, locale=locale))


def test_arabic_sets_the_id_and_the_sum_apart_from_the_text_around_them(verifier):
    isolated = re.findall("([\u2066\u2068])(.*?)\u2069", verifier.template(Facts(**REFUND, locale="ar-SA")))
    assert ("\u2066", "1002-A") in isolated
    assert any("1,249.50 ر.س" in text for _, text in isolated)


def test_a_date_that_ends_in_a_stop_ends_its_sentence(verifier):
    facts = Facts(**REFUND, locale="ru", outcome="already_refunded", refunded_on=date(2026, 3, 2))
    assert "2 марта 2026 г. " in verifier.template(facts)


@pytest.mark.parametrize("locale", ["zh-TW", "zh-HK", "zh-Hant"])
def test_traditional_chinese_is_sent_as_it_was_written(verifier, locale):
    assert "3-5 個工作天內入帳" in verifier.template(Facts(**REFUND, locale=locale))
    pairs = ConfigFiles().shipped("languages/zh.toml")["writing"]["other_scripts"]["Hant"].split()
    assert {pair[0] for pair in pairs}.isdisjoint("".join(sentences("zh-Hant").values()))


def test_an_operators_chinese_file_holds_for_both_scripts(tmp_path: Path):
    (tmp_path / "languages").mkdir()
    own = "[templates]\ngreeting = '谢谢您的来信。'\n[statements]\noffers = ['欢迎']"
    (tmp_path / "languages" / "zh.toml").write_text(own, encoding="utf-8")
    verifier, facts = load_verifier(ConfigFiles(tmp_path)), Facts(**REFUND, locale="zh-TW")
    text = verifier.template(facts)
    assert text.startswith("謝謝您的來信。")
    assert [(each.check, each.found) for each in verifier.check(text, facts)] == [("offer", "歡迎")]


def test_a_swiss_sum_of_thousands_of_millions_is_one_number(verifier):
    facts = Facts(**REFUND | {"amount": "2586666354", "currency": "JPY"}, locale="de-CH")
    assert verifier.check(verifier.template(facts), facts) == ()
