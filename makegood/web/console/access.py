"""Who is asking, and the cookies that say so."""

from typing import Annotated

from fastapi import Depends, Request, Response

from makegood.domain.base import digest
from makegood.operations.review.reviewers import Reviewers

SESSION_COOKIE = "makegood_session"
LOGIN_COOKIE = "makegood_login"


class NotLoggedIn(Exception):
    pass


def reviewers_of(request: Request) -> Reviewers:
    reviewers: Reviewers = request.app.state.reviewers
    return reviewers


def _secure(request: Request) -> bool:
    return request.url.scheme == "https" or request.url.hostname not in ("localhost", "127.0.0.1", "::1")


def _full_name(request: Request, name: str) -> str:
    # The prefix stops a neighbouring subdomain from planting the cookie.
    return f"__Host-{name}" if _secure(request) else name


def cookie(request: Request, name: str) -> str:
    return request.cookies.get(_full_name(request, name), "")


def set_cookie(
    request: Request, response: Response, name: str, value: str, seconds: int | None = None
) -> None:
    # Lax, so that a link from the helpdesk finds the reviewer logged in. No GET changes anything.
    response.set_cookie(
        _full_name(request, name), value, seconds, secure=_secure(request), httponly=True, samesite="lax"
    )


def csrf_token(secret: str) -> str:
    return digest("csrf", secret)


def _reviewer(request: Request) -> str:
    token = cookie(request, SESSION_COOKIE)
    if not (name := token and reviewers_of(request).logged_in(token)):
        raise NotLoggedIn
    request.state.reviewer, request.state.role = name, request.app.state.service.roles.of(name)
    return name


Reviewer = Annotated[str, Depends(_reviewer)]
