"""A Medusa order's fulfilments as parcels, and the status that they give the order."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from makegood.domain.statuses import DeliveryStatus, OrderStatus
from makegood.gateways.shops.protocol import Json


def read_delivery(record: Json) -> Json:
    """Medusa promises no time of arrival. What is not yet packed is one more parcel, still being prepared."""
    fulfilments = sorted(
        (one for one in record["fulfillments"] if not one["canceled_at"]), key=lambda one: one["id"]
    )
    everywhere = _pieces(fulfilments)
    parcels = [_parcel(fulfilment, everywhere, record["items"]) for fulfilment in fulfilments]
    unpacked = [
        {"id": line["id"], "quantity": left}
        for line in record["items"]
        if (left := line["quantity"] - line["detail"]["fulfilled_quantity"]) > 0
    ]
    if unpacked or not parcels:
        parcels.append({"status": DeliveryStatus.PREPARING, "items": unpacked})
    statuses = {parcel["status"] for parcel in parcels}
    status = statuses.pop() if len(statuses) == 1 else DeliveryStatus.IN_TRANSIT
    arrived = (
        max(parcel["delivered_at"] for parcel in parcels) if status is DeliveryStatus.DELIVERED else None
    )
    return {"status": status, "delivered_at": arrived, "parcels": parcels}


def read_status(record: Json, delivery: Json) -> OrderStatus:
    """Medusa's own status stays `pending` all the way to the customer's door."""
    if record["status"] == "canceled":
        return OrderStatus.CANCELLED
    statuses = {parcel["status"] for parcel in delivery["parcels"]}
    has_left = DeliveryStatus.PREPARING not in statuses
    # An order that staff closed without shipping it in Medusa may or may not have been sent.
    if record["status"] not in (("pending", "completed", "archived") if has_left else ("pending",)):
        return OrderStatus.UNKNOWN
    if has_left:
        return OrderStatus.DELIVERED if statuses == {DeliveryStatus.DELIVERED} else OrderStatus.SHIPPED
    return OrderStatus.PENDING if len(statuses) == 1 else OrderStatus.PARTIALLY_SHIPPED


def _parcel(fulfilment: Json, everywhere: Counter[str], lines: Sequence[Json]) -> Json:
    # A fulfilment counts pieces of stock, such as four legs for one chair. Its share of them gives the units.
    here = _pieces([fulfilment])
    items = [
        {
            "id": line["id"],
            "quantity": Decimal(line["detail"]["fulfilled_quantity"]) * pieces / everywhere[line["id"]],
        }
        for line in lines
        if (pieces := here[line["id"]])
    ]
    if fulfilment["delivered_at"]:
        return {
            "status": DeliveryStatus.DELIVERED,
            "delivered_at": fulfilment["delivered_at"],
            "items": items,
        }
    return {
        "status": DeliveryStatus.IN_TRANSIT if fulfilment["shipped_at"] else DeliveryStatus.PREPARING,
        "items": items,
    }


def _pieces(fulfilments: Sequence[Json]) -> Counter[str]:
    pieces: Counter[str] = Counter()
    for fulfilment in fulfilments:
        for item in fulfilment["items"]:
            pieces[item["line_item_id"]] += item["quantity"]
    return pieces
