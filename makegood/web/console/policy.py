"""The page on which a policy is tried. The text is only read: nothing here can make it live."""

from fastapi import Request, Response

from makegood.domain.errors import ConfigError, InvalidInput
from makegood.domain.snapshots import Verdict
from makegood.operations.policy import trial as trials
from makegood.settings.config import Config
from makegood.web.console import forms, words
from makegood.web.console.access import Reviewer
from makegood.web.console.forms import Form, ThePageForm
from makegood.web.console.pages import console_router, link, redirect, render
from makegood.web.requests import TheService

router = console_router()

# A page must answer within seconds. The command has no such bounds.
MOST_JOBS = 2000
_MOST_LISTED = 200


@router.get("/policy")
def policy_page(
    request: Request, _: Reviewer, service: TheService, form: ThePageForm, tried: bool = False
) -> Response:
    """With `tried`, the text that the page has kept is tried."""
    live, settings = service.config.own_policy_text, service.settings
    result: dict[str, object] = {}
    if tried:
        text, days = form.text("try.policy", live), form.text("try.days", str(trials.DAYS)).strip()
        config = Config(settings.config_dir, shop=settings.shop, provider=settings.provider, policy_text=text)
        try:
            result["trial"] = trials.try_policy(service, config, _days(days), MOST_JOBS)
        except (ConfigError, InvalidInput) as error:
            result["fault"] = f"Nothing was tried. {error}"
    context = {"trial": None, "fault": None, "most_jobs": MOST_JOBS, "most_listed": _MOST_LISTED} | result
    return render(request, "policy.html", 200, live=live, days=str(trials.DAYS), said=_said, **context)


@router.post("/policy")
def try_policy(request: Request, form: Form, reviewer: Reviewer) -> Response:
    if form.section == "reset":
        forms.keep(request, form, reviewer, without=["try."])
        return redirect(request, "/policy")
    return redirect(request, link("/policy", tried="true"))


def _days(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= trials.MOST_DAYS):
        raise InvalidInput(f"The days must be a whole number from 1 to {trials.MOST_DAYS}")
    return int(text)


def _said(verdict: Verdict, currency: str) -> str:
    return trials.in_words(verdict, words.money(verdict.amount, currency) if verdict.amount else None)
