"""The resolvers of a stand-in store: lookups, a loose search and refundCreate, as Shopify documents them."""

import re
from decimal import Decimal

from graphql import GraphQLError, get_directive_values, get_named_type

from support.shopify.records import number_of

_TERM = r'(name|email|customer_id):(?:"((?:[^"\\]|\\.)*)"|(\w+))'
_SCOPE_OF_FIELD = {"customer": "read_customers", "returns": "read_returns", "refundCreate": "write_orders"}


class Store:
    def __init__(self):
        self.all = []
        self.scopes = {"write_orders", "read_customers", "read_returns"}
        # What becomes of a new refund's transaction, by its gateway.
        self.outcomes = {}
        self.keys_in_progress = set()
        # The input of each refundCreate that made a refund.
        self.refunded = []
        self._by_key = {}

    def resolve(self, source, info, **arguments):
        name = info.field_name
        if name in _SCOPE_OF_FIELD and _SCOPE_OF_FIELD[name] not in self.scopes:
            raise GraphQLError(f"Access denied for {name} field.", extensions={"code": "ACCESS_DENIED"})
        value = getattr(self, f"_{name}")(info, **arguments) if source is None else source[name]
        is_connection = get_named_type(info.return_type).name.endswith("Connection")
        return _page(value, arguments["first"], arguments.get("after")) if is_connection else value

    def _shop(self, info):
        return {"name": "Test Store"}

    def _currentAppInstallation(self, info):
        return {"accessScopes": [{"handle": scope} for scope in self.scopes]}

    def _order(self, info, id):
        if not re.fullmatch(r"gid://shopify/Order/\d+", id):
            raise GraphQLError(f"Invalid global id '{id}'")
        return next((order for order in self.all if order["id"] == id), None)

    def _node(self, info, id):
        returns = [one for order in self.all for one in order["returns"]]
        nodes = [*self.all, *returns, *(one for back in returns for one in back["reverseFulfillmentOrders"])]
        nodes += [one for order in self.all for one in order["refunds"] + order["fulfillments"]]
        return next((one for one in nodes if one["id"] == id), None)

    def _orders(self, info, query, sortKey, reverse, **_):
        """It matches parts of names. Shopify ignores a search it cannot parse; here that is an error."""
        assert re.fullmatch(f"{_TERM}( OR {_TERM})*", query), f"a search that is not escaped: {query}"
        assert sortKey == "PROCESSED_AT"
        terms = [
            (field, re.sub(r"\\(.)", r"\1", quoted) or bare)
            for field, quoted, bare in re.findall(_TERM, query)
        ]

        def matches(order, field, text):
            if field == "customer_id":
                return order["customer"] and number_of(order["customer"]) == text
            return text.lower().strip("*") in (order[field] or "").lower()

        found = [order for order in self.all if any(matches(order, *term) for term in terms)]
        return sorted(found, key=lambda order: order["processedAt"], reverse=reverse)

    def _refundCreate(self, info, input):
        directive = info.schema.get_directive("idempotent")
        if not (given := get_directive_values(directive, info.field_nodes[0], info.variable_values)):
            raise GraphQLError("The @idempotent directive is required for this mutation.")
        if given["key"] in self.keys_in_progress:
            return _refusal("This request is currently in progress, please try again.")
        if known := self._by_key.get(given["key"]):
            mismatch = "The same idempotency key cannot be used with different operation parameters."
            return known[1] if known[0] == input else _refusal(mismatch)
        order = self._order(info, input["orderId"])
        parents = {one["id"]: one for one in order["transactions"]}
        if input.get("currency") != order["presentmentCurrencyCode"]:
            return _refusal("Currency must match the order's presentment currency.")
        parts = []
        for asked in input["transactions"]:
            parent = parents.get(asked["parentId"])
            if (
                not parent
                or parent["kind"] not in ("SALE", "CAPTURE")
                or parent["gateway"] != asked["gateway"]
            ):
                return _refusal("Unable to find parent transaction")
            if asked["kind"] != "REFUND" or not 0 < Decimal(asked["amount"]) <= _left(order, parent):
                return _refusal("Refund amount is greater than the net payment received")
            parts.append((parent, asked["amount"], self.outcomes.get(parent["gateway"], "SUCCESS")))
        made = {"refund": order.refund(*parts, note=input.get("note")), "userErrors": []}
        self.refunded.append(input)
        self._by_key[given["key"]] = (input, made)
        return made


def _left(order, parent):
    def amount(transaction):
        return Decimal(transaction["amountSet"]["presentmentMoney"]["amount"])

    children = [one for one in order["transactions"] if one["parentTransaction"] is parent]
    return amount(parent) - sum(amount(one) for one in children if one["status"] not in ("FAILURE", "ERROR"))


def _refusal(message):
    return {"refund": None, "userErrors": [{"field": None, "message": message}]}


def _page(nodes, first, after):
    assert first <= 250, "a page holds 250 nodes at most"
    start = int(after.removeprefix("cursor-")) if after else 0
    edges = [{"cursor": f"cursor-{n}", "node": one} for n, one in enumerate(nodes, 1)][start : start + first]
    return {
        "edges": edges,
        "nodes": [edge["node"] for edge in edges],
        "pageInfo": {
            "hasNextPage": start + first < len(nodes),
            "endCursor": edges[-1]["cursor"] if edges else None,
        },
    }
