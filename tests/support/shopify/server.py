"""A server on loopback that validates and executes queries against Shopify's official schema."""

import json
import threading
import time
from dataclasses import dataclass
from functools import cache
from urllib.parse import parse_qsl

from graphql import NoDeprecatedCustomRule, execute_sync, parse, specified_rules, validate

from makegood.sandbox.server import Response, Server, encode
from support.shopify.cost import requested_cost
from support.shopify.schema import VERSION, official_schema
from support.shopify.store import Store

TOKEN = "shpat_test"
CREDENTIALS = {"grant_type": "client_credentials", "client_id": "app-id", "client_secret": "app-secret"}
LARGEST_COST = 1000


@dataclass(frozen=True)
class Call:
    operation: str
    variables: dict


@cache
def _checked(query):
    document = parse(query)
    return document, validate(official_schema(), document, [*specified_rules, NoDeprecatedCustomRule])


class ShopifyServer(Server):
    def __init__(self):
        self.schema = official_schema()
        self.store = Store()
        self.calls = []
        self.tokens = {TOKEN}
        self.token_lifetime_seconds = 86399
        self.throttled = 0
        self._lock = threading.Lock()
        self.limit_rate(restore_rate=10**9)
        super().__init__(0)

    def add(self, order):
        self.store.all.append(order)
        return order

    def limit_rate(self, restore_rate, available=LARGEST_COST):
        """A query takes all that it could cost from the bucket, which is harsher than Shopify."""
        self._restore_rate, self._available, self._counted_at = restore_rate, available, time.monotonic()

    def fail(self, operation, fault, times=1):
        self._faults.add(fault, operation, None, times)

    def sent(self, operation):
        return [call.variables for call in self.calls if call.operation == operation]

    def _error(self, status, message):
        return Response(status, encode({"errors": message}))

    def _answer(self, incoming):
        if incoming.path == "/admin/oauth/access_token":
            return self._grant(dict(parse_qsl(incoming.body.decode())))
        if (incoming.method, incoming.path) != ("POST", f"/admin/api/{VERSION}/graphql.json"):
            return self._error(404, "Not Found")
        if incoming.headers.get("X-Shopify-Access-Token") not in self.tokens:
            return self._error(401, "[API] Invalid API key or access token")
        asked = json.loads(incoming.body)
        document, faults = _checked(asked["query"])
        if faults:
            return _errors("undefinedField", *(fault.message for fault in faults))
        call = Call(document.definitions[0].name.value, asked["variables"])
        self.calls.append(call)
        return self._act_out(self._faults.take(call.operation, None), lambda: self._execute(document, call))

    def _grant(self, form):
        if form != CREDENTIALS:
            return self._error(400, f"invalid_request: {form}")
        self.tokens.add(token := f"shpat_granted_{time.monotonic_ns()}")
        return Response(200, encode({"access_token": token, "expires_in": self.token_lifetime_seconds}))

    def _execute(self, document, call):
        cost = requested_cost(self.schema, document.definitions[0])
        if cost > LARGEST_COST:
            return _errors("MAX_COST_EXCEEDED", f"Query cost is {cost}, which exceeds the limit.")
        with self._lock:
            restored = (time.monotonic() - self._counted_at) * self._restore_rate
            self.limit_rate(self._restore_rate, min(LARGEST_COST, self._available + restored))
            if cost > self._available:
                self.throttled += 1
                bucket = {
                    "currentlyAvailable": int(self._available),
                    "restoreRate": float(self._restore_rate),
                }
                figures = {"requestedQueryCost": cost, "throttleStatus": bucket}
                return _errors("THROTTLED", "Throttled", extensions={"cost": figures})
            self._available -= cost
            result = execute_sync(
                self.schema, document, variable_values=call.variables, field_resolver=self.store.resolve
            )
        return Response(200, encode(result.formatted))


def _errors(code, *messages, **more):
    errors = [{"message": message, "extensions": {"code": code}} for message in messages]
    return Response(200, encode({"errors": errors, **more}))
