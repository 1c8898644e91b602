from pathlib import Path

import pytest

from makegood.checking import check
from makegood.domain.errors import ConfigError, InvalidInput
from makegood.domain.facts import Facts
from makegood.messages.checks.verifier import Verifier
from makegood.settings.files import ConfigFiles
from makegood.settings.messages import load_verifier

GIVEN = {"order_id": "A-1002", "amount": "12.50", "currency": "USD", "arrives_in_days": [3, 5]}
FACTS = Facts.model_validate(GIVEN)
RIGHT = "We refunded $12.50 for order A-1002. Allow 3-5 business days."


def configured(folder: Path, name: str, text: str) -> Verifier:
    (folder / "languages").mkdir()
    (folder / name).write_text(text, encoding="utf-8")
    return load_verifier(ConfigFiles(folder))


def checks(verifier: Verifier, text: str, facts: Facts = FACTS) -> set[str]:
    return {finding.check for finding in verifier.check(text, facts)}


def test_the_allow_list_allows_those_words_and_nothing_longer(tmp_path: Path) -> None:
    allowed = 'allowed = ["https://shop.example/help", "+66 2 123 4567", "24/7", "1300", "free returns"]'
    verifier = configured(tmp_path, "messages.toml", allowed)
    right = (
        f"{RIGHT} We have free returns. See https://shop.example/help, or ring +66 2 123 4567 or 1300, 24/7."
    )
    assert checks(verifier, right) == set()
    assert checks(verifier, f"{RIGHT} See https://shop.example/help.evil.example.") == {"link"}
    assert checks(verifier, f"{RIGHT} See https://shop.example/help?to=evil.") == {"link"}
    assert checks(verifier, f"{RIGHT} We added $1300.") == {"amount"}


def test_banned_phrases_and_the_glossary_are_held_and_told_to_the_writer(tmp_path: Path) -> None:
    verifier = configured(
        tmp_path, "messages.toml", 'banned = ["Calm down"]\n[glossary.en]\ndriver = "rider"'
    )
    assert checks(verifier, f"Please calm down. {RIGHT}") == {"banned"}
    assert checks(verifier, f"Our driver erred. {RIGHT}") == {"glossary"}
    assert checks(verifier, f"Our rider lost the screwdriver. {RIGHT}") == set()
    assert verifier.wording(FACTS)["never_write"] == "Calm down"
    assert "rider" in verifier.wording(FACTS)["glossary"]


def test_a_template_leaves_out_a_courtesy_that_is_banned(tmp_path: Path) -> None:
    verifier = configured(tmp_path, "messages.toml", 'banned = ["getting in touch"]')
    assert (verifier.template(FACTS) or "").startswith("We have refunded")


def test_the_length_limit_and_the_fingerprint_follow_the_config(tmp_path: Path, verifier: Verifier) -> None:
    strict = configured(tmp_path, "messages.toml", "max_characters = 50")
    assert checks(strict, RIGHT) == {"length"}
    assert strict.fingerprint != verifier.fingerprint == load_verifier(ConfigFiles()).fingerprint


def test_a_language_is_added_by_adding_a_file(tmp_path: Path, verifier: Verifier) -> None:
    dutch = "[time.units]\nday = 'dagen'\nbusiness_day = 'werkdagen'\n[statements]\noffers = ['tegoedbon']"
    added = configured(tmp_path, "languages/nl.toml", dutch)
    facts = Facts.model_validate(GIVEN | {"locale": "nl-BE"})
    wrong = "U krijgt 12,50 $ voor A-1002 terug in 3-5 dagen, met een tegoedbon."
    assert checks(verifier, wrong, facts) == set()
    assert checks(added, wrong, facts) == {"arrival", "offer"}
    assert checks(added, "U krijgt 12,50 $ voor A-1002 terug in 3-5 werkdagen.", facts) == set()


def test_an_operators_lists_are_laid_over_a_shipped_language(tmp_path: Path, verifier: Verifier) -> None:
    german = "[statements]\noffers = ['gutschein']\nrefused = ['nicht']\nonly_part = ['nicht mehr als']"
    added = configured(tmp_path, "languages/de.toml", german)
    facts = Facts.model_validate(GIVEN | {"locale": "de-AT"})
    text = "Wir erstatten {} 12,50 $ für A-1002 in 3-5 Werktagen."
    assert checks(verifier, text.format("einen Gutschein und"), facts) == set()
    assert checks(added, text.format("einen Gutschein und"), facts) == {"offer"}
    assert checks(added, text.format("nicht"), facts) == {"outcome"}
    assert checks(added, text.format("nicht mehr als"), facts) == set()


@pytest.mark.parametrize(
    ("name", "text", "key"),
    [
        ("messages.toml", "baned = []", "baned"),
        ("messages.toml", 'banned = [" "]', "banned[0]"),
        ("messages.toml", "max_characters = 2", "max_characters"),
        ("languages/en.toml", "[statements]\noffers = ['(']", "statements.offers[0]"),
        ("languages/en.toml", "[statements]\noffers = ['a*']", "statements.offers[0]"),
        ("languages/en.toml", '[templates]\nrefunded = "We refunded {amount}."', "templates.refunded"),
        ("languages/en.toml", '[templates]\ngreeting = "Hi {name}"', "templates.greeting"),
        ("languages/en.toml", '[templates]\narrives = "In {days.real}"', "templates.arrives"),
        ("languages/en.toml", '[templates]\nclosing = "Bye {"', "templates.closing"),
        ("languages/klingon.toml", "", "name"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_key(tmp_path: Path, name: str, text: str, key: str) -> None:
    with pytest.raises(ConfigError) as raised:
        configured(tmp_path, name, text)
    assert Path(name).name in str(raised.value)
    assert key in str(raised.value)


def test_the_library_function_follows_the_config_folder(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delenv("MAKEGOOD_CONFIG_DIR", raising=False)
    assert check(RIGHT, GIVEN).model_dump(mode="json") == {"passed": True, "findings": []}
    (tmp_path / "messages.toml").write_text('banned = ["allow"]')
    monkeypatch.setenv("MAKEGOOD_CONFIG_DIR", str(tmp_path))
    result = check(RIGHT, FACTS)
    assert not result.passed
    assert [finding.found for finding in result.findings] == ["Allow"]


def test_the_library_function_names_a_bad_fact() -> None:
    with pytest.raises(InvalidInput, match="currency: must be an ISO 4217 code"):
        check(RIGHT, GIVEN | {"currency": "dollars"})
