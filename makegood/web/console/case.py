"""A case's page, its actions, and the check of a text as it is typed."""

from contextlib import suppress

from fastapi import Request, Response

from makegood.domain.errors import ActionRefused, InvalidInput
from makegood.domain.escalations import Action
from makegood.operations.review import actions, cases
from makegood.operations.review.actions import Handling, Terms
from makegood.operations.review.decisions import Review
from makegood.operations.service import Service
from makegood.web.console import words
from makegood.web.console.access import Fields, Form, Reviewer
from makegood.web.console.pages import console_router, link, redirect, render
from makegood.web.requests import TheService, validated

router = console_router()


# The id is in the query, since a browser would resolve one like ".." in a path.
@router.get("/case")
def case_page(request: Request, id: str, reviewer: Reviewer, service: TheService) -> Response:
    return _page(request, service, id, reviewer, Fields())


@router.post("/case")
def act(request: Request, id: str, form: Form, reviewer: Reviewer, service: TheService) -> Response:
    try:
        action, terms = _asked(form)
        actions.perform(service, id, reviewer, action, terms)
    except InvalidInput as error:
        return _page(request, service, id, reviewer, form, str(error), 422)
    except ActionRefused as error:
        return _page(request, service, id, reviewer, form, str(error), 409)
    return redirect(request, link("/case", id=id), words.DONE[action])


@router.post("/check")
def check(request: Request, id: str, form: Form, reviewer: Reviewer, service: TheService) -> Response:
    action = Action.DECLINE if form.get("action") == Action.DECLINE else Action.SEND
    text = form.get("text", "").strip()
    review = Review(service, id, reviewer)
    findings = review.check(action, text) if text else ()
    return render(request, "check.html", text=text, findings=findings, locale=review.facts_for(action).locale)


def _asked(form: Fields) -> tuple[Action | Handling, Terms]:
    if (action := actions.BY_NAME.get(form.get("action", ""))) is None:
        raise InvalidInput("there is no such action")
    if action is Action.APPROVE and not form.get("amount", "").strip():
        # Left empty, it would be taken for the policy's amount.
        raise InvalidInput("amount: required")
    given = {
        name: value for name in ("revision", *actions.TERMS[action]) if (value := form.get(name, "").strip())
    }
    switches = {name: True for name in ("template", "over") if name in given}
    return action, validated(Terms, given | switches)


def _page(
    request: Request,
    service: Service,
    job_id: str,
    reviewer: str,
    typed: Fields,
    error: str | None = None,
    status: int = 200,
) -> Response:
    """After a refusal, the page shows the case as it is now, and keeps what was typed."""
    case, review = cases.read(service, job_id), None
    with suppress(ActionRefused):
        review = Review(service, job_id, reviewer, case.revision)
    editors = {}
    if review:
        texts = {
            Action.SEND: review.escalation.draft,
            Action.DECLINE: service.config.verifier.template(review.facts_for(Action.DECLINE)),
        }
        for action in texts.keys() & set(review.escalation.actions):
            kept = typed.get("text") if typed.get("action") == action else None
            text = (kept or texts[action] or "").strip()
            editors[action] = text, review.check(action, text) if text else ()
    elif error and typed.get("action") != Handling.NOTE:
        error = "this case has been decided already, so nothing was done twice; the timeline says by whom"
    return render(
        request,
        "case.html",
        status,
        case=case,
        review=review,
        editors=editors,
        typed=typed,
        error=error,
        now=service.queue.now(),
        overdue_after=request.app.state.settings.overdue_after,
    )
