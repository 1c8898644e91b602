"""Refresh: read the order again for a reviewer, and give the case back. It pays and sends nothing."""

from makegood.domain.base import changed
from makegood.domain.decisions import Ruling
from makegood.domain.escalations import Reason
from makegood.domain.progress import CaseHistory, Held, NeedsPerson
from makegood.domain.states import Step
from makegood.gateways.errors import ServiceError
from makegood.job.context import Context
from makegood.job.steps.decide import decision_on, lost_refund_found
from makegood.job.transitions import Advance, Escalate
from makegood.store.fleet.gates import Shut

# A new decision by the policy outdates these. A case that is here for any other reason keeps it.
_THE_POLICYS = (
    Reason.NEEDS_APPROVAL,
    Reason.POSSIBLE_DUPLICATE,
    Reason.EXCEEDS_BALANCE,
    Reason.OVER_DAILY_LIMIT,
    Reason.UNCLEAR_RECORD,
    Reason.INVALID_CLAIM,
    Reason.REVIEW,
)


def refresh(ctx: Context, history: CaseHistory, held: Held) -> Advance | Escalate:
    try:
        return _read_again(ctx, held)
    except (ServiceError, Shut, NeedsPerson) as error:
        why = error.detail if isinstance(error, NeedsPerson) else error.cause
        ctx.job.note(case=changed(history, unread=why))
        return Escalate(held.reason, held.detail)


def _read_again(ctx: Context, held: Held) -> Advance | Escalate:
    read, progress = ctx.orders.read(), ctx.job.progress
    if found := lost_refund_found(ctx, read):
        return found
    if not (progress.step in (Step.SCREEN, Step.DECIDE) and progress.decision):
        return Escalate(held.reason, held.detail)
    decision = decision_on(ctx, read, read.book)
    ctx.job.note(decision=decision)
    # A case that is held before it is decided shows the policy's sum only as a guide.
    if progress.step is Step.SCREEN or held.reason not in _THE_POLICYS:
        return Escalate(held.reason, held.detail)
    if decision.reason:
        return Escalate(decision.reason, decision.detail)
    if decision.ruling is Ruling.PAY and decision.amount == progress.decision.amount:
        return Escalate(held.reason, held.detail)
    reason, now = {
        Ruling.PAY: (Reason.NEEDS_APPROVAL, "the policy has another sum"),
        Ruling.WAIT: (Reason.POSSIBLE_DUPLICATE, decision.detail),
        Ruling.ALREADY_REFUNDED: (Reason.POSSIBLE_DUPLICATE, "what is claimed has been refunded"),
        Ruling.DECLINE: (Reason.NEEDS_APPROVAL, "the policy owes nothing"),
    }[decision.ruling]
    return Escalate(reason, f"as the order is now, {now}")
