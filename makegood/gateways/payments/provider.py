"""Who pays a refund and keeps the record of it: the shop itself, Stripe, or a provider of your own."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Protocol, runtime_checkable

from makegood.domain.errors import ConfigError
from makegood.domain.orders import Claim, Order, ShopRefund
from makegood.gateways import plugins
from makegood.gateways.errors import Upstream
from makegood.gateways.shops.connected import ConnectedShop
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


class Payments:
    """The configured provider, behind one way of failing."""

    def __init__(self, settings: WorkerSettings, shop: ConnectedShop) -> None:
        self._shop = shop
        self._provider = None if settings.provider == "shop" else _load(settings)
        self.separate = self._provider is not None
        self.key_lifetime_seconds = (self._provider or shop).key_lifetime_seconds
        self.keeps_references = self.separate or shop.keeps_references

    def check(self) -> str | None:
        """What the provider says of its own health. None if it has no way to tell."""
        check = getattr(self._provider, "check", None)
        with plugins.outcome_unknown_on_error(Upstream.PROVIDER):
            return str(check() or "it answers") if check else None

    def with_refunds(self, order: Order) -> Order:
        """The order, with the provider's refunds in place of the shop's."""
        if self._provider is None:
            return order
        with plugins.outcome_unknown_on_error(Upstream.PROVIDER):
            return Order.model_validate(dict(order) | {"refunds": self._provider.refunds(order)})

    def refund(
        self,
        order: Order,
        *,
        key: str,
        amount: Decimal,
        claims: Sequence[Claim],
        split: Mapping[str, Decimal],
    ) -> ShopRefund:
        if self._provider is None:
            return self._shop.refund(order, key=key, amount=amount, claims=claims, split=split)
        with plugins.outcome_unknown_on_error(Upstream.PROVIDER):
            return ShopRefund.model_validate(
                self._provider.refund(order, key=key, amount=amount, claims=claims)
            )


def _load(settings: WorkerSettings) -> Provider:
    name = settings.provider
    if name not in _SHIPPED and not all(name.partition(":")):
        raise ConfigError("MAKEGOOD_PROVIDER: must be shop, stripe, or your own as package.module:Class")
    provider = plugins.load("MAKEGOOD_PROVIDER", name, _SHIPPED)
    if not isinstance(provider, Provider):
        raise ConfigError(f"MAKEGOOD_PROVIDER: {name} needs refunds(), refund() and key_lifetime_seconds")
    lifetime: object = provider.key_lifetime_seconds
    if not (isinstance(lifetime, int | float) and lifetime > 0):
        raise ConfigError(f"MAKEGOOD_PROVIDER: {name} needs a key_lifetime_seconds above zero")
    if name in _SHIPPED:
        return provider
    return plugins.time_limited(provider, Upstream.PROVIDER, settings.plugin_timeout_seconds)
