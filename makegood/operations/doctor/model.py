"""The doctor's checks of the model key, the models and their prices. None of them is billed."""

from collections.abc import Callable, Iterator

import anthropic
from pydantic import BaseModel

from makegood.domain.errors import ConfigError
from makegood.gateways.clients import HttpClient
from makegood.gateways.errors import Upstream, transport_failure
from makegood.operations.doctor.checks import Area, Check
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings

MODEL, PRICES = Area("model"), Area("prices")

_TIMEOUT_SECONDS = 10

CheckCaps = Callable[[WorkerSettings, Config], None]


class _Info(BaseModel):
    id: str
    lifecycle: str | None = None


def _models(settings: WorkerSettings) -> dict[str, str]:
    return {"MAKEGOOD_MODEL": settings.model, "MAKEGOOD_JUDGE_MODEL": settings.judge_model}


def check_model(settings: WorkerSettings) -> Iterator[Check]:
    if settings.api_key is None:
        yield MODEL.failure(
            "ANTHROPIC_API_KEY is not set", "Set it, or MAKEGOOD_WRITER=template for no model."
        )
        return
    timeout = min(settings.model_timeout_seconds, _TIMEOUT_SECONDS)
    with anthropic.Anthropic(
        api_key=settings.api_key.get_secret_value(),
        base_url=settings.base_url or "https://api.anthropic.com",
        timeout=timeout,
        max_retries=0,
        http_client=HttpClient(timeout, follow_redirects=True),
    ) as client:
        # A fault of the key or the network is the same for both models.
        yield from dict.fromkeys(_describe(client, *named) for named in _models(settings).items())


def _describe(client: anthropic.Anthropic, variable: str, model: str) -> Check:
    another = f"Set {variable} to a current model that the key can use."
    try:
        info = _Info.model_validate_json(client.models.with_raw_response.retrieve(model).http_response.read())
    except anthropic.NotFoundError:
        return MODEL.failure(f"the API knows no model {model}", another)
    except (anthropic.AuthenticationError, anthropic.PermissionDeniedError) as error:
        return MODEL.failure(f"the API refuses the key ({error.status_code})", "Check ANTHROPIC_API_KEY.")
    except anthropic.APIStatusError as error:
        return MODEL.failure(f"the API answered {error.status_code}", "Try again, and check the account.")
    except anthropic.APIConnectionError as error:
        cause = transport_failure(Upstream.MODEL, error.__cause__).cause
        return MODEL.failure(
            f"the API does not answer ({cause})", "Check the network, and ANTHROPIC_BASE_URL if set."
        )
    except ValueError:
        return MODEL.failure("the answer is not the Anthropic API's", "Check ANTHROPIC_BASE_URL.")
    if info.lifecycle == "retired":
        return MODEL.failure(f"{model} is retired", another)
    if info.lifecycle == "deprecated":
        return MODEL.warning(f"{model} is deprecated", another)
    return MODEL.ok(f"the key is accepted, and {model} exists")


def check_prices(settings: WorkerSettings, config: Config, check_caps: CheckCaps) -> Iterator[Check]:
    priced = config.prices.models
    unpriced = {variable: model for variable, model in _models(settings).items() if model not in priced}
    for variable, model in unpriced.items():
        mend = f"Add it to prices.toml, or set {variable} to one of {', '.join(priced)}."
        yield PRICES.failure(f"{model} has no price", mend)
    if unpriced:
        return
    try:
        check_caps(settings, config)
    except ConfigError as error:
        yield PRICES.failure(str(error), "Raise it, or use a cheaper model.")
    else:
        yield PRICES.ok(f"each model has a price, and a job fits the cap of {settings.cost_cap_usd:f} USD")
