"""The operator's own rules for messages. config/messages.toml explains each key."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from makegood.domain.base import Frozen, LocaleTag

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class MessageRules(Frozen):
    min_characters: PositiveInt = 10
    max_characters: PositiveInt = 1200
    allowed: tuple[Phrase, ...] = ()
    banned: tuple[Phrase, ...] = ()
    glossary: dict[LocaleTag, dict[Phrase, Phrase]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_characters > self.max_characters:
            raise ValueError("min_characters must not be above max_characters")
        return self

    def terms(self, tags: tuple[str, ...]) -> dict[str, str]:
        """The glossary for a locale, given its tags from the most to the least specific."""
        by_tag = {tag.lower(): terms for tag, terms in self.glossary.items()}
        return {avoid: use for tag in reversed(tags) for avoid, use in by_tag.get(tag, {}).items()}
