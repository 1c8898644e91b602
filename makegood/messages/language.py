"""The shape of a language file. config/languages/en.toml explains each key."""

import re
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from makegood.domain.base import Frozen
from makegood.domain.money import Currency
from makegood.messages.catalogue import Templates, holding


def _regular_expression(pattern: str) -> str:
    try:
        compiled = re.compile(f"(?:{pattern})")
    except re.error as error:
        raise ValueError(f"not a regular expression: {error.msg}") from None
    if compiled.match(""):
        raise ValueError("must not match empty text")
    if compiled.groupindex:
        raise ValueError("must have no named groups")
    return pattern


Pattern = Annotated[str, AfterValidator(_regular_expression)]
Patterns = tuple[Pattern, ...]
Pair = Annotated[str, Field(min_length=2, max_length=2)]
Unit = Literal["second", "minute", "hour", "day", "business_day", "week", "month", "year"]


class Writing(Frozen):
    spaces: bool = True
    full_stops: bool = True
    letters: Pattern | None = None
    same_letters: tuple[Pair, ...] = ()
    other_scripts: dict[str, str] = Field(default_factory=dict)
    common_words: str = ""
    unfinished: Patterns = ()
    endings: Patterns = ()
    placeholders: Patterns = ()
    order_labels: Patterns = ()
    addresses: Patterns = ()
    not_in_names: Patterns = ()

    @model_validator(mode="after")
    def _pairs(self) -> Self:
        if any(len(pair) != 2 for pairs in self.other_scripts.values() for pair in pairs.split()):
            raise ValueError("other_scripts must list pairs of characters, with spaces between the pairs")
        return self


class Numbers(Frozen):
    values: dict[Decimal, str] = Field(default_factory=dict)
    scales: dict[PositiveInt, str] = Field(default_factory=dict)
    articles: Patterns = ()
    vague: Patterns = ()
    idioms: Patterns = ()
    joiners: Patterns = ()
    point: Patterns = ()
    and_a_half: Patterns = ()
    ranges: Patterns = ()
    fillers: Patterns = ()
    counters: Patterns = ()
    measures: Patterns = ()
    percent: Patterns = ()
    percent_before: Patterns = ()
    shares: dict[Pattern, PositiveInt] = Field(default_factory=dict)


class Subunit(Frozen):
    per_unit: PositiveInt
    currencies: tuple[Currency, ...]


class Money(Frozen):
    names: dict[Pattern, tuple[Currency, ...]] = Field(default_factory=dict)
    subunits: dict[Pattern, Subunit] = Field(default_factory=dict)
    formats: dict[Currency, Annotated[str, holding("number")]] = Field(default_factory=dict)
    hedges_before: Patterns = ()
    hedges_after: Patterns = ()
    methods: dict[str, Pattern] = Field(default_factory=dict)


class Time(Frozen):
    units: dict[Unit, Pattern] = Field(default_factory=dict)
    spans: dict[Pattern, PositiveInt] = Field(default_factory=dict)
    next_business_day: Patterns = ()
    deadlines: Patterns = ()
    at_once: Patterns = ()
    at_most: Patterns = ()
    more_than: Patterns = ()
    payout: Patterns = ()
    policy: Patterns = ()


class Statements(Frozen):
    negations: Patterns = ()
    conditions: Patterns = ()
    clause_breaks: Patterns = ()
    offers: Patterns = ()
    demands: Patterns = ()
    refused: Patterns = ()
    only_part: Patterns = ()
    not_yet: Patterns = ()
    paid: Patterns = ()
    will_pay: Patterns = ()
    coming: Patterns = ()
    another: Patterns = ()
    earlier: Patterns = ()
    asks: Patterns = ()


class Language(Frozen):
    """Every part may be left out: the checks that need it are then skipped."""

    writing: Writing = Writing()
    numbers: Numbers = Numbers()
    money: Money = Money()
    time: Time = Time()
    statements: Statements = Statements()
    templates: Templates | None = None
