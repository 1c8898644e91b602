"""Every action of a reviewer by its name, for the console and the HTTP API."""

from decimal import Decimal
from enum import StrEnum
from typing import Annotated

from pydantic import Field, PlainValidator, StrictBool, WithJsonSchema

from makegood.domain.base import Frozen, Id
from makegood.domain.errors import InvalidInput
from makegood.domain.escalations import Action
from makegood.domain.facts import Arrangement
from makegood.domain.jobs import MAX_MESSAGE_CHARACTERS
from makegood.domain.money import parse_amount
from makegood.operations.review import assignments, conversation
from makegood.operations.review.decisions import Review
from makegood.operations.review.forecast import Forecast
from makegood.operations.service import Service


class Handling(StrEnum):
    """What a reviewer can do besides the decisions in `Action`, which a case lists by name."""

    TAKE = "take"
    RELEASE = "release"
    NOTE = "note"
    REFRESH = "refresh"
    ASK = "ask"
    ARRANGE = "arrange"
    REOPEN = "reopen"


# The terms that each action takes, beside `revision`.
TERMS: dict[Action | Handling, tuple[str, ...]] = {
    Handling.TAKE: ("over",),
    Handling.RELEASE: (),
    Handling.NOTE: ("note",),
    Handling.REFRESH: (),
    Handling.ASK: ("text", "override"),
    Handling.ARRANGE: ("arranged", "credit", "text", "override"),
    Handling.REOPEN: ("note",),
    Action.APPROVE: ("amount",),
    Action.RETRY: ("cost_cap_usd", "note"),
    Action.SEND: ("text", "template", "override"),
    Action.DECLINE: ("text", "override"),
    Action.CLOSE: ("note",),
    Action.PAID: ("refund_id", "note"),
    Action.NOT_PAID: ("note",),
}
BY_NAME = {action.value: action for action in TERMS}

Note = Annotated[str, Field(max_length=assignments.LONGEST_NOTE)]

# A number, or a text that is read once its currency is known.
Sum = Annotated[
    Decimal | str,
    PlainValidator(lambda given: given if isinstance(given, str) else parse_amount(given)),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number", "minimum": 0}]}),
]


class Terms(Frozen):
    """`revision` is the case's, as it was read. Every action but take, release, note and reopen needs it.

    A sum in a string may be written as people do. `override` is one reason, or one for each objection by the
    id that the refusal gave it. With `preview`, a decision is only forecast.
    """

    revision: int | None = None
    amount: Sum | None = None
    cost_cap_usd: Sum | None = None
    text: Annotated[str, Field(max_length=MAX_MESSAGE_CHARACTERS)] | None = None
    template: StrictBool = False
    override: Note | dict[str, Note] | None = None
    note: Note | None = None
    refund_id: Id | None = None
    arranged: Arrangement | None = None
    credit: Sum | None = None
    over: StrictBool = False
    preview: StrictBool = False


def perform(service: Service, job_id: str, reviewer: str, action: Action | Handling, terms: Terms) -> None:
    require_fitting(action, terms)
    match action:
        case Handling.TAKE:
            assignments.take(service, job_id, reviewer, over=terms.over)
        case Handling.RELEASE:
            assignments.release(service, job_id, reviewer)
        case Handling.NOTE:
            assignments.add_note(service, job_id, reviewer, terms.note or "")
        case Handling.REOPEN:
            conversation.reopen(service, job_id, reviewer, terms.note)
        case _ if terms.revision is None:
            raise InvalidInput("revision: required, so that a case is decided only as it was read")
        case Handling.REFRESH:
            Review(service, job_id, reviewer, terms.revision).refresh()
        case Handling.ASK:
            asking = conversation.Asking(service, job_id, reviewer, terms.revision)
            asking.ask(terms.text or "", override=terms.override)
        case Handling.ARRANGE:
            arranging = conversation.Arranging(service, job_id, reviewer, terms.revision)
            arranging.of(terms.arranged, terms.credit).arrange(terms.text, override=terms.override)
        case _:
            decide(Review(service, job_id, reviewer, terms.revision), action, terms)


def preview(
    service: Service, job_id: str, reviewer: str, action: Action | Handling, terms: Terms
) -> Forecast:
    require_fitting(action, terms)
    if not isinstance(action, Action):
        raise InvalidInput(f"preview: {action} does not take it")
    return Review(service, job_id, reviewer, terms.revision).forecast(action, terms.amount)


def decide(review: Review, action: Action, terms: Terms) -> None:
    match action:
        case Action.APPROVE:
            review.approve(terms.amount)
        case Action.RETRY:
            review.retry(terms.cost_cap_usd, terms.note)
        case Action.SEND:
            review.send(review.template() if terms.template else terms.text or "", override=terms.override)
        case Action.DECLINE:
            review.decline(terms.text, override=terms.override)
        case Action.CLOSE:
            review.close(terms.note)
        case Action.PAID:
            review.paid(terms.refund_id or "", terms.note or "")
        case Action.NOT_PAID:
            review.not_paid(terms.note or "")


def require_fitting(action: Action | Handling, terms: Terms) -> None:
    given = terms.model_dump(exclude_defaults=True).keys()
    if strays := sorted(given - {"revision", "preview", *TERMS[action]}):
        raise InvalidInput(*(f"{name}: {action} does not take it" for name in strays))
    if terms.template and terms.text is not None:
        raise InvalidInput("text: give either a text or the template")
