"""The refund policy, as `policy.toml` states it."""

from collections.abc import Iterable, Mapping
from datetime import tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, StrictInt, model_validator

from makegood.domain.base import Frozen, digest
from makegood.domain.dialect import Dialect
from makegood.domain.jobs import GOODWILL
from makegood.domain.money import Amount, Currency, to_minor
from makegood.domain.orders import Claim
from makegood.domain.statuses import (
    ORDER_WORDS,
    PAYMENT_WORDS,
    DeliveryStatus,
    OrderStatus,
    RefundStatus,
    plain_word,
)
from makegood.domain.terms import Topics

Percent = Annotated[Amount, Field(le=100)]
Whole = Annotated[StrictInt, Field(ge=0, le=1_000_000)]
Word = Annotated[str, AfterValidator(plain_word)]


def _payable(limits: dict[str, Amount]) -> dict[str, Amount]:
    for currency, amount in limits.items():
        to_minor(amount, currency)
    return limits


Limits = Annotated[dict[Currency, Amount], AfterValidator(_payable)]


class _Rule(Frozen):
    description: str
    enabled: bool = True
    order_states: tuple[Word, ...] | None = None
    except_states: tuple[Word, ...] = ()
    approval_states: tuple[Word, ...] = ()
    claim_window_days: Whole | None = None
    when_inferred: Literal["pay", "approval", "never"] = "pay"
    trusted_states: tuple[Word, ...] = ()
    trusted_if_returned: bool = False

    def covers(self, words: Iterable[str]) -> bool:
        """Whether the reason holds for an order that goes by any of these words."""
        known_as = set(words)
        listed = self.order_states is None or not known_as.isdisjoint(self.order_states)
        return listed and known_as.isdisjoint(self.except_states)


class Tier(Frozen):
    minutes: PositiveInt
    delivery_fee: bool = False
    percent: Percent | None = None

    @model_validator(mode="before")
    @classmethod
    def _days_as_minutes(cls, data: Any) -> Any:
        if not (isinstance(data, Mapping) and "days" in data):
            return data
        rest = dict(data)
        days = rest.pop("days")
        if "minutes" in rest or type(days) is not int or days < 1:
            raise ValueError("a tier needs a whole number of either minutes or days, from 1")
        return rest | {"minutes": days * 24 * 60}

    @model_validator(mode="after")
    def _pays_something(self) -> Self:
        if not (self.delivery_fee or self.percent):
            raise ValueError("a tier needs delivery_fee = true, a percent, or both")
        return self


def _rising(tiers: tuple[Tier, ...]) -> tuple[Tier, ...]:
    minutes = [tier.minutes for tier in tiers]
    if not tiers or minutes != sorted(set(minutes)):
        raise ValueError("list one tier or more, by rising minutes or days")
    return tiers


class LatenessRule(_Rule):
    kind: Literal["lateness"]
    tiers: Annotated[tuple[Tier, ...], AfterValidator(_rising)]

    def tier(self, minutes_late: int) -> Tier | None:
        return next((tier for tier in reversed(self.tiers) if minutes_late >= tier.minutes), None)


class ItemsRule(_Rule):
    kind: Literal["items"]
    less_discount: bool = True
    plus_tax: bool = True
    fee_percent: Percent | None = None
    delivery_fee_with_last_item: bool = False
    photo_above: Limits = Field(default_factory=dict)


class UndeliveredRule(_Rule):
    kind: Literal["undelivered"]
    overdue_hours: Whole


class RemainderRule(_Rule):
    kind: Literal["remainder"]


class StatedRule(_Rule):
    kind: Literal["stated"]
    when_inferred: Literal["never"] = "never"


Rule = LatenessRule | ItemsRule | UndeliveredRule | RemainderRule | StatedRule


def _in_order(days: tuple[int, int]) -> tuple[int, int]:
    if days[0] > days[1]:
        raise ValueError("must be [soonest, latest]")
    return days


ReasonName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
Term = Annotated[str, Field(pattern=r"^[^*\s][^*]*\*?$")]


class StatusWords(Frozen):
    """A shop's own words, each with the state that it means. They outrank the common ones."""

    order: dict[Word, OrderStatus] = Field(default_factory=dict)
    delivery: dict[Word, DeliveryStatus] = Field(default_factory=dict)
    refund: dict[Word, RefundStatus] = Field(default_factory=dict)


class Policy(Frozen):
    name: str
    extends: Literal["food", "retail"] = "food"
    claim_window_days: Whole
    max_refunds_per_customer: Whole
    approval_above: Limits
    daily_payout_limit: Limits
    arrives_in_days: dict[str, Annotated[tuple[NonNegativeInt, NonNegativeInt], AfterValidator(_in_order)]]
    unlisted_tip_percent: Percent
    refund_to: tuple[Annotated[str, AfterValidator(str.casefold)], ...] = ()
    statuses: StatusWords = StatusWords()
    reasons: dict[ReasonName, Annotated[Rule, Field(discriminator="kind")]]
    sensitive: dict[str, tuple[Term, ...]]
    figures_of_speech: tuple[Term, ...] = ()

    @model_validator(mode="after")
    def _only_goodwill_is_stated(self) -> Self:
        for reason, rule in self.reasons.items():
            if isinstance(rule, StatedRule) != (reason == GOODWILL):
                raise ValueError(f'reasons.{reason}.kind: goodwill, and only goodwill, is "stated"')
        return self

    @cached_property
    def version(self) -> str:
        """The operator's name for the policy, and a hash that changes with any edit."""
        return f"{self.name}@{digest(self.model_dump(mode='json'))[:8]}"

    @cached_property
    def offered(self) -> dict[str, Rule]:
        """The reasons that a job may claim. A disabled one still explains old refunds."""
        return {reason: rule for reason, rule in self.reasons.items() if rule.enabled}

    @cached_property
    def inferable(self) -> dict[str, Rule]:
        return {reason: rule for reason, rule in self.offered.items() if rule.when_inferred != "never"}

    @cached_property
    def named_states(self) -> set[str]:
        """The words for an order's state that any rule names. They count as known."""
        return {
            word
            for rule in self.reasons.values()
            for words in (rule.order_states, rule.except_states, rule.approval_states, rule.trusted_states)
            for word in words or ()
        }

    @cached_property
    def item_states(self) -> set[str]:
        rules = (rule for rule in self.reasons.values() if isinstance(rule, ItemsRule))
        return {word for rule in rules for word in rule.order_states or ()}

    def order_status(self, word: str) -> OrderStatus | None:
        """What the shop's word means. None if it speaks only of the order's money."""
        word = plain_word(word)
        common = None if word in PAYMENT_WORDS else ORDER_WORDS.get(word, OrderStatus.UNKNOWN)
        return self.statuses.order.get(word, common)

    def wants_photo(self, claims: Iterable[Claim], amount: Decimal, currency: str) -> bool:
        rules = (self.reasons.get(claim.reason) for claim in claims)
        return any(
            isinstance(rule, ItemsRule) and amount > rule.photo_above.get(currency, amount) for rule in rules
        )

    def dialect(self, timezone: tzinfo) -> Dialect:
        return Dialect(timezone, self.statuses.delivery, self.statuses.refund)

    def arrival(self, payment_method: str | None) -> tuple[int, int] | None:
        return self.arrives_in_days.get(payment_method or "") or self.arrives_in_days.get("other")

    def sensitive_topic(self, message: str) -> str | None:
        """The first topic in `[sensitive]` that the message touches."""
        return self._topics.first_in(message)

    @cached_property
    def _topics(self) -> Topics:
        return Topics(self.sensitive, self.figures_of_speech)
