"""How any decision is recorded: on the case as it was read, with what it counts against a limit."""

from decimal import Decimal
from typing import Any

from makegood.domain.base import changed
from makegood.domain.errors import ActionRefused, InvalidInput
from makegood.domain.escalations import Action, Reason
from makegood.domain.progress import CaseHistory, LastDecision, Progress
from makegood.domain.states import Move
from makegood.domain.sums import read_sum
from makegood.operations.records.lookup import unreadable
from makegood.operations.review.assignments import taken_by
from makegood.operations.review.forecast import Forecast, Forecaster
from makegood.operations.service import Service
from makegood.store.jobs.records import Record
from makegood.store.review.roles import NewCharge


class NotEscalated(ActionRefused):
    """The job is not in the queue."""


class OpenCase:
    """One escalated job, as one reviewer read it. An action fails if the job has changed since."""

    def __init__(
        self,
        service: Service,
        job_id: str,
        reviewer: str,
        revision: int | None = None,
        forecaster: Forecaster | None = None,
    ) -> None:
        """`revision` is the one that the reviewer was shown, if that was earlier."""
        self._service = service
        self._reviewer = reviewer
        self._forecaster = forecaster or Forecaster(service, reviewer)
        self._authority = self._forecaster.authority
        # What the decision that is being made counts against agents' limits.
        self._charge: NewCharge | None = None
        # The most that it lets the policy pay.
        self._may_pay: Decimal | None = Decimal(0)
        self._record = service.jobs.get(job_id)
        try:
            escalation, self._progress = self._record.escalation, self._record.progress
        except ValueError:
            raise unreadable(job_id) from None
        if escalation is None:
            raise NotEscalated(f"job {job_id} is {self._record.status}, not escalated")
        if revision not in (None, self._record.count("revision")):
            raise self._stale()
        self.escalation = escalation

    @property
    def record(self) -> Record:
        return self._record

    def forecast(self, action: Action, amount: Decimal | str | None = None) -> Forecast:
        """What the decision would do, whoever has the case. Raises `ActionRefused` if it cannot work."""
        self._forecaster.require(self._record, action)
        return self._forecaster.of(self._record, action, self._sum(amount))

    def require(self, action: Action) -> None:
        """Raises `ActionRefused` unless the case allows the action and is nobody else's."""
        self._require_not_anothers()
        self._forecaster.require(self._record, action)

    def _sum(self, amount: Decimal | str | None) -> Decimal | None:
        if not (order := self._progress.order):
            return None
        try:
            return read_sum(amount, order.currency) if isinstance(amount, str) else amount
        except ValueError as error:
            raise InvalidInput(f"amount: {error}") from None

    def _let_policy_pay(self, action: Action) -> None:
        """As much as the forecast says, and no more."""
        forecast = self.forecast(action)
        self._may_pay = None if forecast.unpriced else forecast.may_pay or Decimal(0)
        # A refund in doubt goes on counting for whoever decided it.
        if not self._progress.intent:
            self._hold_against_limit(self._may_pay or Decimal(0))

    def _hold_against_limit(self, amount: Decimal) -> None:
        """For a sum that has just been forecast to be within it."""
        if order := self._progress.order:
            ruled = self._authority.over(self._record.id, order, amount, lapsing=True)
            if ruled.beyond:
                raise self._stale()
            self._charge = ruled.charge

    def _require_not_anothers(self) -> None:
        if holder := self._service.queue.held_by_another(self._record.id, self._reviewer):
            raise taken_by(self._record.id, holder)

    def _commit(
        self, move: Move, detail: str | None, decided: LastDecision | None = None, /, **changes: Any
    ) -> None:
        """Record the decision. A worker carries it out."""
        seen = self.escalation.reason in (Reason.SENSITIVE, Reason.NEEDS_HUMAN)
        history = changed(self._history(), decision=decided) if decided else self._history()
        progress = changed(self._progress, cleared=self._progress.cleared or seen, case=history, **changes)
        self._intervene(move, detail, progress)

    def _history(self) -> CaseHistory:
        entry, before = self.escalation, self._progress.case
        return CaseHistory(
            since=entry.at,
            urgent=entry.urgent or entry.reason is Reason.SENSITIVE,
            decision=before and before.decision,
            order=self._progress.order,
            may_pay=self._may_pay,
        )

    def _intervene(self, move: Move, detail: str | None, progress: Progress) -> None:
        if not self._service.jobs.intervene(
            self._record, move, progress, detail, by=self._reviewer, as_reviewer=True, charge=self._charge
        ):
            self._require_not_anothers()
            raise self._stale()

    def _stale(self) -> ActionRefused:
        return ActionRefused(f"job {self._record.id} has changed since you read it; look at it again")
