"""Builds the verifier from messages.toml and the language files."""

from makegood.domain.base import known_locale
from makegood.domain.errors import ConfigError
from makegood.messages.checks.verifier import Verifier
from makegood.messages.language import Language
from makegood.messages.operator_rules import MessageRules
from makegood.settings.files import ConfigFiles


def load_verifier(files: ConfigFiles) -> Verifier:
    languages = {}
    for stem in files.stems("languages"):
        name = f"languages/{stem}.toml"
        try:
            tag = known_locale(stem)
        except ValueError as error:
            raise ConfigError(f"{name}: the file's name is {error}") from None
        languages[tag] = files.load(name, Language)
    return Verifier(languages, files.load("messages.toml", MessageRules))
