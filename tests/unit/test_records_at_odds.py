"""Where one part of a record contradicts another, nothing is paid or refused on the strength of either."""

import pytest

from support.cases import ask, claim, policy_of, refund, said
from support.orders import ago, delivered, dinner

PAD_THAI, CANCELLED = claim("damaged", pad_thai=1), claim("cancelled")
IN_ANY_STATE = policy_of('reasons.unwanted = { kind = "items", description = "not wanted" }')


@pytest.mark.parametrize(
    "delivery",
    [
        {"status": "picked_up"},
        {"status": "delivered", "promised_at": "noon"},
        {"status": "preparing", "delivered_at": ago(hours=1)},
    ],
)
def test_a_pending_order_that_may_have_left_is_not_cancelled_unseen(delivery):
    order = dinner(status="pending")

    assert said(ask(order, CANCELLED, delivery=delivery)) == "unclear_record 270.00"
    assert said(ask(order, PAD_THAI, delivery=delivery)) == "unclear_record 120.00"


@pytest.mark.parametrize(
    "delivery",
    [
        {"status": "in_transit", "delivered_at": ago(hours=1)},
        {"status": "delivered", "parcels": [{"status": "in_transit"}]},
        {"status": "delivered", "parcels": [{"status": "in_transit", "items": [{"id": "pad-thai"}]}]},
    ],
)
def test_an_item_that_may_have_arrived_is_not_declined_as_still_on_its_way(delivery):
    assert said(ask(dinner(status="shipped"), PAD_THAI, delivery=delivery)) == "unclear_record 120.00"


def test_past_the_window_a_person_decides_if_it_is_open_whether_the_order_arrived():
    failed, stale = ({"status": word, "promised_at": ago(days=40)} for word in ("failed", "in_transit"))
    unwanted = claim("unwanted", pad_thai=1)

    assert said(ask(dinner(), PAD_THAI, delivery=failed)) == "needs_approval 120.00"
    assert said(ask(dinner(), claim("goodwill"), amount="5", delivery=stale)) == "needs_approval 5.00"
    shipped = dinner(status="shipped")
    assert said(ask(shipped, unwanted, delivery=stale, policy=IN_ANY_STATE)) == "needs_approval 120.00"
    assert said(ask(shipped, unwanted, delivery=failed, policy=IN_ANY_STATE)) == "pay 120.00"


def test_a_parcel_with_no_date_has_its_window_from_the_day_of_the_whole_delivery():
    order, parcels = dinner(placed_at=ago(days=50)), [{"status": "delivered"}]

    for days, expected in ((1, "pay 120.00"), (40, "window_closed"), (60, "unclear_record 120.00")):
        delivery = {"status": "delivered", "delivered_at": ago(days=days), "parcels": parcels}
        assert said(ask(order, PAD_THAI, delivery=delivery)) == expected


def test_lateness_is_not_declined_for_a_punctual_parcel_while_other_items_are_unsent():
    parcel = delivered(0) | {"items": [{"id": "pad-thai"}]}
    delivery = {"status": "in_transit", "promised_at": ago(hours=5), "parcels": [parcel]}

    assert said(ask(dinner(status="partially_shipped"), claim("late"), delivery=delivery)) == "needs_approval"


def test_an_item_that_is_declined_is_not_called_refunded_because_another_one_was():
    order = dinner(placed_at=ago(days=40), refunds=[refund("120.00", PAD_THAI)])

    assert said(ask(order, claim("damaged", pad_thai=1, tom_yum=1))) == "window_closed"


def test_money_that_went_back_to_a_payment_must_be_among_the_refunds():
    order = dinner(payments=[{"id": "p", "method": "card", "amount": "270.00", "refunded": "120.00"}])

    decision = ask(order, PAD_THAI)

    assert said(decision) == "unclear_record 120.00"
    assert "payments: 120.00 THB went back to them, but the refunds add up to 0.00 THB" in decision.detail
    assert said(ask(order | {"refunds": [refund("120.00", claim("damaged", tom_yum=1))]}, PAD_THAI)) == (
        "pay 120.00"
    )
