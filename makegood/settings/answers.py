"""The operator's approved answers to common questions. config/answers.toml explains each key."""

from typing import Annotated

from pydantic import Field, StringConstraints

from makegood.domain.base import Frozen, LocaleTag
from makegood.messages.locales import locate

Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=400)]


class Answer(Frozen):
    question: Sentence
    text: Annotated[dict[LocaleTag, Sentence], Field(min_length=1)]


class Answers(Frozen):
    answers: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], Answer]

    def text(self, answer_id: str, locale: str) -> str | None:
        """None if there is none in this language, or the answer has since been removed."""
        answer = self.answers.get(answer_id)
        texts = {tag.lower(): text for tag, text in answer.text.items()} if answer else {}
        return next((texts[tag] for tag in locate(locale).tags if tag in texts), None)
