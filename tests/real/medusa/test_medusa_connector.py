"""What the connector reads from a real Medusa, and what it sends."""

from decimal import Decimal

import pytest

from makegood.gateways.errors import ServiceError
from makegood.gateways.shops.connected import ConnectedShop
from makegood.gateways.shops.medusa import connector
from makegood.settings.environment import ShopAccess
from support.conformance import conformance, not_ok
from support.medusa.store import cents, new_address


def refund(shop, order, amount, key="key", split=None):
    return shop.refund(order, key=key, amount=Decimal(amount), claims=(), split=split or {})


def parcels(order):
    skus = {line.id: line.sku for line in order.items}
    return [
        (one.status, {skus[item.id]: item.quantity for item in one.items}) for one in order.delivery.parcels
    ]


def fields_at_fault(order):
    return [fault.partition(":")[0] for fault in order.faults]


def test_it_passes_the_conformance_suite(store, access):
    order = store.delivered({"jacket": 1, "socks": 2}, country="us", customer=store.sign_up(new_address()))
    assert not_ok(conformance(order.number, **access)) == {}
    assert order.refunded() == [1, 1, 1]


def test_without_keys_it_passes_the_rest_of_the_suite_and_sends_none(store, access):
    order = store.delivered({"jacket": 1})
    skipped = dict.fromkeys(("customer", "same-key", "concurrent"), "skipped")
    assert not_ok(conformance(order.number, shop_idempotent=False, **access)) == skipped
    assert [made["idempotency_key"] for made in order.payments()[0]["refunds"]] == [None, None]


def test_a_number_is_found_behind_pages_of_orders_that_only_mention_it(store, shop, monkeypatch):
    number = int(store.checkout({"shirt": 1}).number) + 3
    for _ in range(2):
        store.checkout({"shirt": 1}, email=f"{number}-{number}00-{new_address()}")
    wanted = store.checkout({"shirt": 1})
    monkeypatch.setattr(connector, "_PAGE", 1)
    monkeypatch.setattr(connector, "_MOST_PAGES", 100)

    assert shop.order(f"#{number}").id == wanted.id
    assert shop.order(f"{number}00") is None
    monkeypatch.setattr(connector, "_MOST_PAGES", 2)
    with pytest.raises(ServiceError, match="too many orders"):
        shop.order(str(number))


def test_an_address_lists_its_own_orders_newest_first(store, shop):
    email = f"a_{new_address()}"
    first, _, second = (store.checkout({"shirt": 1}, email=one) for one in (email, f"jo{email}", email))
    assert [order.id for order in shop.orders(email=email.upper())] == [second.id, first.id]


def test_the_status_and_the_parcels_follow_the_fulfilments_and_a_kit_counts_as_one(store, shop):
    order = store.checkout({"chair": 3, "shirt": 1})
    statuses = []

    def look():
        statuses.append(shop.order(order.id).status)

    store.post(f"{order.pack({'chair': 2})}/cancel")
    look()
    first = order.ship({"chair": 1, "shirt": 1})
    look()
    assert parcels(shop.order(order.id)) == [
        ("in_transit", {"chair": 1, "shirt": 1}),
        ("preparing", {"chair": 2}),
    ]
    order.deliver({"chair": 2})
    look()
    assert parcels(shop.order(order.id)) == [
        ("in_transit", {"chair": 1, "shirt": 1}),
        ("delivered", {"chair": 2}),
    ]
    store.post(f"{first}/mark-as-delivered")
    look()
    assert statuses == ["pending", "partially_shipped", "shipped", "delivered"]


def test_an_order_that_was_closed_but_never_shipped_has_no_known_status(store, shop):
    order = store.checkout({"shirt": 1})
    store.post(f"orders/{order.id}/complete")
    read = shop.order(order.id)
    assert (read.status, fields_at_fault(read)) == ("unknown", ["status"])


def test_a_return_leaves_the_line_at_what_was_paid_and_counts_only_once_it_is_received(store, shop):
    order = store.delivered({"socks": 3, "jacket": 1}, country="us", codes=["TENTH"])
    before = shop.order(order.id)
    order.take_back({"socks": 1})
    order.take_back({"jacket": 1}, receive=False)

    after = shop.order(order.id)
    assert {line.sku: line.returned for line in after.items} == {"socks": 1, "jacket": 0}
    assert {line.sku: line.total for line in after.items} == {line.sku: line.total for line in before.items}
    assert (after.total_paid, after.faults) == (cents(order.bought["total"]), ())


