"""The configured shop: its connector, read in the shop's own terms and behind one way of failing."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from pydantic import ValidationError

from makegood.domain.deliveries import Delivery
from makegood.domain.dialect import Dialect
from makegood.domain.errors import ConfigError, explain
from makegood.domain.orders import Claim, Order, ShopRefund
from makegood.domain.policy import Policy
from makegood.gateways import plugins
from makegood.gateways.errors import ServiceError, Upstream, unless_refused
from makegood.gateways.shops.protocol import Shop
from makegood.settings.environment import ShopAccess

# No shop has this order, so a healthy one says so.
PROBE_ORDER = "makegood-probe"
_SHIPPED = {
    "http": "makegood.gateways.shops.routes:Routes",
    "medusa": "makegood.gateways.shops.medusa:Medusa",
    "shopify": "makegood.gateways.shops.shopify:Shopify",
}
_WITHOUT_KEYS = {"medusa": "makegood.gateways.shops.medusa:MedusaWithoutKeys"}


class ConnectedShop:
    """Building one connects to nothing. Every call raises `ServiceError` when it fails."""

    def __init__(self, access: ShopAccess, policy: Policy | None = None) -> None:
        self.connector = _load(access)
        self.keeps_references = self.connector.keeps_references
        lifetimes = (self.connector.key_lifetime_seconds, access.shop_key_lifetime_seconds)
        self.key_lifetime_seconds = min(lifetimes) if access.shop_idempotent else 0
        self.delivery_is_separate = hasattr(self.connector, "delivery")
        zone = access.shop_timezone
        self._dialect = policy.dialect(zone) if policy else Dialect(zone)

    def order(self, name: str) -> Order | None:
        """By its id or its number, with or without `#`."""
        other = name.removeprefix("#") if name.startswith("#") else f"#{name}"
        with plugins.outcome_unknown_on_error(Upstream.SHOP):
            found: object = self.connector.order(name)
            if found is None and other:
                # A shop may take our other spelling for a malformed id.
                found = unless_refused(self.connector.order, other)
        if found is None:
            return None
        if not (order := self._read(found)).is_called(name):
            raise ServiceError(Upstream.SHOP, "answered with another order", final=True)
        return order

    def orders(self, *, customer_id: str | None = None, email: str | None = None) -> list[Order] | None:
        with plugins.outcome_unknown_on_error(Upstream.SHOP):
            found = self.connector.orders(customer_id=customer_id, email=email)
            return None if found is None else [self._read(order) for order in found]

    def delivery(self, order: Order) -> Delivery | None:
        return self._delivery(order.id) if self.delivery_is_separate else order.delivery

    def refund(
        self,
        order: Order,
        *,
        key: str,
        amount: Decimal,
        claims: Sequence[Claim],
        split: Mapping[str, Decimal],
    ) -> ShopRefund:
        with plugins.outcome_unknown_on_error(Upstream.SHOP):
            return self._dialect.refund(
                self.connector.refund(order, key=key, amount=amount, claims=claims, split=split)
            )

    def check(self) -> str:
        with plugins.outcome_unknown_on_error(Upstream.SHOP):
            return str(self.connector.check())

    def probe_orders(self) -> None:
        with plugins.outcome_unknown_on_error(Upstream.SHOP):
            self.connector.order(PROBE_ORDER)

    def probe_deliveries(self) -> None:
        self._delivery(PROBE_ORDER)

    def _delivery(self, order_id: str) -> Delivery | None:
        with plugins.outcome_unknown_on_error(Upstream.SHOP):
            found = self.connector.delivery(order_id)  # type: ignore[attr-defined]
        return None if found is None else self._dialect.delivery(found)

    def _read(self, data: object) -> Order:
        try:
            return self._dialect.order(data)
        except ValidationError as error:
            # Asking again would bring the same record.
            raise ServiceError(
                Upstream.SHOP, "sent an order that cannot be read", final=True, explanation=explain(error)
            ) from None


def _load(access: ShopAccess) -> Shop:
    name = access.shop
    if name not in _SHIPPED and not all(name.partition(":")):
        raise ConfigError(
            f"MAKEGOOD_SHOP: must be {', '.join(_SHIPPED)}, or your own as package.module:Class"
        )
    token = access.shop_token and access.shop_token.get_secret_value()
    shipped = _SHIPPED if access.shop_idempotent else _SHIPPED | _WITHOUT_KEYS
    shop = plugins.load(
        "MAKEGOOD_SHOP", name, shipped, url=access.shop_url, token=token, timeout=access.shop_timeout_seconds
    )
    if not isinstance(shop, Shop):
        needs = "order(), orders(), refund(), check(), key_lifetime_seconds and keeps_references"
        raise ConfigError(f"MAKEGOOD_SHOP: {name} needs {needs}")
    lifetime: object = shop.key_lifetime_seconds
    if not (isinstance(lifetime, int | float) and lifetime >= 0):
        raise ConfigError(f"MAKEGOOD_SHOP: {name} needs a key_lifetime_seconds of zero or more")
    limit = max(access.plugin_timeout_seconds, access.shop_timeout_seconds)
    return shop if name in _SHIPPED else plugins.time_limited(shop, Upstream.SHOP, limit)
