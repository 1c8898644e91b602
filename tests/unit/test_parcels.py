"""Claims parcel by parcel, and the retail policy."""

import pytest

from makegood.domain.errors import ConfigError
from support.cases import ask, claim, policy_of, refund, said
from support.orders import ago, delivered, dinner, line, on_its_way

LATE, LOST = claim("late"), claim("not_delivered")
RETAIL = policy_of('extends = "retail"')
DAY = 24 * 60
ORDER = dinner(
    status="shipped",
    currency="EUR",
    items=[line("cup", "10.00", 2), line("pan", "40.00"), line("rug", "30.00")],
    delivery_fee="5.00",
    total_paid="95.00",
)
ARRIVED, FAILED, COMING = delivered(0), {"status": "failed"}, on_its_way(-DAY)


def parcels(cups, pan, rug):
    packed = [(cups, "cup", 2), (pan, "pan", 1), (rug, "rug", 1)]
    listed = [state | {"items": [{"id": name, "quantity": n}]} for state, name, n in packed if state]
    return {"status": "in_transit", "parcels": listed}


def days_late(days):
    return {"status": "delivered", "promised_at": ago(days=days + 1, hours=1), "delivered_at": ago(days=1)}


def after(order, decision, **fields):
    covered = [paid.model_dump() for paid in decision.claims]
    made = refund(decision.amount, *covered, refund_id=f"re_{len(order['refunds'])}", **fields)
    return order | {"refunds": [*order["refunds"], made]}


@pytest.mark.parametrize(
    ("delivery", "expected"),
    [
        (parcels(ARRIVED, FAILED, COMING), "pay 40.00"),
        (parcels(FAILED, FAILED, None), "pay 60.00"),
        (parcels(FAILED, FAILED, FAILED), "pay 95.00"),
        (parcels(ARRIVED, on_its_way(11 * DAY), on_its_way(9 * DAY)), "pay 40.00"),
        (parcels(ARRIVED, ARRIVED, on_its_way(9 * DAY)), "still_on_its_way"),
        (parcels(ARRIVED, {"status": "in_transit"}, ARRIVED), "needs_approval 40.00"),
        (parcels(ARRIVED, ARRIVED, None), "needs_approval 30.00"),
        (parcels(ARRIVED, ARRIVED, ARRIVED), "needs_approval 95.00"),
        (parcels(ARRIVED, FAILED, {"status": "held"}), "unclear_record"),
        (parcels(ARRIVED, FAILED, ARRIVED) | {"status": "delivered"}, "unclear_record"),
        ({"status": "failed", "parcels": [FAILED | {"items": [{"id": "vase"}]}]}, "unclear_record"),
        ({"status": "failed", "parcels": [FAILED, ARRIVED]}, "unclear_record"),
    ],
)
def test_only_the_lost_parcels_are_refunded(delivery, expected):
    assert said(ask(ORDER, LOST, delivery=delivery, policy=RETAIL)) == expected


def test_a_parcel_that_was_sent_again_is_not_refunded_unseen():
    delivery = parcels(ARRIVED, FAILED, ARRIVED)
    delivery["parcels"].append(ARRIVED | {"items": [{"id": "pan"}]})

    assert said(ask(ORDER, LOST, delivery=delivery)) == "unclear_record"


def test_a_parcel_is_paid_once_and_the_others_stay_open_to_claims():
    one_lost, two_lost = parcels(ARRIVED, FAILED, COMING), parcels(ARRIVED, FAILED, FAILED)
    first = ask(ORDER, LOST, delivery=one_lost)
    order = after(ORDER, first)

    assert said(ask(after(ORDER, first, status="pending"), LOST, delivery=one_lost)) == "wait"
    assert said(ask(order, LOST, delivery=one_lost)) == "already_refunded"
    assert said(ask(order, claim("missing_items", pan=1), delivery=one_lost)) == "already_refunded"
    assert said(ask(order, claim("damaged", cup=1), delivery=one_lost)) == "pay 10.00"
    assert said(ask(order, LOST, delivery=two_lost)) == "pay 30.00"
    assert said(ask(order, LOST, delivery=parcels(FAILED, FAILED, FAILED))) == "pay 55.00"


def test_a_lost_parcel_is_not_also_late_or_missing():
    delivery = parcels(ARRIVED, on_its_way(DAY), ARRIVED)

    assert said(ask(ORDER, LATE, claim("missing_items", pan=1), LOST, delivery=delivery)) == "pay 40.00"
    order = after(ORDER, ask(ORDER, LATE, delivery=delivery))
    assert said(ask(order, LOST, delivery=delivery)) == "possible_duplicate 40.00"


