"""Jobs on real checkouts. Each sum is held against Medusa's own figure for it."""

from decimal import Decimal

import pytest

from makegood.operations.records import audit
from support.medusa.store import cents, claim, new_address

NO_LIMITS = {"policy.toml": 'max_refunds_per_customer = 20\napproval_above = { EUR = "500", USD = "500" }'}


def test_a_jacket_of_80_that_cost_40_is_refunded_at_40_and_the_shirt_beside_it_in_full(store, world):
    order = store.delivered({"jacket": 1, "shirt": 1}, codes=["HALF-JACKET"])
    jacket, shirt = order.lines["jacket"], order.lines["shirt"]
    assert (jacket["unit_price"], jacket["total"], shirt["total"]) == (80, 40, 40)

    job = world.run(claim(order, "damaged", jacket=1))
    assert (job.outcome, order.refunded()) == ("refunded", [40])
    assert job.refund.id == order.payments()[0]["refunds"][0]["id"]
    assert "40.00" in job.reply
    assert order.id not in job.reply

    world.run(claim(order, "damaged", "second", shirt=1))
    assert order.refunded() == [40, 40]


@pytest.mark.parametrize("country", ["de", "us"], ids=["tax included", "tax added"])
@pytest.mark.parametrize("codes", [[], ["HALF-JACKET", "TENTH", "FREE-DELIVERY"]], ids=["plain", "discounts"])
def test_each_line_is_refunded_at_what_medusa_charged_for_it(store, world, country, codes):
    world.configure(NO_LIMITS)
    items = {"jacket": 1, "shirt": 2, "socks": 3}
    order = store.delivered(items, country=country, codes=codes)
    assert order.bought["tax_total"] > 0
    assert (order.bought["discount_total"] > 0) == bool(codes)

    for sku, count in items.items():
        assert world.run(claim(order, "damaged", sku, **{sku: count})).outcome == "refunded"

    # Medusa's figures hold fractions of a cent, which the lines' cents must share out.
    for sku, refunded in zip(items, order.refunded(), strict=True):
        assert abs(refunded - order.lines[sku]["total"]) < Decimal("0.01")
    assert sum(order.refunded()) == cents(order.bought["item_total"])


def test_units_that_are_claimed_one_by_one_come_to_their_line(store, world):
    order = store.delivered({"socks": 3}, country="us", codes=["TENTH"])
    world.run(claim(order, "damaged", socks=1))
    for job_id in ("second", "third"):
        assert world.run(claim(order, "damaged", job_id, socks=1)).escalation.reason == "possible_duplicate"
        world.review(job_id).approve()
        world.drive(job_id)
    assert (len(order.refunded()), sum(order.refunded())) == (3, cents(order.lines["socks"]["total"]))


def test_an_unshipped_order_is_refunded_at_what_the_card_was_charged(store, world):
    order = store.checkout({"socks": 2}, country="us")
    assert world.run(claim(order, "cancelled")).outcome == "refunded"
    assert order.refunded() == [cents(order.bought["total"])] == [Decimal("27.20")]


def test_an_order_that_medusa_refunded_as_it_cancelled_it_is_not_refunded_again(store, world):
    order = store.checkout({"socks": 2}, country="us")
    store.post(f"orders/{order.id}/cancel")
    assert world.run(claim(order, "cancelled")).outcome == "already_refunded"
    assert order.refunded() == [order.bought["total"]]


def test_a_guest_is_known_by_their_address_and_a_customer_by_their_id(store, world):
    email, customer = new_address(), store.sign_up(new_address())
    guests, customers = (
        store.delivered({"shirt": 1}, email=email),
        store.delivered({"shirt": 1}, customer=customer),
    )

    wrong = world.run(claim(guests, "damaged", "wrong", shirt=1) | {"customer_id": customer["id"]})
    assert (wrong.escalation.reason, guests.refunded()) == ("wrong_customer", [])

    world.run(claim(guests, "damaged", "guest", shirt=1) | {"customer_id": email})
    world.run(claim(customers, "damaged", "customer", shirt=1) | {"customer_id": customer["id"]})
    assert guests.refunded() == customers.refunded() == [guests.lines["shirt"]["total"]]


