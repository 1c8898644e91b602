"""The web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from makegood.gateways.channels.mail.imap import Mailbox
from makegood.operations.review.actions import Terms
from makegood.operations.review.bulk import Bulk
from makegood.operations.review.reviewers import Reviewers
from makegood.operations.service import Service
from makegood.settings.config import Config
from makegood.settings.server import ServerSettings
from makegood.web import console, escalations, jobs, metrics
from makegood.web.console import pages
from makegood.web.problems import Problem, answer_errors, documented
from makegood.web.requests import TheService

health = APIRouter(tags=["health"])


@health.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@health.get("/readyz", responses=documented(503))
def readyz(service: TheService) -> dict[str, str]:
    """Redis takes writes too, so jobs can be accepted."""
    service.connection.require_writes()
    return {"status": "ok"}


def create_app(settings: ServerSettings, config: Config | None = None) -> FastAPI:
    service = Service(settings)
    service.config = (config or service.config).validate()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service:
            yield

    # FastAPI's own pages for the document load their scripts from other hosts.
    app = FastAPI(
        title="makegood",
        version=version("makegood"),
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        # Its own spans and logs would hold query strings and errors' messages.
        telemetry={"tracing": False, "logs": False},
    )
    app.state.settings, app.state.service = settings, service
    app.state.reviewers = Reviewers(service)
    app.state.mailbox = Mailbox(settings.imap, settings) if settings.imap else None
    answer_errors(app, pages.failure)
    for router in (*console.routers, jobs.router, escalations.router, metrics.router, health):
        app.include_router(router)
    app.openapi = lambda: _document(app)  # type: ignore[method-assign]
    return app


def _document(app: FastAPI) -> dict[str, Any]:
    """The OpenAPI document, with the models that are read or written by hand."""
    if app.openapi_schema is None:
        document = get_openapi(title=app.title, version=app.version, routes=app.routes)
        models = [
            (jobs.BatchRequest, "validation"),
            (Terms, "validation"),
            (Bulk, "validation"),
            (Problem, "serialization"),
        ]
        _, schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
        document["components"]["schemas"] |= schemas["$defs"]
        app.openapi_schema = document
    return app.openapi_schema
