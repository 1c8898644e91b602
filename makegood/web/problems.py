"""Every error, as RFC 9457 problem details."""

import json
import re
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from makegood.domain import errors
from makegood.domain.base import Frozen
from makegood.store.redis.errors import NoWrites

MEDIA_TYPE = "application/problem+json"
_RETRY_AFTER_SECONDS = 2
_MOST_FIELDS = 100
_STATUSES: dict[type[errors.MakegoodError], int] = {
    errors.AccessDenied: 401,
    errors.NeedsLead: 403,
    errors.JobNotFound: 404,
    errors.JobConflict: 409,
    errors.ActionRefused: 409,
    errors.InvalidInput: 422,
    errors.NewerFormat: 503,
    errors.StoreUnavailable: 503,
}


class FieldProblem(Frozen):
    field: str | None
    detail: str


class Problem(Frozen):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: tuple[FieldProblem, ...] = ()


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for the OpenAPI document."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def problem(status: int, *details: str, headers: Mapping[str, str] | None = None) -> Response:
    details = details[:_MOST_FIELDS]
    fields = [{"field": errors.field_of(one), "detail": one.split(": ", 1)[-1]} for one in details]
    body = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": "; ".join(details),
        "errors": fields if status == 422 else [],
    }
    extra = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": str(_RETRY_AFTER_SECONDS)}}.get(
        status, {}
    )
    return Response(json.dumps(body), status, extra | dict(headers or {}), MEDIA_TYPE)


def status_of(error: Exception) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def _ours(_: Request, error: Exception) -> Response:
    status = status_of(error)
    if isinstance(error, errors.StoreUnavailable):
        # Its own message names the address of Redis.
        fault = "takes no writes" if isinstance(error, NoWrites) else "does not answer"
        return problem(status, f"the job store {fault}; sending the same request again is safe")
    return problem(status, *error.args)


def _of_parameters(_: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    return problem(
        422, *(f"{one['loc'][-1]}: {one['msg'].removeprefix('Value error, ')}" for one in error.errors())
    )


def _of_http(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    allow = _allowed(request) if error.status_code == 405 else {}
    return problem(error.status_code, error.detail, headers={**(error.headers or {}), **allow})


def _allowed(request: Request) -> dict[str, str]:
    """Starlette names only the methods of the first route that has the path."""
    path = request.scope["raw_path"].decode("latin-1")
    for template, operations in request.app.openapi()["paths"].items():
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path):
            return {"Allow": ", ".join(method.upper() for method in operations)}
    return {}


def _unexpected(_: Request, __: Exception) -> Response:
    return problem(500, "makegood failed on this request; sending it again is safe")


def answer_errors(app: FastAPI, as_page: Callable[[Request, int, str], Response]) -> None:
    """A browser that asks for an address outside the API is answered `as_page`."""

    def of_http(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        from_browser = "text/html" in request.headers.get("accept", "")
        if error.status_code in (404, 405) and from_browser and not request.url.path.startswith("/v1/"):
            return as_page(request, 404, "there is no page at this address")
        return _of_http(request, error)

    app.add_exception_handler(errors.MakegoodError, _ours)
    app.add_exception_handler(RequestValidationError, _of_parameters)
    app.add_exception_handler(HTTPException, of_http)
    app.add_exception_handler(Exception, _unexpected)
