"""Pay: send the saved intent, unless the order shows that it has been paid or must not be."""

from contextlib import suppress

from makegood.domain.base import changed
from makegood.domain.decisions import Decision, Ruling
from makegood.domain.escalations import Reason
from makegood.domain.orders import Order
from makegood.domain.progress import Intent, NeedsPerson
from makegood.domain.states import Move, Remark
from makegood.domain.statuses import RefundStatus
from makegood.gateways.errors import ServiceError
from makegood.job.context import Context
from makegood.job.orders import Read
from makegood.job.steps.decide import decision_on
from makegood.job.transitions import Accept, Advance, Escalate, Retry, Transition, Withdraw, explained
from makegood.store.fleet.gates import Shut
from makegood.store.jobs.records import event
from makegood.store.money.books import BookChanged

_MAY_HAVE_PAID = "an earlier try may have paid"


def pay(ctx: Context, intent: Intent, read: Read | None) -> Transition:
    if intent.written_off and not _is_shown(ctx, intent):
        return Withdraw("a reviewer confirmed that it was not paid", new_key=True)
    # Only `decide` hands a read on, and the policy would say the same of the same read.
    just_decided, read = read is not None, read or ctx.orders.read()
    vouched_for, intent = intent.paid_as, changed(intent, written_off=False, paid_as=None)
    if vouched_for:
        return Accept(changed(intent, refund_id=vouched_for, vouched=vouched_for == intent.refund_id), read)
    if found := _found(ctx, intent, read):
        return found
    if ctx.job.progress.cancelling:
        return Retry("the job is cancelled, and the order does not show its refund", Reason.UNVERIFIED)

    if intent.may_have_paid:
        return _why_not_again(ctx, intent, _decided_again(ctx, intent, read)) or _send(ctx, intent, read)
    if read.book.reviewers_choice and not ctx.job.progress.approval:
        return Withdraw(f"it had not been sent, and a reviewer has settled on {read.book.reviewers_choice}")
    still_owed = just_decided or _decided_again(ctx, intent, read) == ctx.job.progress.decision
    # A new day has a new limit to count it against.
    if not still_owed or intent.saved_at.date() != ctx.job.lease.now().date():
        return Withdraw("it had not been sent, and is decided again")
    return _send(ctx, intent, read)


def _decided_again(ctx: Context, intent: Intent, read: Read) -> Decision:
    """As if the intent had not been saved."""
    entries = (e for e in read.book.live if e.reference == intent.reference or e.name == intent.twin)
    return decision_on(ctx, read, read.book.without(*entries))


def _is_shown(ctx: Context, intent: Intent) -> bool:
    try:
        return ctx.orders.read().order.refund(intent.refund_id, intent.reference) is not None
    except NeedsPerson:
        # The order itself is gone.
        return False


def _found(ctx: Context, intent: Intent, read: Read) -> Advance | None:
    entry = read.book.by_reference(intent.reference)
    if not (refund_id := (entry and entry.refund_id) or intent.refund_id):
        return None
    progress = changed(ctx.job.progress, intent=changed(intent, refund_id=refund_id))
    return Advance(Move.REFUND_FOUND, progress, refund_id, read)


def _why_not_again(ctx: Context, intent: Intent, decision: Decision) -> Transition | None:
    """An intent that may have been sent is frozen. It goes out again as it was, or not at all."""
    if not ctx.worker.payments.key_lifetime_seconds:
        # The first try may still be on its way, so the order is read a few more times.
        cause = f"{_MAY_HAVE_PAID}, and the shop does not honour keys, so it was not sent again"
        return Retry(cause, Reason.UNVERIFIED)
    _require_live_key(ctx, intent)
    owed = decision.amount if decision.ruling is Ruling.PAY and decision.currency == intent.currency else None
    if owed is None or owed < intent.amount:
        detail = (
            f"{_MAY_HAVE_PAID}, and the order or its refunds have changed since, so it was not sent again"
        )
        return Escalate(Reason.UNVERIFIED, detail)
    return None


