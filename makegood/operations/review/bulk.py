"""One action on many cases, each of which stands or falls alone."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field, StrictBool, WithJsonSchema

from makegood.domain.base import Frozen, Id, changed
from makegood.domain.errors import ActionRefused, JobNotFound, NewerFormat, StoreUnavailable
from makegood.domain.escalations import Action, Escalation
from makegood.domain.money import Amount, show
from makegood.operations.review.actions import Handling, Note, Sum, Terms, decide, perform, require_fitting
from makegood.operations.review.caps import read_cap
from makegood.operations.review.decisions import Review
from makegood.operations.review.doubts import doubt_about
from makegood.operations.review.forecast import Forecast, Forecaster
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
_UNSURE = "the job store stopped answering here, so this one may or may not have been done; open the case"
_NOT_TRIED = "not tried, since the job store stopped answering"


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
    cost_cap_usd: Sum | None = None
    preview: StrictBool = False


class CaseResult(Selected):
    """`amount` is what an approval pays. One that is `unsure` may have been done, though it is `refused`."""

    refused: str | None = None
    unsure: bool = False
    amount: Amount | None = None
    # What an agent's approval leaves for a lead instead.
    referred: Amount | None = None
    currency: str | None = None
    forecast: Forecast | None = None


class BulkResult(Frozen):
    """`totals_tomorrow` is the part of `totals` that today's payout limit has no room for.

    `interrupted` says that the job store stopped answering on the way.
    """

    results: tuple[CaseResult, ...]
    totals: dict[str, Amount]
    totals_tomorrow: dict[str, Amount]
    interrupted: bool = False

    @property
    def for_a_lead(self) -> dict[str, Decimal]:
        return _added((one.referred, one.currency) for one in self.results)

    @property
    def at_most(self) -> dict[str, Decimal]:
        """What retries may pay by the policy."""
        return _added((one.forecast.may_pay, one.currency) for one in self.results if one.forecast)

    @property
    def unpriced(self) -> int:
        """How many retries may pay on top of `at_most`, since their orders have not been read."""
        return sum(one.forecast.unpriced for one in self.results if one.forecast)


def perform_all(service: Service, reviewer: str, bulk: Bulk) -> BulkResult:
    cap = read_cap(bulk.cost_cap_usd)
    terms = Terms(note=bulk.note, cost_cap_usd=cap, template=bulk.action is Action.SEND)
    require_fitting(bulk.action, terms)
    batch, results, interrupted = _Batch(service, reviewer, bulk, terms), [], False
    for case in {case.id: case for case in bulk.cases}.values():
        try:
            result = CaseResult(**dict(case), refused=_NOT_TRIED) if interrupted else batch.act_on(case)
        except (ActionRefused, JobNotFound, NewerFormat) as error:
            result = CaseResult(**dict(case), refused=str(error))
        except StoreUnavailable:
            if bulk.preview:
                raise
            result, interrupted = CaseResult(**dict(case), refused=_UNSURE, unsure=True), True
        results.append(result)
    return BulkResult(
        results=tuple(results),
        totals=_totals(results),
        totals_tomorrow=_totals(one for one in results if one.forecast and one.forecast.tomorrow),
        interrupted=interrupted,
    )


def entries_of(service: Service, outcome: BulkResult) -> dict[str, Escalation]:
    """Why each case waits, if it still does. It may quote a customer, so it is no part of a result."""
    records = service.jobs.many([one.id for one in outcome.results])
    return {record.id: record.escalation for record in records if record.readable and record.escalation}


class _Batch:
    """A preview and the action take the same steps, but for the last."""

    def __init__(self, service: Service, reviewer: str, bulk: Bulk, terms: Terms) -> None:
        self._service, self._reviewer, self._bulk, self._terms = service, reviewer, bulk, terms
        self._forecaster = Forecaster(service, reviewer)
        self._room_before: dict[str, Decimal | None] = {}

    def act_on(self, case: Selected) -> CaseResult:
        action, preview = self._bulk.action, self._bulk.preview
        if isinstance(action, Handling):
            if not preview:
                perform(self._service, case.id, self._reviewer, action, self._terms)
            return CaseResult(**dict(case))
        review = Review(self._service, case.id, self._reviewer, case.revision, self._forecaster)
        if review.escalation.urgent:
            raise ActionRefused("a person must read the customer's words; open the case")
        if self._service.jobs.joined(review.record):
            raise ActionRefused("the customer has written again; open the case")
        referral = self._service.roles.referrals([case.id]).get(case.id)
        if referral and not (action is Action.APPROVE and referral.amount == review.escalation.amount):
            asked = show(referral.amount, referral.currency)
            raise ActionRefused(f"{referral.by} has asked a lead to approve {asked}; open the case")
        review.require(action)
        forecast = self._approving(review) if action is Action.APPROVE else review.forecast(action)
        if action is Action.SEND:
            review.template()
        if not preview:
            decide(review, action, changed(self._terms, revision=case.revision))
        self._forecaster.count_in(review.record, forecast)
        sums = {"amount": forecast.pays, "referred": forecast.refers, "currency": forecast.currency}
        return CaseResult(**dict(case), **sums, forecast=forecast)

    def _approving(self, review: Review) -> Forecast:
        forecast = review.forecast(Action.APPROVE)
        if why := forecast.doubt or forecast.caution or doubt_about(review.record):
            raise ActionRefused(f"{why}; open the case")
        if forecast.refers:
            return forecast
        assert forecast.pays
        assert forecast.currency
        room = self._room_before.setdefault(forecast.currency, self._forecaster.room_today(forecast.currency))
        if forecast.tomorrow and room is not None and forecast.pays <= room:
            # Workers go at the cases together, so it could take the place of one that is promised for today.
            raise ActionRefused(
                "today's payout limit has no room for it after the others; "
                "approve it afterwards, and it waits for a new day"
            )
        return forecast


def _totals(results: Iterable[CaseResult]) -> dict[str, Decimal]:
    return _added((result.amount, result.currency) for result in results)


def _added(sums: Iterable[tuple[Decimal | None, str | None]]) -> dict[str, Decimal]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for amount, currency in sums:
        if amount and currency:
            totals[currency] += amount
    return dict(sorted(totals.items()))
