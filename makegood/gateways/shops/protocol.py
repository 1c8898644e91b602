"""What a shop's connector is. It maps the shop's records, and decides nothing."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Protocol, runtime_checkable

from makegood.domain.orders import Claim, Order, ShopRefund

Json = Mapping[str, Any]


@runtime_checkable
class Shop(Protocol):
    """Built as `Class(url=..., token=..., timeout=...)`, and called from many threads at once.

    No call may take longer than `timeout` seconds. Records are the models, or mappings with the same fields.
    An order carries its `delivery`, unless the connector also has `delivery(order_id)`.

    Raise `Refused` when the shop turns a refund down, and `Unavailable` when it surely did not take the
    call. After any other exception, makegood takes it that the refund may have been made.
    """

    key_lifetime_seconds: float
    """For how long the same key is sure to give the same refund. Zero if the shop ignores keys."""

    keeps_references: bool | None
    """Whether a refund shows the key that it was made under, as its `reference`. None if that is unknown."""

    def order(self, name: str) -> Order | Json | None:
        """The order with this id or number, with every refund on it, whoever made it."""

    def orders(
        self, *, customer_id: str | None = None, email: str | None = None
    ) -> Sequence[Order | Json] | None:
        """One customer's latest orders, newest first. None if the shop cannot list them."""

    def refund(
        self,
        order: Order,
        *,
        key: str,
        amount: Decimal,
        claims: Sequence[Claim],
        split: Mapping[str, Decimal],
    ) -> ShopRefund | Json:
        """Refund `amount` of the order's currency, once per `key`.

        If the order has several `payments`, `split` says how much goes back to each, by its id.
        """

    def check(self) -> str:
        """A few words on the shop's health, for `makegood doctor`. It must move no money."""
