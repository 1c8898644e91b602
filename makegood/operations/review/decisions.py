"""A reviewer's actions on an escalated job. None of them pays: each records a decision and wakes the job."""

from decimal import Decimal
from typing import Any

from makegood.domain.base import changed
from makegood.domain.cost import LARGEST_CAP_USD, usd
from makegood.domain.decisions import Approval
from makegood.domain.errors import ActionRefused
from makegood.domain.escalations import Action, MoneyMoved, Reason
from makegood.domain.facts import Facts, Ground, Outcome
from makegood.domain.findings import Finding
from makegood.domain.money import exact, payable_step, show, to_minor
from makegood.domain.progress import Allowance, ReviewersEnding
from makegood.domain.states import Move
from makegood.operations.records.lookup import unreadable
from makegood.operations.review.assignments import checked_note, taken_by
from makegood.operations.service import Service

_WHY_NOT = {
    MoneyMoved.YES: "the money has moved",
    MoneyMoved.UNKNOWN: "it is not known whether the money moved",
}


def _required(note: str) -> str:
    if not (checked := checked_note(note)):
        raise ActionRefused("say how you know; it goes in the audit trail")
    return checked


class Review:
    """One escalated job, as one reviewer read it. An action fails if the job has changed since."""

    def __init__(self, service: Service, job_id: str, reviewer: str, revision: int | None = None) -> None:
        """`revision` is the one that the reviewer was shown, if that was earlier."""
        self._service = service
        self._reviewer = reviewer
        self._record = service.jobs.get(job_id)
        try:
            escalation, self._progress = self._record.escalation, self._record.progress
        except ValueError:
            raise unreadable(job_id) from None
        if escalation is None:
            raise ActionRefused(f"job {job_id} is {self._record.status}, not escalated")
        if revision not in (None, self._record.count("revision")):
            raise self._stale()
        self.escalation = escalation

    @property
    def payable(self) -> Decimal | None:
        """The policy's amount, if approving just that can get it paid."""
        entry, order = self.escalation, self._progress.order
        if Action.APPROVE not in entry.actions or entry.reason is Reason.OVER_DAILY_LIMIT:
            return None
        return entry.amount if entry.amount and order and entry.amount <= order.left else None

    @property
    def candidates(self) -> list[str]:
        """The refunds on the order that could be the one whose outcome is unknown."""
        intent, order = self._progress.intent, self._progress.order
        if not (intent and order):
            return []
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

    def approve(self, amount: Decimal | None = None) -> None:
        """Pay the policy's amount, or another. Never more than is left on the order."""
        self.require(Action.APPROVE)
        order = self._progress.order
        assert order
        if amount is None and (amount := self.escalation.amount) is None:
            raise ActionRefused("the policy has no amount for this job; name one")
        try:
            amount = exact(amount, order.currency)
        except ValueError as error:
            raise ActionRefused(str(error)) from None
        step = payable_step(to_minor(order.total_paid, order.currency), order.currency)
        if to_minor(amount, order.currency) % step and amount != order.left:
            raise ActionRefused(f"this order was paid in whole {order.currency}, so name a whole amount")
        if not 0 < amount <= order.left:
            left = show(order.left, order.currency)
            raise ActionRefused(
                f"the amount must be above zero and at most {left}, which is left on the order"
            )
        self._commit(
            Move.APPROVE,
            show(amount, order.currency),
            claims=self._progress.claims or self._record.request.claims,
            approval=Approval(amount=amount, seal=order.seal, by=self._reviewer),
        )

    def retry(self, cost_cap_usd: Decimal | None = None, note: str | None = None) -> None:
        """Go on from where the job stood, with fresh retries and rounds. What was spent stays spent.

        `note` goes to the writer. What it writes is checked against the same facts as before.
        """
        self.require(Action.RETRY)
        progress, spent = self._progress, usd(self._record.count("spent"))
        if cost_cap_usd is not None and not spent < cost_cap_usd <= LARGEST_CAP_USD:
            raise ActionRefused(
                f"the cap must be above the {spent:f} already spent, and at most {LARGEST_CAP_USD}"
            )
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

    def send(self, text: str, *, override: str | None = None) -> None:
        """Finish with this text. If the checks find fault with it, it takes a reason in `override`."""
        self.require(Action.SEND)
        self._end(Move.SEND, Action.SEND, text, override)

    def decline(self, text: str | None = None, *, override: str | None = None) -> None:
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
        """A refund that the order shows without our reference is this job's own."""
        self.require(Action.PAID)
        intent, fitting = self._progress.intent, self.candidates
        assert intent
        if refund_id not in fitting:
            hint = f"it could be {', '.join(fitting)}" if fitting else "the order showed none; retry to look"
            raise ActionRefused(
                f"{refund_id} is no new refund of {show(intent.amount, intent.currency)}; {hint}"
            )
        detail = f"as {refund_id}: {_required(note)}"
        self._commit(Move.VOUCH_PAID, detail, intent=changed(intent, paid_as=refund_id))

    def not_paid(self, note: str) -> None:
        """The provider's own records show no such refund. A worker looks once more, then decides afresh."""
        self.require(Action.NOT_PAID)
        assert self._progress.intent
        self._commit(
            Move.VOUCH_NOT_PAID,
            _required(note),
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

    def require(self, action: Action) -> None:
        """Raises `ActionRefused` unless the case allows the action and is nobody else's."""
        self._require_not_anothers()
        entry = self.escalation
        if action not in entry.actions:
            why = _WHY_NOT.get(entry.money_moved, f"it is here for {entry.reason}")
            raise ActionRefused(
                f"cannot {action} job {self._record.id}: {why}; you can {', '.join(entry.actions)}"
            )

    def _require_not_anothers(self) -> None:
        if holder := self._service.queue.held_by_another(self._record.id, self._reviewer):
            raise taken_by(self._record.id, holder)

    def _end(self, move: Move, action: Action, text: str | None, override: str | None) -> None:
        facts, detail = self.facts_for(action), None
        if text is not None:
            if not (text := text.strip()):
                raise ActionRefused("the text is empty")
            if findings := self.check(action, text):
                if not (override := checked_note(override)):
                    raise ActionRefused("the text fails the checks: " + " ".join(f.message for f in findings))
                detail = f"against {', '.join(dict.fromkeys(f.check for f in findings))}: {override}"
        order = self._progress.order
        ending = ReviewersEnding(by=self._reviewer, text=text, seal=order and order.seal)
        self._commit(move, detail, outcome=facts.outcome, facts=facts, ending=ending, approval=None)

    def _commit(self, move: Move, detail: str | None, **changes: Any) -> None:
        """Record the decision. A worker carries it out."""
        seen = self.escalation.reason in (Reason.SENSITIVE, Reason.NEEDS_HUMAN)
        progress = changed(self._progress, cleared=self._progress.cleared or seen, **changes)
        if not self._service.jobs.intervene(
            self._record, move, progress, detail, by=self._reviewer, as_reviewer=True
        ):
            self._require_not_anothers()
            raise self._stale()

    def _stale(self) -> ActionRefused:
        return ActionRefused(f"job {self._record.id} has changed since you read it; look at it again")
