"""The shop protocol, for a Shopify store."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import islice

from makegood.domain.money import exact
from makegood.domain.orders import Claim, Order
from makegood.gateways.errors import Refused, ServiceError, Upstream
from makegood.gateways.shops import notes
from makegood.gateways.shops.shopify import mapping, paging, queries, transactions
from makegood.gateways.shops.shopify.calls import API_VERSION, Admin, Reads
from makegood.gateways.shops.shopify.paging import Record
from makegood.gateways.shops.shopify.queries import global_id, phrase, short_id

# Shopify's ids are far longer than any order number that it counts up to.
_ID = re.compile(r"[1-9][0-9]{8,17}")
_LATEST_ORDERS = 10
_LONGEST_NOTE = 1000
_SCOPES = ("write_orders", "read_customers", "read_returns")
# refundCreate's errors have no code. These words mean that a refund under this key may exist.
_KEY_IN_USE = re.compile(r"idempoten|in progress|being processed|try again", re.IGNORECASE)


class Shopify:
    # Short of the day that Shopify is said to keep them, since no real store has confirmed that.
    key_lifetime_seconds = 3600.0
    keeps_references: bool | None = True

    def __init__(self, *, url: str, token: str | None, timeout: float) -> None:
        self._admin = Admin(url, token, timeout)

    def order(self, name: str) -> Record | None:
        reads = Reads(self._admin)
        if _ID.fullmatch(name) and (found := _read(reads, global_id("Order", name))):
            return found
        if not (number := name.removeprefix("#")):
            return None
        hits = paging.search(reads, f"name:{phrase(number)} OR name:{phrase(f'#{number}')}")
        ids = {hit["id"] for hit in hits if hit["name"].removeprefix("#").casefold() == number.casefold()}
        if len(ids) > 1:
            raise ServiceError(Upstream.SHOP, "has several orders with this number", final=True)
        return _read(reads, ids.pop()) if ids else None

    def orders(self, *, customer_id: str | None = None, email: str | None = None) -> list[Record]:
        reads = Reads(self._admin)
        if customer_id and _ID.fullmatch(customer_id):
            hits = paging.search(reads, f"customer_id:{customer_id}")
            own = (hit for hit in hits if hit["customer"] and short_id(hit["customer"]) == customer_id)
        elif email and not customer_id:
            hits = paging.search(reads, f"email:{phrase(email)}")
            own = (hit for hit in hits if (hit["email"] or "").casefold() == email.casefold())
        else:
            return []
        return [found for hit in islice(own, _LATEST_ORDERS) if (found := _read(reads, hit["id"]))]

    def refund(
        self,
        order: Order,
        *,
        key: str,
        amount: Decimal,
        claims: Sequence[Claim],
        split: Mapping[str, Decimal],
    ) -> Record:
        """The same arguments always send the same variables, as Shopify demands of a repeated key.

        It names no line items, so nothing is restocked.
        """
        parts = dict(split) or ({order.payment.id: amount} if order.payment.id else {})
        if sum(parts.values()) != amount:
            raise Refused("nothing says which of the order's payments the sum goes back to")
        order_id, reads = global_id("Order", order.id), Reads(self._admin)
        found = reads.query(queries.GATEWAYS, id=order_id)["order"]
        gateways = {short_id(one): one["gateway"] for one in found["transactions"]} if found else {}
        if lacking := [parent for parent in parts if not gateways.get(parent)]:
            raise Refused(f"the order has no payment {lacking[0]} with a gateway")
        refund = {
            "orderId": order_id,
            "currency": order.currency,
            "note": notes.write(key, claims, longest=_LONGEST_NOTE),
            "notify": False,
            "transactions": [
                {
                    "orderId": order_id,
                    "parentId": global_id("OrderTransaction", parent),
                    "gateway": gateways[parent],
                    "kind": "REFUND",
                    "amount": f"{exact(part, order.currency):f}",
                }
                for parent, part in sorted(parts.items())
                if part
            ],
        }
        return _made(reads, self._admin.mutate(queries.REFUND, input=refund, key=key)["refundCreate"])

    def check(self) -> str:
        access = Reads(self._admin).query(queries.ACCESS)
        granted = {scope["handle"] for scope in access["currentAppInstallation"]["accessScopes"]}
        granted |= {scope.replace("write_", "read_") for scope in granted}
        if lacking := [scope for scope in _SCOPES if scope not in granted]:
            raise ServiceError(Upstream.SHOP, f"token lacks {', '.join(lacking)}", status=403, final=True)
        reach = "all orders" if "read_all_orders" in granted else "only the last 60 days' orders"
        return f"{access['shop']['name']} answers API {API_VERSION}; the token can refund, and read {reach}"


def _read(reads: Reads, order_id: str) -> Record | None:
    record = paging.whole_order(reads, order_id)
    return record and mapping.order(record)


def _made(reads: Reads, payload: Record) -> Record:
    if refund := payload["refund"]:
        try:
            paging.complete(reads, refund, queries.REFUND_TRANSACTIONS)
        except ServiceError:
            raise ServiceError(Upstream.SHOP, "showed only part of the refund", unknown=True) from None
        return transactions.refund(refund)
    said = "; ".join(error["message"] for error in payload["userErrors"])
    if not said or _KEY_IN_USE.search(said):
        raise ServiceError(
            Upstream.SHOP, "neither made nor refused the refund", unknown=True, explanation=said
        )
    raise Refused(said)
