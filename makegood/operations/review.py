"""A reviewer's actions on an escalated job. None of them pays: each records a decision and wakes the job."""

from decimal import Decimal
from typing import Any

from makegood.domain.base import changed
from makegood.domain.cost import LARGEST_CAP_USD, usd
from makegood.domain.decisions import Approval
from makegood.domain.errors import ActionRefused
from makegood.domain.escalations import Action, MoneyMoved, Reason
from makegood.domain.facts import Facts, Ground, Outcome
from makegood.domain.jobs import GOODWILL, Status
from makegood.domain.money import exact, show
from makegood.domain.orders import Claim
from makegood.operations.service import Service
from makegood.store.leases import event
from makegood.store.progress import Allowance, Ending, Step

_WHY_NOT = {
    MoneyMoved.YES: "the money has moved",
    MoneyMoved.UNKNOWN: "it is not known whether the money moved",
}


class Review:
    """One escalated job, as one reviewer read it. An action fails if the job has changed since."""

    def __init__(self, service: Service, job_id: str, reviewer: str) -> None:
        self._service = service
        self._reviewer = reviewer
        self._record = service.jobs.get(job_id)
        if self._record.escalation is None:
            raise ActionRefused(f"job {job_id} is {self._record.status}, not escalated")
        self.escalation = self._record.escalation
        self._progress = self._record.progress

    def approve(self, amount: Decimal | None = None) -> None:
        """Pay the policy's amount, or another. Never more than is left on the order."""
        self._require(Action.APPROVE)
        order = self._progress.order
        assert order
        if amount is None and (amount := self.escalation.amount) is None:
            raise ActionRefused("the policy has no amount for this job; name one")
        try:
            amount = exact(amount, order.currency)
        except ValueError as error:
            raise ActionRefused(str(error)) from None
        if not 0 < amount <= order.left:
            left = show(order.left, order.currency)
            raise ActionRefused(
                f"the amount must be above zero and at most {left}, which is left on the order"
            )
        self._commit(
            "approved",
            show(amount, order.currency),
            step=Step.DECIDE,
            claims=self._progress.claims or self._record.request.claims or (Claim(reason=GOODWILL),),
            approval=Approval(amount=amount, seal=order.seal, by=self._reviewer),
        )

    def retry(self, cost_cap_usd: Decimal | None = None) -> None:
        """Go on from where the job stood, with fresh retries, turns and rounds. What was spent stays spent."""
        self._require(Action.RETRY)
        progress, spent = self._progress, usd(self._record.count("spent"))
        if cost_cap_usd is not None and not spent < cost_cap_usd <= LARGEST_CAP_USD:
            raise ActionRefused(
                f"the cap must be above the {spent:f} already spent, and at most {LARGEST_CAP_USD}"
            )
        start_over = self.escalation.reason in (Reason.MAX_STEPS, Reason.MODEL_ERROR, Reason.ORDER_CHANGED)
        self._commit(
            "retried",
            f"cap {cost_cap_usd:f} USD" if cost_cap_usd else None,
            step=Step.CONFIRM if progress.step is Step.WRITE else progress.step,
            conversation=None if start_over else progress.conversation,
            allowance=Allowance(
                rounds=len(progress.drafts),
                tokens=self._record.count("tokens"),
                cost_cap_usd=cost_cap_usd or progress.allowance.cost_cap_usd,
            ),
        )

    def send(self, text: str, *, override: str | None = None) -> None:
        """Finish with this text. If the checks find fault with it, it takes a reason in `override`."""
        self._require(Action.SEND)
        self._end("sent", self.facts_for(Action.SEND), text, override)

    def decline(self, text: str | None = None, *, override: str | None = None) -> None:
        """Pay nothing, and say so in this text or else the template's."""
        self._require(Action.DECLINE)
        self._end("declined", self.facts_for(Action.DECLINE), text, override)

    def close(self, note: str | None = None) -> None:
        """The case was handled elsewhere, and the customer gets no message from here."""
        self._require(Action.CLOSE)
        paid = self._progress.money_moved is MoneyMoved.YES
        self._commit(
            "closed",
            note,
            Status.DONE,
            step=Step.DONE,
            outcome=Outcome.HANDLED_ELSEWHERE,
            refund=self._progress.refund if paid else None,
        )

    def not_paid(self, note: str) -> None:
        """The provider's own records show no such refund. A worker looks once more, then decides afresh."""
        self._require(Action.NOT_PAID)
        if not note.strip():
            raise ActionRefused("say how you know that it was not paid; it goes in the audit trail")
        assert self._progress.intent
        self._commit(
            "confirmed_not_paid", note, step=Step.PAY, intent=changed(self._progress.intent, written_off=True)
        )

    def facts_for(self, action: Action) -> Facts:
        """What a reviewer's text may state."""
        progress = self._progress
        if action is Action.SEND and progress.facts:
            return progress.facts
        order_id = progress.order.id if progress.order else self._record.request.order_id
        facts = Facts(
            order_id=order_id,
            locale=progress.locale or self._service.settings.locale,
            outcome=Outcome.ANSWERED,
        )
        if action is Action.SEND:
            return facts
        rule = "Our team reviewed the claim and cannot offer a refund."
        return changed(facts, outcome=Outcome.DECLINED, ground=Ground.REVIEWED, rules=(rule,))

    def _require(self, action: Action) -> None:
        entry = self.escalation
        if action not in entry.actions:
            why = _WHY_NOT.get(entry.money_moved, f"it is here for {entry.reason}")
            raise ActionRefused(
                f"cannot {action} job {self._record.id}: {why}; you can {', '.join(entry.actions)}"
            )

    def _end(self, what: str, facts: Facts, text: str | None, override: str | None) -> None:
        detail = None
        if text is not None:
            if not (text := text.strip()):
                raise ActionRefused("the text is empty")
            if findings := self._service.config.verifier.check(text, facts):
                if not (override or "").strip():
                    raise ActionRefused("the text fails the checks: " + " ".join(f.message for f in findings))
                detail = f"against {', '.join(dict.fromkeys(f.check for f in findings))}: {override}"
        order = self._progress.order
        ending = Ending(by=self._reviewer, text=text, seal=order and order.seal)
        self._commit(
            what, detail, step=Step.CONFIRM, outcome=facts.outcome, facts=facts, ending=ending, approval=None
        )

    def _commit(self, what: str, detail: str | None, status: Status = Status.QUEUED, **changes: Any) -> None:
        seen = self.escalation.reason in (Reason.SENSITIVE, Reason.NEEDS_HUMAN)
        progress = changed(
            self._progress,
            cleared=self._progress.cleared or seen,
            retries=0,
            waits=0,
            waiting_since=None,
            **changes,
        )
        if not self._service.jobs.review(self._record, status, progress, event(what, detail, self._reviewer)):
            raise ActionRefused(f"job {self._record.id} has changed since you read it; look at it again")
        if status is Status.QUEUED:
            self._service.broker.wake([self._record.id])
