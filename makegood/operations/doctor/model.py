"""The doctor's checks of the models and their prices. Each model is asked for one token, which is billed."""

from collections.abc import Callable, Iterator
from contextlib import closing

from pydantic import BaseModel

from makegood.domain.errors import ConfigError
from makegood.gateways.errors import ServiceError
from makegood.gateways.models.claude import probe_request
from makegood.gateways.models.sdk import NO_CREDENTIALS, Claude
from makegood.operations.doctor.checks import Area, Check
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings

MODEL, PRICES = Area("model"), Area("prices")

_TIMEOUT_SECONDS = 30
_CREDENTIALS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK or the AWS credentials",
    "vertex": "Google's application default credentials",
    "foundry": "ANTHROPIC_FOUNDRY_API_KEY",
}

CheckCaps = Callable[[WorkerSettings, Config], None]


class _Info(BaseModel):
    id: str
    lifecycle: str | None = None


def _models(settings: WorkerSettings) -> dict[str, str]:
    return {"MAKEGOOD_MODEL": settings.model, "MAKEGOOD_JUDGE_MODEL": settings.judge_model}


def check_model(settings: WorkerSettings) -> Iterator[Check]:
    if unset := settings.unset_for_model:
        yield MODEL.failure(f"{unset} is not set", "Set it, or MAKEGOOD_WRITER=template for no model.")
        return
    try:
        claude = Claude(settings, min(settings.model_timeout_seconds, _TIMEOUT_SECONDS))
    except ConfigError as error:
        yield MODEL.failure(str(error), "Correct that; no worker starts until then.")
        return
    with closing(claude):
        # A fault of the key or the network is the same for both models.
        yield from dict.fromkeys(_try(claude, settings, *named) for named in _models(settings).items())


def _try(claude: Claude, settings: WorkerSettings, variable: str, model: str) -> Check:
    another = f"Set {variable} to a current model that the account can use."
    try:
        described = claude.describe(model)
        lifecycle = None if described is None else _Info.model_validate_json(described).lifecycle
        if lifecycle == "retired":
            return MODEL.failure(f"{model} is retired", another)
        # An account on hold or out of credit shows only when a message is asked for.
        claude.call(probe_request(model, structured=True))
    except ServiceError as error:
        if error.status == 404:
            return MODEL.failure(f"the API knows no model {model}{_said(error)}", another)
        return _failure(error, settings)
    except ValueError:
        return MODEL.failure("the answer is not the Anthropic API's", "Check ANTHROPIC_BASE_URL.")
    if lifecycle == "deprecated":
        return MODEL.warning(f"{model} is deprecated", another)
    return MODEL.ok(f"the credentials are accepted, and {model} answers")


def _failure(error: ServiceError, settings: WorkerSettings) -> Check:
    said, credentials = _said(error), f"Check {_CREDENTIALS[settings.model_platform]}."
    if error.cause == NO_CREDENTIALS:
        return MODEL.failure(f"the {error.cause}{said}", credentials)
    if error.status is None:
        mend = "Check the network, and the base URL if one is set."
        return MODEL.failure(f"the API does not answer ({error.cause}){said}", mend)
    if error.status in (401, 403):
        return MODEL.failure(f"the API refuses the key ({error.status}){said}", credentials)
    if error.status not in (400, 402):
        return MODEL.failure(f"the API {error.cause}{said}", "Try again, and check the account.")
    mend = "Mend what it names; jobs wait until then."
    if "anthropic-workspace-id" in error.explanation.lower():
        mend = "Set ANTHROPIC_WORKSPACE_ID to a workspace that the key may use."
    return MODEL.failure(f"the API {error.cause}{said}", mend)


def _said(error: ServiceError) -> str:
    return f": {error.explanation}" if error.explanation else ""


def check_prices(settings: WorkerSettings, config: Config, check_caps: CheckCaps) -> Iterator[Check]:
    prices = config.prices
    unpriced = {variable: model for variable, model in _models(settings).items() if not prices.has(model)}
    for variable, model in unpriced.items():
        mend = f"Add it to prices.toml, or set {variable} to one of {', '.join(prices.models)}."
        yield PRICES.failure(f"{model} has no price", mend)
    if unpriced:
        return
    try:
        check_caps(settings, config)
    except ConfigError as error:
        yield PRICES.failure(str(error), "Raise it, or use a cheaper model.")
    else:
        yield PRICES.ok(f"each model has a price, and a job fits the cap of {settings.cost_cap_usd:f} USD")
