"""A reviewer's actions on an escalated job. None of them pays: each records a decision and wakes the job."""

from decimal import Decimal

from makegood.domain.base import changed
from makegood.domain.errors import ActionRefused
from makegood.domain.escalations import Action, MoneyMoved, Reason
from makegood.domain.facts import Facts, Ground, Outcome
from makegood.domain.findings import Finding
from makegood.domain.money import show
from makegood.domain.progress import Allowance, Held, LastDecision, ReviewersEnding
from makegood.domain.roles import Referral
from makegood.domain.states import Move
from makegood.operations.review.assignments import checked_note
from makegood.operations.review.caps import current_cap, new_cap
from makegood.operations.review.forecast import Forecast
from makegood.operations.review.objections import Override, overridden, require_none_about_money
from makegood.operations.review.open_case import OpenCase


def _required(note: str) -> str:
    if not (checked := checked_note(note)):
        raise ActionRefused("say how you know; it goes in the audit trail")
    return checked


class Review(OpenCase):
    """What a reviewer can decide about a case, and what their text may state."""

    @property
    def cost_cap_usd(self) -> Decimal | None:
        return current_cap(self._service, self._record)

    @property
    def most_approvable(self) -> Decimal:
        return self._forecaster.most_approvable(self._record)

    @property
    def candidates(self) -> list[str]:
        """The refunds on the order that could be the one whose outcome is unknown."""
        intent, order = self._progress.intent, self._progress.order
        if not (intent and order):
            return []
        if intent.refund_id:
            # The shop named it, though the order may never list it.
            return [intent.refund_id]
        strangers = [entry for entry in self._service.books.get(order.book).live if entry.made_elsewhere]
        return [e.name for e in strangers if e.amount == intent.amount and e.name not in intent.saw]

    def template(self) -> str:
        if self.escalation.template is None:
            raise ActionRefused(f"job {self._record.id} has no template; write a text")
        return self.escalation.template

    def check(self, action: Action, text: str) -> tuple[Finding, ...]:
        """What the checks would say to this text, if it were sent or declined with."""
        verifier, facts = self._service.config.verifier, self.facts_for(action)
        # The catalogue's own text may be in the language that it fell back to.
        for locale in (facts.locale, self._service.settings.locale, "en"):
            if text == verifier.checked_template(changed(facts, locale=locale)):
                return ()
        findings = verifier.check(text, facts)
        if findings or action is not Action.SEND:
            return findings
        # The judge is not asked about a reviewer's words, but its verdict on an unchanged draft stands.
        same = (draft for draft in reversed(self._progress.drafts) if draft.text.strip() == text)
        verdicts = next((draft.verdicts for draft in same), ())
        return tuple(finding for one in verdicts if one.checker != "code" for finding in one.findings)

    def approve(self, amount: Decimal | str | None = None) -> Forecast:
        """Pay the policy's amount, or another, which may be as a person wrote it."""
        self.require(Action.APPROVE)
        forecast = self.forecast(Action.APPROVE, amount)
        if forecast.refers:
            return self._refer(forecast)
        approval = self._forecaster.approval(self._record, forecast.pays)
        self._hold_against_limit(approval.amount)
        assert forecast.currency
        self._commit(
            Move.APPROVE,
            show(approval.amount, forecast.currency),
            LastDecision(
                action=Action.APPROVE, by=self._reviewer, amount=approval.amount, currency=forecast.currency
            ),
            claims=self._progress.claims or self._record.request.claims,
            approval=approval,
        )
        return forecast

    def refresh(self) -> None:
        """Have a worker read the order again and give the case back. Nothing is paid or sent."""
        self._require_not_anothers()
        if self._progress.order is None:
            raise ActionRefused(f"job {self._record.id} has read no order; retry it")
        held = Held(reason=self.escalation.reason, detail=self.escalation.detail)
        self._intervene(
            Move.REFRESH, None, changed(self._progress, case=changed(self._history(), refresh=held))
        )

    def retry(self, cost_cap_usd: Decimal | str | None = None, note: str | None = None) -> None:
        """Go on from where the job stood, with fresh retries and rounds. What was spent stays spent.

        `note` goes to the writer. What it writes is checked against the same facts as before.
        """
        self.require(Action.RETRY)
        progress, cost_cap_usd = self._progress, new_cap(self._service, self._record, cost_cap_usd)
        start_over = self.escalation.reason in (Reason.MAX_STEPS, Reason.MODEL_ERROR, Reason.ORDER_CHANGED)
        note, drafts = checked_note(note), progress.drafts
        if note and drafts and not drafts[-1].findings:
            # Otherwise that draft would stand, and the writer would never see the note.
            refusal = Finding(check="reviewer", message="A reviewer asked for another draft.")
            drafts = (*drafts[:-1], changed(drafts[-1], defects=(refusal,)))
        conversation = None
        if progress.conversation and not start_over:
            conversation = changed(progress.conversation, handover=None)
        told = (f"cap {cost_cap_usd:f} USD" if cost_cap_usd else None, note and f"to the writer: {note}")
        self._let_policy_pay(Action.RETRY)
        self._commit(
            Move.RETRY,
            "; ".join(filter(None, told)),
            guidance=note or progress.guidance,
            drafts=drafts,
            conversation=conversation,
            allowance=Allowance(
                rounds=len(progress.drafts),
                tokens=self._record.count("tokens"),
                cost_cap_usd=cost_cap_usd or progress.allowance.cost_cap_usd,
            ),
        )

    def send(self, text: str, *, override: Override = None) -> None:
        """Finish with this text. If the checks find fault with it, it takes a reason in `override`."""
        self.require(Action.SEND)
        self._end(Move.SEND, Action.SEND, text, override)

    def decline(self, text: str | None = None, *, override: Override = None) -> None:
        """Pay nothing, and say so in this text or else the template's."""
        self.require(Action.DECLINE)
        self._end(Move.DECLINE, Action.DECLINE, text, override)

    def close(self, note: str | None = None) -> None:
        """The case was handled elsewhere, and the customer gets no message from here."""
        self.require(Action.CLOSE)
        paid = self._progress.money_moved is MoneyMoved.YES
        self._commit(
            Move.CLOSE,
            checked_note(note),
            outcome=Outcome.HANDLED_ELSEWHERE,
            refund=self._progress.refund if paid else None,
        )

    def paid(self, refund_id: str, note: str) -> None:
        """A refund that the order shows without our reference, or that it never lists, is this job's own."""
        self.require(Action.PAID)
        self._forecaster.vouching(self._record, Action.PAID)
        intent, fitting = self._progress.intent, self.candidates
        assert intent
        if refund_id not in fitting:
            hint = f"it could be {', '.join(fitting)}" if fitting else "the order showed none; retry to look"
            raise ActionRefused(
                f"{refund_id} is no new refund of {show(intent.amount, intent.currency)}; {hint}"
            )
        detail = f"as {refund_id}: {_required(note)}"
        decision = LastDecision(action=Action.PAID, by=self._reviewer)
        self._commit(Move.VOUCH_PAID, detail, decision, intent=changed(intent, paid_as=refund_id))

    def not_paid(self, note: str) -> None:
        """The provider's own records show no such refund. A worker looks once more, then decides afresh."""
        self.require(Action.NOT_PAID)
        self._charge = self._forecaster.vouching(self._record, Action.NOT_PAID)
        self._let_policy_pay(Action.NOT_PAID)
        assert self._progress.intent
        self._commit(
            Move.VOUCH_NOT_PAID,
            _required(note),
            LastDecision(action=Action.NOT_PAID, by=self._reviewer),
            intent=changed(self._progress.intent, written_off=True),
        )

    def facts_for(self, action: Action) -> Facts:
        """What a reviewer's text may state."""
        progress = self._progress
        if action is Action.SEND and progress.current_facts:
            return progress.current_facts
        order_id = progress.order.name if progress.order else self._record.request.order_id
        facts = Facts(
            order_id=order_id,
            locale=progress.locale or self._service.settings.locale,
            outcome=Outcome.ANSWERED,
            customer_name=progress.reading and progress.reading.name,
        )
        if action is Action.SEND:
            return facts
        rule = "Our team reviewed the claim and cannot offer a refund."
        return changed(facts, outcome=Outcome.DECLINED, ground=Ground.REVIEWED, rules=(rule,))

    def _end(self, move: Move, action: Action, text: str | None, override: Override) -> None:
        facts, detail = self.facts_for(action), None
        if text is not None:
            if not (text := text.strip()):
                raise ActionRefused("the text is empty")
            findings = self.check(action, text)
            if not self._authority.role.is_lead:
                require_none_about_money(findings)
            detail = overridden(findings, override, self.escalation.findings)
        order = self._progress.order
        ending = ReviewersEnding(
            by=self._reviewer, text=text, seal=order and order.seal, urgent=self._history().urgent
        )
        unpaid = facts.outcome is not Outcome.REFUNDED
        decision = LastDecision(action=action, by=self._reviewer, text=text, pays_nothing=unpaid)
        self._commit(move, detail, decision, outcome=facts.outcome, facts=facts, ending=ending, approval=None)

    def _refer(self, forecast: Forecast) -> Forecast:
        now = self._service.queue.now()
        referral = Referral(by=self._reviewer, amount=forecast.refers, currency=forecast.currency, at=now)
        if not self._service.roles.refer(self._record, referral):
            self._require_not_anothers()
            raise self._stale()
        return forecast
