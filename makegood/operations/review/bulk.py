"""One action on many cases, each of which stands or falls alone."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field, StrictBool, WithJsonSchema

from makegood.domain.base import Frozen, Id, changed
from makegood.domain.errors import ActionRefused, JobNotFound, NewerFormat
from makegood.domain.escalations import Action
from makegood.domain.money import Amount
from makegood.operations.review.actions import Handling, Note, Terms, perform, require_fitting
from makegood.operations.review.decisions import Review
from makegood.operations.service import Service

_MOST_AT_ONCE = 200
_OFFERED = (
    Handling.TAKE,
    Handling.RELEASE,
    Action.APPROVE,
    Action.SEND,
    Action.RETRY,
    Action.DECLINE,
    Action.CLOSE,
)


def _offered(action: object) -> object:
    if action not in _OFFERED:
        raise ValueError(f"must be one of {', '.join(_OFFERED)}")
    return action


_BulkAction = Annotated[
    Action | Handling,
    BeforeValidator(_offered),
    WithJsonSchema({"type": "string", "enum": [action.value for action in _OFFERED]}),
]


class Selected(Frozen):
    id: Id
    revision: int


class Bulk(Frozen):
    """`send` sends each case's template. With `preview`, nothing is done."""

    action: _BulkAction
    cases: Annotated[tuple[Selected, ...], Field(min_length=1, max_length=_MOST_AT_ONCE)]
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


def perform_all(service: Service, reviewer: str, bulk: Bulk) -> BulkResult:
    terms = Terms(note=bulk.note, cost_cap_usd=bulk.cost_cap_usd, template=bulk.action is Action.SEND)
    require_fitting(bulk.action, terms)
    results = []
    for case in {case.id: case for case in bulk.cases}.values():
        try:
            result = _foreseen(service, reviewer, bulk.action, case)
            if not bulk.preview:
                perform(service, case.id, reviewer, bulk.action, changed(terms, revision=case.revision))
        except (ActionRefused, JobNotFound, NewerFormat) as error:
            result = CaseResult(**dict(case), refused=str(error))
        results.append(result)
    return BulkResult(results=tuple(results), totals=_totals(results))


def _foreseen(service: Service, reviewer: str, action: Action | Handling, case: Selected) -> CaseResult:
    if isinstance(action, Handling):
        return CaseResult(**dict(case))
    review = Review(service, case.id, reviewer, case.revision)
    entry = review.escalation
    if entry.urgent:
        raise ActionRefused("a person must read the customer's words; open the case")
    review.require(action)
    if action is Action.SEND:
        review.template()
    if action is not Action.APPROVE:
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
