"""How Shopify's orders are found and mapped."""

from decimal import Decimal as D

import pytest

from makegood.gateways.errors import ServiceError
from support.conformance import conformance, not_ok
from support.orders import ago
from support.shopify.records import StoreOrder, basket, customer, delivered, number_of


def lines(order):
    return {line.sku or line.name: (line.quantity, line.total) for line in order.items}


@pytest.mark.parametrize(
    "payments", [{"shopify_payments": "70.8"}, {"gift_card": "20", "shopify_payments": "50.8"}]
)
def test_the_connector_passes_the_conformance_suite(shopify, access, payments):
    order = shopify.add(basket().ship({"jacket": 1, "mug": 2}))
    for gateway, amount in payments.items():
        order.pay(amount, gateway)
    shopify.add(delivered("#1001", customer=order["customer"], processedAt=ago(days=30)))
    shopify.add(delivered("#10440", email="another.customer@example.com"))

    assert not_ok(conformance("1044", **access)) == {}
    assert len(shopify.store.refunded) == 3


def test_lines_are_given_at_what_was_paid_in_the_customer_s_currency(read):
    order = read(delivered())
    jacket = order.items[0]

    assert (order.number, order.currency, order.total_paid, order.locale) == (
        "1044",
        "EUR",
        D("70.80"),
        "en-GB",
    )
    assert lines(order) == {"jacket": (1, D("43.2")), "mug": (2, D("21.6"))}
    assert (jacket.unit_price, jacket.discount, jacket.tax) == (60, 24, D("7.2"))
    assert (order.delivery_fee, order.delivery_tax, order.tax, order.discount) == (5, 1, D("11.8"), 26)
    assert (order.payment.method, order.payments, order.faults) == ("card", (), ())


def test_tax_that_prices_include_is_not_added_again(read):
    sold = (
        StoreOrder(taxesIncluded=True).sell("jacket", 1, "60", "48", tax="8").charge("SHIPPING", "6", tax="1")
    )

    order = read(sold.pay("54"))

    assert (order.tax_included, order.items[0].discount, order.delivery_fee, order.tax) == (True, 12, 6, 9)


def test_a_tip_and_duties_count_towards_the_total_but_cannot_be_claimed(read):
    order = read(basket().charge("TIP", "3").charge("DUTY", "4.5").pay("78.3"))

    assert (order.tip, order.items[-1].name, order.items[-1].id, order.items[-1].total) == (
        3,
        "Duties",
        "",
        D("4.5"),
    )


def test_an_edit_changes_the_lines(read):
    edited = (
        basket()
        .agree("ORDER_EDIT")
        .sell("jacket", -1, "60", "-43.2", tax="-7.2")
        .sell("cap", 1, "8", "9.6", "1.6")
    )
    edited.sell("mug", 2, "10", "-1.2", tax="-0.2", actionType="UPDATE").sell(
        "mug", -1, "10", "-10.2", tax="-1.7"
    )
    edited.refund()

    order = read(edited.pay("25.8"))

    assert (lines(order), order.refunds) == ({"mug": (1, D("10.2")), "cap": (1, D("9.6"))}, ())


def test_no_figure_falls_when_staff_refund_a_line(shopify, shop):
    record = shopify.add(delivered())
    before = shop.order("1044")
    record.refund((record["transactions"][0], "43.2", "SUCCESS"), note="Torn sleeve")
    record.sell("jacket", -1, "60", "-43.2", tax="-7.2")

    after = shop.order("1044")

    assert (after.items, after.total_paid) == (before.items, before.total_paid)
    assert [(one.amount, one.status, one.reference, one.claims) for one in after.refunds] == [
        (D("43.2"), "succeeded", None, None)
    ]


@pytest.mark.parametrize(
    ("statuses", "status"),
    [
        (("SUCCESS", "SUCCESS"), "succeeded"),
        (("SUCCESS", "PENDING"), "pending"),
        (("AWAITING_RESPONSE", "PENDING"), "pending"),
        (("FAILURE", "ERROR"), "failed"),
        (("SUCCESS", "FAILURE"), "unknown"),
        (("UNKNOWN", "UNKNOWN"), "unknown"),
    ],
)
def test_a_refund_s_status_follows_its_transactions(read, statuses, status):
    record = basket().pay("20", "gift_card").pay("50.8")
    record.refund(*zip(list(record["transactions"]), ("4", "6"), statuses, strict=True))

    order = read(record)

    assert [(one.amount, one.status) for one in order.refunds] == [(10, status)]
    assert [(one.method, one.amount, one.refunded) for one in order.payments] == [
        ("gift_card", 20, 0 if statuses[0] == "FAILURE" else 4),
        ("card", D("50.8"), 0 if statuses[1] in ("FAILURE", "ERROR") else 6),
    ]


def test_a_refund_transaction_that_belongs_to_no_refund_still_counts(read):
    record = delivered()
    record.transact("REFUND", "5", parent=record["transactions"][0])

    assert [(one.amount, one.status) for one in read(record).refunds] == [(5, "succeeded")]


def test_only_money_that_was_taken_is_paid(read):
    record = basket()
    record.transact("SALE", "70.8", status="FAILURE")
    record.transact("VOID", "20", "gift_card", parent=record.transact("SALE", "20", "gift_card"))
    capture = record.transact("CAPTURE", "70.8", parent=record.transact("AUTHORIZATION", "70.8"))

    order = read(record)

    assert (order.total_paid, order.payment.id, order.payment.method) == (
        D("70.8"),
        number_of(capture),
        "card",
    )


