"""Logging in and out."""

import re
import secrets

from fastapi import Request, Response

from makegood.domain.errors import AccessDenied
from makegood.operations.review.reviewers import SESSION_SECONDS, TooManyTries
from makegood.web.console import access
from makegood.web.console.access import LOGIN_COOKIE, SESSION_COOKIE, Form, LoginForm
from makegood.web.console.pages import console_router, redirect, render
from makegood.web.requests import address_of

# Never another host's address, however a browser would read it.
_OWN_PAGE = re.compile(r"/[a-z]*(\?[!-~]*)?")

router = console_router()


@router.get("/login")
def login_page(request: Request, next: str = "/") -> Response:
    return _page(request, next)


@router.post("/login")
def log_in(request: Request, form: LoginForm) -> Response:
    name, to, reviewers = form.get("name", "").strip(), form.get("next", ""), access.reviewers_of(request)
    try:
        token = reviewers.log_in(name, form.get("password", ""), address_of(request))
    except AccessDenied as error:
        return _page(request, to, 429 if isinstance(error, TooManyTries) else 403, name, str(error))
    reviewers.log_out(access.cookie(request, SESSION_COOKIE))
    response = redirect(request, to if _OWN_PAGE.fullmatch(to) else "/")
    access.set_cookie(request, response, SESSION_COOKIE, token, SESSION_SECONDS)
    return response


@router.post("/logout")
def log_out(request: Request, _: Form) -> Response:
    access.reviewers_of(request).log_out(access.cookie(request, SESSION_COOKIE))
    response = redirect(request, "/login")
    access.set_cookie(request, response, SESSION_COOKIE, "", 0)
    return response


def _page(request: Request, to: str, status: int = 200, name: str = "", error: str | None = None) -> Response:
    secret = access.cookie(request, LOGIN_COOKIE) or secrets.token_urlsafe(32)
    nobody = not access.reviewers_of(request).store.names()
    token = access.csrf_token(secret)
    response = render(
        request, "login.html", status, csrf=token, next=to, name=name, error=error, nobody=nobody
    )
    access.set_cookie(request, response, LOGIN_COOKIE, secret)
    return response
