"""Confirm: read the order again, and fix the facts that the message may state."""

from makegood.domain.base import changed
from makegood.domain.book import Book
from makegood.domain.escalations import Reason
from makegood.domain.facts import Facts, Outcome
from makegood.domain.jobs import Refund
from makegood.domain.money import exact, show
from makegood.domain.orders import Order, ShopRefund
from makegood.domain.statuses import RefundStatus
from makegood.job.context import Run
from makegood.job.exits import Escalate, Retry, Wait
from makegood.job.steps.facts import gather
from makegood.job.steps.pay import give_up_as_failed
from makegood.store.jobs.progress import Step
from makegood.store.jobs.records import event


def confirm(run: Run) -> None:
    progress = run.progress
    if progress.outcome in (None, Outcome.REFUNDED) and (progress.intent or run.request.refund_id):
        _confirm_refund(run)
    elif progress.order is None:
        _fix(run, gather(run, None))
    else:
        order, _ = run.look()
        if not run.book_has_changed():
            _confirm_order(run, order)


def _confirm_refund(run: Run) -> None:
    order, book = run.look()
    shown = _succeeded(run, order, book)
    intent, told = run.progress.intent, run.progress.refund
    refund = Refund(
        id=shown.id, amount=exact(shown.amount, order.currency), currency=order.currency, status=shown.status
    )
    run.note(outcome=Outcome.REFUNDED, refund=refund)
    if not intent:
        run.note(claims=shown.claims or run.request.claims)

    expected = told or intent
    if expected and expected.amount != refund.amount:
        run.note(decision=None, ending=None)
        _fix(run, gather(run, order))
        paid, meant = show(refund.amount, order.currency), show(expected.amount, order.currency)
        raise Escalate(Reason.UNVERIFIED, f"the shop shows {paid} refunded, where {meant} was expected")
    _fix(run, gather(run, order))


def _succeeded(run: Run, order: Order, book: Book) -> ShopRefund:
    """The job's refund, once the order itself shows it as paid."""
    intent = run.progress.intent
    refund_id = intent.refund_id if intent else run.request.refund_id
    shown = order.refund(refund_id, intent.reference if intent else None)
    run.note(intent=intent and changed(intent, shown=shown is not None))
    if shown is None:
        raise Retry(f"the order does not show refund {refund_id}", then=Reason.UNVERIFIED)
    if intent and shown.reference == intent.reference:
        run.worker.books.note_reference_kept()
    if shown.status is RefundStatus.SUCCEEDED and book.has_succeeded(shown.id):
        return shown

    run.note(outcome=None, refund=None, facts=None, ending=None)
    if shown.status is not RefundStatus.FAILED:
        raise Wait(f"refund {shown.id} is pending", then=Reason.UNVERIFIED)
    why = f"refund {shown.id} failed"
    if intent:
        give_up_as_failed(run, why)
    raise Escalate(Reason.REFUND_FAILED, why)


def _confirm_order(run: Run, order: Order) -> None:
    """For a job that moved no money."""
    progress = run.progress
    assert progress.order
    ending, delivery_was = progress.ending, progress.facts and progress.facts.delivery_status
    delivery = run.delivery(order) if ending and delivery_was else None
    if ending and (ending.seal != progress.order.seal or (delivery and delivery.status != delivery_was)):
        run.note(step=Step.SCREEN, ending=None, outcome=None, refund=None, facts=None, approval=None)
        raise Escalate(Reason.ORDER_CHANGED, "the order or its refunds changed, so the message was not sent")

    if progress.outcome is Outcome.ALREADY_REFUNDED:
        assert progress.decision
        earlier = [refund for refund in progress.order.refunds if refund.id in progress.decision.settled_by]
        # Of several, any one amount would mislead.
        run.note(refund=earlier[0] if len(earlier) == 1 else None)
    elif progress.outcome is Outcome.ANSWERED and not progress.ending:
        shown = {refund.id for refund in order.refunds}
        run.note(
            refund=next((refund for refund in reversed(progress.order.refunds) if refund.id in shown), None)
        )
    _fix(run, gather(run, order))


def _fix(run: Run, facts: Facts) -> None:
    progress = run.progress
    if progress.ending and progress.facts:
        # A reviewer's text was checked against these.
        facts = progress.facts
    if facts == progress.facts:
        run.note(step=Step.WRITE)
        return
    refund = progress.refund
    what = f"{facts.outcome}, {refund.id} {refund.amount:f} {refund.currency}" if refund else facts.outcome
    allowance = changed(progress.allowance, rounds=0)
    run.save(event("confirmed", what), step=Step.WRITE, facts=facts, drafts=(), allowance=allowance)
