"""The lessons' page."""

from fastapi import Request, Response

from makegood.operations.review import lessons
from makegood.web.console.access import Reviewer
from makegood.web.console.forms import Form
from makegood.web.console.pages import console_router, done, render
from makegood.web.requests import TheService

router = console_router()


@router.get("/lessons")
def lessons_page(request: Request, _: Reviewer, service: TheService) -> Response:
    return render(
        request,
        "lessons.html",
        lessons=lessons.every_lesson(service),
        reasons=list(service.config.policy.reasons),
        languages=lessons.languages(service),
    )


@router.post("/lessons")
def decide(request: Request, form: Form, reviewer: Reviewer, service: TheService) -> Response:
    """A lesson's section is named by its id."""
    if form.section == "new":
        scope = {name: form.get(name) or None for name in ("language", "reason")}
        lessons.add(service, form.get("text"), reviewer, **scope)
    elif form.shown == "withdraw":
        lessons.withdraw(service, form.section, reviewer)
        return done(request, form, "Withdrawn. The next draft is written without it.")
    else:
        lessons.turn_on(service, form.section, reviewer, form.get("text"))
    return done(request, form, "Turned on. The writer gets it from the next draft.")
