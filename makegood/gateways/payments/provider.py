"""Who pays a refund and keeps the record of it: the shop itself, Stripe, or a provider of your own."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Protocol, runtime_checkable

from makegood.domain.errors import ConfigError
from makegood.domain.money import from_minor, show
from makegood.domain.orders import Claim, Dispute, Order, ShopRefund
from makegood.domain.statuses import RefundStatus
from makegood.gateways import plugins
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.shops.connected import ConnectedShop
from makegood.settings.environment import WorkerSettings

_SHIPPED = {"stripe": "makegood.gateways.payments.stripe:StripeProvider"}
_PAYMENT_STATE = ("refunds", "dispute", "faults", "payment")


@runtime_checkable
class Provider(Protocol):
    """Called from many threads at once. Every call must have a timeout.

    Raise `Refused` or `Unavailable` only when surely nothing was paid. After any other exception,
    makegood takes it that the refund may have been made.

    A provider may also have `check() -> str`, which `makegood doctor` calls. It must move no money.

    If it knows more of a payment than its refunds, it may have `with_payment_state(order) -> Order`, which
    is then called in place of `refunds`. The result's `refunds`, `dispute`, `faults` and `payment` count.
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
        """The order, with the provider's refunds in place of the shop's, and what else it knows."""
        if self._provider is None:
            return order
        with plugins.outcome_unknown_on_error(Upstream.PROVIDER):
            if not (read := getattr(self._provider, "with_payment_state", None)):
                return _with_parts(_changed(order, refunds=self._provider.refunds(order)), order)
            seen = read(order)
            seen = _changed(order, **{name: getattr(seen, name) for name in _PAYMENT_STATE})
        faults = tuple(dict.fromkeys(order.faults + seen.faults))
        seen = _changed(seen, dispute=_graver(order.dispute, seen.dispute), faults=faults)
        return _with_parts(seen, order)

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
        _require_one_payment(order, split)
        with plugins.outcome_unknown_on_error(Upstream.PROVIDER):
            return ShopRefund.model_validate(
                self._provider.refund(order, key=key, amount=amount, claims=claims)
            )


def _changed(order: Order, **fields: object) -> Order:
    return Order.model_validate(dict(order) | fields)


def _graver(shops: Dispute | None, providers: Dispute | None) -> Dispute | None:
    """Where the two disagree, a dispute that one of them does not call won still stands."""
    return providers if providers and (providers.is_live or shops is None) else shops


def _refunded(order: Order) -> Decimal:
    return sum((r.amount for r in order.refunds if r.status is not RefundStatus.FAILED), Decimal(0))


def _shown(amount: Decimal, order: Order) -> str:
    return show(from_minor(order.minor(amount), order.currency), order.currency)


def _with_parts(order: Order, at_shop: Order) -> Order:
    """Of several payments, the provider sees the refunds of only one."""
    refunded = _refunded(order)
    parts, faults = [], list(order.faults)
    for part in order.payments:
        if part.id and part.id == order.payment.id:
            part = part.model_copy(update={"refunded": refunded})
        elif part.refunded and len(order.payments) > 1:
            faults.append(
                f"payments: {_shown(part.refunded, order)} went back to {part.id or part.method}, "
                "and the payment provider cannot see what for"
            )
        parts.append(part)
    if len(order.payments) > 1 and _refunded(at_shop) > refunded:
        faults.append(
            f"refunds: the shop shows {_shown(_refunded(at_shop), order)}, but the payment provider only "
            f"{_shown(refunded, order)}, so the rest may have gone to another of the payments"
        )
    return order.model_copy(update={"payments": tuple(parts), "faults": tuple(faults)})


def _require_one_payment(order: Order, split: Mapping[str, Decimal]) -> None:
    if others := {name: part for name, part in split.items() if part and name != order.payment.id}:
        parts = " and ".join(f"{show(part, order.currency)} to {name}" for name, part in others.items())
        own = order.payment.id or "the one that the order names as payment.id"
        explanation = (
            f"the refund includes {parts}, but the payment provider can refund only {own}. "
            "Nothing was sent; make this refund by hand."
        )
        raise ServiceError(Upstream.PROVIDER, "cannot refund this", final=True, explanation=explanation)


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
