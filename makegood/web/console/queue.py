"""The queue's page, and actions on many of its cases."""

from functools import partial

from fastapi import Request, Response

from makegood.domain.base import changed
from makegood.domain.escalations import Action
from makegood.operations.review import queue
from makegood.operations.review.actions import Handling
from makegood.operations.review.bulk import Bulk, perform_all
from makegood.web.console.access import Fields, Form, Reviewer
from makegood.web.console.pages import console_router, link, redirect, render
from makegood.web.requests import TheService, validated

_MOST_MATCHES_READ = 200
_MOST_OTHER_JOBS = 10

router = console_router()


@router.get("/")
def queue_page(request: Request, reviewer: Reviewer, service: TheService) -> Response:
    given = {
        name: value
        for name, value in request.query_params.items()
        if name in queue.QueueFilter.model_fields and value.strip()
    }
    wanted = validated(queue.QueueFilter, given)
    overdue_after = request.app.state.settings.overdue_after
    page = queue.page(service, wanted, reviewer, overdue_after)
    kept = wanted.model_dump(mode="json", exclude_defaults=True, exclude={"page"})
    last = max(1, -(-page.total // wanted.limit))
    if wanted.page > last:
        return redirect(request, link("/", **kept, page=last))
    found = (
        service.jobs.many(sorted(queue.matching(service, wanted.q))[:_MOST_MATCHES_READ]) if wanted.q else []
    )
    return render(
        request,
        "queue.html",
        wanted=wanted,
        filtered=kept.keys() - {"limit"},
        page=page,
        last=last,
        page_link=partial(link, "/", **kept),
        tally=queue.tally(service, reviewer, overdue_after),
        others=[job for job in found if job.fields.get("status") != "escalated"][:_MOST_OTHER_JOBS],
        now=service.queue.now(),
    )


@router.get("/next")
def next_case(
    request: Request, reviewer: Reviewer, service: TheService, after: str | None = None
) -> Response:
    if job_id := queue.next_case(service, reviewer, after if after and after.isprintable() else None):
        return redirect(request, link("/case", id=job_id))
    return redirect(request, "/", "No other case is free to take.")


@router.post("/bulk")
def act_on_many(request: Request, form: Form, reviewer: Reviewer, service: TheService) -> Response:
    """A decision is first shown, with its total, and done only when that page is confirmed."""
    if not form.getlist("case"):
        return redirect(request, "/", "Select some cases first.")
    bulk = _bulk(form)
    decides = isinstance(bulk.action, Action)
    bulk = changed(bulk, preview=decides and "confirmed" not in form)
    outcome = perform_all(service, reviewer, bulk)
    if not (decides or any(result.refused for result in outcome.results)):
        done = "taken" if bulk.action is Handling.TAKE else "released"
        return redirect(request, "/", f"{len(outcome.results)} {done}.")
    return render(request, "bulk.html", bulk=bulk, outcome=outcome)


def _bulk(form: Fields) -> Bulk:
    cases = (value.partition(":") for value in form.getlist("case"))
    terms = {
        name: value for name in ("action", "note", "cost_cap_usd") if (value := form.get(name, "").strip())
    }
    return validated(Bulk, terms | {"cases": [{"id": id_, "revision": rev} for rev, _, id_ in cases]})
