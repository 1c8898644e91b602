"""The reviewers' routes. A producer's key opens none of them."""

import base64
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.security.http import HTTPAuthorizationCredentials, HTTPBase

from makegood.domain.errors import AccessDenied
from makegood.domain.escalations import Action
from makegood.operations.review import actions, cases, queue
from makegood.operations.review.actions import Handling, Terms
from makegood.operations.review.bulk import Bulk, BulkResult, perform_all
from makegood.operations.review.forecast import Forecast
from makegood.operations.review.reviewers import TooManyTries
from makegood.web.problems import documented
from makegood.web.requests import (
    MAX_JOB_BYTES,
    TheService,
    address_of,
    body_of,
    parse_json,
    read_body,
    validated,
)

_WHAT_IT_DOES = {
    Handling.TAKE: "Assigns the case to you for a while; with `over`, even if someone else has it.",
    Handling.RELEASE: "Gives back a case that you took.",
    Handling.NOTE: "Adds an internal `note`.",
    Handling.REFRESH: "Has a worker read the order again and give the case back. Nothing is paid.",
    Handling.ASK: "Ends the job with the question in `text`. The answer comes back as a case.",
    Handling.ARRANGE: "Records what you `arranged`, with any `credit`, and says so in `text` or for you.",
    Handling.REOPEN: "Opens a new case about a job that has ended, whose events name it. `note` says why.",
    Action.APPROVE: "Lets a worker pay the policy's amount, or `amount`. Beyond an agent's limit it pays "
    "nothing: the case stays escalated, with a `referral` for a lead.",
    Action.RETRY: "Lets the job go on, with a new `cost_cap_usd` or a `note` to the writer if given.",
    Action.SEND: "Ends the job with `text` or the `template`. Against a finding, say why in `override`.",
    Action.DECLINE: "Pays nothing, and says so in `text` or else the template.",
    Action.CLOSE: "Ends the job as handled elsewhere, with no message. `note` is optional.",
    Action.PAID: "Confirms that `refund_id` is the refund in doubt; `note` says how you know.",
    Action.NOT_PAID: "Confirms that the refund in doubt was not paid; `note` says how you know.",
}

# FastAPI's own HTTPBasic reads only ASCII names and passwords.
_basic = HTTPBase(
    scheme="basic", scheme_name="Reviewer", auto_error=False, description="A reviewer's name and password."
)
router = APIRouter(
    prefix="/v1/escalations", tags=["escalations"], responses=documented(401, 403, 422, 429, 503)
)


def _reviewer(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_basic)]
) -> str:
    if "origin" in request.headers:
        # A browser remembers a Basic password, and would lend it to any site's form.
        raise HTTPException(403, "this API is not for web pages; use the console")
    try:
        if given is None or given.scheme.lower() != "basic":
            raise AccessDenied("send a reviewer's name and password, by HTTP Basic authentication")
        name, _, password = base64.b64decode(given.credentials).decode().partition(":")
        request.app.state.reviewers.check(name, password, address_of(request))
    except TooManyTries as error:
        raise HTTPException(429, str(error), {"Retry-After": str(error.seconds)}) from None
    except (AccessDenied, ValueError) as error:
        why = str(error) if isinstance(error, AccessDenied) else "the credentials cannot be read"
        raise HTTPException(
            401, why, {"WWW-Authenticate": 'Basic realm="makegood", charset="UTF-8"'}
        ) from None
    return name


Reviewer = Annotated[str, Depends(_reviewer)]


async def _body(request: Request, _: Reviewer) -> bytes:
    return await read_body(request, MAX_JOB_BYTES) or b"{}"


Body = Annotated[bytes, Depends(_body)]


@router.get("")
def list_escalations(
    wanted: Annotated[queue.QueueFilter, Query()], reviewer: Reviewer, service: TheService, request: Request
) -> queue.QueuePage:
    """Illness and legal cases first, then the oldest."""
    return queue.page(service, wanted, reviewer, request.app.state.settings.overdue_after)


@router.post("", responses=documented(413), openapi_extra=body_of(Bulk))
def act_on_many(body: Body, reviewer: Reviewer, service: TheService) -> BulkResult:
    """One action on many cases, each of which stands or falls alone."""
    return perform_all(service, reviewer, validated(Bulk, parse_json(body)))


@router.get("/{id:path}", responses=documented(404, 409))
def get_case(id: str, _: Reviewer, service: TheService) -> cases.Case:
    """The job in any status, with its drafts, ledger, events and notes."""
    return cases.read(service, id)


def _offer(action: Action | Handling) -> None:
    @router.post(
        f"/{{id:path}}/{action}",
        name=f"{action.name.lower()}_case",
        description=_WHAT_IT_DOES[action],
        responses=documented(404, 409, 413),
        openapi_extra=body_of(Terms),
    )
    def act(id: str, body: Body, reviewer: Reviewer, service: TheService) -> cases.Case | Forecast:
        if (terms := validated(Terms, parse_json(body))).preview:
            return actions.preview(service, id, reviewer, action, terms)
        actions.perform(service, id, reviewer, action, terms)
        return cases.read(service, id)


for _action in actions.TERMS:
    _offer(_action)
