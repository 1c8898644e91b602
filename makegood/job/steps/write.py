"""Write: generate, evaluate and refine the message, or take a reviewer's text or the catalogue's."""

from functools import partial

from makegood.domain.base import digest
from makegood.domain.escalations import Reason
from makegood.domain.facts import Facts, Outcome
from makegood.domain.mail import reviewers_address
from makegood.domain.states import Remark
from makegood.job.context import Context
from makegood.job.drafting.judge import judge
from makegood.job.drafting.wordings import LEAST_ROOM, Mixed, Wording, wording_for
from makegood.job.drafting.writer import draft
from makegood.job.steps.screen import held_for_its_words
from makegood.job.transitions import Escalate, Finish, Transition
from makegood.loop.refining import Checker, refine
from makegood.loop.stop import Stopped, StopReason
from makegood.store.jobs.records import event


def write(ctx: Context, facts: Facts) -> Transition:
    ending, name = ctx.job.progress.ending, wording_of(ctx)
    if held := held_for_its_words(ctx):
        return held
    text = ending and ending.text
    if not text and (ending or name == "approved"):
        text = approved_text(ctx, facts)
    if not text and name == "approved":
        return Escalate(Reason.NO_TEMPLATE, f"no template in {facts.locale} passes the checks")
    text = text or _refine(ctx, wording_for(name, ctx.worker.config, facts, ctx.job.request.message))
    if ctx.job.is_sampled("messages") and not ending:
        return Escalate(Reason.REVIEW, "the message is ready; it waits for a person to send it")
    _bind_other_threads(ctx)
    return _finish(ctx, text)


def _bind_other_threads(ctx: Context) -> None:
    """Or a customer could get round a reviewer by writing a new mail."""
    job, progress = ctx.job, ctx.job.progress
    declined = progress.ending and progress.outcome is Outcome.DECLINED
    own_sum = progress.approval and progress.approval.own_sum and progress.outcome is Outcome.REFUNDED
    if job.request.conversation and progress.order and (declined or own_sum):
        what = "decline" if declined else "sum of their own"
        ctx.worker.books.note_choice(progress.order.book, what, job.request.id)


def _finish(ctx: Context, text: str) -> Finish | Escalate:
    job = ctx.job
    if not job.request.reply_by or job.progress.reply_to:
        return Finish(text)
    if not job.progress.ending:
        return Escalate(Reason.NEEDS_HUMAN, "no order gives an address to which the reply could be mailed")
    job.note(reply_to=reviewers_address(job.request, job.lease.record.mail, job.progress))
    return Finish(text)


def wording_of(ctx: Context) -> str:
    job, worker = ctx.job, ctx.worker
    name = job.request.wording or worker.settings.wording or worker.config.usual_wording
    if worker.model is None:
        return "approved"
    # Whole messages that were already paid for are finished as they were begun.
    begun_free = any(one.added is None for one in job.progress.drafts)
    return "free" if name == "mixed" and begun_free else name


def approved_text(ctx: Context, facts: Facts, *, holding: bool = False) -> str | None:
    """The catalogue's message. It is in another language only if no writer may stand in."""
    else_in = ctx.worker.settings.locale if wording_of(ctx) == "approved" else None
    return ctx.worker.config.verifier.checked_template(facts, holding=holding, else_in=else_in)


def _refine(ctx: Context, wording: Wording) -> str:
    job, worker, facts = ctx.job, ctx.worker, wording.facts
    if isinstance(wording, Mixed) and wording.room < LEAST_ROOM:
        return wording.message.text()
    known = facts.model_dump(mode="json", exclude_defaults=True)
    code = Checker("code", wording.check, digest(known, worker.config.verifier.fingerprint))
    refined = refine(
        partial(draft, ctx, wording),
        worker.choose_checkers(ctx, [code, judge(ctx, wording)] if worker.settings.judge else [code]),
        job.stop_policy,
        drafts=job.progress.drafts,
        uncounted=job.progress.allowance.rounds,
        save=lambda drafts: job.keep(drafts=drafts),
    )
    if refined.passed:
        return refined.drafts[-1].text
    capped = refined.stop.reason is not StopReason.MODEL_ERROR
    if capped and worker.settings.on_cap == "template" and (template := approved_text(ctx, facts)):
        job.keep(event(Remark.TEMPLATE_USED, refined.stop.reason))
        return template
    raise Stopped(refined.stop)
