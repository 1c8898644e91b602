"""The queue's page, and the way from one case to the next."""

from collections.abc import Iterable
from functools import partial
from urllib.parse import parse_qsl, urlencode

from fastapi import Request, Response

from makegood.domain.base import digest
from makegood.operations.review import holds, queue, rounds, search
from makegood.operations.review.queue import QueueFilter
from makegood.web.console.access import Reviewer
from makegood.web.console.forms import Form
from makegood.web.console.pages import console_router, link, redirect, render
from makegood.web.requests import TheService, validated

router = console_router()


@router.get("/")
def queue_page(request: Request, reviewer: Reviewer, service: TheService, skip: int = 0) -> Response:
    """`skip` pages through a search's jobs, and `page` through the waiting cases."""
    wanted = _filter(request.query_params.items())
    overdue_after = request.app.state.settings.overdue_after
    page, kept = queue.page(service, wanted, reviewer, overdue_after), _as_query(wanted)
    last = max(1, -(-page.total // wanted.limit))
    if wanted.page > last:
        return redirect(request, link("/", **kept, page=last))
    held, at_the_limit = holds.current(service), holds.waiting_at_the_limit(service)
    listed = [(one.id, one.revision, one.assignment and one.assignment.reviewer) for one in page.cases]
    return render(
        request,
        "queue.html",
        wanted=wanted,
        filtered=kept.keys() - {"limit"},
        queue=urlencode(kept),
        page=page,
        last=last,
        page_link=partial(link, "/", **kept),
        tally=queue.tally(service, reviewer, overdue_after),
        matches=search.jobs_matching(service, wanted.q, wanted.match, max(0, skip)) if wanted.q else [],
        holds=held,
        at_the_limit=at_the_limit,
        now=service.queue.now(),
        watched=digest(listed, [hold.cause for hold in held]),
    )


@router.get("/next")
def first_free_case(
    request: Request, reviewer: Reviewer, service: TheService, after: str | None = None
) -> Response:
    """For a link. It takes nothing, since no GET changes anything."""
    if job_id := queue.next_case(service, reviewer, after if after and after.isprintable() else None):
        return redirect(request, link("/case", id=job_id))
    return redirect(request, "/", "No other case is free to take.")


@router.post("/next")
def take_next_case(request: Request, form: Form, reviewer: Reviewer, service: TheService) -> Response:
    wanted = _filter(parse_qsl(form.fields.get("queue", "")))
    overdue_after, query = request.app.state.settings.overdue_after, _as_query(wanted)
    if job_id := rounds.take_next(service, reviewer, wanted, overdue_after, form.fields.get("leaving")):
        return redirect(request, link("/case", id=job_id, queue=urlencode(query)))
    return redirect(request, link("/", **query), "You have seen every free case in this list.")


def _filter(query: Iterable[tuple[str, str]]) -> QueueFilter:
    given = {name: value for name, value in query if name in QueueFilter.model_fields and value.strip()}
    return validated(QueueFilter, given)


def _as_query(wanted: QueueFilter) -> dict[str, object]:
    return wanted.model_dump(mode="json", exclude_defaults=True, exclude={"page"})