def foreign_payment(record):
    record["transactions"][0]["amountSet"]["presentmentMoney"]["currencyCode"] = "USD"


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (
            lambda record: record.update(displayFinancialStatus="PENDING"),
            "total_paid: Shopify shows the payment as pending",
        ),
        (lambda record: record.transact("CHANGE", "1", "cash"), "total_paid: change"),
        (lambda record: record.agree("RETURN").sell("cap", 1, "8", "8"), "items: some were exchanged"),
        (lambda record: record.agree("UNKNOWN"), "items: the order was changed"),
        (lambda record: record.charge("UNKNOWN", "2"), "items: a charge of 2"),
        (lambda record: record["agreements"].clear(), "items: Shopify shows no sales"),
        (foreign_payment, "currency:"),
    ],
)
def test_what_is_unclear_is_named_as_a_fault(read, change, fault):
    change(record := delivered())

    assert [one[: len(fault)] for one in read(record).faults] == [fault]


@pytest.mark.parametrize(
    ("record", "status", "parcels"),
    [
        (basket(), "pending", []),
        (basket(cancelledAt=ago(days=1)), "cancelled", []),
        (basket(displayFulfillmentStatus="RESTOCKED"), "unknown", []),
        (basket().ship({"mug": 2}, status="CANCELLED", rest_to_come=True), "pending", []),
        (basket().ship({"mug": 2}, rest_to_come=True), "partially_shipped", ["delivered"]),
        (basket().ship({"mug": 2}).ship({"jacket": 1}, "DELAYED"), "shipped", ["delivered", "in_transit"]),
        (
            basket().ship({"mug": 2}, "FAILURE").ship({"jacket": 1}, "LABEL_PRINTED"),
            "shipped",
            ["failed", "preparing"],
        ),
        (
            basket().ship({"mug": 2}, "FULFILLED").ship({"jacket": 1}, "READY_FOR_PICKUP"),
            "shipped",
            ["in_transit", "unknown"],
        ),
        (delivered(), "delivered", ["delivered"]),
    ],
)
def test_the_status_follows_the_parcels(read, record, status, parcels):
    order = read(record)

    assert (order.status, [parcel.status for parcel in order.delivery.parcels]) == (status, parcels)


@pytest.mark.parametrize(
    ("statuses", "dispute"),
    [
        ([], None),
        (["WON"], "won"),
        (["WON", "ACCEPTED"], "lost"),
        (["PREVENTED"], "lost"),
        (["LOST", "UNDER_REVIEW"], "open"),
    ],
)
def test_the_gravest_dispute_counts(read, statuses, dispute):
    order = read(delivered(disputes=[{"status": status} for status in statuses]))

    assert (order.dispute and order.dispute.status) == dispute


def test_only_units_that_came_back_are_returned(read):
    order = read(delivered().send_back({"jacket": [], "mug": ["RESTOCKED", "MISSING"]}))

    assert [line.returned for line in order.items] == [0, 1]


def test_every_connection_is_read_to_its_end(read):
    record, skus = StoreOrder(), [f"sku-{n}" for n in range(130)]
    for sku in skus[:70]:
        record.sell(sku, 1, "2", "2")
    for _ in range(8):
        record.agree("ORDER_EDIT").charge("SHIPPING", "1")
    record.agree("ORDER_EDIT")
    for sku in skus[70:]:
        record.sell(sku, 1, "2", "2")
    record.pay("268").ship(dict.fromkeys(skus, 1)).refund(*[(record["transactions"][0], "1", "SUCCESS")] * 7)
    record.send_back(
        {sku: ["RESTOCKED"] for sku in skus[:120]}, *({sku: ["RESTOCKED"]} for sku in skus[120:124])
    )
    for sku in skus[124:]:
        record.send_back({sku: ["NOT_RESTOCKED"]})

    order = read(record)

    assert [(line.sku, line.total, line.returned) for line in order.items] == [(sku, 2, 1) for sku in skus]
    assert (order.delivery_fee, len(order.delivery.parcels[0].items)) == (8, 130)
    assert [one.amount for one in order.refunds] == [7]


def test_a_number_is_found_behind_pages_of_longer_ones(shopify, shop):
    wanted = shopify.add(delivered("#104", processedAt=ago(days=50)))
    for n in range(60):
        shopify.add(StoreOrder(f"#104{n}"))

    assert (shop.order("104").id, shop.order("04")) == (number_of(wanted), None)


def test_a_store_s_own_prefix_is_part_of_the_number(shopify, shop):
    shopify.add(delivered("EU-1044"))

    assert (shop.order("#eu-1044").number, shop.order("1044")) == ("EU-1044", None)


def test_two_orders_with_one_number_are_neither(shopify, shop):
    shopify.add(delivered())
    shopify.add(delivered("1044"))

    with pytest.raises(ServiceError, match="several orders") as raised:
        shop.order("1044")

    assert raised.value.final


def test_a_customer_s_ten_latest_orders_are_listed(shopify, shop):
    regular = customer()
    for days in range(12, 0, -1):
        shopify.add(delivered(f"#{days}", customer=regular, processedAt=ago(days=days)))

    for asked in ({"customer_id": number_of(regular)}, {"email": "Customer@Example.com"}):
        assert [order.number for order in shop.orders(**asked)] == [str(days) for days in range(1, 11)]
