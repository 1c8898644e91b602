"""Write: generate, evaluate and refine the message, or take a reviewer's text or the template."""

from functools import partial

from makegood.domain.base import digest
from makegood.domain.escalations import Reason
from makegood.domain.facts import Facts
from makegood.job.context import Run
from makegood.job.drafting.judge import judge
from makegood.job.drafting.writer import draft
from makegood.job.exits import Escalate
from makegood.job.steps.screen import hold_if_sensitive
from makegood.loop.refining import Checker, refine
from makegood.loop.stop import Stopped, StopReason
from makegood.messages.checks.verifier import Verifier
from makegood.store.jobs.progress import Step
from makegood.store.jobs.records import event


def write(run: Run) -> None:
    facts, ending, verifier = run.progress.facts, run.progress.ending, run.config.verifier
    assert facts
    hold_if_sensitive(run)
    if ending and ending.text:
        text = ending.text
    elif (ending or run.worker.model is None) and (template := checked_template(verifier, facts)):
        text = template
    elif run.worker.model is None:
        raise Escalate(Reason.NO_TEMPLATE, f"no template in {facts.locale} passes the checks")
    else:
        text = _refine(run, facts)
    if run.is_sampled("messages") and not ending:
        raise Escalate(Reason.REVIEW, "the message is ready; it waits for a person to send it")
    run.note(step=Step.DONE, reply=text)


def checked_template(verifier: Verifier, facts: Facts, *, holding: bool = False) -> str | None:
    """An operator can edit the templates, so they are checked like any draft."""
    text = verifier.template(facts, holding=holding)
    return text if text and not verifier.check(text, facts) else None


def _refine(run: Run, facts: Facts) -> str:
    verifier = run.config.verifier
    basis = digest(facts.model_dump(mode="json", exclude_defaults=True), verifier.fingerprint)
    code = Checker("code", lambda text: verifier.check(text, facts), basis)
    refined = refine(
        partial(draft, run, facts),
        run.worker.choose_checkers(run, [code, judge(run, facts)] if run.settings.judge else [code]),
        run.stop_policy,
        drafts=run.progress.drafts,
        uncounted=run.progress.allowance.rounds,
        save=lambda drafts: run.save(drafts=drafts),
    )
    if refined.passed:
        return refined.drafts[-1].text
    capped = refined.stop.reason is not StopReason.MODEL_ERROR
    if capped and run.settings.on_cap == "template" and (template := checked_template(verifier, facts)):
        run.save(event("template_used", refined.stop.reason))
        return template
    raise Stopped(refined.stop)
