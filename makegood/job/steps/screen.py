"""Screen: is the order there and the customer's, and is this a matter for a machine at all?"""

from makegood.domain.escalations import Reason
from makegood.domain.states import Move
from makegood.job.context import Context
from makegood.job.steps.decide import own_refund
from makegood.job.transitions import Advance, Escalate, Transition


def screen(ctx: Context) -> Transition:
    job, request = ctx.job, ctx.job.request
    if request.refund_id:
        # Held at the write step if need be, once the reviewer can be told that the money has moved.
        return Advance(Move.PAID_ELSEWHERE, job.progress)
    job.note(claims=request.claims)
    read = ctx.orders.read() if request.order_id else None
    if read and own_refund(job, read):
        # Redis has forgotten that this job paid.
        return Advance(Move.HAVE_CLAIMS, job.progress, read=read)
    move = Move.HAVE_CLAIMS if request.reason else Move.NEED_CLAIMS
    return held_as_sensitive(ctx) or Advance(move, job.progress, read=read)


def unread_topic(ctx: Context) -> str | None:
    """A sensitive topic in the customer's words that no person has seen yet."""
    progress, message = ctx.job.progress, ctx.job.request.message
    if progress.cleared or progress.ending or not message:
        return None
    return ctx.worker.config.policy.sensitive_topic(message)


def held_as_sensitive(ctx: Context) -> Escalate | None:
    topic = unread_topic(ctx)
    return Escalate(Reason.SENSITIVE, f"the customer's words touch on: {topic}") if topic else None
