"""A shop that speaks the shop protocol.

It works on plain dicts and shares no logic with makegood, so that it is a fair witness. By default
it pays whatever it is asked to, which exposes a caller that asks for too much.
"""

import itertools
import json
import math
import re
import threading
import time
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, get_args
from urllib.parse import parse_qsl, unquote

from makegood.sandbox.faults import Fault
from makegood.sandbox.server import Incoming, Json, Response, Server, encode

Route = Literal["order", "delivery", "refund", "orders"]

_PATH = re.compile(r"/orders/([^/]+)(/[a-z]+)?")
_ROUTES: dict[tuple[str, str | None], Route] = {
    ("GET", None): "order",
    ("GET", "/delivery"): "delivery",
    ("POST", "/refunds"): "refund",
}
_AMOUNT = re.compile(r"[0-9]+(\.[0-9]+)?")


@dataclass(frozen=True)
class ShopRequest:
    route: Route
    order_id: str
    key: str | None
    body: bytes
    time: float
    caller: str


class SampleShop(Server):
    def __init__(self, orders: Iterable[Json] = (), *, token: str | None = None, port: int = 0) -> None:
        self.token = token
        self._lock = threading.Lock()
        self._serials = itertools.count(1)
        self._start_afresh()
        for order in orders:
            self.add(order)
        super().__init__(port)

    def _start_afresh(self) -> None:
        self.lists_orders = True
        self.keeps_references = True
        self.new_status = "succeeded"
        self.shows_refunds = True
        self.refuses_overpayment = False
        self.key_lifetime_seconds = math.inf
        self.chaos: Callable[[ShopRequest], Fault | None] | None = None
        self.requests: list[ShopRequest] = []
        # Every refund that the POST route made, in full and with its order_id and key, shown or not.
        self.paid: list[Json] = []
        self._orders: dict[str, Json] = {}
        self._deliveries: dict[str, Json | None] = {}
        self._answered: dict[str, tuple[ShopRequest, Response]] = {}

    def reset(self) -> None:
        """Forget all orders, records and faults, and put the switches back."""
        with self._lock:
            self._start_afresh()
        self.heal()

    def add(self, order: Json, delivery: Json | None = None) -> None:
        """Add an order, or replace it along with its refunds and delivery."""
        with self._lock:
            self._orders[str(order["id"])] = deepcopy(order)
            self._deliveries[str(order["id"])] = deepcopy(delivery)

    def refunds(self, order_id: str) -> list[Json]:
        """The refunds that the order shows."""
        with self._lock:
            return deepcopy(self._refunds(order_id))

    def add_refund(self, order_id: str, amount: str | Decimal, **fields: Any) -> Json:
        """Record a refund that someone made by hand."""
        with self._lock:
            refund = {"id": self._new_id(order_id), "amount": str(amount), "status": "succeeded", **fields}
            self._refunds(order_id).append(refund)
            return deepcopy(refund)

    def set_status(self, order_id: str, refund_id: str, status: str) -> None:
        with self._lock:
            known = self._refunds(order_id) + [paid for paid in self.paid if paid["order_id"] == order_id]
            matches = [refund for refund in known if refund["id"] == refund_id]
            if not matches:
                raise KeyError(f"order {order_id} has no refund {refund_id}")
            for refund in matches:
                refund["status"] = status

    def forget_keys(self) -> None:
        """Act as if every idempotency key had expired."""
        with self._lock:
            self._answered.clear()

    def fail(self, route: Route, fault: Fault, *, times: int | None = 1, order_id: str | None = None) -> None:
        """Meet the next matching requests with a fault; all of them if `times` is None."""
        if route not in get_args(Route):
            raise ValueError(f"the shop has no route {route!r}")
        self._faults.add(fault, route, order_id, times)

    def _answer(self, incoming: Incoming) -> Response | None:
        path = _PATH.fullmatch(incoming.path)
        if path and (route := _ROUTES.get((incoming.method, path[2]))):
            order_id = unquote(path[1])
        elif (incoming.method, incoming.path) == ("GET", "/orders") and self.lists_orders:
            route, order_id = "orders", ""
        else:
            return self._error(404, "no such route")
        key = incoming.headers.get("Idempotency-Key")
        request = ShopRequest(route, order_id, key, incoming.body, time.monotonic(), incoming.caller)
        self.requests.append(request)
        by_chance = self.chaos(request) if self.chaos else None
        fault = self._faults.take(route, request.order_id) or by_chance
        return self._act_out(fault, lambda: self._serve(request, incoming))

    def _error(self, status: int, message: str) -> Response:
        return Response(status, encode({"error": message}))

    def _serve(self, request: ShopRequest, incoming: Incoming) -> Response:
        if self.token and incoming.headers.get("Authorization") != f"Bearer {self.token}":
            return self._error(401, "a wrong or missing token")
        with self._lock:
            if request.route == "orders":
                return Response(200, encode({"orders": self._orders_of(dict(parse_qsl(incoming.query)))}))
            if request.route == "order" and (order := self._order_called(request.order_id)):
                return Response(200, encode(order))
            if request.order_id not in self._orders:
                return self._error(404, "no such order")
            if request.route == "refund":
                return self._refund_once(request)
            if (delivery := self._deliveries[request.order_id]) is None:
                return self._error(404, "no delivery record")
            return Response(200, encode(delivery))

    def _order_called(self, name: str) -> Json | None:
        by_number = (order for order in self._orders.values() if str(order.get("number") or "") == name)
        return self._orders.get(name) or next(by_number, None)

    def _orders_of(self, asked: dict[str, str]) -> list[Json]:
        def is_theirs(order: Json) -> bool:
            if "customer_id" in asked:
                return str(order.get("customer_id") or "") == asked["customer_id"]
            email = (order.get("customer") or {}).get("email")
            return bool(email) and str(email).lower() == asked.get("email", "").lower()

        theirs = filter(is_theirs, reversed(self._orders.values()))
        return sorted(theirs, key=lambda order: str(order.get("placed_at") or ""), reverse=True)

    def _refund_once(self, request: ShopRequest) -> Response:
        if not request.key:
            return self._error(400, "Idempotency-Key is required")
        known = self._answered.get(request.key)
        if known and time.monotonic() - known[0].time < self.key_lifetime_seconds:
            first, response = known
            if (first.order_id, first.body) != (request.order_id, request.body):
                return self._error(422, "this key was used for another request")
            return response
        try:
            asked = json.loads(request.body)
        except ValueError:
            asked = None
        if not isinstance(asked, dict):
            return self._error(400, "the body must be a JSON object")
        if objection := self._objection(request.order_id, asked):
            return self._error(422, objection)
        response = Response(200, encode(self._pay(request, asked)))
        self._answered[request.key] = (request, response)
        return response

    def _objection(self, order_id: str, asked: Json) -> str | None:
        order, amount = self._orders[order_id], asked.get("amount")
        if not (isinstance(amount, str) and _AMOUNT.fullmatch(amount) and Decimal(amount)):
            return "amount must be a decimal string above zero"
        if str(asked.get("currency")).upper() != order["currency"].upper():
            return "currency must be the order's"
        if self.refuses_overpayment:
            standing = [refund for refund in self._refunds(order_id) if refund["status"] != "failed"]
            refunded = sum(Decimal(str(refund["amount"])) for refund in standing)
            if refunded + Decimal(amount) > Decimal(str(order["total_paid"])):
                return "amount is more than is left on the order"
        return None

    def _pay(self, request: ShopRequest, asked: Json) -> Json:
        refund = {
            "id": self._new_id(request.order_id),
            "amount": asked["amount"],
            "currency": asked["currency"],
            "status": self.new_status,
        }
        references: Json = {name: asked[name] for name in ("reference", "claims") if name in asked}
        self.paid.append({**refund, **references, "order_id": request.order_id, "key": request.key})
        if self.keeps_references:
            refund |= references
        if self.shows_refunds:
            self._refunds(request.order_id).append(refund)
        return refund

    def _refunds(self, order_id: str) -> list[Json]:
        refunds: list[Json] = self._orders[order_id].setdefault("refunds", [])
        return refunds

    def _new_id(self, order_id: str) -> str:
        taken = {refund.get("id") for refund in self._refunds(order_id)}
        return next(name for serial in self._serials if (name := f"re_{serial}") not in taken)
