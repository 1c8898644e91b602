"""Where an evaluation runs: the model, the spending cap and the threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import TypeVar
from urllib.parse import urlsplit

from pydantic import SecretStr

from makegood.domain.cost import Prices
from makegood.domain.errors import ConfigError
from makegood.evaluation.budget import Budget, Tab
from makegood.gateways.models.claude import Model
from makegood.gateways.models.sdk import Claude
from makegood.sandbox.environment import isolated
from makegood.sandbox.model import StandInModel
from makegood.settings.environment import ModelAccess, WorkerSettings

T = TypeVar("T")

STAND_IN_NOTICE = (
    "The stand-in model answered. It follows keyword rules and makes planned mistakes: "
    "these figures say nothing about Claude."
)
_SET_IT = (
    "set it to evaluate your model, or add --stand-in (in Python, stand_in=True) "
    "to try this on the stand-in model, whose figures say nothing about Claude"
)


def model_label(model: str, *, stand_in: bool) -> str:
    return f"stand-in, priced as {model}" if stand_in else model


@dataclass(frozen=True)
class Lab:
    """`notices` are what every output must say about who answered."""

    settings: WorkerSettings
    model: Model | None
    stand_in: StandInModel | None
    budget: Budget
    concurrency: int
    notices: tuple[str, ...]

    def tab(self, prices: Prices) -> Tab:
        assert self.model
        return Tab(self.model, self.budget, prices, self.settings.retry_base_seconds)

    def run(self, work: Sequence[Callable[[], T]], advance: Callable[[], None]) -> list[T]:
        """Each piece's result, in order. Raises `MakegoodError` as soon as the model is given up on."""
        with ThreadPoolExecutor(self.concurrency) as pool:
            futures = [pool.submit(piece) for piece in work]
            try:
                for future in as_completed(futures):
                    future.result()
                    self.budget.raise_if_given_up()
                    advance()
            except BaseException:
                self.budget.give_up("it was interrupted")
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]


@contextmanager
def open_lab(
    settings: WorkerSettings, cap_usd: Decimal, concurrency: int, *, stand_in: bool, needs_model: bool = True
) -> Iterator[Lab]:
    # A proxy could not reach the sample shop.
    os.environ.update({name: isolated()[name] for name in ("no_proxy", "NO_PROXY")})
    access: ModelAccess = settings
    url, server, notices = settings.model_url, None, []
    with ExitStack() as stack:
        if stand_in:
            server = stack.enter_context(StandInModel())
            access = ModelAccess.model_construct(api_key=SecretStr("stand-in"), base_url=server.url)
            notices.append(STAND_IN_NOTICE)
        elif needs_model and (unset := settings.unset_for_model):
            raise ConfigError(f"{unset} is not set; {_SET_IT}")
        elif needs_model and url and (host := urlsplit(url).hostname) != "api.anthropic.com":
            platform = "" if settings.model_platform == "anthropic" else f"{settings.model_platform.upper()}_"
            notices.append(
                f"The figures are those of whatever answered at {host} (ANTHROPIC_{platform}BASE_URL)."
            )
        model = None if access.unset_for_model else Claude(access, settings.model_timeout_seconds)
        if model:
            stack.callback(model.close)
        yield Lab(settings, model, server, Budget(cap_usd), concurrency, tuple(notices))
