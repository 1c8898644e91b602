"""Reading the human queue: illness and legal cases first, then the oldest."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field

from makegood.domain.base import Frozen
from makegood.domain.escalations import MoneyMoved, Reason
from makegood.operations.service import Service
from makegood.store.review.queue import Assignment, Summary


class QueueFilter(Frozen):
    q: Annotated[str | None, Field(max_length=200, description="A whole job, order or customer id.")] = None
    reason: Reason | None = None
    language: Annotated[str | None, Field(pattern="^[a-z]{2,8}$")] = None
    money_moved: MoneyMoved | None = None
    assigned: Literal["me", "nobody"] | None = None
    overdue: bool = False
    page: Annotated[int, Field(ge=1, le=10**6)] = 1
    limit: Annotated[int, Field(ge=1, le=200)] = 50


class ListedCase(Summary):
    id: str
    revision: int
    overdue: bool
    assignment: Assignment | None


class QueuePage(Frozen):
    cases: tuple[ListedCase, ...]
    total: int


class Tally(Frozen):
    """The whole queue, whatever the filter."""

    waiting: int
    overdue: int
    mine: int
    money_unknown: int
    reasons: dict[Reason, int]
    languages: dict[str, int]


def page(service: Service, wanted: QueueFilter, reviewer: str, overdue_after: timedelta) -> QueuePage:
    queue = service.queue
    assignments, due = queue.assignments(), queue.now() - overdue_after
    index = queue.index(wanted.reason, wanted.language, wanted.money_moved)
    before = due if wanted.overdue else None
    offset = (wanted.page - 1) * wanted.limit
    without = set(assignments) if wanted.assigned == "nobody" else set()

    only = matching(service, wanted.q) if wanted.q else None
    if wanted.assigned == "me":
        mine = {job_id for job_id, one in assignments.items() if one.reviewer == reviewer}
        only = mine if only is None else only & mine
    if only is None:
        ids, total = queue.browse(index, offset, wanted.limit, before=before, without=without)
    else:
        found = queue.among(index, only - without, before=before)
        ids, total = found[offset : offset + wanted.limit], len(found)

    cases = tuple(
        ListedCase(
            **dict(summary),
            id=job_id,
            revision=revision,
            overdue=summary.at <= due,
            assignment=assignments.get(job_id),
        )
        for job_id, (summary, revision) in queue.summaries(ids).items()
    )
    return QueuePage(cases=cases, total=total)


def matching(service: Service, text: str) -> set[str]:
    """The ids that a search could mean, in any status."""
    if not (text := text.strip()).isprintable():
        return set()
    # People type an order's number as the shop prints it, or in lower case.
    spellings = {text, text.upper(), text.lower(), text.removeprefix("#")}
    about = (service.jobs.about("order", one) + service.jobs.about("customer", one) for one in spellings)
    return spellings | {job_id for rows in about for job_id, _ in rows}


def tally(service: Service, reviewer: str, overdue_after: timedelta) -> Tally:
    queue = service.queue
    waiting, languages = queue.size(), queue.languages()
    by_reason = queue.sizes(queue.index(reason) for reason in Reason)
    by_language = queue.sizes(queue.index(language=language) for language in languages)
    return Tally(
        waiting=waiting,
        overdue=queue.browse(queue.index(), 0, 0, before=queue.now() - overdue_after, without=())[1],
        mine=sum(one.reviewer == reviewer for one in queue.assignments().values()),
        money_unknown=queue.sizes([queue.index(money=MoneyMoved.UNKNOWN)])[0],
        reasons={reason: size for reason, size in zip(Reason, by_reason, strict=True) if size},
        languages={language: size for language, size in zip(languages, by_language, strict=True) if size},
    )


def next_case(service: Service, reviewer: str, skipping: str | None = None) -> str | None:
    """The first case that nobody else has."""
    queue = service.queue
    others = {job_id for job_id, one in queue.assignments().items() if one.reviewer != reviewer}
    ids, _ = queue.browse(queue.index(), 0, 1, before=None, without=others | {skipping or ""})
    return next(iter(ids), None)
