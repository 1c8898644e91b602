"""Reading the human queue: illness and legal cases first, then the oldest."""

from collections.abc import Set
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field

from makegood.domain.base import Frozen
from makegood.domain.escalations import MoneyMoved, Reason
from makegood.domain.roles import Referral
from makegood.operations.review.search import Match, ids_matching
from makegood.operations.service import Service
from makegood.store.review.queue import Assignment, Summary


class QueueFilter(Frozen):
    q: Annotated[str | None, Field(max_length=200, description="A whole job, order or customer id.")] = None
    match: Annotated[Match | None, Field(description="The one kind of id that `q` is.")] = None
    reason: Reason | None = None
    language: Annotated[str | None, Field(pattern="^[a-z]{2,8}$")] = None
    money_moved: MoneyMoved | None = None
    assigned: Literal["me", "nobody"] | None = None
    overdue: bool = False
    urgent: bool = False
    for_lead: Annotated[bool, Field(description="Only the approvals that wait for a lead.")] = False
    page: Annotated[int, Field(ge=1, le=10**6)] = 1
    limit: Annotated[int, Field(ge=1, le=200)] = 50


class ListedCase(Summary):
    id: str
    revision: int
    overdue: bool
    assignment: Assignment | None
    referral: Referral | None
    # Which of its ids a search matched.
    matched: tuple[Match, ...]


class QueuePage(Frozen):
    cases: tuple[ListedCase, ...]
    total: int


class Tally(Frozen):
    """The whole queue, whatever the filter."""

    waiting: int
    urgent: int
    overdue: int
    mine: int
    for_lead: int
    money_unknown: int
    reasons: dict[Reason, int]
    languages: dict[str, int]


def select(
    service: Service,
    wanted: QueueFilter,
    reviewer: str,
    overdue_after: timedelta,
    left_out: Set[str] = frozenset(),
) -> tuple[list[str], int]:
    """The ids on the wanted page, and how many cases fit in all."""
    queue = service.queue
    assignments = queue.assignments()
    index = queue.index(wanted.reason, wanted.language, wanted.money_moved)
    before = queue.now() - overdue_after if wanted.overdue else None
    offset = (wanted.page - 1) * wanted.limit
    without = left_out | (set(assignments) if wanted.assigned == "nobody" else set())

    only = None
    if wanted.q:
        only = {job_id for ids in ids_matching(service, wanted.q, wanted.match).values() for job_id in ids}
    if wanted.assigned == "me":
        mine = {job_id for job_id, one in assignments.items() if one.reviewer == reviewer}
        only = mine if only is None else only & mine
    if wanted.for_lead:
        only = service.roles.referred() if only is None else only & service.roles.referred()
    if only is None:
        return queue.browse(index, offset, wanted.limit, before=before, without=without, urgent=wanted.urgent)
    found = queue.among(index, only - without, before=before, urgent=wanted.urgent)
    return found[offset : offset + wanted.limit], len(found)


def page(service: Service, wanted: QueueFilter, reviewer: str, overdue_after: timedelta) -> QueuePage:
    queue = service.queue
    ids, total = select(service, wanted, reviewer, overdue_after)
    assignments, due = queue.assignments(), queue.now() - overdue_after
    matched = ids_matching(service, wanted.q, wanted.match) if wanted.q else {}
    referrals = service.roles.referrals(ids)
    cases = tuple(
        ListedCase(
            **dict(summary),
            id=job_id,
            revision=revision,
            overdue=summary.at <= due,
            assignment=assignments.get(job_id),
            referral=referrals.get(job_id),
            matched=tuple(match for match, found in matched.items() if job_id in found),
        )
        for job_id, (summary, revision) in queue.summaries(ids).items()
    )
    return QueuePage(cases=cases, total=total)


def tally(service: Service, reviewer: str, overdue_after: timedelta) -> Tally:
    queue = service.queue
    waiting, languages = queue.size(), queue.languages()
    by_reason = queue.sizes(queue.index(reason) for reason in Reason)
    by_language = queue.sizes(queue.index(language=language) for language in languages)
    return Tally(
        waiting=waiting,
        urgent=queue.browse(queue.index(), 0, 0, before=None, without=(), urgent=True)[1],
        overdue=queue.browse(queue.index(), 0, 0, before=queue.now() - overdue_after, without=())[1],
        mine=sum(one.reviewer == reviewer for one in queue.assignments().values()),
        for_lead=len(queue.among(queue.index(), service.roles.referred(), before=None)),
        money_unknown=queue.sizes([queue.index(money=MoneyMoved.UNKNOWN)])[0],
        reasons={reason: size for reason, size in zip(Reason, by_reason, strict=True) if size},
        languages={language: size for language, size in zip(languages, by_language, strict=True) if size},
    )


def not_for(service: Service, reviewer: str) -> set[str]:
    """The cases that somebody else has, and for an agent those that wait for a lead."""
    others = {job_id for job_id, one in service.queue.assignments().items() if one.reviewer != reviewer}
    return others if service.roles.of(reviewer).is_lead else others | service.roles.referred()


def next_case(service: Service, reviewer: str, skipping: str | None = None) -> str | None:
    """The first case that nobody else has."""
    queue, others = service.queue, not_for(service, reviewer)
    ids, _ = queue.browse(queue.index(), 0, 1, before=None, without=others | {skipping or ""})
    return next(iter(ids), None)
