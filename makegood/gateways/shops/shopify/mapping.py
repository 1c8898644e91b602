"""A Shopify order, in the shape of the shop protocol."""

from makegood.domain.statuses import DeliveryStatus, OrderStatus
from makegood.gateways.shops.shopify.paging import Record
from makegood.gateways.shops.shopify.queries import short_id
from makegood.gateways.shops.shopify.sales import priced_parts
from makegood.gateways.shops.shopify.transactions import money_moved

# No carrier reports on these, so Shopify never learns that they arrived, and they must never look overdue.
_UNTRACKED = ("FULFILLED", "MARKED_AS_FULFILLED")
# Any other word, such as `attempted_delivery`, is passed on: the policy maps it, or a person decides.
_PARCEL_STATUSES = {
    **dict.fromkeys(
        ("SUBMITTED", "CONFIRMED", "LABEL_PURCHASED", "LABEL_PRINTED", "LABEL_VOIDED"),
        DeliveryStatus.PREPARING.value,
    ),
    **dict.fromkeys(
        ("CARRIER_PICKED_UP", "IN_TRANSIT", "DELAYED", "OUT_FOR_DELIVERY"), DeliveryStatus.IN_TRANSIT.value
    ),
    **dict.fromkeys(("DELIVERED", "PICKED_UP"), DeliveryStatus.DELIVERED.value),
    "FAILURE": DeliveryStatus.FAILED.value,
    **dict.fromkeys(_UNTRACKED, DeliveryStatus.IN_TRANSIT.value),
}
_NEVER_SENT = ("CANCELLED", "ERROR", "FAILURE")
_AWAITS_SHIPPING = (
    "UNFULFILLED",
    "PARTIALLY_FULFILLED",
    "OPEN",
    "PENDING_FULFILLMENT",
    "IN_PROGRESS",
    "ON_HOLD",
    "SCHEDULED",
    "REQUEST_DECLINED",
)
# A chargeback is prevented by giving the money back.
_LOST = {"LOST", "ACCEPTED", "CHARGE_REFUNDED", "PREVENTED"}


def order(record: Record) -> Record:
    faults: list[str] = []
    customer = record["customer"] or {}
    name = " ".join(filter(None, (customer.get("firstName"), customer.get("lastName"))))
    parcels = [_parcel(one) for one in record["fulfillments"] if one["status"] not in _NEVER_SENT]
    status = _status(record, parcels)
    return {
        "id": short_id(record),
        "number": record["name"],
        "customer_id": short_id(customer) if customer else None,
        "customer": {"name": name, "email": record["email"]},
        "status": status.value,
        "currency": record["presentmentCurrencyCode"],
        "locale": record["customerLocale"],
        "placed_at": record["processedAt"],
        "dispute": _dispute({one["status"] for one in record["disputes"]}),
        "delivery": _delivery(status, parcels),
        **priced_parts(record, faults),
        **money_moved(record, faults),
        "faults": faults,
    }


def _parcel(fulfillment: Record) -> Record:
    shown = fulfillment["displayStatus"] or "FULFILLED"
    return {
        "status": _PARCEL_STATUSES.get(shown, shown.lower()),
        "items": [
            {"id": short_id(item["lineItem"]), "quantity": item["quantity"]}
            for item in fulfillment["fulfillmentLineItems"]
        ],
        "promised_at": None if shown in _UNTRACKED else fulfillment["estimatedDeliveryAt"],
        "delivered_at": fulfillment["deliveredAt"],
    }


def _status(record: Record, parcels: list[Record]) -> OrderStatus:
    shown = record["displayFulfillmentStatus"]
    if record["cancelledAt"]:
        return OrderStatus.CANCELLED
    if shown in _AWAITS_SHIPPING:
        return OrderStatus.PARTIALLY_SHIPPED if parcels else OrderStatus.PENDING
    if shown != "FULFILLED" or not parcels:
        return OrderStatus.UNKNOWN
    arrived = all(parcel["status"] == DeliveryStatus.DELIVERED for parcel in parcels)
    return OrderStatus.DELIVERED if arrived else OrderStatus.SHIPPED


def _delivery(status: OrderStatus, parcels: list[Record]) -> Record:
    if not parcels:
        return {"status": DeliveryStatus.PREPARING.value}
    words = {parcel["status"] for parcel in parcels}
    agreed = len(words) == 1 and status is not OrderStatus.PARTIALLY_SHIPPED
    return {"status": words.pop() if agreed else DeliveryStatus.IN_TRANSIT.value, "parcels": parcels}


def _dispute(statuses: set[str]) -> Record | None:
    if statuses - _LOST - {"WON"}:
        return {"status": "open"}
    return {"status": "lost" if statuses & _LOST else "won"} if statuses else None
