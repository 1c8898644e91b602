"""The shape of a language's sentences: its file's [templates], which config/languages/en.toml explains."""

from string import Formatter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from makegood.domain.base import Frozen
from makegood.domain.facts import Arrangement, Ground, Question


def holding(*names: str, or_empty: bool = False) -> AfterValidator:
    """Refuses a text that has lost one of these placeholders, or has another."""

    def validate(text: str) -> str:
        if or_empty and not text:
            return text
        fields = [part[1:] for part in Formatter().parse(text) if part[1] is not None]
        if {name for name, _, _ in fields} != set(names) or any(spec or how for _, spec, how in fields):
            wanted = " and ".join(f"{{{name}}}" for name in names)
            raise ValueError(
                f"must hold {wanted} and no other placeholder" if names else "takes no placeholder"
            )
        return text

    return AfterValidator(validate)


Fixed = Annotated[str, holding()]
WithOrder = Annotated[str, holding("order")]
WithAmount = Annotated[str, holding("amount")]
WithBoth = Annotated[str, holding("order", "amount")]
WithDays = Annotated[str, holding("days")]
WithDate = Annotated[str, holding("date", or_empty=True)]
WithWhen = Annotated[str, holding("when", or_empty=True)]
WithSpan = Annotated[str, holding("span", or_empty=True)]
WithItems = Annotated[str, holding("items", or_empty=True)]
WithPercent = Annotated[str, holding("percent", or_empty=True)]
# A language file of the first release has no question about a photo.
_REQUIRED = (Question.ORDER, Question.ITEMS, Question.PROBLEM)
Plural = Literal["zero", "one", "two", "few", "many", "other"]


class Details(Frozen):
    salutation: Annotated[str, holding("name", or_empty=True)] = ""
    passed_on: Fixed = ""
    urgent: Fixed = ""
    in_full: Fixed = ""
    set_by_team: Fixed = ""
    delay: WithSpan = ""
    no_delay: Fixed = ""
    least_delay: WithSpan = ""
    window: WithSpan = ""
    lost_after: WithSpan = ""
    refunded_before: WithItems = ""
    refunded_on: WithDate = ""
    pending_since: WithDate = ""
    due: WithWhen = ""
    overdue: WithWhen = ""
    delivered: WithWhen = ""
    your_orders: Fixed = ""
    credit: Annotated[str, holding("amount", or_empty=True)] = ""


class Receipt(Frozen):
    """A label for each `LineKind`, and the lines' layout."""

    heading: Fixed = ""
    line: Annotated[str, holding("label", "amount")] = "{label}: {amount}"
    item: Annotated[str, holding("count", "name")] = "{count} × {name}"
    unnamed: Fixed = ""
    other_items: Fixed = ""
    discount: Fixed = ""
    tax: Fixed = ""
    fee: WithPercent = ""
    delivery: Fixed = ""
    late_delivery: Fixed = ""
    late_order: WithPercent = ""
    late_parcel: WithPercent = ""
    order: Fixed = ""
    goodwill: Fixed = ""
    earlier: Fixed = ""
    total: Fixed = ""


class Unmet(Frozen):
    delay: Fixed = ""
    items: WithItems = ""
    order: Fixed = ""


class Templates(Frozen):
    """The plain sentences are required. A message does without any of the last five tables' that is empty."""

    greeting: Fixed
    closing: Fixed
    quoted: WithOrder
    days: dict[Plural, WithDays]
    at_once: Fixed
    arrives: WithDays
    arrives_at_once: Fixed
    arrives_if_not_yet: WithDays
    arrives_once_paid: WithDays
    sorry: Annotated[str, holding("reasons")]
    sorry_in_general: Fixed
    between_reasons: Fixed
    before_last_reason: Fixed
    reasons: dict[str, Fixed]
    goodwill: Fixed
    refunded: WithBoth
    some_refunded_before: Fixed = ""
    about_order: WithOrder
    about_no_order: Fixed
    already_refunded: WithAmount
    already_refunded_no_amount: Fixed
    declined: Fixed
    grounds: dict[Ground, Fixed]
    refund_succeeded: WithAmount
    refund_succeeded_no_amount: Fixed
    refund_pending: WithAmount
    refund_pending_no_amount: Fixed
    statuses: dict[str, Fixed]
    no_news: Fixed
    holding: Fixed = ""
    questions: dict[Question, Fixed]
    details: Details = Details()
    receipt: Receipt = Receipt()
    unmet: Unmet = Unmet()
    goes_to: dict[str, Fixed] = Field(default_factory=dict)
    arranged: dict[Arrangement, Fixed] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        missing = [f"grounds.{ground}" for ground in Ground if ground not in self.grounds]
        missing += [f"questions.{question}" for question in _REQUIRED if question not in self.questions]
        missing += [] if "other" in self.days else ["days.other"]
        if missing:
            raise ValueError(f"lacks {', '.join(missing)}")
        return self
