"""A producer's jobs, page by page."""

from makegood.domain.base import Frozen, Id
from makegood.domain.facts import Outcome
from makegood.domain.jobs import Job, Status
from makegood.operations.service import Service

_READ_AT_ONCE = 100
_MOST_LOOKED_AT = 20 * _READ_AT_ONCE


class JobFilter(Frozen):
    status: Status | None = None
    outcome: Outcome | None = None
    order_id: Id | None = None
    customer_id: Id | None = None
    batch: str | None = None


class JobPage(Frozen):
    """A page may be short, or even empty, and still have a `next_cursor`. The last page has none."""

    jobs: tuple[Job, ...]
    next_cursor: int | None


def page(service: Service, producer: str, wanted: JobFilter, after: int, limit: int) -> JobPage:
    """A producer's jobs, oldest first. One page looks at a bounded number, however rare the matches."""
    candidates = _candidates(service, producer, wanted, after)
    looked_at = candidates[:_MOST_LOOKED_AT]
    jobs: list[Job] = []

    def ending_at(place: int) -> JobPage:
        return JobPage(jobs=tuple(jobs), next_cursor=place if place < candidates[-1][1] else None)

    values = wanted.model_dump(exclude_none=True)
    for start in range(0, len(looked_at), _READ_AT_ONCE):
        places = dict(looked_at[start : start + _READ_AT_ONCE])
        for record in service.jobs.many(list(places)):
            if record.readable and record.producer == producer and wanted.status in (None, record.status):
                job = record.report()
                if all(getattr(job, name) == value for name, value in values.items()):
                    jobs.append(job)
            if len(jobs) == limit:
                return ending_at(places[record.id])
    return ending_at(looked_at[-1][1]) if looked_at else JobPage(jobs=(), next_cursor=None)


def _candidates(service: Service, producer: str, wanted: JobFilter, after: int) -> list[tuple[str, int]]:
    """Ids with their places, from the narrowest index. Any beyond a page's show that there is a next."""
    if wanted.order_id:
        about = service.jobs.about("order", wanted.order_id)
    elif wanted.customer_id:
        about = service.jobs.about("customer", wanted.customer_id)
    else:
        return service.jobs.page(producer, after, _MOST_LOOKED_AT + 1)
    return [(job_id, place) for job_id, place in about if place > after]
