"""Going through a list case by case. A round offers each case to its reviewer once."""

from contextlib import suppress
from datetime import timedelta

from makegood.domain.base import changed
from makegood.domain.errors import ActionRefused, JobNotFound, NewerFormat
from makegood.operations.review import assignments, queue
from makegood.operations.review.queue import QueueFilter
from makegood.operations.service import Service

_ROUND_SECONDS = 8 * 3600


def take_next(
    service: Service, reviewer: str, wanted: QueueFilter, overdue_after: timedelta, leaving: str | None
) -> str | None:
    """Release the case that is being left, and take the first free one. Leaving none starts a round."""
    store = service.queue
    if leaving:
        # It may have been decided, or taken over.
        with suppress(ActionRefused, JobNotFound, NewerFormat):
            assignments.release(service, leaving, reviewer)
            store.pass_over(reviewer, leaving, _ROUND_SECONDS)
    else:
        store.end_round(reviewer)
    left_out = store.passed_over(reviewer) | queue.not_for(service, reviewer)
    while ids := queue.select(service, changed(wanted, page=1), reviewer, overdue_after, left_out)[0]:
        for job_id in ids:
            # Taking is one step in Redis, so two reviewers never get the same case.
            with suppress(ActionRefused, JobNotFound, NewerFormat):
                assignments.take(service, job_id, reviewer)
                return job_id
        left_out.update(ids)
    store.end_round(reviewer)
    return None
