"""The least that an order service must do to speak the shop protocol of docs/connectors.md.

Run it with a port: python examples/order_service.py 8001
It has one order, which came 35 minutes late, and it forgets its refunds when it stops.
"""

import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, Header, HTTPException
from pydantic import BaseModel

app = FastAPI()
PROMISED = datetime.now(UTC) - timedelta(hours=2)
ORDERS: dict[str, dict[str, Any]] = {
    "A-1002": {
        "id": "A-1002",
        "number": "1002",
        "customer_id": "c-7",
        "customer": {"name": "Example Customer", "email": "customer@example.com"},
        "status": "delivered",
        "currency": "THB",
        "placed_at": (PROMISED - timedelta(minutes=45)).isoformat(),
        "payment": {"method": "card"},
        "items": [
            {"id": "pad-thai", "name": "Pad Thai", "quantity": 1, "unit_price": "120.00"},
            {"id": "tom-yum", "name": "Tom Yum", "quantity": 1, "unit_price": "120.00"},
        ],
        "delivery_fee": "30.00",
        "total_paid": "270.00",
        "refunds": [],
    }
}
# In a database, save the key and its refund in one transaction, and keep the key for 24 hours or more.
BY_KEY: dict[str, dict[str, Any]] = {}


class NewRefund(BaseModel):
    amount: Decimal
    currency: str
    reference: str
    claims: list[dict[str, Any]]


@app.get("/orders/{order_id}")
async def get_order(order_id: str) -> dict[str, Any]:
    for order in ORDERS.values():
        if order_id in (order["id"], order["number"]):
            return order
    raise HTTPException(404)


@app.get("/orders")
async def list_orders(customer_id: str = "", email: str = "") -> dict[str, Any]:
    """Optional."""
    theirs = [
        order
        for order in ORDERS.values()
        if order["customer_id"] == customer_id or order["customer"]["email"] == email.lower()
    ]
    return {"orders": sorted(theirs, key=lambda order: order["placed_at"], reverse=True)}


@app.get("/orders/{order_id}/delivery")
async def get_delivery_status(order_id: str) -> dict[str, str]:
    await get_order(order_id)
    late = PROMISED + timedelta(minutes=35)
    return {"status": "delivered", "promised_at": PROMISED.isoformat(), "delivered_at": late.isoformat()}


@app.post("/orders/{order_id}/refunds")
async def issue_refund(
    order_id: str, new: NewRefund, idempotency_key: Annotated[str, Header()]
) -> dict[str, Any]:
    order = await get_order(order_id)
    if idempotency_key not in BY_KEY:
        refunded = sum(Decimal(refund["amount"]) for refund in order["refunds"])
        if new.currency != order["currency"] or refunded + new.amount > Decimal(order["total_paid"]):
            raise HTTPException(422, "more than is left on the order")
        # Here you would call your payment provider, with the same key.
        refund = {"id": f"re_{len(BY_KEY) + 1}", "status": "succeeded", **new.model_dump(mode="json")}
        order["refunds"].append(refund)
        BY_KEY[idempotency_key] = refund
    return BY_KEY[idempotency_key]


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
