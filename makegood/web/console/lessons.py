"""The lessons' page."""

from fastapi import Request, Response

from makegood.operations.review import lessons
from makegood.web.console.access import Form, Reviewer
from makegood.web.console.pages import console_router, redirect, render
from makegood.web.requests import TheService

router = console_router()


@router.get("/lessons")
def lessons_page(request: Request, _: Reviewer, service: TheService) -> Response:
    return render(request, "lessons.html", lessons=lessons.every_lesson(service))


@router.post("/lessons")
def decide(request: Request, form: Form, reviewer: Reviewer, service: TheService) -> Response:
    if "withdraw" in form:
        lessons.withdraw(service, form.get("id", ""), reviewer)
        return redirect(request, "/lessons", "Withdrawn. The next draft is written without it.")
    lessons.turn_on(service, form.get("id", ""), reviewer, form.get("text"))
    return redirect(request, "/lessons", "Turned on. The writer gets it from the next draft.")
