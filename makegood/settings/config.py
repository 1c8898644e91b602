"""The config files, each loaded and validated when it is first needed."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from makegood.domain.base import Frozen
from makegood.domain.cost import Prices
from makegood.domain.policy import Policy
from makegood.domain.terms import Topics
from makegood.messages.checks.verifier import Verifier
from makegood.settings.answers import Answers
from makegood.settings.environment import Settings
from makegood.settings.files import ConfigFiles, lay_over
from makegood.settings.messages import load_verifier

_RETAIL_SHOPS = ("medusa", "shopify")
# Of prompts/writer.md in every release. The shipped file cannot tell, since it may be edited where it is.
_SHIPPED_WRITERS = ("35e87e2cb3e3962e",)


class Criterion(Frozen):
    question: str
    of_added: str = ""
    enabled: bool = True

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.enabled and not any(character.isalpha() for character in self.question):
            raise ValueError("question: a criterion needs a question that the judge can answer")
        return self


class Rubric(Frozen):
    criteria: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], Criterion]

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.questions:
            raise ValueError("criteria: none is enabled; to do without the judge, set MAKEGOOD_JUDGE=off")
        return self

    @property
    def questions(self) -> dict[str, str]:
        return {name: criterion.question for name, criterion in self.criteria.items() if criterion.enabled}

    @property
    def questions_of_added(self) -> dict[str, str]:
        return {
            name: self.criteria[name].of_added or f"As far as the added sentences go: {question}"
            for name, question in self.questions.items()
        }


class Prompts(Frozen):
    reader: str
    investigator: str
    writer: str
    judge: str
    mixed_writer: str
    mixed_judge: str


class Config:
    """`shop` and `provider` are as in the settings. The shipped policy follows them."""

    def __init__(
        self,
        overlay: Path | None = None,
        *,
        shop: str = "http",
        provider: str = "shop",
        policy_text: str | None = None,
    ) -> None:
        """`policy_text` stands in for the operator's policy.toml."""
        self._files = ConfigFiles(overlay, None if policy_text is None else {"policy.toml": policy_text})
        self._shop = shop
        self._payer = shop if provider == "shop" else provider

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.config_dir, shop=settings.shop, provider=settings.provider)

    def validate(self) -> Self:
        """Load every file now, so that a fault shows at start-up and not in the middle of a job."""
        self._files.refuse_strays()
        _ = self.policy, self.answers, self.rubric, self.prices, self.prompts, self.verifier
        return self

    @cached_property
    def policy(self) -> Policy:
        """Each over the last: the shipped rules, the payer's arrival times, and the operator's file."""
        files = self._files
        extends = files.own("policy.toml").get("extends", "retail" if self._shop in _RETAIL_SHOPS else "food")
        base = files.shipped("policy.toml") | {"extends": extends}
        if extends == "retail":
            base = lay_over(base, files.shipped("policies/retail.toml"))
        if arrivals := files.shipped("policies/arrivals.toml").get(self._payer):
            base["arrives_in_days"] = arrivals
        return files.load("policy.toml", Policy, base)

    @cached_property
    def own_policy_text(self) -> str:
        return self._files.own_text("policy.toml")

    def sensitive_topic(self, message: str, *, was_read: bool) -> str | None:
        """Once a model has read the message, only the operator's own terms count."""
        return self.own_topics.first_in(message) if was_read else self.policy.sensitive_topic(message)

    @cached_property
    def own_topics(self) -> Topics:
        """The operator's own sensitive terms. A copy of a shipped list counts only for what it adds."""
        shipped, own = self._files.shipped("policy.toml")["sensitive"], {}
        for topic, terms in self.policy.sensitive.items():
            copied = set(shipped.get(topic, ()))
            own[topic] = set(terms) - copied if copied <= set(terms) else set(terms)
        return Topics(own, self.policy.figures_of_speech)

    @cached_property
    def answers(self) -> Answers:
        return self._files.load("answers.toml", Answers)

    @cached_property
    def rubric(self) -> Rubric:
        """A question that the operator has reworded takes the place of both shipped ones."""
        base, own = self._files.shipped("rubric.toml"), self._files.load("rubric.toml", Rubric)
        for name, criterion in base["criteria"].items():
            if own.criteria[name].question != criterion["question"]:
                criterion.pop("of_added", None)
        return self._files.load("rubric.toml", Rubric, base)

    @cached_property
    def prices(self) -> Prices:
        return self._files.load("prices.toml", Prices)

    @cached_property
    def prompts(self) -> Prompts:
        return Prompts(**{name: self._files.text(f"prompts/{name}.md") for name in Prompts.model_fields})

    @cached_property
    def usual_wording(self) -> Literal["mixed", "free"]:
        """An operator's own prompts/writer.md was written for whole messages, and stays in force."""
        words = " ".join(self.prompts.writer.split())
        return "mixed" if hashlib.sha256(words.encode()).hexdigest()[:16] in _SHIPPED_WRITERS else "free"

    @cached_property
    def verifier(self) -> Verifier:
        return load_verifier(self._files)
