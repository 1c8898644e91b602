"""Holds makegood to its promises, by the shop's own truth and by what a producer is told."""

from collections import Counter
from dataclasses import replace
from decimal import Decimal
from typing import NoReturn

from makegood.domain.jobs import Job

from .entitlement import owed, worth
from .evidence import Attempt, Dossier, Reading, Run, Send
from .limits import Limit, why_given_up, why_unaware
from .scheduler import Scheduler
from .shop import TIMEOUT_SECONDS, Order, Refund, Shop, described
from .workload import Fleet, Ticket


class Breach(BaseException):
    """A broken promise. It is raised in the middle of makegood's code, which must not catch it."""

    def __init__(self, promise: str, detail: str) -> None:
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


class Oracle:
    def __init__(self, scheduler: Scheduler, shop: Shop, tickets: list[Ticket], fleet: Fleet) -> None:
        self.jobs = {ticket.id: Dossier(ticket) for ticket in tickets}
        self.paid: dict[str, Send] = {}
        self.wipes = 0
        self._scheduler, self._shop, self._fleet = scheduler, shop, fleet
        self._excused: set[tuple[Limit, str]] = set()
        # The refunds that only a limit allowed. Nobody who had not read one could reckon with it.
        self._surplus: dict[str | None, Limit] = {}

    @property
    def excused(self) -> Counter[Limit]:
        """Each limit, by the jobs that met it."""
        return Counter(limit for limit, _ in self._excused)

    def wiped(self) -> None:
        self.wipes += 1
        for job in self.jobs.values():
            job.report = None
            job.recognised.clear()

    def read(self, run: Run, order: Order, spelling: str) -> None:
        # A read under another spelling only asks whether the two are one order.
        if order.id != run.ticket.order or (
            self._shop.traits.ids == "echo" and spelling != run.ticket.spelling
        ):
            return
        run.reading = Reading(order, self.wipes)
        if (send := run.last_send) and send.refused and send.made:
            send.hidden = not order.refund(send.made)

    def read_delivery(self, run: Run, order: Order) -> None:
        if run.reading:
            read = run.reading.order
            status = "delivered" if read.status == "shipped" and order.delivered_at else read.status
            read = replace(read, status=status, delivered_at=order.delivered_at)
            run.reading = replace(run.reading, order=read)

    def sent(self, run: Run, asked: Refund) -> Send:
        """No sum that the order did not warrant at the last read."""
        ticket, attempt, now = run.ticket, run.attempt, self._scheduler.moment
        if ticket.dry_run or self._fleet == "dry":
            raise Breach("dry run", f"{ticket.id} sends a refund")
        if run.reading is None:
            raise Breach("warranted", f"{ticket.id} sends a refund with no read of the order")
        if attempt is None:
            raise Breach("money_moved", f"{ticket.id} sends a refund before it has recorded that it may")
        reading = self._without_twin(run.reading, attempt, ticket)
        order, consent = reading.order, attempt.consent
        others = [refund for refund in order.standing if not self._may_be(refund, asked)]
        approved = bool(consent and (consent.amount, consent.currency) == (asked.amount, asked.currency))
        if consent and approved:
            unseen = [r for r in others if not {r.id, self._key_of(r)} & consent.refunds]
            unseen = [r for r in unseen if not self._is_ours_for_something_else(r, asked)]
            approved = not unseen and consent.total == order.total
        # The book may know of a refund that this read lacks, which can bring the rest under a limit.
        part = asked.amount if self._lacks_one_of_ours(order) else 0
        most = owed(ticket, order, [self._with_claim(r) for r in others], run.terms, now, part)
        if not approved and (asked.currency != order.currency or asked.amount > most):
            raise Breach("warranted", f"{ticket.id} sends {described(asked)}, but {most} is owed")
        # Less is right only for a sum that an earlier try has frozen.
        if not approved and attempt.begun_in is run and asked.amount < most and self._tells_all(order):
            raise Breach("warranted", f"{ticket.id} sends {described(asked)}, but {most} is owed")
        if attempt.asked not in (None, asked):
            raise Breach("warranted", f"{ticket.id} sends {described(asked)}, unlike its earlier try")
        attempt.asked, attempt.first_read = asked, attempt.first_read or order
        run.last_send = Send(ticket, run.terms, reading, asked, now, approved, run.recorded_at)
        return run.last_send

    def landed(self, send: Send, refund: Refund) -> None:
        """Nothing twice, and nothing over."""
        send.made, self.paid[refund.id] = refund.id, send
        send.delayed = self._scheduler.now - send.recorded_at > 1000 * TIMEOUT_SECONDS
        order = self._shop.orders[send.ticket.order]
        if refund.stands:
            others = [other for other in order.standing if other.id != refund.id]
            if self._is_twice(send, others):
                self._blame("nothing twice", send, others)
            elif _is_over(send.asked, order, others):
                if _is_over(send.asked, send.reading.order, others):
                    self._blame("nothing over", send, others)
                else:
                    self._excuse(Limit.EDITED, send.ticket)
        self._money_moved(self.jobs[send.ticket.id])

    def reported(self, report: Job, run: Run | None) -> None:
        """After every write to a job."""
        job = self.jobs[report.id]
        before, job.report = job.report, report
        if report.money_moved == "unknown" and not (before and before.money_moved == "unknown"):
            job.attempt = Attempt(run, job.consent, knows_references=self._references_are_known())
        if run and report.money_moved == "unknown":
            run.attempt, run.recorded_at = job.attempt, self._scheduler.now
        if run and run.reading and report.status.at_rest:
            job.recognised |= {refund.id for refund in run.reading.order.refunds if refund.key}
        if report.escalation and report.escalation.reason == "internal_error":
            raise Breach("no internal error", f"{report.id}: {report.escalation.detail}")
        if report.dry_run and not job.ticket.dry_run and self._fleet != "dry":
            raise Breach("dry run", f"{report.id} is made a dry run while a live worker is there")
        self._money_moved(job)
        if report.money_moved == "yes" and not (before and before.money_moved == "yes"):
            self._confirmed(job, report, run)
        if report.reply and not (before and before.reply):
            self._message(job, report, run)

    def shop_changed(self) -> None:
        for job in self.jobs.values():
            self._money_moved(job)

    def _references_are_known(self) -> bool:
        """The shop says that it keeps them, or a confirmed refund has shown it."""
        traits = self._shop.traits
        seen = any(job.report and job.report.money_moved == "yes" for job in self.jobs.values())
        return traits.keeps_references and (traits.says_so or seen)

    def _without_twin(self, reading: Reading, attempt: Attempt, ticket: Ticket) -> Reading:
        """With no references, a new refund by hand of the same sum passes for the job's earlier send."""
        order, first, asked = reading.order, attempt.first_read, attempt.asked
        if attempt.knows_references or not (first and asked):
            return reading
        by_hand = (r for r in order.standing if r.id not in self.paid and not first.refund(r.id))
        if not (twin := next((r for r in by_hand if r.amount == asked.amount), None)):
            return reading
        self._excuse(Limit.TWIN, ticket)
        return replace(reading, order=replace(order, refunds=tuple(r for r in order.refunds if r != twin)))

    def _is_ours_for_something_else(self, refund: Refund, asked: Refund) -> bool:
        """An approval outlives such a refund. Each must name what it is for, and they must differ."""
        ours, theirs = asked.claim, self._with_claim(refund).claim
        if not (refund.id in self.paid and ours and theirs):
            return False
        if not all(one.units or one.reason in ("late", "goodwill") for one in (ours, theirs)):
            return False
        if ours.units or theirs.units:
            return not ours.units.keys() & theirs.units.keys()
        return ours.reason != theirs.reason or (ours.reason == "goodwill" and asked.amount != refund.amount)

    def _tells_all(self, order: Order) -> bool:
        """Whether this read alone says what is owed: no lateness is growing, and it has all our refunds."""
        return order.status != "shipped" and not self._lacks_one_of_ours(order)

    def _lacks_one_of_ours(self, order: Order) -> bool:
        ours = (made for made, send in self.paid.items() if send.ticket.order == order.id)
        return not all(map(order.refund, ours))

    def _is_twice(self, send: Send, others: list[Refund]) -> bool:
        if any(self._sender(other) is send.ticket for other in others):
            return True
        # Only what names the same thing can be paid twice. The rest is a matter of the balance.
        named = [r for r in others if r.claim and r.currency == send.asked.currency]
        named = [r for r in named if not (r.id in self.paid and self._outranks(self.paid[r.id], send))]
        if send.approved or not named or send.ticket.claim.reason in ("cancelled", "not_delivered"):
            return False
        return send.asked.amount > worth(send.ticket, send.reading.order, named, send.terms, send.at)

    @staticmethod
    def _outranks(other: Send, send: Send) -> bool:
        """A person approved it, perhaps knowing of this one."""
        return other.approved and other.at >= send.at

    def _blame(self, promise: str, send: Send, others: list[Refund]) -> None:
        """It is excused only if all would be well without the refunds that a limit kept from its sender."""
        limits = {refund.id: self._why_unaware(send, refund) for refund in others}
        known = [refund for refund in others if not limits[refund.id]]
        if self._is_twice(send, known) or _is_over(send.asked, send.reading.order, known):
            self._breach(promise, send, known)
        self._surplus[send.made] = next(filter(None, limits.values()))
        self._excuse(self._surplus[send.made], send.ticket)

    def _why_unaware(self, send: Send, refund: Refund) -> Limit | None:
        if refund.id in self._surplus and not send.reading.order.refund(refund.id):
            return self._surplus[refund.id]
        if other := self.paid.get(refund.id):
            return why_unaware(send, other, self.jobs, self._shop.traits)
        return None if send.reading.order.refund(refund.id) else Limit.BY_HAND

    def _breach(self, promise: str, send: Send, others: list[Refund]) -> NoReturn:
        beside = ", ".join(refund.id for refund in others)
        raise Breach(promise, f"{send.ticket.id} pays {send.made} beside {beside}")

    def _money_moved(self, job: Dossier) -> None:
        report, order = job.report, self._shop.orders[job.ticket.order]
        confirmed = report and report.money_moved == "yes" and report.refund
        if confirmed and confirmed.id not in (refund.id for refund in order.standing):
            self._excuse(Limit.FELL_LATER, job.ticket)
        for refund in order.standing if report and report.money_moved == "no" else ():
            if self._sender(refund) is not job.ticket:
                continue
            send = self.paid[refund.id]
            lost = send.reading.wipes < self.wipes and refund.id not in job.recognised
            if not (limit := Limit.FORGOTTEN if lost else why_given_up(send, job)):
                raise Breach("money_moved", f"{job.ticket.id} says no, but it made {refund.id}")
            self._excuse(limit, job.ticket)

    def _confirmed(self, job: Dossier, report: Job, run: Run | None) -> None:
        refund = run and run.reading and report.refund and run.reading.order.refund(report.refund.id)
        if not (refund and refund.state == "succeeded"):
            raise Breach("money_moved", f"{report.id} says yes, but its last read showed no such refund")
        if self._sender(refund) is not job.ticket:
            raise Breach("money_moved", f"{report.id} says yes of {refund.id}, which is not its own")

    def _message(self, job: Dossier, report: Job, run: Run | None) -> None:
        """No message about a refund that the shop does not show."""
        if job.reviewer_ends_it and report.outcome not in ("refunded", "already_refunded"):
            return
        if not (run and run.reading):
            raise Breach("message", f"{report.id} replies with no read of the order")
        order, told = run.reading.order, report.refund
        if report.outcome != "refunded" and self._tells_all(order):
            earlier = [self._with_claim(refund) for refund in order.standing]
            if most := owed(job.ticket, order, earlier, run.terms, self._scheduler.moment):
                raise Breach("message", f"{report.id} says {report.outcome}, but {most} is owed")
        if told is None:
            if report.outcome != "declined" and not order.standing:
                raise Breach("message", f"{report.id} says already refunded, but the order shows no refund")
            return
        shown = order.refund(told.id)
        as_told = (told.status.value, told.amount, told.currency)
        if not shown or (str(shown.state), Decimal(shown.amount), shown.currency) != as_told:
            raise Breach("message", f"{report.id} speaks of {told.id}, which the last read did not show so")
        if f"{shown.amount:,}" not in (report.reply or ""):
            raise Breach("message", f"{report.id} does not name the sum of {told.id}: {report.reply}")

    def ended(self, left_in_books: set[str | None]) -> None:
        """Once all is quiet, and `reconcile` has run. It is given the intents that no job answers for."""
        if left_in_books:
            raise Breach("every job ends", f"a book still waits for {left_in_books.pop()}")
        for job in self.jobs.values():
            if (report := job.report) and report.reply and report.outcome == "refunded" and report.refund:
                refund = self._shop.orders[job.ticket.order].refund(report.refund.id)
                if not (refund and refund.stands):
                    raise Breach("reconcile", f"{report.id} still announces {report.refund.id}")

    def _excuse(self, limit: Limit, ticket: Ticket) -> None:
        if (limit, ticket.id) not in self._excused:
            self._excused.add((limit, ticket.id))
            self._scheduler.tell(f"LIMIT for {ticket.id}: {limit}")

    def _sender(self, refund: Refund) -> Ticket | None:
        return self.paid[refund.id].ticket if refund.id in self.paid else None

    def _key_of(self, refund: Refund) -> str | None:
        return self.paid[refund.id].asked.key if refund.id in self.paid else None

    def _with_claim(self, refund: Refund) -> Refund:
        """makegood may remember what its own refund was for, where the shop does not."""
        return replace(refund, claim=self.paid[refund.id].asked.claim) if refund.id in self.paid else refund

    def _may_be(self, refund: Refund, asked: Refund) -> bool:
        """Whether sending again would only be answered with this refund."""
        return self._key_of(refund) == asked.key


def _is_over(asked: Refund, order: Order, others: list[Refund]) -> bool:
    paid = sum(refund.amount for refund in (asked, *others) if refund.currency == order.currency)
    return asked.currency == order.currency and paid > order.total
