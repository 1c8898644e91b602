"""What every page shares: the templates, the security headers, and errors as pages."""

from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined

from makegood.domain.base import digest
from makegood.domain.errors import MakegoodError, StoreUnavailable
from makegood.operations.review import highlights
from makegood.web.console import access, assets, words
from makegood.web.problems import status_of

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
    "link": link,
    "asset": assets.url,
    "marked": highlights.marked,
    "changes": highlights.changes,
}


def render(request: Request, template: str, status: int = 200, **context: object) -> Response:
    shared = {
        "navigation": NAVIGATION,
        "path": request.url.path,
        "reviewer": getattr(request.state, "reviewer", None),
        "csrf": access.csrf_token(access.cookie(request, access.SESSION_COOKIE)),
        "notice": None,
        "error": None,
    }
    if shared["reviewer"] and request.method == "GET" and status == 200:
        shared["notice"] = access.reviewers_of(request).store.take_notice(_session(request))
    return HTMLResponse(_templates.get_template(template).render(shared | context), status)


def redirect(request: Request, to: str, notice: str | None = None) -> Response:
    """`notice` is shown once, on the next page."""
    if notice:
        access.reviewers_of(request).store.leave_notice(_session(request), notice)
    return RedirectResponse(to, 303)


def _session(request: Request) -> str:
    return digest(access.cookie(request, access.SESSION_COOKIE))


def _failure(request: Request, status: int, why: str) -> Response:
    return render(request, "failure.html", status, title=HTTPStatus(status).phrase, why=why)


class _Page(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def page(request: Request) -> Response:
            try:
                response = await handle(request)
            except access.NotLoggedIn:
                wanted = f"{request.url.path}?{request.url.query}".rstrip("?")
                back = wanted if request.method == "GET" and wanted != "/" else None
                response = redirect(request, link("/login", next=back))
            except HTTPException as error:
                response = _failure(request, error.status_code, error.detail)
            except RequestValidationError:
                response = _failure(request, 422, "this address is not complete")
            except StoreUnavailable:
                # Its own message names the address of Redis.
                response = _failure(request, 503, "the job store does not answer; trying again is safe")
            except MakegoodError as error:
                response = _failure(request, status_of(error), str(error))
            response.headers.update(_HEADERS)
            return response

        return page


def console_router() -> APIRouter:
    return APIRouter(route_class=_Page, include_in_schema=False)
