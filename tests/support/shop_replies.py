"""A sound reply of each kind of shop, and all that a job does with a reply before it acts."""

from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from makegood.domain.book import Book, Entry
from makegood.domain.decide import decide
from makegood.domain.decisions import Situation
from makegood.domain.gathering import delivery_times, earlier_refund
from makegood.domain.orders import Claim
from makegood.domain.progress import OrderSeen
from makegood.gateways.errors import ServiceError
from makegood.gateways.shops import notes, routes
from makegood.gateways.shops.connected import ConnectedShop
from makegood.gateways.shops.medusa import mapping as medusa
from makegood.gateways.shops.shopify import mapping as shopify
from makegood.settings.environment import ShopAccess
from makegood.store.jobs.records import stored
from support.cases import SHIPPED
from support.orders import ago, dinner, line
from support.shopify.records import delivered

ZONE = ZoneInfo("Asia/Bangkok")


def _of_routes():
    times = {"promised_at": ago(hours=6), "delivered_at": ago(hours=4)}
    claims = [{"reason": "damaged", "items": [{"id": "b", "quantity": 1}]}]
    refund = {"id": "re_1", "amount": "40.00", "status": "succeeded", "reference": "r", "claims": claims}
    parcel = {"status": "delivered", "items": [{"id": "a", "quantity": 2}, {"id": "b"}], **times}
    first = line("a", "50.00", 2) | {
        "sku": "A",
        "discount": "10.00",
        "tax": "0",
        "total": "90.00",
        "returned": 0,
    }
    order = dinner(
        "1044",
        number="#1044",
        customer={"name": "Test Customer", "email": "customer@example.com"},
        locale="th",
        placed_at=ago(hours=8),
        items=[first, line("b", "40.00")],
        payments=[{"id": "p", "method": "card", "amount": "165.00", "refunded": "40.00"}],
        dispute={"status": "won"},
        refunds=[refund | {"currency": "THB", "created_at": ago(hours=1), "status_reason": "ok"}],
        discount="10.00",
        tax="0",
        tax_included=False,
        tip="5.00",
        total_paid="165.00",
        delivery_discount="0",
        delivery_tax="0",
    )
    return {"order": order, "delivery": {"status": "delivered", "parcels": [parcel], **times}}


def _of_medusa():
    detail = {"fulfilled_quantity": 2, "return_received_quantity": 0, "return_dismissed_quantity": 0}
    item = {"id": "a", "title": "Mug", "product_title": "Mug", "variant_title": "Red", "variant_sku": "A"}
    item |= {"quantity": 2, "unit_price": 20, "total": 40, "detail": detail}
    item |= {"return_received_total": 0, "return_dismissed_total": 0}
    note = notes.write("mg_1", [Claim(reason="late")], longest=500)
    refund = {
        "id": "ref_1",
        "amount": 5,
        "status": "succeeded",
        "note": note,
        "refund_reason": {"label": "x"},
    }
    payment = {"id": "pay_1", "provider_id": "pp_stripe_stripe", "amount": 45, "canceled_at": None}
    payment |= {"data": {"payment_method_types": ["card"]}, "captures": [{"amount": 45}]}
    payment["refunds"] = [refund | {"created_at": ago(hours=1), "updated_at": ago(hours=1)}]
    parcel = {"id": "ful_1", "canceled_at": None, "shipped_at": ago(hours=6), "delivered_at": ago(hours=4)}
    return {
        "id": "order_1",
        "display_id": 1044,
        "status": "pending",
        "currency_code": "eur",
        "locale": "de",
        "created_at": ago(hours=8),
        "email": "customer@example.com",
        "customer_id": "cus_1",
        "customer": {"has_account": True, "first_name": "Test", "last_name": "Customer"},
        "items": [item],
        "shipping_total": 5,
        "credit_lines": [{"reference": "payment_collection", "amount": 5}],
        "fulfillments": [parcel | {"items": [{"line_item_id": "a", "quantity": 2}]}],
        "payment_collections": [{"payments": [payment]}],
    }


def _of_shopify():
    order = delivered(returnedItems=[])
    note = notes.write("mg_1", [Claim(reason="late")], longest=500)
    order.refund((order["transactions"][0], "6.0", "SUCCESS"), note=note)
    return _plain(order)


def _plain(value):
    """As JSON would give it: nothing is shared, and there is only what the connector asks for."""
    if isinstance(value, dict):
        return {name: _plain(one) for name, one in value.items() if name != "shopMoney"}
    return [_plain(one) for one in value] if isinstance(value, list) else value


SOUND = {"routes": _of_routes(), "medusa": _of_medusa(), "shopify": _of_shopify()}
_SHOP = ConnectedShop(ShopAccess(shop_url="http://127.0.0.1:1", shop_timezone=ZONE.key), SHIPPED)


def decisions_on(kind, reply):
    """What each claim comes to. None if the reply is refused, as a job would refuse it."""
    _SHOP.delivery_is_separate = kind == "routes"
    _SHOP.connector = SimpleNamespace(
        order=lambda _: {
            "routes": lambda: routes._record(reply["order"]),
            "medusa": lambda: medusa.order(reply, {}),
            "shopify": lambda: shopify.order(reply),
        }[kind](),
        delivery=lambda _: routes._record(reply["delivery"]),
    )
    try:
        order = _SHOP.order("1044")
        delivery = _SHOP.delivery(order)
    except ServiceError as error:
        str(error).encode(), error.explanation.encode()
        return None

    now = datetime.now(UTC)
    book = Book().merging(order.refunds, now)
    seen = OrderSeen.of(order, book)
    assert OrderSeen.model_validate_json(stored(seen)) == seen
    assert tuple(Entry.model_validate_json(stored(entry)) for entry in book.entries) == book.entries
    order.customer_key, order.has_address("customer@example.com")
    for refund in order.refunds:
        earlier_refund(refund.id, order, book, now, ZONE)
    if delivery:
        delivery_times(order, delivery, now, ZONE)

    first = {"id": order.items[0].id or "a"} if order.items else {"id": "a"}
    claims = (Claim(reason="damaged", items=[first]), Claim(reason="late"), Claim(reason="not_delivered"))
    case = {"order": order, "delivery": delivery, "book": book, "accepted_at": now, "now": now}
    decisions = [decide(Situation(claims=(claim,), **case), SHIPPED) for claim in claims]
    for decision in decisions:
        type(decision).model_validate_json(stored(decision))
        if decision.ruling == "pay":
            assert Decimal(0) < decision.amount <= seen.left
    return decisions
