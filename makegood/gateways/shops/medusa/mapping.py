"""Medusa's records in makegood's terms."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from makegood.domain.money import from_minor, nearest_minor, show
from makegood.domain.statuses import OrderStatus, RefundStatus
from makegood.gateways.shops import notes
from makegood.gateways.shops.medusa.parcels import read_delivery, read_status
from makegood.gateways.shops.protocol import Json

FIELDS = ",".join(
    (
        "id,display_id,custom_display_id,status,created_at,currency_code,locale,email,customer_id",
        "customer.has_account,customer.first_name,customer.last_name",
        "shipping_address.first_name,shipping_address.last_name",
        "total,shipping_total,shipping_tax_total,*items,*items.detail,*items.tax_lines",
        "*credit_lines,*fulfillments,*fulfillments.items",
        "*payment_collections.payments,*payment_collections.payments.captures",
        "*payment_collections.payments.refunds,payment_collections.payments.refunds.refund_reason.label",
    )
)
# After this long, Medusa itself no longer takes a pending refund to be under way.
_STALE = timedelta(minutes=15)


def order(record: Json, settlements: Mapping[str, Sequence[Json]]) -> Json:
    """`settlements` are Medusa's claims and exchanges by kind, and may include other orders'."""
    currency = record["currency_code"].upper()
    payments = [payment for one in record["payment_collections"] for payment in one["payments"]]
    captured = [_payment(payment, currency) for payment in payments if payment["captures"]]
    refunds = [one for payment in payments for one in payment["refunds"]]
    lines = [_line(item) for item in record["items"]]
    delivery = read_delivery(record)
    status = read_status(record, delivery)
    account = record.get("customer") or {}
    cost = _sum(lines, "total") + record["shipping_total"]
    delivery_tax = _without_noise(record.get("shipping_tax_total") or Decimal(0))
    return {
        "id": record["id"],
        "number": number(record),
        # Medusa makes a customer record for a guest too, but the guest never learns its id.
        "customer_id": record["customer_id"] if account.get("has_account") else None,
        "customer": {
            "name": _name(account) or _name(record.get("shipping_address")),
            "email": record["email"],
        },
        "status": status,
        "currency": currency,
        "locale": record.get("locale"),
        "placed_at": record["created_at"],
        "items": lines,
        "delivery_fee": _without_noise(record["shipping_total"]),
        # However the shop shows its prices, the lines' totals and the fee hold their tax.
        "tax_included": True,
        "tax": _sum(lines, "tax") + delivery_tax,
        "delivery_tax": delivery_tax,
        # The order's own total falls with every refund and return.
        "total_paid": _sum(captured),
        "payment": captured[0] if len(captured) == 1 else None,
        "payments": captured if len(captured) > 1 else (),
        "refunds": [refund(one) for one in sorted(refunds, key=lambda one: one["id"])],
        "delivery": delivery,
        "faults": [
            *_status_faults(record["status"], status),
            *_payment_faults(payments, cost, currency),
            *_credit_faults(record["credit_lines"], refunds, currency),
            *_settlement_faults(record["id"], settlements),
        ],
    }


def number(record: Json) -> str:
    return str(record.get("custom_display_id") or record["display_id"])


def refund(record: Json) -> Json:
    # Versions up to 2.21 have no status: they delete a refund that fails.
    status, reason = record.get("status", RefundStatus.SUCCEEDED), None
    if status == "pending" and datetime.now(UTC) - datetime.fromisoformat(record["updated_at"]) > _STALE:
        status = RefundStatus.UNKNOWN
        reason = "Medusa left it pending: it was cut short, or made before Medusa gave refunds a status"
    read = {"id": record["id"], "amount": record["amount"], "status": status, "status_reason": reason}
    read["created_at"] = record.get("created_at")
    return read | notes.read(record["note"])


def _line(item: Json) -> Json:
    product, variant = item["product_title"] or item["title"], item["variant_title"]
    is_only_variant = (variant or product).casefold() in (product.casefold(), "default variant")
    detail = item["detail"]
    # Medusa takes returned units out of a line's total. The "dismissed" ones came back damaged.
    paid = item["total"] + item["return_received_total"] + item["return_dismissed_total"]
    percent = _sum(item.get("tax_lines") or (), "rate")
    return {
        "id": item["id"],
        "sku": item["variant_sku"],
        "name": product if is_only_variant else f"{product} ({variant})",
        "quantity": item["quantity"],
        "unit_price": item["unit_price"],
        "total": _without_noise(paid),
        "tax": _without_noise(paid * percent / (100 + percent)),
        "returned": detail["return_received_quantity"] + detail["return_dismissed_quantity"],
    }


def _payment(payment: Json, currency: str) -> Json:
    """A capture may hold a fraction of a cent. Providers round it, and Medusa allows for that in a refund."""
    return {
        "id": payment["id"],
        "method": _method(payment),
        "amount": _rounded(_sum(payment["captures"]), currency),
        "refunded": _rounded(_sum(payment["refunds"]), currency),
    }


def _method(payment: Json) -> str | None:
    """Known only for Stripe, whose payment intent Medusa keeps as `data`."""
    if not payment["provider_id"].startswith("pp_stripe"):
        return None
    intent = payment.get("data") or {}
    used, offered = intent.get("payment_method"), intent.get("payment_method_types") or []
    if isinstance(used, Mapping):
        return used.get("type")
    return offered[0] if len(offered) == 1 else None


def _status_faults(word: str, status: OrderStatus) -> Iterator[str]:
    if status is OrderStatus.UNKNOWN:
        yield f"status: Medusa calls the order {word}, which does not tell whether all of it was shipped"


def _payment_faults(payments: Sequence[Json], cost: Decimal, currency: str) -> Iterator[str]:
    taken = _sum(capture for payment in payments for capture in payment["captures"])
    authorised = _sum(payment for payment in payments if not payment["canceled_at"])
    captured = f"{_shown(taken, currency)} has been captured"
    if _exceeds(authorised, taken, currency):
        yield f"payments: {_shown(authorised, currency)} is authorised, but only {captured}"
    # Medusa has no tips, so even a small surplus means that the order changed after it was paid.
    elif _exceeds(cost, taken, currency) or _exceeds(taken, cost, currency):
        yield f"total_paid: the order comes to {_shown(cost, currency)}, but {captured}"


def _credit_faults(credits: Sequence[Json], refunds: Sequence[Json], currency: str) -> Iterator[str]:
    """Medusa books a credit line for most refunds. Any other is a gift card, store credit or a write-off."""
    reasons = [one["refund_reason"]["label"] for one in refunds if one.get("refund_reason")]
    others = [line for line in credits if line["reference"] not in ("payment_collection", *reasons)]
    if others or _exceeds(_sum(credits), _sum(refunds), currency):
        credited = _shown(_sum(credits), currency)
        yield f"credit_lines: {credited} is credited to the order, and refunds do not explain it"


def _settlement_faults(order_id: str, settlements: Mapping[str, Sequence[Json]]) -> Iterator[str]:
    for kind, records in settlements.items():
        if ids := [one["id"] for one in records if one["order_id"] == order_id and not one["canceled_at"]]:
            yield f"{kind}: staff may have settled the complaint in Medusa, under {', '.join(ids)}"


def _name(person: Json | None) -> str | None:
    parts = (person["first_name"], person["last_name"]) if person else ()
    return " ".join(filter(None, parts)) or None


def _sum(records: Iterable[Json], field: str = "amount") -> Decimal:
    return sum((record[field] for record in records), Decimal(0))


def _without_noise(amount: Decimal) -> Decimal:
    """Medusa sends doubles, whose last digits could tip half a cent the wrong way."""
    return Decimal(f"{round(Decimal(amount), 9).normalize():f}")


def _rounded(amount: Decimal, currency: str) -> Decimal:
    return from_minor(nearest_minor(_without_noise(amount), currency), currency)


def _shown(amount: Decimal, currency: str) -> str:
    return show(_rounded(amount, currency), currency)


def _exceeds(more: Decimal, less: Decimal, currency: str) -> bool:
    """By more than rounding can explain."""
    return more - less >= from_minor(1, currency)
