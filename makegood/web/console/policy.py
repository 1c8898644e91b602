"""The page on which a policy is tried. The text is only read: nothing here can make it live."""

from fastapi import Request, Response

from makegood.domain.errors import ConfigError, InvalidInput, StoreUnavailable
from makegood.domain.snapshots import Verdict
from makegood.operations.policy import trial as trials
from makegood.settings.config import Config
from makegood.web.console import words
from makegood.web.console.access import Form, Reviewer
from makegood.web.console.pages import console_router, render
from makegood.web.requests import TheService

router = console_router()

# A page must answer within seconds. The command has no such bounds.
MOST_JOBS = 5000
_MOST_LISTED = 200


@router.get("/policy")
def policy_page(request: Request, _: Reviewer, service: TheService) -> Response:
    return _page(request, service.config.own_policy_text, str(trials.DAYS))


@router.post("/policy")
def try_policy(request: Request, form: Form, _: Reviewer, service: TheService) -> Response:
    text, days, settings = form.get("text", ""), form.get("days", ""), service.settings
    config = Config(settings.config_dir, shop=settings.shop, provider=settings.provider, policy_text=text)
    try:
        trial = trials.try_policy(service, config, _days(days), MOST_JOBS)
    except (ConfigError, InvalidInput) as error:
        return _page(request, text, days, 422, error=f"Nothing was tried. {error}")
    except StoreUnavailable:
        return _page(request, text, days, 503, error="the job store does not answer; try again")
    return _page(request, text, days, trial=trial)


def _days(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= trials.MOST_DAYS):
        raise InvalidInput(f"The days must be a whole number from 1 to {trials.MOST_DAYS}")
    return int(text)


def _said(verdict: Verdict, currency: str) -> str:
    return trials.in_words(verdict, words.money(verdict.amount, currency) if verdict.amount else None)


def _page(request: Request, text: str, days: str, status: int = 200, **result: object) -> Response:
    context = {"trial": None, "most_jobs": MOST_JOBS, "most_listed": _MOST_LISTED, "said": _said} | result
    return render(request, "policy.html", status, text=text, days=days, **context)
