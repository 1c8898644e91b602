"""What the tests' real Medusa cannot be made to send. tests/real/medusa has the rest."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from makegood.domain.errors import ConfigError
from makegood.domain.orders import Order
from makegood.gateways.errors import ServiceError
from makegood.gateways.shops.medusa import Medusa, mapping
from makegood.sandbox.server import Response, Server, encode
from support.orders import single


def record(total=40, payment=None, detail=None, **changes):
    """An order of one jacket, paid and not yet packed."""
    counts = dict.fromkeys(("fulfilled_quantity", "return_received_quantity", "return_dismissed_quantity"), 0)
    item = {
        "id": "ordli_1",
        "title": "Jacket",
        "product_title": None,
        "variant_title": None,
        "variant_sku": None,
    }
    item |= {"quantity": 1, "unit_price": 40, "total": total, "detail": counts | (detail or {})}
    item |= {"return_received_total": 0, "return_dismissed_total": 0} | changes.pop("item", {})
    paid = {"id": "pay_1", "provider_id": "pp_system_default", "amount": 40, "canceled_at": None}
    paid |= {"captures": [{"amount": 40}], "refunds": []} | (payment or {})
    return {
        "id": "order_1",
        "display_id": 7,
        "status": "pending",
        "currency_code": "eur",
        "created_at": "2026-03-01T10:00:00.000Z",
        "email": None,
        "customer_id": None,
        "items": [item],
        "shipping_total": 0,
        "credit_lines": [],
        "fulfillments": [],
        "payment_collections": [{"payments": [paid]}],
    } | changes


def read(**changes):
    return Order.model_validate(mapping.order(record(**changes), {}))


class Answering(Server):
    """Gives every request the same answer."""

    def __init__(self, status, body):
        self._response, self.requests = Response(status, encode(body)), []
        super().__init__(0)

    def _answer(self, incoming):
        self.requests.append(incoming)
        return self._response

    def _error(self, status, message):
        return self._response


def failure_of_a_refund(server, amount="40"):
    order = Order.model_validate(single("order_1", "40.00", payment={"id": "pay_1"}))
    medusa = Medusa(url=server.url, token="sk_1", timeout=30)
    with pytest.raises(ServiceError) as failure:
        medusa.refund(order, key="key", amount=Decimal(amount), claims=(), split={})
    return failure.value


@pytest.mark.parametrize(
    ("provider", "data", "method"),
    [
        (
            "pp_stripe_stripe",
            {"payment_method": {"type": "card"}, "payment_method_types": ["card", "link"]},
            "card",
        ),
        ("pp_stripe_stripe", {"payment_method": "pm_1", "payment_method_types": ["card"]}, "card"),
        ("pp_stripe_stripe", {"payment_method": "pm_1", "payment_method_types": ["card", "klarna"]}, None),
        ("pp_stripe-ideal_stripe", {"payment_method_types": ["ideal"]}, "ideal"),
        ("pp_system_default", {"payment_method_types": ["card"]}, None),
    ],
)
def test_a_payment_is_by_card_only_where_stripe_says_so(provider, data, method):
    assert read(payment={"provider_id": provider, "data": data}).payment.method == method


@pytest.mark.parametrize(
    ("given", "minutes", "status"),
    [({"status": "pending"}, 1, "pending"), ({"status": "pending"}, 16, "unknown"), ({}, 16, "succeeded")],
)
def test_a_refund_that_medusa_left_pending_is_neither_paid_nor_under_way(given, minutes, status):
    when = (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()
    made = {"id": "ref_1", "amount": 5, "note": None, "updated_at": when} | given
    assert read(payment={"refunds": [made]}).refunds[0].status == status


def test_a_unit_that_came_back_damaged_was_paid_for_and_is_returned():
    order = read(total=0, detail={"return_dismissed_quantity": 1}, item={"return_dismissed_total": 40})
    assert (order.items[0].total, order.items[0].returned, order.faults) == (40, 1, ())


def test_a_doubles_noise_does_not_tip_half_a_cent():
    noisy = Decimal("39.99499999999999")
    assert read(total=noisy, payment={"amount": noisy, "captures": [{"amount": noisy}]}).total_paid == 40


def test_a_shops_own_number_replaces_medusas():
    assert (read().number, read(custom_display_id="WEB-7").number) == ("7", "WEB-7")


def test_two_orders_with_one_number_are_not_guessed_between():
    rows = [{"id": "order_1", "display_id": 7}, {"id": "order_2", "display_id": 8, "custom_display_id": "7"}]
    with Answering(200, {"orders": rows, "count": 2}) as server, pytest.raises(ServiceError, match="several"):
        Medusa(url=server.url, token="sk_1", timeout=30).order("7")


def test_a_medusa_that_is_too_old_for_keys_is_told_from_other_refusals():
    with Answering(400, {"message": "Invalid request: Unrecognized fields: 'idempotency_key'"}) as server:
        failure = failure_of_a_refund(server)
    assert (failure.final, len(server.requests)) == (True, 1)
    assert "MAKEGOOD_SHOP_IDEMPOTENT=false" in failure.explanation


def test_an_answer_that_lacks_our_refund_leaves_the_outcome_unknown():
    staffs = {"id": "ref_1", "amount": 40, "status": "succeeded", "note": "by hand"}
    with Answering(200, {"payment": {"refunds": [staffs]}}) as server:
        failure = failure_of_a_refund(server, "19.9")
    assert (failure.unknown, failure.final) == (True, False)
    assert server.requests[0].body.startswith(b'{"amount": 19.90,')
    assert json.loads(server.requests[0].body)["idempotency_key"] == "key"


def test_it_cannot_be_built_without_a_key():
    with pytest.raises(ConfigError, match="MAKEGOOD_SHOP_TOKEN"):
        Medusa(url="http://127.0.0.1", token=None, timeout=1)
