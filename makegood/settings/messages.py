"""Builds the verifier from messages.toml and the language files."""

from typing import Any

from makegood.domain.base import known_locale
from makegood.domain.errors import ConfigError
from makegood.messages.checks.verifier import Verifier
from makegood.messages.language import Language
from makegood.messages.operator_rules import MessageRules
from makegood.settings.files import ConfigFiles, lay_over


def load_verifier(files: ConfigFiles) -> Verifier:
    languages = {}
    for stem in files.stems("languages"):
        name = f"languages/{stem}.toml"
        try:
            tag = known_locale(stem)
        except ValueError as error:
            raise ConfigError(f"{name}: the file's name is {error}") from None
        languages[tag] = files.load(name, Language, _base(files, stem))
    return Verifier(languages, files.load("messages.toml", MessageRules))


def _base(files: ConfigFiles, stem: str) -> dict[str, Any] | None:
    """A shipped variant such as zh-Hant builds on its language, and the operator's zh.toml holds for both."""
    variant, parent = f"languages/{stem}.toml", f"languages/{stem.partition('-')[0]}.toml"
    if variant == parent or not (shipped := files.shipped(variant)):
        return None
    return lay_over(lay_over(files.shipped(parent), shipped), files.own(parent))
