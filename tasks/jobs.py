"""The task that runs a job."""

from typing import Any

import structlog
from celery import shared_task

from makegood.job.runner import Result, run_job
from makegood.store.jobs.broker import RUN_JOB

log = structlog.get_logger("makegood")


def one_line(result: Result) -> str:
    """Celery calls every run a success, so this line is what tells them apart in Flower."""
    cost = "" if result.cost_usd is None else f" cost=${result.cost_usd:f}"
    return f"{result.end} {result.summary}{cost}"


@shared_task(name=RUN_JOB, bind=True)  # type: ignore[untyped-decorator]
def run(task: Any, job_id: str) -> str:
    line = one_line(run_job(task.app.makegood, job_id))
    log.info(line, job_id=job_id)
    return line