def _require_live_key(ctx: Context, intent: Intent) -> None:
    lifetime = ctx.worker.payments.key_lifetime_seconds
    in_flight = min(ctx.worker.settings.shop_timeout_seconds, lifetime / 10)
    age = (ctx.job.lease.now() - (intent.first_sent_at or intent.saved_at)).total_seconds()
    if lifetime and age > lifetime - in_flight:
        detail = f"{_MAY_HAVE_PAID}, and its key may have been forgotten, so it was not sent again"
        raise NeedsPerson(Reason.UNVERIFIED, detail)


def _send(ctx: Context, intent: Intent, read: Read) -> Transition:
    try:
        with ctx.calls.sending(intent, read.book) as sent:
            # Recording the send can take long, if Redis is away or this process is frozen.
            _require_live_key(ctx, sent)
            refund = ctx.worker.payments.refund(
                read.order, key=sent.reference, amount=sent.amount, claims=sent.claims, split=sent.split
            )
    except ServiceError as error:
        _keep_request_id(ctx, error.request_id)
        return _after_failure(ctx, intent, read.order, error)
    _keep_request_id(ctx, refund.request_id)
    if refund.status is RefundStatus.FAILED:
        return Escalate(Reason.REFUND_FAILED, explained(f"refund {refund.id} failed", refund.status_reason))
    return Accept(changed(sent, refund_id=refund.id), read)


def _keep_request_id(ctx: Context, request_id: str | None) -> None:
    if request_id:
        ctx.job.keep(event(Remark.PROVIDER_REQUEST, request_id))


def _after_failure(ctx: Context, before: Intent, order_before: Order, error: ServiceError) -> Transition:
    """`before` is the intent as it was before this send. Raises the error if the send may be tried again."""
    job, sent = ctx.job, ctx.job.progress.intent
    assert sent
    if error.unknown:
        read = _read_if_possible(ctx) if error.status is None and not _keeps_references(ctx) else None
        if read and not any(refund.reference for refund in read.order.refunds):
            # Sending the same key again will name it. Any that comes later may be staff refunding by hand.
            job.note(intent=changed(sent, twin=sent.twin or _lookalike(sent, order_before, read.order)))
    elif error.status is None and not error.final:
        # It never reached the shop.
        job.note(intent=before)
    elif read := _read_if_possible(ctx):
        # Some shops pay and then answer with a refusal, perhaps before they have stored the reference.
        if found := _found(ctx, sent, read):
            return found
        if not _lookalike(sent, order_before, read.order):
            job.note(intent=before)

    if not error.final:
        raise error
    refusal = explained(f"the {error}", error.explanation)
    if job.progress.intent and job.progress.intent.may_have_paid:
        return Escalate(Reason.UNVERIFIED, f"this or an earlier try may have paid, though {refusal}")
    if error.status == 403 and ctx.worker.breakers.refuses_all(error):
        # That is about our token, and no reason to escalate every job. The next try meets the shut gate.
        return Withdraw(refusal, new_key=True)
    return Escalate(Reason.REFUND_FAILED, refusal)


def _read_if_possible(ctx: Context) -> Read | None:
    with suppress(ServiceError, Shut, NeedsPerson, BookChanged):
        return ctx.orders.read()
    return None


def _keeps_references(ctx: Context) -> bool:
    declared = ctx.worker.payments.keeps_references
    return ctx.worker.fleet.shop_keeps_references() if declared is None else declared


def _lookalike(intent: Intent, before: Order, after: Order) -> str | None:
    """A shop that drops references shows our refund as a stranger's: a new one, of the same sum."""
    new = (refund for refund in after.refunds if not (refund.reference or before.refund(refund.id)))
    return next((refund.id for refund in new if refund.amount == intent.amount), None)
