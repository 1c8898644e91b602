"""The way of a job.

    screen ─► investigate ─► decide ─► pay ─► confirm ─► write ─► done

A stated reason skips investigate, and a refund made elsewhere goes straight to confirm. Each step saves
its result and names the next, so a retry, a crash or a reviewer's decision resumes where the job stood.
"""

from collections.abc import Callable

from makegood.domain.escalations import MoneyMoved, Reason
from makegood.domain.facts import Outcome
from makegood.job.context import Run
from makegood.job.exits import Cancel, Escalate, Wait
from makegood.job.steps.confirm import confirm
from makegood.job.steps.decide import decide
from makegood.job.steps.investigate import investigate
from makegood.job.steps.pay import pay
from makegood.job.steps.screen import screen
from makegood.job.steps.write import write
from makegood.loop.stop import Standing
from makegood.store.jobs.progress import Step

STEPS: dict[Step, Callable[[Run], None]] = {
    Step.SCREEN: screen,
    Step.INVESTIGATE: investigate,
    Step.DECIDE: decide,
    Step.PAY: pay,
    Step.CONFIRM: confirm,
    Step.WRITE: write,
}


def run_steps(run: Run) -> None:
    if run.settings.dry_run and not run.dry_run:
        raise Wait(
            "it began for real, and this worker only makes dry runs", Reason.WAITED_TOO_LONG, seconds=30
        )
    if held := run.progress.held:
        raise Escalate(held.reason, held.detail)
    _step_back(run)
    while run.progress.step is not Step.DONE:
        if run.progress.cancelling and run.progress.money_moved is not MoneyMoved.UNKNOWN:
            raise Cancel
        run.checkpoint()
        STEPS[run.progress.step](run)
        run.stop_policy.enforce(Standing(seconds=0 if run.progress.reply else run.lease.seconds_held))


def _step_back(run: Run) -> None:
    """A message rests on a fresh read. What was written is kept, if the facts turn out the same."""
    progress = run.progress
    if progress.outcome in (Outcome.DECLINED, Outcome.ALREADY_REFUNDED) and not progress.ending:
        run.note(step=Step.DECIDE, outcome=None, refund=None)
    elif progress.step is Step.WRITE:
        run.note(step=Step.CONFIRM)
