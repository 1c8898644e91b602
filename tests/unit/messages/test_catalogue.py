import re

import pytest
from typer.testing import CliRunner

from makegood.cli.app import app
from makegood.messages.catalogue import Details, Receipt, Unmet
from makegood.settings.files import ConfigFiles

SHIPPED = ConfigFiles().stems("languages")


def sentences_of(table, path=""):
    for key, value in table.items():
        yield from sentences_of(value, f"{path}{key}.") if isinstance(value, dict) else [(path + key, value)]


@pytest.mark.parametrize("language", SHIPPED)
def test_the_samples_show_every_sentence_of_a_language_and_pass_the_checks(language):
    printed = CliRunner().invoke(app, ["sentences", language])
    assert printed.exit_code == 0, printed.output
    own = dict(sentences_of(ConfigFiles().shipped(f"languages/{language}.toml")["templates"]))
    # The first is only told to a writer, and some languages keep the others for fractions or zero.
    unseen = {"at_once", "days.other", "days.zero"}
    patterns = {key: ".+".join(map(re.escape, re.split(r"\{\w+\}", text))) for key, text in own.items()}
    assert {key for key, pattern in patterns.items() if not re.search(pattern, printed.output)} <= unseen


def test_english_has_every_optional_sentence():
    own = ConfigFiles().shipped("languages/en.toml")["templates"]
    for table, shape in {"details": Details, "receipt": Receipt, "unmet": Unmet}.items():
        assert own[table].keys() == shape.model_fields.keys()
