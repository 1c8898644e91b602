"""Producers, reviewers and operators. They go through the operations that the CLI and the console use."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from makegood.domain.errors import ActionRefused, JobConflict, JobNotFound, StoreUnavailable
from makegood.domain.escalations import Action
from makegood.domain.progress import Progress
from makegood.job.reconcile import reconcile
from makegood.operations.intake import submit
from makegood.operations.intake.cancel import cancel
from makegood.operations.records.erase import erase
from makegood.operations.records.owners import belongings
from makegood.operations.review.decisions import Review
from makegood.store.fleet.gates import Pause
from makegood.store.jobs.records import EPOCH

from .entitlement import STRICT, USUAL
from .evidence import Consent
from .faults import Fault
from .oracle import Breach
from .workload import Ticket

if TYPE_CHECKING:
    from .history import History

ACTS = (Fault.CANCEL, Fault.ERASE, Fault.PAUSE, Fault.POLICY, Fault.RESUBMIT, Fault.RECONCILE, Fault.WIPE)
_MOST_REVIEWS = 4
_LEANINGS = {Action.APPROVE: 5, Action.RETRY: 3, Action.PAID: 4, Action.NOT_PAID: 4}


class People:
    def __init__(self, history: "History") -> None:
        self._history, self._dice, self._service = history, history.dice, history.deployment.service
        self._reviews: Counter[str] = Counter()
        self._accepted: dict[str, int] = {}

    def start(self, name: str, act: Callable[[], object], after: float = 0) -> None:
        def work() -> None:
            try:
                act()
            except (ActionRefused, JobNotFound, StoreUnavailable) as refusal:
                self._history.scheduler.tell(f"is told: {type(refusal).__name__}")
            self._history.deliver()

        self._history.scheduler.start(name, work, after)

    def submit(self, ticket: Ticket) -> None:
        history = self._history
        request = submit.validate(self._service, ticket.as_job())
        history.scheduler.tell(
            f"submits {ticket.id} on {ticket.spelling}: {ticket.claim} {ticket.goodwill or ''}"
        )
        wipes, known = history.oracle.wipes, self._accepted.get(ticket.id) == history.oracle.wipes
        while True:
            with suppress(StoreUnavailable):
                try:
                    _, new = submit.submit(self._service, request)
                except JobConflict:
                    raise Breach("same job", f"{ticket.id} conflicts with itself") from None
                break
        if new and known and wipes == history.oracle.wipes:
            raise Breach("same job", f"{ticket.id} is accepted anew")
        self._accepted[ticket.id] = wipes

    def make(self, act: Fault) -> None:
        history, dice, service = self._history, self._dice, self._service
        ticket = dice.choice(history.tickets)
        match act:
            case Fault.CANCEL:
                self.start("operator", partial(cancel, service, ticket.id, "operator"))
            case Fault.ERASE:
                self.start(
                    "operator", lambda: erase(service, belongings(service, ticket.customer), "operator")
                )
            case Fault.PAUSE:
                pause = dice.choice(list(Pause))
                self.start("operator", partial(service.gates.pause, pause, "paused"))
            case Fault.POLICY:
                history.terms = STRICT if history.terms is USUAL else USUAL
            case Fault.RESUBMIT:
                self.start("producer", partial(self.submit, ticket))
            case Fault.RECONCILE:
                self.start("operator", self.reconcile)
            case Fault.WIPE:
                self._wipe()

    def resume(self, pause: str) -> None:
        def lift() -> None:
            while True:
                with suppress(StoreUnavailable):
                    self._service.gates.resume(pause)
                    return

        self.start("operator", lift, self._dice.delay(0.1, 3000))

    def reconcile(self) -> None:
        for found in reconcile(self._history.worker(dry_run=False), EPOCH).differences:
            self._history.scheduler.tell(f"reconcile finds, for {found.job_id}: {found.detail}")

    def _wipe(self) -> None:
        """Producers submit again what they have not seen end, and now and then what they have."""
        history = self._history
        for job in history.oracle.jobs.values():
            if job.report and (job.report.status not in ("done", "cancelled") or self._dice.chance(0.3)):
                self.start("producer", partial(self.submit, job.ticket), self._dice.delay(0.05, 3000))
        history.wipe()

    def escalated(self, job_id: str) -> None:
        self._reviews[job_id] += 1
        if self._reviews[job_id] <= _MOST_REVIEWS and self._dice.chance(0.85):
            # Now and then two reviewers open the same case.
            for name in ("reviewer", "colleague")[: 1 + self._dice.chance(0.1)]:
                self.start(name, partial(self._review, job_id, name), self._dice.delay(0.2, 3000))

    def _review(self, job_id: str, name: str) -> None:
        """A reviewer may decide unwisely, but vouches only for what the shop's own records show."""
        dice = self._dice
        review, shown = Review(self._service, job_id, name), self._service.jobs.get(job_id).progress
        self._history.scheduler.sleep(dice.delay(0.05, 30))
        actions = review.escalation.actions
        action = dice.choices(actions, [_LEANINGS.get(action, 1) for action in actions])[0]
        if shown.order and dice.chance(0.1):
            review.refresh()
            return
        match action:
            case Action.APPROVE:
                self._approve(job_id, name, review, shown)
            case Action.PAID | Action.NOT_PAID:
                self._vouch(job_id, review, shown)
            case Action.RETRY:
                review.retry()
            case Action.SEND if review.escalation.template:
                review.send(review.template())
            case Action.DECLINE:
                review.decline()
            case _:
                review.close()

    def _approve(self, job_id: str, name: str, review: Review, shown: Progress) -> None:
        seen = shown.order
        assert seen
        amount = review.escalation.amount
        if amount is None or amount > seen.left or self._dice.chance(0.2):
            amount = self._dice.choice((seen.left, Decimal(self._dice.randint(1, 9))))
        refunds = frozenset(refund.id for refund in (*seen.refunds, *seen.attempts))
        self._history.offered[job_id, name] = Consent(
            int(amount), seen.currency, int(seen.total_paid), refunds
        )
        try:
            review.approve(amount)
        except ActionRefused:
            review.refresh()

    def _vouch(self, job_id: str, review: Review, shown: Progress) -> None:
        history = self._history
        assert shown.intent
        job, key = history.oracle.jobs[job_id], shown.intent.reference
        made = [refund for refund in history.shop.orders[job.ticket.order].standing if refund.key == key]
        if not made:
            review.not_paid("the shop's records have no such refund")
        elif made[0].id in review.candidates and not shown.intent.refund_id:
            review.paid(made[0].id, "the shop's records say so")
        else:
            review.retry()
