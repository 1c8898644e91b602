"""Screen: is the order there and the customer's, and is this a matter for a machine at all?"""

from makegood.domain.escalations import Reason
from makegood.job.context import Run
from makegood.job.exits import Escalate
from makegood.job.steps.decide import own_refund
from makegood.store.jobs.progress import Step


def screen(run: Run) -> None:
    request = run.request
    if request.refund_id:
        # Held at the write step if need be, once the reviewer can be told that the money has moved.
        run.note(step=Step.CONFIRM)
        return
    run.note(claims=request.claims)
    if request.order_id and own_refund(run, *run.look()):
        # Redis has forgotten that this job paid.
        run.note(step=Step.DECIDE)
        return
    hold_if_sensitive(run)
    run.note(step=Step.DECIDE if request.reason else Step.INVESTIGATE)


def unread_topic(run: Run) -> str | None:
    """A sensitive topic in the customer's words that no person has seen yet."""
    if run.progress.cleared or run.progress.ending or not run.request.message:
        return None
    return run.config.policy.sensitive_topic(run.request.message)


def hold_if_sensitive(run: Run) -> None:
    if topic := unread_topic(run):
        raise Escalate(Reason.SENSITIVE, f"the customer's words touch on: {topic}")
