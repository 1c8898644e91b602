"""Builds a job's entry in the human queue."""

from makegood.domain.drafts import Draft
from makegood.domain.escalations import Action, Escalation, MoneyMoved, Reason
from makegood.domain.facts import Facts, Outcome
from makegood.domain.progress import Progress
from makegood.domain.states import Step
from makegood.job.context import Context
from makegood.job.steps.screen import held_for_its_words
from makegood.job.steps.write import approved_text
from makegood.job.transitions import Escalate
from makegood.loop.refining import best_of

# The policy has a sum in mind, which a reviewer pays or declines.
_ABOUT_MONEY = {
    Reason.NEEDS_APPROVAL,
    Reason.POSSIBLE_DUPLICATE,
    Reason.EXCEEDS_BALANCE,
    Reason.OVER_DAILY_LIMIT,
    Reason.REVIEW,
}
_FOR_ITS_WORDS = {Reason.SENSITIVE, Reason.NEEDS_HUMAN}
# Nothing is settled, so a reviewer may name a sum of their own.
_OPEN_ENDED = {
    Reason.SENSITIVE,
    Reason.NEEDS_HUMAN,
    Reason.MAX_STEPS,
    Reason.REFUND_FAILED,
    Reason.UNCLEAR_RECORD,
    Reason.INVALID_CLAIM,
    Reason.ORDER_CHANGED,
}


def entry(ctx: Context, to: Escalate) -> Escalation:
    reason, words = to.reason, held_for_its_words(ctx)
    job, progress, verifier = ctx.job, ctx.job.progress, ctx.worker.config.verifier
    facts = progress.current_facts
    best = best_of(progress.drafts) if facts else None
    template = verifier.checked_template(facts, else_in=ctx.worker.settings.locale) if facts else None
    if facts and not (best or template) and (text := verifier.template(facts)):
        # It breaks one of the operator's rules, but gives the reviewer something to mend.
        best = Draft(text=text, defects=verifier.check(text, facts))
    paid = progress.refund if progress.money_moved is MoneyMoved.YES else None
    deciding = progress.step is Step.DECIDE or (progress.step is Step.SCREEN and reason in _FOR_ITS_WORDS)
    # A dry run has no intent, and shows what it would have paid.
    in_question = deciding or (job.dry_run and progress.outcome is Outcome.REFUNDED)
    money = paid or progress.intent or (progress.decision if in_question else None)
    so_far = Facts(
        order_id=progress.order and progress.order.name,
        locale=progress.locale,
        outcome=Outcome.ANSWERED,
        customer_name=progress.reading and progress.reading.name,
        urgent=bool(words and words.urgent),
    )
    moved = progress.money_moved
    if job.request.refund_id and moved is MoneyMoved.NO and reason is not Reason.REFUND_FAILED:
        moved = MoneyMoved.UNKNOWN
    before = progress.case
    return Escalation(
        money_moved=moved,
        reason=reason,
        detail=to.detail,
        urgent=to.urgent or bool(words and words.urgent) or bool(before and before.urgent),
        amount=money.amount if money else None,
        currency=money.currency if money else progress.order and progress.order.currency,
        draft=best.text if best else template,
        findings=best.findings if best else (),
        template=template,
        holding_message=approved_text(ctx, so_far, holding=True) if _may_tell_customer(ctx) else None,
        actions=allowed_actions(reason, progress, made_elsewhere=job.request.refund_id is not None),
        at=before.since if before else job.lease.now(),
    )


def _may_tell_customer(ctx: Context) -> bool:
    """Mail goes out by itself, so none goes to a sender in doubt, or about a case that they did not open."""
    progress, mail = ctx.job.progress, ctx.job.lease.record.mail
    if progress.case and progress.case.refresh:
        return False
    if not ctx.job.request.reply_by:
        return True
    unrelated = progress.reading and progress.reading.unrelated
    return bool(progress.reply_to and not (progress.follow_up_of or unrelated or (mail and mail.distrust)))


def allowed_actions(reason: Reason, progress: Progress, *, made_elsewhere: bool) -> tuple[Action, ...]:
    if progress.money_moved is MoneyMoved.UNKNOWN:
        assert progress.intent
        return (Action.RETRY,) if progress.intent.shown else (Action.RETRY, Action.PAID, Action.NOT_PAID)
    if reason is Reason.MISMATCH or progress.cancelling:
        return Action.RETRY, Action.CLOSE
    payable = bool(progress.order and progress.order.left)
    if progress.follow_up_of and progress.step is Step.INVESTIGATE:
        return (*([Action.APPROVE] if payable else []), Action.SEND, Action.CLOSE)
    undecided = progress.outcome is None and not made_elsewhere
    allowed = {
        Action.APPROVE: undecided and payable and reason in _ABOUT_MONEY | _OPEN_ENDED,
        Action.RETRY: True,
        Action.SEND: progress.current_facts is not None
        or (progress.outcome is None and reason not in _ABOUT_MONEY),
        Action.DECLINE: undecided,
        Action.CLOSE: True,
    }
    return tuple(action for action, offered in allowed.items() if offered)
