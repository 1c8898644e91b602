"""Every action of a reviewer by its name, on one case or on many, for the console and the HTTP API."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from enum import StrEnum
from typing import Annotated

from pydantic import Field, StrictBool

from makegood.domain.base import Frozen, Id
from makegood.domain.errors import ActionRefused, InvalidInput, JobNotFound, NewerFormat
from makegood.domain.escalations import Action
from makegood.domain.jobs import MAX_MESSAGE_CHARACTERS
from makegood.domain.money import Amount
from makegood.operations import assignments
from makegood.operations.review import Review
from makegood.operations.service import Service

MOST_AT_ONCE = 200


class Verb(StrEnum):
    TAKE = "take"
    RELEASE = "release"
    NOTE = "note"
    APPROVE = "approve"
    RETRY = "retry"
    SEND = "send"
    DECLINE = "decline"
    CLOSE = "close"
    PAID = "paid"
    NOT_PAID = "not-paid"


# The terms that each verb takes, beside `revision`.
TERMS: dict[Verb, tuple[str, ...]] = {
    Verb.TAKE: ("over",),
    Verb.RELEASE: (),
    Verb.NOTE: ("note",),
    Verb.APPROVE: ("amount",),
    Verb.RETRY: ("cost_cap_usd", "note"),
    Verb.SEND: ("text", "template", "override"),
    Verb.DECLINE: ("text", "override"),
    Verb.CLOSE: ("note",),
    Verb.PAID: ("refund_id", "note"),
    Verb.NOT_PAID: ("note",),
}
IN_BULK = (Verb.TAKE, Verb.RELEASE, Verb.APPROVE, Verb.SEND, Verb.RETRY, Verb.DECLINE, Verb.CLOSE)
DECIDE_NOTHING = (Verb.TAKE, Verb.RELEASE, Verb.NOTE)

Note = Annotated[str, Field(max_length=assignments.LONGEST_NOTE)]


class Terms(Frozen):
    """`revision` is the case's, as it was read. Every action but take, release and note needs it."""

    revision: int | None = None
    amount: Amount | None = None
    cost_cap_usd: Amount | None = None
    text: Annotated[str, Field(max_length=MAX_MESSAGE_CHARACTERS)] | None = None
    template: StrictBool = False
    override: Note | None = None
    note: Note | None = None
    refund_id: Id | None = None
    over: StrictBool = False


class Selected(Frozen):
    id: Id
    revision: int


class Bulk(Frozen):
    """`send` sends each case's template. With `preview`, nothing is done."""

    action: Verb
    cases: Annotated[tuple[Selected, ...], Field(min_length=1, max_length=MOST_AT_ONCE)]
    note: Note | None = None
    cost_cap_usd: Amount | None = None
    preview: StrictBool = False


class CaseResult(Selected):
    """`amount` is what an approval pays."""

    refused: str | None = None
    amount: Amount | None = None
    currency: str | None = None


class BulkResult(Frozen):
    results: tuple[CaseResult, ...]
    totals: dict[str, Amount]


def perform(service: Service, job_id: str, reviewer: str, verb: Verb, terms: Terms) -> None:
    _require_fitting(verb, terms)
    note = terms.note or ""
    match verb:
        case Verb.TAKE:
            return assignments.take(service, job_id, reviewer, over=terms.over)
        case Verb.RELEASE:
            return assignments.release(service, job_id, reviewer)
        case Verb.NOTE:
            return assignments.add_note(service, job_id, reviewer, note)
    if terms.revision is None:
        raise InvalidInput("revision: required, so that a case is decided only as it was read")
    review = Review(service, job_id, reviewer, terms.revision)
    match verb:
        case Verb.APPROVE:
            review.approve(terms.amount)
        case Verb.RETRY:
            review.retry(terms.cost_cap_usd, note)
        case Verb.SEND:
            review.send(review.template() if terms.template else terms.text or "", override=terms.override)
        case Verb.DECLINE:
            review.decline(terms.text, override=terms.override)
        case Verb.CLOSE:
            review.close(terms.note)
        case Verb.PAID:
            review.paid(terms.refund_id or "", note)
        case Verb.NOT_PAID:
            review.not_paid(note)
    return None


def perform_all(service: Service, reviewer: str, bulk: Bulk) -> BulkResult:
    """Each case stands or falls alone."""
    if bulk.action not in IN_BULK:
        raise InvalidInput(f"action: must be one of {', '.join(IN_BULK)}")
    terms = Terms(note=bulk.note, cost_cap_usd=bulk.cost_cap_usd, template=bulk.action is Verb.SEND)
    _require_fitting(bulk.action, terms)
    results = []
    for case in {case.id: case for case in bulk.cases}.values():
        try:
            result = _foreseen(service, reviewer, bulk.action, case)
            if not bulk.preview:
                perform(
                    service,
                    case.id,
                    reviewer,
                    bulk.action,
                    terms.model_copy(update={"revision": case.revision}),
                )
        except (ActionRefused, JobNotFound, NewerFormat) as error:
            result = CaseResult(**dict(case), refused=str(error))
        results.append(result)
    return BulkResult(results=tuple(results), totals=_totals(results))


def _require_fitting(verb: Verb, terms: Terms) -> None:
    given = terms.model_dump(exclude_defaults=True).keys()
    if strays := sorted(given - {"revision", *TERMS[verb]}):
        raise InvalidInput(*(f"{name}: {verb} does not take it" for name in strays))
    if terms.template and terms.text is not None:
        raise InvalidInput("text: give either a text or the template")


def _foreseen(service: Service, reviewer: str, verb: Verb, case: Selected) -> CaseResult:
    if verb in DECIDE_NOTHING:
        return CaseResult(**dict(case))
    review = Review(service, case.id, reviewer, case.revision)
    entry = review.escalation
    if entry.urgent:
        raise ActionRefused("a person must read the customer's words; open the case")
    review.require(Action(verb))
    if verb is Verb.SEND:
        review.template()
    if verb is not Verb.APPROVE:
        return CaseResult(**dict(case))
    if review.payable is None:
        raise ActionRefused("the policy's amount cannot be paid as it stands; open the case")
    return CaseResult(**dict(case), amount=review.payable, currency=entry.currency)


def _totals(results: Sequence[CaseResult]) -> dict[str, Decimal]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for result in results:
        if result.amount and result.currency:
            totals[result.currency] += result.amount
    return dict(sorted(totals.items()))
