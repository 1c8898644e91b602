"""Who is asking, and whether a form really came from one of our pages."""

import hmac
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request, Response
from starlette.datastructures import ImmutableMultiDict

from makegood.domain.base import digest
from makegood.operations.review.reviewers import Reviewers
from makegood.web.requests import MAX_JOB_BYTES, read_body

SESSION_COOKIE = "makegood_session"
LOGIN_COOKIE = "makegood_login"
_MOST_FIELDS = 500

Fields = ImmutableMultiDict[str, str]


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
    request.state.reviewer = name
    return name


Reviewer = Annotated[str, Depends(_reviewer)]


async def _fields(request: Request, secret: str) -> Fields:
    body = await read_body(request, MAX_JOB_BYTES)
    try:
        pairs = parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise HTTPException(400, "the form cannot be read") from None
    # Browsers send a line break as two characters, which would shift the findings' places.
    fields = Fields([(name, value.replace("\r\n", "\n")) for name, value in pairs])
    ours = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    if not (
        secret and ours and hmac.compare_digest(fields.get("csrf", "").encode(), csrf_token(secret).encode())
    ):
        raise HTTPException(
            403, "this form is out of date, so nothing was done; reload its page and try again"
        )
    return fields


async def _form(request: Request, _: Reviewer) -> Fields:
    return await _fields(request, cookie(request, SESSION_COOKIE))


async def _login_form(request: Request) -> Fields:
    return await _fields(request, cookie(request, LOGIN_COOKIE))


Form = Annotated[Fields, Depends(_form)]
LoginForm = Annotated[Fields, Depends(_login_form)]
