"""Write: generate, evaluate and refine the message, or take a reviewer's text or the template."""

from functools import partial

from makegood.domain.base import digest
from makegood.domain.escalations import Reason
from makegood.domain.facts import Facts
from makegood.domain.states import Remark
from makegood.job.context import Context
from makegood.job.drafting.judge import judge
from makegood.job.drafting.writer import draft
from makegood.job.steps.screen import held_for_its_words
from makegood.job.transitions import Escalate, Finish, Transition
from makegood.loop.refining import Checker, refine
from makegood.loop.stop import Stopped, StopReason
from makegood.messages.checks.verifier import Verifier
from makegood.store.jobs.records import event


def write(ctx: Context, facts: Facts) -> Transition:
    ending, has_model = ctx.job.progress.ending, ctx.worker.model is not None
    if held := held_for_its_words(ctx):
        return held
    text = ending and ending.text
    if not text and (ending or not has_model):
        text = checked_template(ctx.worker.config.verifier, facts)
    if not (text or has_model):
        return Escalate(Reason.NO_TEMPLATE, f"no template in {facts.locale} passes the checks")
    text = text or _refine(ctx, facts)
    if ctx.job.is_sampled("messages") and not ending:
        return Escalate(Reason.REVIEW, "the message is ready; it waits for a person to send it")
    return Finish(text)


def checked_template(verifier: Verifier, facts: Facts, *, holding: bool = False) -> str | None:
    """An operator can edit the templates, so they are checked like any draft."""
    text = verifier.template(facts, holding=holding)
    return text if text and not verifier.check(text, facts) else None


def _refine(ctx: Context, facts: Facts) -> str:
    job, worker, verifier = ctx.job, ctx.worker, ctx.worker.config.verifier
    basis = digest(facts.model_dump(mode="json", exclude_defaults=True), verifier.fingerprint)
    code = Checker("code", lambda text: verifier.check(text, facts), basis)
    refined = refine(
        partial(draft, ctx, facts),
        worker.choose_checkers(ctx, [code, judge(ctx, facts)] if worker.settings.judge else [code]),
        job.stop_policy,
        drafts=job.progress.drafts,
        uncounted=job.progress.allowance.rounds,
        save=lambda drafts: job.keep(drafts=drafts),
    )
    if refined.passed:
        return refined.drafts[-1].text
    capped = refined.stop.reason is not StopReason.MODEL_ERROR
    if capped and worker.settings.on_cap == "template" and (template := checked_template(verifier, facts)):
        job.keep(event(Remark.TEMPLATE_USED, refined.stop.reason))
        return template
    raise Stopped(refined.stop)
