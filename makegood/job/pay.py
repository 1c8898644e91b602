"""Pay: send the saved intent, unless the order shows that it has been paid or must not be."""

from datetime import timedelta
from typing import NoReturn

from makegood.domain.base import changed
from makegood.domain.book import Book, Entry, EntryStatus
from makegood.domain.decide import still_clear
from makegood.domain.escalations import Reason
from makegood.domain.orders import Order, RefundStatus, ShopRefund
from makegood.gateways.errors import ServiceError
from makegood.job.exits import Escalate
from makegood.job.run import Run
from makegood.store.leases import event
from makegood.store.progress import Intent, Step

# How soon after a send an unlabelled refund of the same sum must show, to be taken for that send.
_TWIN_WINDOW = timedelta(minutes=1)


def pay(run: Run) -> None:
    intent = run.progress.intent
    assert intent
    order, book = run.look()
    entry = book.by_reference(intent.reference)

    if entry and entry.status is not EntryStatus.INTENDED:
        found = changed(intent, refund_id=entry.refund_id, written_off=False)
        run.save(event("refund_found", entry.refund_id), step=Step.CONFIRM, intent=found)
    elif intent.written_off:
        withdraw(run, "a reviewer confirmed that it was not paid", new_key=True)
    elif intent.refund_id or (entry and entry.refund_id):
        run.note(
            step=Step.CONFIRM,
            intent=changed(intent, refund_id=intent.refund_id or (entry and entry.refund_id)),
        )
    elif _still_owed(run, intent, order, book):
        _send(run, intent, order)
    elif intent.may_have_paid:
        detail = "an earlier try may have paid, and other refunds have since appeared on the order"
        raise Escalate(Reason.UNVERIFIED, f"{detail}, so it was not sent again")
    else:
        withdraw(run, "the order's refunds changed before it was sent", new_key=False)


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
    run.runtime.books.withdraw(run.lease, progress, order, intent, why)
    run.progress = progress
    run.recount()


def give_up_as_failed(run: Run, why: str, explanation: str = "") -> NoReturn:
    withdraw(run, why, new_key=True)
    raise Escalate(Reason.REFUND_FAILED, f"{why}: {explanation}" if explanation else why)


def _still_owed(run: Run, intent: Intent, order: Order, book: Book) -> bool:
    """Whether the refunds that have appeared since the intent was saved leave room for it."""
    others = [entry for entry in book.live if entry.reference != intent.reference]
    if twin := next((entry for entry in others if _is_twin(run, entry, intent)), None):
        others.remove(twin)
    newcomers = [entry for entry in others if entry.name not in intent.saw]
    fits = sum(entry.amount for entry in others) + intent.amount <= order.total_paid
    return fits and still_clear(intent.claims, newcomers, run.config.policy)


def _is_twin(run: Run, entry: Entry, intent: Intent) -> bool:
    """A shop that drops references shows our own refund as a stranger's. The same key will name it."""
    return (
        intent.last_sent_at is not None
        and entry.made_elsewhere
        and entry.name not in intent.saw
        and entry.amount == intent.amount
        and entry.noted_at - intent.last_sent_at
        <= _TWIN_WINDOW + timedelta(seconds=run.settings.shop_timeout_seconds)
    )


def _send(run: Run, intent: Intent, order: Order) -> None:
    _require_live_key(run, intent)
    now = run.lease.now()
    sending = changed(intent, first_sent_at=intent.first_sent_at or now, last_sent_at=now)
    # Written first, so that whoever takes over after a crash knows that it may have paid.
    run.save(event("refund_sent", intent.reference), intent=sending)
    run.look_away()
    _require_live_key(run, sending)
    try:
        refund = run.runtime.shop.refund(
            order.id,
            key=intent.reference,
            amount=intent.amount,
            currency=intent.currency,
            claims=intent.claims,
        )
    except ServiceError as error:
        if not error.unknown:
            run.note(intent=intent)
        if not error.final:
            raise
        if intent.may_have_paid:
            detail = f"an earlier try may have paid, and now the {error}: {error.explanation}"
            raise Escalate(Reason.UNVERIFIED, detail) from None
        give_up_as_failed(run, f"the {error}", error.explanation)
    _accept(run, sending, order, refund)


def _require_live_key(run: Run, intent: Intent) -> None:
    lifetime = run.settings.shop_key_lifetime_seconds
    in_flight = min(run.settings.shop_timeout_seconds, lifetime / 10)
    if (
        intent.first_sent_at
        and (run.lease.now() - intent.first_sent_at).total_seconds() > lifetime - in_flight
    ):
        detail = (
            "an earlier try may have paid, and the shop may have forgotten its key, so it was not sent again"
        )
        raise Escalate(Reason.UNVERIFIED, detail)


def _accept(run: Run, intent: Intent, order: Order, refund: ShopRefund) -> None:
    if refund.status is RefundStatus.FAILED:
        give_up_as_failed(run, f"the shop says that refund {refund.id} failed")

    def name_it(book: Book) -> Book:
        known = book.by_refund_id(refund.id)
        if (
            known
            and known.name != intent.reference
            and (known.name in intent.saw or not known.made_elsewhere)
        ):
            raise Escalate(Reason.UNVERIFIED, f"the shop answered with {refund.id}, which is another refund")
        return book.naming(intent.reference, refund.id)

    run.runtime.books.update(order.id, name_it)
    run.save(
        event("refund_accepted", refund.id), step=Step.CONFIRM, intent=changed(intent, refund_id=refund.id)
    )
