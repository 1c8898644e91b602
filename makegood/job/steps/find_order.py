"""Which order is this about? The one that is named, the thread's, or the customer's only recent one."""

from makegood.domain.escalations import Reason
from makegood.domain.facts import NamedItem, OrderChoice, Question
from makegood.domain.order_names import MOST_OFFERED, names_in, recent
from makegood.domain.orders import Order
from makegood.domain.progress import NeedsPerson
from makegood.domain.readings import Wish, reply_locale
from makegood.job.context import Context
from makegood.job.orders import Read
from makegood.job.transitions import Escalate

_ITEMS_NAMED = 3


def find_order(ctx: Context) -> Read | Escalate | Question | None:
    """With `Question.ORDER` the customer must be asked. With None, it is left to the investigator."""
    job, thread, claimant = ctx.job, ctx.thread, ctx.thread.claimant
    if job.request.order_id or job.progress.order:
        return ctx.orders.read()
    own, reading = ctx.orders.customers_orders(), job.progress.reading
    lately = recent(own or [], job.lease.now(), ctx.worker.config.policy.claim_window_days)
    job.note(choices=tuple(_choice(ctx, order) for order in (lately or own or [])[:MOST_OFFERED]))

    quoted = reading.order if reading else None
    named = names_in(thread.words, own or [], quoted) if own or claimant.email else []
    if named[1:]:
        several = Escalate(Reason.NEEDS_HUMAN, f"the message names several orders: {', '.join(named[:10])}")
        return None if job.progress.cleared else several
    if named and claimant.email:
        return ctx.orders.read(named[0])
    if named and (read := ctx.orders.switch_to(named[0])):
        return read
    if not named and (name := thread.turns.order_name or claimant.order_id):
        return ctx.orders.read(name)

    if not claimant.customer_key and job.lease.record.mail:
        raise NeedsPerson(Reason.NEEDS_HUMAN, "with no sender, no order can be looked for")
    if not claimant.customer_key:
        raise NeedsPerson(
            Reason.ORDER_NOT_FOUND, "neither the job nor its thread names an order or a customer"
        )
    if own == [] and claimant.email:
        raise NeedsPerson(Reason.ORDER_NOT_FOUND, f"the shop has no order with the address {claimant.email}")
    return _among_their_own(ctx, own, [] if named else lately) if own else None


def _among_their_own(
    ctx: Context, own: list[Order], likely: list[Order]
) -> Read | Escalate | Question | None:
    job, reading, asked = ctx.job, ctx.job.progress.reading, ctx.thread.turns.question
    only_asks = reading and reading.wants is Wish.ANSWER and reading.other_requests
    if job.lease.record.mail and only_asks and not (asked or job.progress.cleared):
        return Escalate(Reason.NEEDS_HUMAN, "the mail names no order, and asks what only a person can answer")
    if len(likely) == 1 and not asked:
        return ctx.orders.read(likely[0].id)
    job.note(
        reply_to=own[0].email if job.request.reply_by else None,
        locale=job.request.locale or reply_locale(reading, own[0].locale or ctx.worker.settings.locale),
    )
    # Only a model can tell which order an answer such as "the one with the kettle" means.
    answered = asked or ctx.thread.turns.joined
    return None if answered or ctx.worker.model is None else Question.ORDER


def _choice(ctx: Context, order: Order) -> OrderChoice:
    placed = order.placed_at
    if placed and placed.tzinfo:
        placed = placed.astimezone(ctx.worker.settings.shop_timezone)
    lines = [line for line in order.items if line.id and line.name and line.units]
    return OrderChoice(
        order_id=order.name,
        placed_on=placed and placed.date(),
        items=tuple(NamedItem(name=line.name, quantity=line.units) for line in lines[:_ITEMS_NAMED]),
        has_more=len(lines) > _ITEMS_NAMED,
    )
