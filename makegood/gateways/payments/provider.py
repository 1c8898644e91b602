"""Who pays a refund and keeps the record of it: the shop itself, Stripe, or a provider of your own."""

import importlib
import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Protocol, runtime_checkable

from pydantic import ValidationError

from makegood.domain.errors import ConfigError, explain
from makegood.domain.orders import Claim, Order, ShopRefund
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.shops.routes import Shop
from makegood.settings.environment import WorkerSettings

_SHIPPED = {"stripe": "makegood.gateways.payments.stripe:StripeProvider"}


@runtime_checkable
class Provider(Protocol):
    """Called from many threads at once. Every call must have a timeout.

    Raise `Refused` or `Unavailable` only when surely nothing was paid. After any other exception,
    makegood takes it that the refund may have been made.

    A provider may also have `check() -> str`, which `makegood doctor` calls. It must move no money.
    """

    key_lifetime_seconds: float
    """For how long the same key is sure to give the same refund."""

    def refunds(self, order: Order) -> Sequence[ShopRefund]:
        """Every refund on the order's payment, oldest first, whoever made it."""

    def refund(self, order: Order, *, key: str, amount: Decimal, claims: Sequence[Claim]) -> ShopRefund:
        """Refund `amount` of the order's currency, once per `key`. Keep `key` as the refund's reference."""


class Refused(ServiceError):
    """Nothing was paid, and asking again would not help. Reviewers see the explanation."""

    def __init__(self, explanation: str) -> None:
        super().__init__(Upstream.PROVIDER, "refused", final=True, explanation=explanation)


class Unavailable(ServiceError):
    """Nothing was paid, and no job would fare better: the provider is down, or turns the account away."""

    def __init__(self, retry_after: float = 0) -> None:
        super().__init__(Upstream.PROVIDER, "unavailable", fleet_wide=True, retry_after=retry_after)


class Payments:
    """The configured provider, behind one way of failing."""

    def __init__(self, settings: WorkerSettings, shop: Shop) -> None:
        self._shop = shop
        self._provider = None if settings.provider == "shop" else _load(settings.provider)
        self.separate = self._provider is not None
        self.key_lifetime_seconds = (
            self._provider.key_lifetime_seconds if self._provider else settings.shop_key_lifetime_seconds
        )

    def check(self) -> str | None:
        """What the provider says of its own health. None if it has no way to tell."""
        check = getattr(self._provider, "check", None)
        with _outcome_unknown_on_error():
            return str(check() or "it answers") if check else None

    def with_refunds(self, order: Order) -> Order:
        """The order, with the provider's refunds in place of the shop's."""
        if self._provider is None:
            return order
        with _outcome_unknown_on_error():
            return Order.model_validate(dict(order) | {"refunds": self._provider.refunds(order)})

    def refund(self, order: Order, *, key: str, amount: Decimal, claims: Sequence[Claim]) -> ShopRefund:
        if self._provider is None:
            return self._shop.refund(order.id, key=key, amount=amount, currency=order.currency, claims=claims)
        with _outcome_unknown_on_error():
            return ShopRefund.model_validate(
                self._provider.refund(order, key=key, amount=amount, claims=claims)
            )


@contextmanager
def _outcome_unknown_on_error() -> Iterator[None]:
    try:
        yield
    except ServiceError:
        raise
    except ValidationError as error:
        raise ServiceError(
            Upstream.PROVIDER, "reply unreadable", unknown=True, explanation=explain(error)
        ) from None
    except Exception as error:
        raise ServiceError(Upstream.PROVIDER, f"raised {type(error).__name__}", unknown=True) from None


def _load(name: str) -> Provider:
    module, _, factory = _SHIPPED.get(name, name).partition(":")
    if not (module and factory):
        raise ConfigError("MAKEGOOD_PROVIDER: must be shop, stripe, or your own as package.module:Class")
    try:
        provider = _maker(name, module, factory)()
    except ConfigError:
        raise
    except Exception as error:
        # Its message is left out, since it may quote a secret.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{place.filename}:{place.lineno}"
        raise ConfigError(f"MAKEGOOD_PROVIDER: {name} raised {type(error).__name__} at {where}") from None
    if not isinstance(provider, Provider):
        raise ConfigError(f"MAKEGOOD_PROVIDER: {name} needs refunds(), refund() and key_lifetime_seconds")
    lifetime: object = provider.key_lifetime_seconds
    if not (isinstance(lifetime, int | float) and lifetime > 0):
        raise ConfigError(f"MAKEGOOD_PROVIDER: {name} needs a key_lifetime_seconds above zero")
    return provider


def _maker(name: str, module: str, factory: str) -> Callable[[], object]:
    try:
        make: Callable[[], object] = getattr(importlib.import_module(module), factory)
    except (ImportError, AttributeError) as error:
        hint = (
            f"in the checkout, pip install '.[{name}]'"
            if name in _SHIPPED
            else "check the name, and PYTHONPATH"
        )
        raise ConfigError(f"MAKEGOOD_PROVIDER: cannot load {name}: {error}; {hint}") from None
    if not callable(make) or _needs_arguments(make):
        raise ConfigError(f"MAKEGOOD_PROVIDER: {name} must be a class that takes no arguments")
    return make


def _needs_arguments(make: Callable[..., object]) -> bool:
    try:
        inspect.signature(make).bind()
    except TypeError:
        return True
    return False
