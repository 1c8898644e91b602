"""Decide: apply the policy to the order as it is now, and save the intent to pay."""

from datetime import timedelta

from makegood.domain import decide as policy
from makegood.domain.base import changed
from makegood.domain.book import Book, Entry, EntryStatus, reference_stem
from makegood.domain.decisions import Decision, Ruling, Situation
from makegood.domain.escalations import Reason
from makegood.domain.facts import Outcome
from makegood.domain.money import exact
from makegood.domain.orders import Order
from makegood.job.context import Run
from makegood.job.exits import Escalate, Wait
from makegood.store.jobs.progress import Intent, Step
from makegood.store.jobs.records import event
from makegood.store.money.books import CUSTOMER_DAYS, Objection

_OUTCOMES = {
    Ruling.PAY: Outcome.REFUNDED,
    Ruling.DECLINE: Outcome.DECLINED,
    Ruling.ALREADY_REFUNDED: Outcome.ALREADY_REFUNDED,
}
# A job that waits for tomorrow's limit looks this often, in case the limit was raised.
_LIMIT_RECHECK = timedelta(hours=1)


def decide(run: Run) -> None:
    order, book = run.look()
    if paid := own_refund(run, order, book):
        run.note(claims=run.progress.claims or paid.claims or ())
        _adopt(run, paid, _decision(run, order, book.without(paid)))
        return
    if not (run.progress.claims or run.progress.approval):
        # A reviewer's own sum has lapsed, and no claim was ever worked out.
        run.note(step=Step.INVESTIGATE)
        return

    decision = _decision(run, order, book)
    # Saving an intent makes the same check, in the same step.
    if decision.ruling is not Ruling.PAY and run.book_has_changed():
        return
    if decision.ruling is Ruling.WAIT:
        raise Wait(decision.detail, then=Reason.WAITED_TOO_LONG)
    run.note(decision=decision)
    if decision.reason:
        raise Escalate(decision.reason, decision.detail)
    if decision.ruling is Ruling.PAY and not run.dry_run:
        if run.is_sampled("payouts") and not run.progress.approval:
            raise Escalate(Reason.REVIEW, "the policy would pay this; it waits for a person's approval")
        _intend(run, decision, order, book)
    else:
        run.save(event("decided", decision.ruling), step=Step.CONFIRM, outcome=_OUTCOMES[decision.ruling])


def own_refund(run: Run, order: Order, book: Book) -> Entry | None:
    """A refund on the order that carries one of this job's references, and has not failed."""
    own = () if run.dry_run else book.made_by(reference_stem(run.request.id, order.id))
    return next((entry for entry in own if entry.status is not EntryStatus.FAILED), None)


def _decision(run: Run, order: Order, book: Book) -> Decision:
    case = Situation(
        order=order,
        delivery=run.delivery(order),
        book=book,
        claims=run.progress.claims,
        inferred=run.progress.inferred,
        stated_amount=run.request.amount,
        stated_currency=run.request.currency,
        approval=run.progress.approval,
        accepted_at=run.lease.record.accepted_at,
        now=run.lease.now(),
    )
    return policy.decide(case, run.config.policy)


def _adopt(run: Run, entry: Entry, decision: Decision) -> None:
    """The order already carries this job's reference, though the job has no record of paying."""
    intent = Intent(
        reference=entry.name,
        amount=exact(entry.amount, decision.currency),
        currency=decision.currency,
        claims=entry.claims or run.progress.claims,
        saved_at=entry.noted_at,
        first_sent_at=entry.noted_at,
        refund_id=entry.refund_id,
    )
    explains_it = decision.amount == entry.amount
    run.save(
        event("adopted", entry.refund_id),
        step=Step.PAY,
        intent=intent,
        decision=decision if explains_it else None,
    )


def _intend(run: Run, decision: Decision, order: Order, book: Book) -> None:
    assert decision.amount
    stem, now = reference_stem(run.request.id, order.id), run.lease.now()
    endings = [entry.name.removeprefix(stem) for entry in book.made_by(stem)]
    generation = max([run.progress.generation, *(int(end) + 1 for end in endings if end.isdecimal())])
    intent = Intent(
        reference=f"{stem}{generation}",
        amount=exact(decision.amount, order.currency),
        currency=order.currency,
        claims=decision.claims,
        saved_at=now,
        order_status=order.status,
        saw=tuple(entry.name for entry in book.live),
    )
    progress = run.next(step=Step.PAY, intent=intent, generation=generation)
    match run.worker.books.intend(run.lease, progress, order, book, run.config.policy):
        case Book() as booked:
            run.progress = progress
            run.recount(booked)
        case Objection.STALE:
            # Another job wrote to the book first. The step runs again, on what it wrote.
            run.recount()
        case Objection.CUSTOMER_LIMIT:
            limit = run.config.policy.max_refunds_per_customer
            detail = f"the customer has had {limit} or more refunds in {CUSTOMER_DAYS} days"
            run.note(
                decision=changed(
                    decision, ruling=Ruling.ESCALATE, reason=Reason.NEEDS_APPROVAL, detail=detail
                )
            )
            raise Escalate(Reason.NEEDS_APPROVAL, detail)
        case Objection.DAILY_LIMIT:
            tomorrow = now.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
            raise Wait(
                f"today's payout limit for {order.currency} is used up",
                then=Reason.OVER_DAILY_LIMIT,
                seconds=min(tomorrow - now, _LIMIT_RECHECK).total_seconds(),
            )
