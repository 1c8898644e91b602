"""The way of a job.

    screen ─► investigate ─► decide ─► pay ─► confirm ─► write ─► done

A stated reason skips investigate, and a refund made elsewhere goes straight to confirm. Each step saves
its result and names the next, so a retry, a crash or a reviewer's decision resumes where the job stood.
"""

from collections.abc import Callable

from makegood.job.confirm import confirm
from makegood.job.decide import decide
from makegood.job.investigate import investigate
from makegood.job.pay import pay
from makegood.job.run import Run
from makegood.job.screen import screen
from makegood.job.write import write
from makegood.store.progress import Step

STEPS: dict[Step, Callable[[Run], None]] = {
    Step.SCREEN: screen,
    Step.INVESTIGATE: investigate,
    Step.DECIDE: decide,
    Step.PAY: pay,
    Step.CONFIRM: confirm,
    Step.WRITE: write,
}


def run_steps(run: Run) -> None:
    while run.progress.step is not Step.DONE:
        run.checkpoint()
        STEPS[run.progress.step](run)
