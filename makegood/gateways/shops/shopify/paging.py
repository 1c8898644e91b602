"""Reads whole records: each connection in them becomes a plain list of all its nodes."""

from collections.abc import Iterator
from typing import Any

from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.shops.shopify import queries
from makegood.gateways.shops.shopify.calls import Reads
from makegood.gateways.shops.shopify.queries import Connection

Record = dict[str, Any]


def search(reads: Reads, text: str) -> Iterator[Record]:
    """Newest first. Shopify's search is loose, so the caller must check each order."""
    page = reads.query(queries.SEARCH, search=text)["orders"]
    yield from page["nodes"]
    while after := _next(page):
        page = reads.query(queries.SEARCH, search=text, after=after)["orders"]
        yield from page["nodes"]


def whole_order(reads: Reads, order_id: str) -> Record | None:
    order: Record | None = reads.query(queries.ORDER, id=order_id)["order"]
    if order is None:
        return None
    order["agreements"] = list(_agreements(reads, order))
    for refund in order["refunds"]:
        complete(reads, refund, queries.REFUND_TRANSACTIONS)
    for fulfillment in order["fulfillments"]:
        complete(reads, fulfillment, queries.PARCEL_ITEMS)
    order["returnedItems"] = [] if order["returnStatus"] == "NO_RETURN" else _returned_items(reads, order)
    return order


def complete(reads: Reads, owner: Record, connection: Connection) -> list[Record]:
    def fetch(after: str | None) -> Any:
        return reads.query(connection.more, id=owner["id"], after=after)["node"][connection.field]

    page = owner.get(connection.field) or fetch(None)
    nodes = list(page["nodes"])
    while after := _next(page):
        page = fetch(after)
        nodes += page["nodes"]
    owner[connection.field] = nodes
    return nodes


def _returned_items(reads: Reads, order: Record) -> list[Record]:
    return [
        item
        for one in complete(reads, order, queries.RETURNS)
        for parcel in complete(reads, one, queries.RETURN_PARCELS)
        for item in complete(reads, parcel, queries.RETURNED_ITEMS)
    ]


def _agreements(reads: Reads, order: Record) -> Iterator[Record]:
    page, previous = order["agreements"], None
    while True:
        for edge in page["edges"]:
            yield edge["node"] | {"sales": _sales(reads, order["id"], edge["node"], previous)}
            previous = edge["cursor"]
        if not (after := _next(page)):
            return
        page = reads.query(queries.MORE_AGREEMENTS, id=order["id"], after=after)["order"]["agreements"]


def _sales(reads: Reads, order_id: str, agreement: Record, previous: str | None) -> list[Record]:
    page = agreement["sales"]
    sales = list(page["nodes"])
    while after := _next(page):
        found = reads.query(queries.MORE_SALES, id=order_id, previous=previous, after=after)
        again = found["order"]["agreements"]["nodes"]
        if [one["id"] for one in again] != [agreement["id"]]:
            raise ServiceError(Upstream.SHOP, "changed the order while it was read")
        page = again[0]["sales"]
        sales += page["nodes"]
    return sales


def _next(page: Record) -> str | None:
    return str(page["pageInfo"]["endCursor"]) if page["pageInfo"]["hasNextPage"] else None