def test_a_total_that_was_rounded_up_can_be_refunded_whole_and_no_cent_more(store, shop):
    order = store.checkout({"socks": 2}, country="us")
    read = shop.order(order.id)
    assert order.bought["total"] < read.total_paid == cents(order.bought["total"])

    refund(shop, read, read.total_paid)
    with pytest.raises(ServiceError) as refusal:
        refund(shop, read, "0.01", key="another")
    assert (refusal.value.final, order.refunded()) == (True, [read.total_paid])
    assert refusal.value.explanation == "You are not allowed to refund more than the captured amount"


def test_of_two_payments_one_is_refunded_and_both_at_once_are_refused(store, shop):
    order = store.checkout({"jacket": 1})
    order.edit(add="shirt")
    order.pay_the_rest()
    read = shop.order(order.id)
    ids = {part.amount: part.id for part in read.payments}
    assert (ids.keys(), read.total_paid, read.faults) == ({Decimal("84.90"), 40}, Decimal("124.90"), ())

    for split in ({}, dict.fromkeys(ids.values(), Decimal(5))):
        with pytest.raises(ServiceError) as refusal:
            refund(shop, read, 10, split=split)
        assert refusal.value.final
        assert "several payments" in refusal.value.explanation
    refund(shop, read, 10, split={ids[40]: Decimal(10)})
    assert {part.amount: part.refunded for part in shop.order(order.id).payments} == {
        Decimal("84.90"): 0,
        40: 10,
    }


def test_a_payment_that_is_not_captured_was_not_paid(store, shop):
    read = shop.order(store.checkout({"shirt": 1}, capture=False).id)
    assert read.total_paid == 0
    assert read.faults == ("payments: 44.90 EUR is authorised, but only 0.00 EUR has been captured",)


def test_an_edit_that_nobody_paid_for_is_a_fault(store, shop):
    order = store.checkout({"shirt": 1})
    order.edit(add="socks")
    fault = "total_paid: the order comes to 54.89 EUR, but 44.90 EUR has been captured"
    assert shop.order(order.id).faults == (fault,)


@pytest.mark.parametrize(("kind", "more"), [("claims", {"type": "replace"}), ("exchanges", {})])
def test_a_claim_or_an_exchange_is_a_fault_of_its_own_order_until_it_is_dropped(store, shop, kind, more):
    email = new_address()
    order, _ = (store.delivered({"shirt": 1}, email=email) for _ in range(2))
    opened = store.post(kind, order_id=order.id, **more)[kind.removesuffix("s")]
    assert [fields_at_fault(one) for one in shop.orders(email=email)] == [[], [kind]]

    store.delete(f"{kind}/{opened['id']}/request")
    assert shop.order(order.id).faults == ()


def test_a_credit_line_is_a_fault_unless_a_refund_made_it(store, shop):
    order = store.delivered({"shirt": 1})
    reason = store.make("refund-reasons", label="Sorry", code=order.id)["id"]
    store.post(f"payments/{order.payments()[0]['id']}/refund", amount=5, refund_reason_id=reason)
    assert (len(order.now()["credit_lines"]), shop.order(order.id).faults) == (1, ())

    order.take_back({"shirt": 1})
    store.post(f"orders/{order.id}/credit-lines", amount=-3, reference="store-credit", reference_id="1")
    assert fields_at_fault(shop.order(order.id)) == ["credit_lines"]


@pytest.mark.parametrize(
    ("setting", "suffix", "status"), [("shop_token", "x", 401), ("shop_url", "/app", 404)]
)
def test_a_wrong_key_or_address_is_no_jobs_fault_and_no_missing_order(access, setting, suffix, status):
    shop = ConnectedShop(ShopAccess(**access | {setting: access[setting] + suffix}))
    with pytest.raises(ServiceError) as failure:
        shop.order("1")
    assert (failure.value.status, failure.value.fleet_wide, failure.value.final) == (status, True, False)