def test_of_two_parcels_only_the_one_that_arrived_is_refunded_without_a_person(store, world):
    order = store.checkout({"jacket": 1, "shirt": 1}, country="us")
    order.deliver({"shirt": 1})
    second = order.ship({"jacket": 1})
    shirt, jacket = (cents(order.lines[sku]["total"]) for sku in ("shirt", "jacket"))

    assert world.run(claim(order, "damaged", "early", jacket=1)).escalation.reason == "needs_approval"
    assert world.run(claim(order, "damaged", "shirt", shirt=1)).outcome == "refunded"
    assert order.refunded() == [shirt]

    store.post(f"{second}/mark-as-delivered")
    world.run(claim(order, "damaged", "jacket", jacket=1))
    assert order.refunded() == [shirt, jacket]


def test_a_lost_parcel_needs_a_person_and_is_refunded_without_the_one_that_arrived(store, world):
    order = store.checkout({"jacket": 1, "shirt": 1}, country="us", codes=["TENTH"])
    order.deliver({"shirt": 1})
    order.ship({"jacket": 1})
    assert world.run(claim(order, "not_delivered")).escalation.reason == "needs_approval"

    world.review().approve()
    assert (world.drive().outcome, order.refunded()) == ("refunded", [cents(order.lines["jacket"]["total"])])


def test_a_received_return_is_refunded_at_what_medusa_says_it_owes(store, world):
    order = store.delivered({"jacket": 1, "shirt": 1}, country="us", codes=["HALF-JACKET"])
    order.take_back({"jacket": 1})
    owed = -order.now()["summary"]["pending_difference"]
    assert [line["total"] for line in order.now()["items"] if line["variant_sku"] == "jacket"] == [0]

    assert world.run(claim(order, "returned", jacket=1)).outcome == "refunded"
    assert order.refunded() == [owed] == [order.lines["jacket"]["total"]]
    assert order.now()["summary"]["pending_difference"] == 0


def test_an_order_with_an_exchange_goes_to_a_person(store, world):
    order = store.delivered({"shirt": 1})
    store.post("exchanges", order_id=order.id)

    entry = world.run(claim(order, "damaged", shirt=1)).escalation
    assert (entry.reason, order.refunded()) == ("unclear_record", [])
    assert "exchanges: staff may have settled" in entry.detail


def test_an_order_with_two_payments_goes_to_a_person_who_can_pay_it(store, world):
    order = store.delivered({"jacket": 1})
    order.edit(add="shirt")
    order.pay_the_rest()

    entry = world.run(claim(order, "damaged", jacket=1)).escalation
    assert (entry.reason, order.refunded()) == ("unclear_record", [])
    assert "payments" in entry.detail

    world.review().approve()
    assert (world.drive().outcome, order.refunded()) == ("refunded", [order.lines["jacket"]["total"]])


@pytest.mark.parametrize("country", ["de", "us"], ids=["tax included", "tax added"])
def test_the_audit_export_adds_up_to_what_medusa_refunded_and_to_its_tax(store, world, country):
    world.configure(NO_LIMITS)
    items, options = {"jacket": 1, "socks": 3}, {"country": country, "codes": ["HALF-JACKET", "TENTH"]}
    came, unsent = store.delivered(items, **options), store.checkout(items, **options)
    world.run(claim(came, "damaged", **items))
    assert world.run(claim(came, "damaged", "again", jacket=1)).outcome == "already_refunded"
    world.run(claim(unsent, "cancelled", "all"))

    [total] = audit.totals(audit.refunds(world.service, audit.Period()))

    on_items = sum(line["tax_total"] for line in came.lines.values())
    on_delivery = unsent.bought["tax_total"] - on_items
    assert (total.refunds, total.amount) == (2, sum(came.refunded() + unsent.refunded()))
    assert on_items > 0
    # Medusa keeps fractions of a cent, and each refund's tax is rounded.
    assert abs(total.tax - (2 * on_items + on_delivery)) <= Decimal("0.01")
    assert abs(total.delivery - (unsent.bought["shipping_total"] - on_delivery)) < Decimal("0.01")
