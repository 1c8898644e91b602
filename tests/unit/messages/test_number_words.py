import json
from fractions import Fraction
from pathlib import Path

import pytest

from makegood.messages.language import Language
from makegood.messages.locales import locate
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.quantities import read_quantities
from makegood.settings.files import ConfigFiles


@pytest.fixture(scope="module")
def lexicons() -> dict[str, Lexicon]:
    languages = {
        tag: ConfigFiles().load(f"languages/{tag}.toml", Language) for tag in ("en", "th", "zh", "ru")
    }
    return {tag: Lexicon(locate(tag), languages) for tag in (*languages, "de")}


def values(text: str, lexicon: Lexicon) -> list[Fraction | None]:
    return [each.value for each in read_quantities(lexicon.page(text), lexicon)]


@pytest.mark.parametrize(
    ("locale", "text", "value"),
    [
        ("en", "1,250", "1250"),
        ("de", "1,250", "1.25"),
        ("de", "1.250", "1250"),
        ("ru", "1.250", "1.25"),
        ("en", "12,50", "12.5"),
        ("en", "1,25,000.50", "125000.5"),
        ("de", "1’250.50", "1250.5"),
        ("ru", "1\u202f250,50", "1250.5"),
        ("th", "๑,๒๕๐.๕๐", "1250.5"),
        ("zh", "１，２５０", "1250"),
        ("zh", "1万2千", "12000"),
        ("zh", "壹仟零伍元", "1005"),
        ("zh", "五十八块五", "58.5"),
        ("en", "two point two million", "2200000"),
        ("en", "twelve dollars fifty", "12.5"),
        ("en", "an hour and a half", "90"),
        ("ru", "полторы тысячи", "1500"),
    ],
)
def test_a_figure_is_read_as_its_reader_would(
    lexicons: dict[str, Lexicon], locale: str, text: str, value: str
) -> None:
    assert values(text, lexicons[locale]) == [Fraction(value)]


def test_every_unsigned_thai_number_from_pythainlp_is_read_exactly(
    lexicons: dict[str, Lexicon], data: Path
) -> None:
    lines = (data / "number-words" / "pythainlp.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if not row["value"].startswith("-")]
    assert len(rows) > 30
    assert [row for row in rows if values(row["text"], lexicons["th"]) != [Fraction(row["value"])]] == []
