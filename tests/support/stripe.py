"""Two Stripes on loopback: localstripe, and one of our own for the keys, limits and faults that it lacks."""

import re
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass, replace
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
    """Routes: `payment`, `payments`, `list`, `create`, `disputes` and `balance`."""

    def __init__(self):
        self.key = KEY
        self.new_status = "succeeded"
        self.requests = []
        self.refunds = []
        self.disputes = []
        self.balance = {}
        self._payments = {}
        self._charges = {}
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

    def add_payment(self, payment, amount, currency, *, captured=None, **fields):
        """`captured` is how much of the amount was taken; all of it unless given."""
        captured = amount if captured is None else captured
        self._payments[payment] = {
            "id": payment,
            "object": "payment_intent",
            "amount": amount,
            "currency": currency,
            "client_secret": f"{payment}_secret_hidden",
            "status": "succeeded" if captured else "canceled",
            "latest_charge": f"ch_{payment}",
            "transfer_data": None,
            "application_fee_amount": None,
            **fields,
        }
        self._charges[payment] = {
            "id": f"ch_{payment}",
            "object": "charge",
            "status": "succeeded",
            "amount": amount,
            "amount_captured": captured,
            "captured": captured > 0,
            "balance_transaction": f"txn_{payment}" if captured else None,
        }
        self.balance[f"txn_{payment}"] = {"amount": captured, "currency": currency}

    def release_as_old_versions_did(self, payment):
        """The whole hold is booked, and the part that was not captured comes back as a Refund object."""
        charge = self._charges[payment]
        self.balance[f"txn_{payment}"]["amount"] = charge["amount"]
        self.add_refund(payment, charge["amount"] - charge["amount_captured"], status="succeeded")

    def add_dispute(self, payment, status):
        self.disputes.append({"id": f"du_{len(self.disputes)}", "payment_intent": payment, "status": status})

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
        _, _, kind, *name = incoming.path.split("/")
        route = {
            "refunds": "create" if posted else "list",
            "payment_intents": "payment" if name else "payments",
            "disputes": "disputes",
            "balance_transactions": "balance",
        }[kind]
        request = StripeRequest(route, incoming.headers, incoming.body, params)
        self.requests.append(request)
        named = {"Request-Id": f"req_{len(self.requests)}"}
        response = self._act_out(self._faults.take(route, None), lambda: self._serve(request, incoming.path))
        return response and replace(response, headers={**named, **response.headers})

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
            if request.route == "disputes":
                return _page(_of(request.params["payment_intent"], self.disputes), request)
            name = path.rpartition("/")[2]
            if request.route == "balance":
                return Response(200, encode(self.balance[name]))
            if name not in self._payments:
                return self._error(404, f"No such payment_intent: '{name}'")
            return Response(200, encode(self._expanded(name, request.params.get("expand[0]"))))

    def _expanded(self, name, expand):
        if expand is None or self._payments[name]["latest_charge"] is None:
            return self._payments[name]
        charge = self._charges[name] | {"disputed": bool(_of(name, self.disputes))}
        if expand == "latest_charge.refunds":
            refunds = _of(name, self.refunds)[::-1]
            charge["refunds"] = {"object": "list", "data": refunds[:10], "has_more": len(refunds) > 10}
        return self._payments[name] | {"latest_charge": charge}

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
        intent = self._payments[payment]
        if "reverse_transfer" in params and not intent["transfer_data"]:
            return self._error(400, "The charge has no transfer to reverse.")
        if "refund_application_fee" in params and not intent["application_fee_amount"]:
            return self._error(400, "The charge has no application fee.")
        standing = [r for r in self.refunds if r["status"] not in ("failed", "canceled")]
        refunded = sum(r["amount"] for r in standing if r["payment_intent"] == payment)
        if refunded + amount > self.balance[f"txn_{payment}"]["amount"]:
            return self._error(400, "The refund is greater than the unrefunded amount.")
        if self._breaks:
            self._breaks -= 1
            self._unfinished.append((payment, amount, metadata))
            return self._error(500, "Something went wrong on our end.")
        return Response(200, encode(self.add_refund(payment, amount, metadata)))


def _of(payment, records):
    return [record for record in records if record["payment_intent"] == payment]


def _page(oldest_first, request):
    rest = oldest_first[::-1]
    if after := request.params.get("starting_after"):
        rest = rest[[each["id"] for each in rest].index(after) + 1 :]
    limit = min(int(request.params.get("limit", 10)), 100)
    return Response(200, encode({"object": "list", "data": rest[:limit], "has_more": len(rest) > limit}))
