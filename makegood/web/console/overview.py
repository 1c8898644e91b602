"""The overview's page, with the pause switch."""

from fastapi import Request, Response

from makegood.domain.errors import InvalidInput
from makegood.operations.reports.overview import overview
from makegood.operations.reports.results import results
from makegood.operations.review.authority import require_lead
from makegood.store.fleet.gates import Pause
from makegood.store.money.days import last_days
from makegood.web.console.access import Reviewer
from makegood.web.console.charts import chart
from makegood.web.console.forms import Form
from makegood.web.console.pages import console_router, redirect, render
from makegood.web.requests import TheService

router = console_router()


@router.get("/overview")
def overview_page(request: Request, _: Reviewer, service: TheService) -> Response:
    state, past = overview(service), results(service.connection)
    days = last_days(service.connection, past.days)
    return render(
        request,
        "overview.html",
        state=state,
        results=past,
        refunds={code: chart(sums.by_day, None) for code, sums in past.refunded.items()},
        spend=chart({day.day: day.model_usd for day in days}, state.daily_budget_usd),
        paused={gate.name for gate in state.pauses},
        flower_url=request.app.state.settings.flower_url,
        now=service.queue.now(),
    )


@router.post("/pause")
def switch(request: Request, form: Form, reviewer: Reviewer, service: TheService) -> Response:
    if form.section not in list(Pause):
        raise InvalidInput("there is no such switch")
    require_lead(service, reviewer, "pause or resume")
    pause = Pause(form.section)
    if form.shown == "resume":
        service.gates.resume(pause, reviewer)
        return redirect(request, "/overview", "Resumed.")
    service.gates.pause(pause, f"{pause.in_words} by {reviewer}", reviewer)
    return redirect(request, "/overview", "Paused. Calls under way will finish, and new jobs wait.")
