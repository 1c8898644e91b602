"""Orders and jobs for tests, as plain JSON."""

import json
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

WRITTEN_AT = datetime(2026, 12, 25, 12, tzinfo=UTC)
PAD_THAI = [{"id": "pad-thai", "quantity": 1}]
TOM_YUM = [{"id": "tom-yum", "quantity": 1}]


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).isoformat()


def line(item_id, price, quantity=1, name=None):
    name = name or item_id.replace("-", " ").title()
    return {"id": item_id, "name": name, "quantity": quantity, "unit_price": price}


def dinner(order_id="A-1002", **changes):
    """Two dishes of 120 THB and a delivery fee of 30, delivered and paid by card."""
    return {
        "id": order_id,
        "customer_id": f"c-{order_id}",
        "status": "delivered",
        "currency": "THB",
        "payment": {"method": "card"},
        "items": [line("pad-thai", "120.00"), line("tom-yum", "120.00")],
        "delivery_fee": "30.00",
        "total_paid": "270.00",
        "refunds": [],
    } | changes


def single(order_id, total, currency="USD", **changes):
    """One item, for the whole total."""
    return (
        dinner(order_id, currency=currency, items=[line("thing", total)], delivery_fee="0", total_paid=total)
        | changes
    )


def delivered(minutes_late):
    promised = datetime.now(UTC) - timedelta(hours=5)
    arrived = promised + timedelta(minutes=minutes_late)
    return {"status": "delivered", "promised_at": promised.isoformat(), "delivered_at": arrived.isoformat()}


def on_its_way(minutes_late):
    return {"status": "in_transit", "promised_at": ago(minutes=minutes_late), "delivered_at": None}


def missing(job_id="job", order_id="A-1002", **changes):
    return {"id": job_id, "order_id": order_id, "reason": "missing_items", "items": PAD_THAI} | changes


def goodwill(job_id, order_id, amount, currency="USD"):
    return {"id": job_id, "order_id": order_id, "reason": "goodwill", "amount": amount, "currency": currency}


def words(message, job_id="job", order_id="A-1002", **changes):
    return {"id": job_id, "order_id": order_id, "message": message} | changes


def outside_data(name):
    if not (folder := os.environ.get("MAKEGOOD_TEST_DATA")):
        pytest.skip("MAKEGOOD_TEST_DATA is not set")
    return [json.loads(row) for row in (Path(folder) / name).read_text("utf-8").splitlines()]


def as_of_now(row):
    """Times move by as much as has passed since the row was written, and dates by the whole days of it."""
    now = datetime.now(UTC)

    def moved(found):
        written = datetime.fromisoformat(found[0])
        if "T" in found[0]:
            return (written + (now - WRITTEN_AT)).isoformat()
        return (written.date() + timedelta(days=(now.date() - WRITTEN_AT.date()).days)).isoformat()

    def by_days(found):
        return moved(re.match(r"[\d-]+", found[0])) + found[0][10:]

    # A time beside a date must stay on its day.
    has_dates = re.search(r'"\d{4}-\d\d-\d\d"', text := json.dumps(row))
    return json.loads(re.sub(r"\d{4}-\d\d-\d\d(T[\d:]+Z?)?", by_days if has_dates else moved, text))