def test_a_weighed_line_travels_as_one():
    order = ORDER | {"items": [line("ham", "20", "2.5"), line("pan", "40")]}
    listed = [FAILED | {"items": [{"id": "ham", "quantity": "2.5"}]}, ARRIVED | {"items": [{"id": "pan"}]}]

    assert said(ask(order, LOST, delivery={"status": "failed", "parcels": listed})) == "pay 50.00"


@pytest.mark.parametrize(
    ("claimed", "food", "retail"),
    [
        (claim("damaged", cup=1), "pay 10.00", "pay 10.00"),
        (claim("damaged", rug=1), "order_state", "needs_approval 30.00"),
        (claim("damaged", cup=1, rug=1), "pay 10.00", "needs_approval 40.00"),
        (claim("missing_items", pan=1), "unclear_record 40.00", "unclear_record 40.00"),
    ],
)
def test_an_item_is_as_far_as_its_own_parcel(claimed, food, retail):
    order, delivery = ORDER | {"status": "partially_shipped"}, parcels(ARRIVED, FAILED, COMING)

    assert said(ask(order, claimed, delivery=delivery)) == food
    assert said(ask(order, claimed, delivery=delivery, policy=RETAIL)) == retail


def test_an_items_window_runs_from_its_own_parcel():
    delivery = parcels({"status": "delivered", "delivered_at": ago(days=40)}, ARRIVED, ARRIVED)

    assert said(ask(ORDER, claim("returned", cup=1), delivery=delivery, policy=RETAIL)) == "window_closed"
    assert said(ask(ORDER, claim("damaged", cup=1), delivery=delivery, policy=RETAIL)) == "pay 10.00"
    assert said(ask(ORDER, claim("returned", pan=1), delivery=delivery, policy=RETAIL)) == "pay 40.00"


@pytest.mark.parametrize(
    ("delivery", "expected"),
    [
        (delivered(65), "not_late_enough"),
        (days_late(2), "not_late_enough"),
        (days_late(3), "pay 5.00"),
        (days_late(7), "pay 14.50"),
        (parcels(ARRIVED, days_late(7), ARRIVED), "pay 9.00"),
        (parcels(days_late(3), days_late(4), ARRIVED), "pay 5.00"),
        (parcels(days_late(7), days_late(8), days_late(9)), "pay 14.50"),
        (parcels(ARRIVED, {"status": "in_transit"}, ARRIVED), "needs_approval"),
    ],
)
def test_retail_counts_lateness_in_days_and_by_the_parcel(delivery, expected):
    assert said(ask(ORDER, LATE, delivery=delivery, policy=RETAIL)) == expected


@pytest.mark.parametrize(
    ("returned", "expected"), [(0, "needs_approval 20.00"), (1, "needs_approval 20.00"), (2, "pay 20.00")]
)
def test_a_return_that_the_shop_has_received_needs_no_approval(returned, expected):
    order = ORDER | {
        "status": "delivered",
        "items": [ORDER["items"][0] | {"returned": returned}, *ORDER["items"][1:]],
    }

    assert said(ask(order, claim("returned", cup=2), inferred=True)) == expected


@pytest.mark.parametrize(
    ("text", "in_use", "extends", "card", "wallet"),
    [
        ("", {}, "food", (3, 5), (0, 0)),
        ("", {"provider": "stripe"}, "food", (5, 10), None),
        ("", {"shop": "medusa"}, "retail", (5, 10), None),
        ('extends = "food"', {"shop": "shopify"}, "food", (5, 10), None),
        ('extends = "retail"', {}, "retail", (5, 10), (0, 0)),
        ("arrives_in_days.card = [1, 2]", {"provider": "stripe"}, "food", (1, 2), None),
    ],
)
def test_the_shipped_rules_and_arrival_times_follow_the_shop_and_provider(
    text, in_use, extends, card, wallet
):
    policy = policy_of(text, **in_use)

    assert (policy.extends, policy.arrival("card"), policy.arrival("wallet")) == (extends, card, wallet)
    assert policy.reasons["late"].tiers[0].minutes == {"food": 30, "retail": 3 * DAY}[extends]
    assert policy.arrival("gift_card") is policy.arrival("manual") is None


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('extends = "shoes"', "extends: .*'food' or 'retail'"),
        ('statuses.order.done = "arrived"', r"statuses\.order\.done"),
        ("reasons.late.tiers = [{ days = 1, minutes = 5, percent = 5 }]", "either minutes or days"),
        ("reasons.late.tiers = [{ days = 1.5, percent = 5 }]", "whole number"),
        ('refund_to = "card"', "refund_to"),
    ],
)
def test_a_faulty_key_is_named(text, named):
    with pytest.raises(ConfigError, match=named):
        policy_of(text)
