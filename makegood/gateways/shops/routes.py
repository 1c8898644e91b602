"""A shop of your own, behind the HTTP routes that docs/connectors.md describes."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from makegood.domain.base import path_segment
from makegood.domain.money import exact
from makegood.domain.orders import Claim, Order
from makegood.gateways.errors import Upstream
from makegood.gateways.http import Http
from makegood.gateways.shops.connected import PROBE_ORDER

# These fields of the models are not the routes', so a shop may have long used the names for something else.
_NOT_THE_ROUTES = ("delivery", "faults")


class Routes:
    # Only the operator knows, and says so in MAKEGOOD_SHOP_KEY_LIFETIME_SECONDS.
    key_lifetime_seconds = math.inf
    keeps_references: bool | None = None

    def __init__(self, *, url: str, token: str | None, timeout: float) -> None:
        self._orders = f"{url.rstrip('/')}/orders"
        self._http = Http(Upstream.SHOP, timeout, {"Authorization": f"Bearer {token}"} if token else None)

    def order(self, name: str) -> Any:
        return self._get(f"{self._orders}/{path_segment(name)}")

    def delivery(self, order_id: str) -> Any:
        return self._get(f"{self._orders}/{path_segment(order_id)}/delivery")

    def orders(self, *, customer_id: str | None = None, email: str | None = None) -> Any:
        asked = {"customer_id": customer_id} if customer_id else {"email": email}
        reply = self._http.send("GET", self._orders, params=asked)
        return None if reply.status in (404, 405, 501) else [_record(one) for one in reply.json()["orders"]]

    def refund(
        self,
        order: Order,
        *,
        key: str,
        amount: Decimal,
        claims: Sequence[Claim],
        split: Mapping[str, Decimal],
    ) -> Any:
        """The same arguments always send the same bytes."""
        body: dict[str, object] = {
            "amount": f"{exact(amount, order.currency):f}",
            "currency": order.currency,
            "reference": key,
            "claims": [claim.model_dump(mode="json") for claim in claims],
        }
        if split:
            body["payments"] = [{"id": id_, "amount": f"{part:f}"} for id_, part in split.items()]
        url = f"{self._orders}/{path_segment(order.id)}/refunds"
        return self._http.send("POST", url, json=body, headers={"Idempotency-Key": key}).json()

    def check(self) -> str:
        self.order(PROBE_ORDER)
        return "it answers, with 404 for an order that does not exist"

    def _get(self, url: str) -> Any:
        reply = self._http.send("GET", url)
        return None if reply.status == 404 else _record(reply.json())


def _record(data: Any) -> dict[str, Any]:
    return {name: value for name, value in data.items() if name not in _NOT_THE_ROUTES}
