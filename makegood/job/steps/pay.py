"""Pay: send the saved intent, unless the order shows that it has been paid or must not be."""

from functools import partial
from typing import NoReturn

from makegood.domain.base import changed
from makegood.domain.book import Book
from makegood.domain.escalations import Reason
from makegood.domain.orders import Order
from makegood.domain.overlap import may_overlap
from makegood.domain.statuses import RefundStatus
from makegood.gateways.errors import ServiceError
from makegood.job.breakers import PAYMENTS
from makegood.job.context import Run
from makegood.job.exits import Escalate, Retry, explained
from makegood.store.fleet.gates import Shut
from makegood.store.jobs.progress import Held, Intent, Step
from makegood.store.jobs.records import event
from makegood.store.money.books import BookChanged


def pay(run: Run) -> None:
    saved = run.progress.intent
    assert saved
    if saved.written_off and not _is_shown(run, saved):
        withdraw(run, "a reviewer confirmed that it was not paid", new_key=True)
        return
    order, book = run.look()
    intent = changed(saved, written_off=False, paid_as=None)
    entry = book.by_reference(intent.reference)

    if saved.paid_as:
        _accept(run, intent, order, book, saved.paid_as)
    elif refund_id := (entry and entry.refund_id) or intent.refund_id:
        run.save(
            event("refund_found", refund_id), step=Step.CONFIRM, intent=changed(intent, refund_id=refund_id)
        )
    elif run.progress.cancelling:
        raise Retry("the job is cancelled, and the order does not show its refund", then=Reason.UNVERIFIED)
    elif _still_owed(run, intent, order, book):
        _send(run, intent, order, book)
    elif intent.may_have_paid:
        detail = "an earlier try may have paid, and other refunds have since appeared on the order"
        raise Escalate(Reason.UNVERIFIED, f"{detail}, so it was not sent again")
    else:
        withdraw(run, "the order changed before it was sent", new_key=False)


def _is_shown(run: Run, intent: Intent) -> bool:
    try:
        return run.look()[0].refund(intent.refund_id, intent.reference) is not None
    except Escalate:
        # The order itself is gone.
        return False


def withdraw(run: Run, why: str, *, new_key: bool) -> None:
    """Give up an intent that surely paid nothing, and go back to decide."""
    order, intent = run.progress.order, run.progress.intent
    assert order
    assert intent
    progress = run.next(
        step=Step.DECIDE,
        intent=None,
        generation=run.progress.generation + new_key,
        outcome=None,
        refund=None,
        facts=None,
        ending=None,
    )
    run.worker.books.withdraw(run.lease, progress, order, intent, why)
    run.progress = progress
    run.recount()


def give_up_as_failed(run: Run, why: str, explanation: str = "") -> NoReturn:
    held = Held(reason=Reason.REFUND_FAILED, detail=explained(why, explanation))
    run.note(held=held)
    withdraw(run, why, new_key=True)
    raise Escalate(held.reason, held.detail)


def _still_owed(run: Run, intent: Intent, order: Order, book: Book) -> bool:
    """Whether what has happened to the order since the intent was saved leaves room for it."""
    others = [e for e in book.live if e.reference != intent.reference and e.name != intent.twin]
    newcomers = [entry for entry in others if entry.name not in intent.saw]
    if not intent.may_have_paid and (
        order.status != intent.order_status or (newcomers and run.progress.approval)
    ):
        return False
    fits = sum(entry.amount for entry in others) + intent.amount <= order.total_paid
    return fits and not any(may_overlap(e.claims, intent.claims, order, run.config.policy) for e in newcomers)


def _look_for_twin(run: Run, intent: Intent, before: Order) -> None:
    """A shop that drops references shows our refund as a stranger's. Sending the same key will name it.

    Only one that appeared during the send is taken for ours. Any later one may be staff refunding by hand.
    """
    if run.worker.payments.separate or run.worker.books.shop_keeps_references():
        return
    try:
        order, _ = run.look()
    except (ServiceError, Shut):
        return
    if not any(refund.reference for refund in order.refunds):
        new = [r.id for r in order.refunds if r.amount == intent.amount and before.refund(r.id) is None]
        run.note(intent=changed(intent, twin=intent.twin or next(iter(new), None)))


def _send(run: Run, intent: Intent, order: Order, book: Book) -> None:
    _require_live_key(run, intent)
    now = run.lease.now()
    sending = changed(intent, first_sent_at=intent.first_sent_at or now)
    # Written first, so that whoever takes over after a crash knows that it may have paid.
    note = partial(run.worker.books.note_sending, run.lease, run.next(intent=sending), order, book)
    try:
        with run.spending(PAYMENTS, note):
            run.note(intent=sending)
            run.look_away()
            _require_live_key(run, sending)
            refund = run.worker.payments.refund(
                order, key=intent.reference, amount=intent.amount, claims=intent.claims, split={}
            )
    except BookChanged:
        # The step runs again, on what the book holds now.
        run.recount()
        return
    except ServiceError as error:
        if not error.unknown:
            run.note(intent=intent)
        elif error.status is None:
            _look_for_twin(run, sending, order)
        if not error.final:
            raise
        if intent.may_have_paid or error.unknown:
            detail = f"an earlier try may have paid, and now the {error}: {error.explanation}"
            raise Escalate(Reason.UNVERIFIED, detail) from None
        if error.status == 403:
            _wait_if_all_are_refused(run, error)
        give_up_as_failed(run, f"the {error}", error.explanation)
    if refund.status is RefundStatus.FAILED:
        give_up_as_failed(run, f"refund {refund.id} failed")
    _accept(run, sending, order, book, refund.id)


def _wait_if_all_are_refused(run: Run, error: ServiceError) -> None:
    """A 403 for one job after another is about our token, and is no reason to escalate them all."""
    try:
        run.worker.breakers.count_refusal(error)
    except Shut:
        withdraw(run, f"the {error}", new_key=True)
        raise


def _require_live_key(run: Run, intent: Intent) -> None:
    lifetime = run.worker.payments.key_lifetime_seconds
    in_flight = min(run.settings.shop_timeout_seconds, lifetime / 10)
    if (
        intent.first_sent_at
        and (run.lease.now() - intent.first_sent_at).total_seconds() > lifetime - in_flight
    ):
        detail = "an earlier try may have paid, and its key may have been forgotten, so it was not sent again"
        raise Escalate(Reason.UNVERIFIED, detail)


def _accept(run: Run, intent: Intent, order: Order, last_seen: Book, refund_id: str) -> None:
    def name_it(book: Book) -> Book:
        known = book.by_refund_id(refund_id)
        if (
            known
            and known.name != intent.reference
            and (known.name in intent.saw or not known.made_elsewhere)
        ):
            raise Escalate(Reason.UNVERIFIED, f"{refund_id} was named as this job's refund, but is another")
        return book.naming(intent.reference, refund_id)

    run.note(intent=intent)
    progress = run.next(step=Step.CONFIRM, intent=changed(intent, refund_id=refund_id))
    accepted = event("refund_accepted", refund_id)
    book = run.worker.books.update_and_save(run.lease, progress, accepted, order.id, name_it, last_seen)
    run.progress = progress
    run.recount(book)
