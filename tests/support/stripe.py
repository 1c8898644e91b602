"""Two Stripes on loopback: localstripe, and one of our own for the keys, limits and faults that it lacks."""

import re
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from urllib.parse import parse_qsl, urlsplit

from makegood.sandbox.environment import isolated
from makegood.sandbox.process import Process, wait_until
from makegood.sandbox.server import Response, Server, encode

KEY = "sk_test_not_a_real_key"

# Its own launcher binds every interface, and keeps its data in a fixed file under /tmp.
_LOCALSTRIPE = """
import socket
from aiohttp import web
from localstripe import resources, server
resources.Store.dump_to_disk = lambda self: None
listener = socket.create_server(("127.0.0.1", 0))
print("port", listener.getsockname()[1], flush=True)
web.run_app(server.app, sock=listener, print=None)
"""


@contextmanager
def localstripe(folder):
    """Yields its URL."""
    with Process([sys.executable, "-c", _LOCALSTRIPE], env=isolated(), log=folder / "stripe.log") as process:
        port = wait_until(lambda: re.search(r"port (\d+)\n", process.output()), what="localstripe")[1]
        yield f"http://127.0.0.1:{port}"


def error(message, type="invalid_request_error", **fields):
    return {"error": {"type": type, "message": message, **fields}}


@dataclass(frozen=True)
class StripeRequest:
    route: str
    headers: Message
    body: bytes
    params: dict


class FaultyStripe(Server):
    """Routes: `payment`, `payments`, `list` and `create`. It shares no logic with makegood."""

    def __init__(self):
        self.key = KEY
        self.new_status = "succeeded"
        self.requests = []
        self.refunds = []
        self._payments = {}
        self._answered = {}
        self._breaks = 0
        self._unfinished = []
        self._lock = threading.RLock()
        self._query = threading.local()
        super().__init__(0)
        self._listener.RequestHandlerClass = self._keeping_queries(self._listener.RequestHandlerClass)

    def _keeping_queries(self, handler):
        query = self._query

        class Handler(handler):
            def do_GET(self):
                query.text = urlsplit(self.path).query
                super().do_GET()

        return Handler

    def add_payment(self, payment, amount, currency):
        self._payments[payment] = {
            "id": payment,
            "object": "payment_intent",
            "amount": amount,
            "currency": currency,
            "client_secret": f"{payment}_secret_hidden",
        }

    def add_refund(self, payment, amount, metadata=None, status=None):
        with self._lock:
            refund = {
                "id": f"re_{len(self.refunds) + 1}",
                "object": "refund",
                "payment_intent": payment,
                "amount": amount,
                "currency": self._payments[payment]["currency"],
                "status": status or self.new_status,
                "metadata": metadata or {},
            }
            self.refunds.append(refund)
            return refund

    def fail(self, route, fault, *, times=1):
        self._faults.add(fault, route, None, times)

    def break_midway(self):
        """Answer the next refund with a 500, replayed for its key. `catch_up` makes the refund after all."""
        self._breaks += 1

    def catch_up(self):
        while self._unfinished:
            self.add_refund(*self._unfinished.pop())

    def forget_keys(self):
        self._answered.clear()

    def paid(self):
        return [refund["amount"] for refund in self.refunds if refund["status"] not in ("failed", "canceled")]

    def asked(self, route):
        return [request for request in self.requests if request.route == route]

    def _answer(self, incoming):
        posted = incoming.method == "POST"
        params = dict(parse_qsl(incoming.body.decode() if posted else self._query.text))
        route = {"/v1/refunds": "create" if posted else "list", "/v1/payment_intents": "payments"}.get(
            incoming.path, "payment"
        )
        request = StripeRequest(route, incoming.headers, incoming.body, params)
        self.requests.append(request)
        return self._act_out(self._faults.take(route, None), lambda: self._serve(request, incoming.path))

    def _error(self, status, message):
        kind = "api_error" if status >= 500 else "invalid_request_error"
        return Response(status, encode(error(message, kind)))

    def _serve(self, request, path):
        if (key := request.headers["Authorization"].removeprefix("Bearer ")) != self.key:
            return self._error(401, f"Invalid API Key provided: {key[:8]}****{key[-4:]}")
        with self._lock:
            if request.route == "create":
                return self._create_once(request)
            if request.route == "list":
                payment = request.params.get("payment_intent")
                return _page([r for r in self.refunds if payment in (None, r["payment_intent"])], request)
            if request.route == "payments":
                return _page([*self._payments.values()], request)
            name = path.removeprefix("/v1/payment_intents/")
            if name not in self._payments:
                return self._error(404, f"No such payment_intent: '{name}'")
            return Response(200, encode(self._payments[name]))

    def _create_once(self, request):
        key = request.headers["Idempotency-Key"]
        if key not in self._answered:
            self._answered[key] = (request.params, self._create(request.params))
        params, response = self._answered[key]
        if params != request.params:
            return Response(
                400, encode(error("This key was used with other parameters.", "idempotency_error"))
            )
        return response

    def _create(self, params):
        payment, amount = params["payment_intent"], int(params["amount"])
        metadata = {name[9:-1]: value for name, value in params.items() if name.startswith("metadata[")}
        if len(metadata) > 50 or any(len(name) > 40 or len(value) > 500 for name, value in metadata.items()):
            return self._error(400, "The metadata is too large.")
        standing = [r for r in self.refunds if r["status"] not in ("failed", "canceled")]
        refunded = sum(r["amount"] for r in standing if r["payment_intent"] == payment)
        if refunded + amount > self._payments[payment]["amount"]:
            return self._error(400, "The refund is greater than the unrefunded amount.")
        if self._breaks:
            self._breaks -= 1
            self._unfinished.append((payment, amount, metadata))
            return self._error(500, "Something went wrong on our end.")
        return Response(200, encode(self.add_refund(payment, amount, metadata)))


def _page(oldest_first, request):
    rest = oldest_first[::-1]
    if after := request.params.get("starting_after"):
        rest = rest[[each["id"] for each in rest].index(after) + 1 :]
    limit = min(int(request.params.get("limit", 10)), 100)
    return Response(200, encode({"object": "list", "data": rest[:limit], "has_more": len(rest) > limit}))
