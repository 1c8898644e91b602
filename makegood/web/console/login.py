"""Logging in and out."""

from fastapi import Request, Response

from makegood.domain.errors import AccessDenied
from makegood.operations.review.reviewers import SESSION_SECONDS, TooManyTries
from makegood.web.console import access, forms
from makegood.web.console.access import LOGIN_COOKIE, SESSION_COOKIE
from makegood.web.console.forms import SignedForm, Submission
from makegood.web.console.pages import console_router, login_page, redirect
from makegood.web.requests import address_of

router = console_router()


@router.get("/login")
def ask(request: Request, next: str = "/") -> Response:
    return login_page(request, next)


@router.post("/login")
def log_in(request: Request) -> Response:
    """The form also carries what was typed on a page whose login had ended."""
    form: Submission = request.state.form
    name, to, reviewers = form.fields.get("name", "").strip(), form.page or "/", access.reviewers_of(request)
    try:
        form.require_signed(access.cookie(request, LOGIN_COOKIE))
        token = reviewers.log_in(name, form.fields.get("password", ""), address_of(request))
    except forms.OutOfDate:
        return login_page(request, to, 403, form, "this form was out of date; log in once more")
    except AccessDenied as error:
        return login_page(request, to, 429 if isinstance(error, TooManyTries) else 403, form, str(error))
    reviewers.log_out(access.cookie(request, SESSION_COOKIE))
    if form.typed:
        forms.keep(request, form, name)
    response = redirect(request, to)
    access.set_cookie(request, response, SESSION_COOKIE, token, SESSION_SECONDS)
    return response


@router.post("/logout")
def log_out(request: Request, _: SignedForm) -> Response:
    access.reviewers_of(request).log_out(access.cookie(request, SESSION_COOKIE))
    response = redirect(request, "/login")
    access.set_cookie(request, response, SESSION_COOKIE, "", 0)
    return response
