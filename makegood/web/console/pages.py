"""What every page shares: the templates, the security headers, and errors as pages."""

import secrets
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

import structlog
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import ImmutableMultiDict

from makegood.domain.base import digest
from makegood.domain.errors import ActionRefused, InvalidInput, MakegoodError, StoreUnavailable
from makegood.gateways.logs import frames
from makegood.operations.review import highlights
from makegood.operations.review.conversation import in_order_of_time
from makegood.web.console import access, assets, forms, words
from makegood.web.console.forms import Kept, PageForm, Submission
from makegood.web.problems import status_of

log = structlog.get_logger("makegood")

# With it, a page answers only with its state.
_WATCH_HEADER = "x-makegood-watch"
# Label, path, and the key that leads there.
NAVIGATION = (
    ("Queue", "/", "q"),
    ("Overview", "/overview", "o"),
    ("Lessons", "/lessons", "l"),
    ("Policy", "/policy", "p"),
)

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


_templates = Environment(
    loader=PackageLoader("makegood.web.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= words.FILTERS
_templates.globals |= {
    "in_order_of_time": in_order_of_time,
    "link": link,
    "zip": zip,
    "mark_of": forms.mark_of,
    "asset": assets.url,
    "marked": highlights.marked,
    "changes": highlights.changes,
}


def render(request: Request, template: str, status: int = 200, **context: object) -> Response:
    """With `watched`, a digest of its state, the page watches for a change; with `follows`, it reloads."""
    if _WATCH_HEADER in request.headers:
        return PlainTextResponse(str(context.get("watched", "")), status)
    reviewer, posted = getattr(request.state, "reviewer", None), request.method == "POST"
    shared = {
        "navigation": NAVIGATION,
        "path": request.url.path,
        "reviewer": reviewer,
        "role": getattr(request.state, "role", None),
        "csrf": access.csrf_token(access.cookie(request, access.SESSION_COOKIE)),
        "codes": request.app.state.service.config.policy.reasons,
        "form": PageForm(forms.page_of(request), Kept()),
        "posted_from": (_submission(request).page or "/") if posted else None,
        **dict.fromkeys(("notice", "error", "watched", "follows")),
    }
    if reviewer and not posted and status == 200:
        kind, _, text = (access.reviewers_of(request).store.take_notice(_session(request)) or "").partition(
            ":"
        )
        shared |= {"form": forms.page_form(request, reviewer), "error" if kind == "error" else "notice": text}
    return HTMLResponse(_templates.get_template(template).render(shared | context), status)


def redirect(request: Request, to: str, notice: str | None = None, *, error: str | None = None) -> Response:
    """Either line is shown once, on the next page."""
    if notice or error:
        line = f"error:{error}" if error else f"notice:{notice}"
        access.reviewers_of(request).store.leave_notice(_session(request), line)
    return RedirectResponse(to, 303)


def done(request: Request, form: Submission, notice: str, to: str | None = None) -> Response:
    """The section has done its work, so its text is let go. All other text on the page stays."""
    forms.keep(request, form, request.state.reviewer, without=[f"{form.section}."])
    return redirect(request, to or form.page or "/", notice)


def back(request: Request, form: Submission, error: str | None = None) -> Response:
    """To the section that was sent, with its text."""
    return redirect(request, f"{form.page or '/'}#{form.section}", error=error)


def login_page(
    request: Request, to: str, status: int = 200, sent: Submission | None = None, error: str | None = None
) -> Response:
    secret = access.cookie(request, access.LOGIN_COOKIE) or secrets.token_urlsafe(32)
    nobody = not access.reviewers_of(request).store.names()
    token = access.csrf_token(secret)
    response = render(request, "login.html", status, csrf=token, to=to, sent=sent, error=error, nobody=nobody)
    access.set_cookie(request, response, access.LOGIN_COOKIE, secret)
    return response


def failure(request: Request, status: int, why: str) -> Response:
    """It asks nothing of Redis, and shows any typed text, with a way to take it back to its page."""
    title = HTTPStatus(status).phrase
    response = render(request, "failure.html", status, title=title, why=why, sent=_submission(request))
    response.headers.update(_HEADERS)
    return response


def _submission(request: Request) -> Submission:
    return getattr(request.state, "form", None) or Submission(ImmutableMultiDict(), from_our_page=False)


def _session(request: Request) -> str:
    return digest(access.cookie(request, access.SESSION_COOKIE))


def _after(request: Request, error: Exception) -> Response:
    form, posted = _submission(request), request.method == "POST"
    unsure = "; your last step may or may not have been taken, and its page will show which" * posted
    match error:
        case access.NotLoggedIn() if form.page and request.url.path == "/check":
            # A login page sets a cookie, which could overtake that of the login page that the person sees.
            return Response(status_code=403)
        case access.NotLoggedIn() if form.page:
            return login_page(request, form.page, 403, form, "your login has ended, so nothing was done")
        case access.NotLoggedIn():
            wanted = forms.page_of(request)
            return redirect(request, link("/login", next=None if posted or wanted == "/" else wanted))
        case forms.OutOfDate():
            return failure(request, 403, "this form is out of date, so nothing was done")
        case ActionRefused() | InvalidInput() if form.page:
            return back(request, form, str(error))
        case HTTPException():
            return failure(request, error.status_code, error.detail)
        case RequestValidationError():
            return failure(request, 422, "this address is not complete")
        case StoreUnavailable():
            # Its own message names the address of Redis.
            return failure(request, 503, f"the job store does not answer{unsure}")
        case MakegoodError():
            return failure(request, status_of(error), str(error))
    # Its message is left out, since it may quote a customer.
    log.error("internal error", path=request.url.path, error=type(error).__name__, frames=frames(error))
    return failure(request, 500, f"makegood itself failed; tell whoever runs it{unsure}")


def _answer_to(request: Request, error: Exception) -> Response:
    try:
        return _after(request, error)
    except StoreUnavailable as outage:
        return _after(request, outage)


class _Page(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def page(request: Request) -> Response:
            try:
                if request.method == "POST":
                    request.state.form = await Submission.of(request)
                response = await handle(request)
            except Exception as error:
                response = await run_in_threadpool(_answer_to, request, error)
            # The check of a text fails quietly, and its form is still to be sent.
            if response.status_code >= 400 and request.headers.get("sec-fetch-mode") != "cors":
                forms.note_spent(request, response, _submission(request))
            response.headers.update(_HEADERS)
            return response

        return page


def console_router() -> APIRouter:
    return APIRouter(route_class=_Page, include_in_schema=False)
