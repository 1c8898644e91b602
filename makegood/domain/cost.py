"""What a model call costs. Sums are whole picodollars, which every published rate divides into."""

import math
import re
from decimal import MAX_PREC, Context, Decimal, localcontext
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from makegood.domain.base import Frozen
from makegood.domain.money import Amount

# Picodollars up to here stay below 2**53, so Lua compares them exactly.
LARGEST_CAP_USD = Decimal(1000)
# The API adds text of its own to a prompt, for tools and output formats.
HIDDEN_PROMPT_TOKENS = 2000
# The region of a call to a cloud's regional endpoint, as opposed to its global one.
REGIONAL = "regional"
# Bedrock's `eu.anthropic.NAME-v1:0`, perhaps at the end of an ARN, and Vertex's `NAME@DATE`.
_CLOUD_ID = re.compile(r"(?:.*/)?(?:[a-z-]+\.)?anthropic\.(.+?)(?:-v\d+(?::\d+)?)?|(.+)@\w+")
# Sums and products are never rounded in it.
_EXACT = Context(prec=MAX_PREC)

Multiplier = Annotated[Amount, Field(ge=1)]


def picodollars(amount: Decimal) -> int:
    return math.floor(amount.scaleb(12, _EXACT))


def usd(picos: int) -> Decimal:
    return Decimal(f"{Decimal(picos).scaleb(-12).normalize():f}")


class Usage(Frozen):
    """The tokens of one call, as the API reported them."""

    input: NonNegativeInt = 0
    output: NonNegativeInt = 0
    cache_write_5m: NonNegativeInt = 0
    cache_write_1h: NonNegativeInt = 0
    cache_read: NonNegativeInt = 0
    region: str | None = None

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write_5m + self.cache_write_1h + self.cache_read

    @property
    def tokens(self) -> int:
        return self.prompt + self.output


class LongPrompt(Frozen):
    above_tokens: PositiveInt
    multiplier: Multiplier


class Rates(Frozen):
    """USD per million tokens."""

    input: Amount
    output: Amount
    cache_write_5m: Amount
    cache_write_1h: Amount
    cache_read: Amount
    long_prompt: LongPrompt | None = None

    def cost(self, usage: Usage, multiplier: Decimal) -> int:
        with localcontext(_EXACT):
            total = (
                self.input * usage.input
                + self.output * usage.output
                + self.cache_write_5m * usage.cache_write_5m
                + self.cache_write_1h * usage.cache_write_1h
                + self.cache_read * usage.cache_read
            )
            if self.long_prompt and usage.prompt > self.long_prompt.above_tokens:
                total *= self.long_prompt.multiplier
            return math.ceil(total * multiplier * 10**6)


class Prices(Frozen):
    regions: dict[str, Multiplier] = Field(default_factory=dict)
    models: dict[str, Rates]

    def has(self, model: str) -> bool:
        return self._listed_as(model) in self.models

    def _listed_as(self, model: str) -> str:
        """A cloud's id has the price of the model that it names, unless it has one of its own."""
        if model in self.models or not (named := _CLOUD_ID.fullmatch(model)):
            return model
        return named[1] or named[2]

    def cost(self, model: str, usage: Usage) -> int:
        rates = self.models[self._listed_as(model)]
        return rates.cost(usage, self.regions.get(usage.region or "", Decimal(1)))

    def worst_case(self, model: str, prompt_bytes: int, max_tokens: int) -> int:
        """The most that a call can cost, given that a token is at least a byte.

        The dearest region is assumed, since a workspace can choose one without being asked.
        Requests never ask for the one-hour cache.
        """
        region = max([Decimal(1), *self.regions.values()])
        prompt = prompt_bytes + HIDDEN_PROMPT_TOKENS
        rates = self.models[self._listed_as(model)]
        dearest = "cache_write_5m" if rates.cache_write_5m > rates.input else "input"
        return rates.cost(Usage.model_validate({dearest: prompt, "output": max_tokens}), region)
