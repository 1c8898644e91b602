"""Whole jobs, from a claim to the money in the store."""

import json
import re

import pytest

from makegood.sandbox.faults import Drop, LoseReply, Status
from support.orders import ago
from support.shopify.records import StoreOrder, basket, delivered, number_of


@pytest.fixture
def world(world, access):
    world.configure(**access)
    return world


@pytest.fixture
def paid(shopify):
    """Each refund in the store, as its currency and the part of each gateway."""
    return lambda: [
        (refund["currency"], {part["gateway"]: part["amount"] for part in refund["transactions"]})
        for refund in shopify.store.refunded
    ]


def by_card(amount, currency="EUR"):
    return currency, {"shopify_payments": amount}


def damaged(sku="jacket", job_id="job", order_id="#1044"):
    return {"id": job_id, "order_id": order_id, "reason": "damaged", "items": [{"id": sku, "quantity": 1}]}


def doubt(job):
    """The field for which the job went to a person, if it did."""
    return job.escalation and re.search(r"([\w.]+): ", job.escalation.detail)[1]


def gift_card_and_card():
    return basket().pay("20", "gift_card").pay("50.8").ship({"jacket": 1, "mug": 2})


def test_a_worker_refunds_a_line_at_what_was_paid_for_it(world, shopify, paid):
    shopify.add(delivered())
    world.worker()

    world.submit(damaged())
    job = world.wait()

    assert (job.outcome, paid()) == ("refunded", [by_card("43.20")])
    assert ("43.20" in job.reply, "1044" in job.reply) == (True, True)


def test_yen_with_tax_included_are_refunded_as_yen(world, shopify, paid):
    order = StoreOrder(currency="JPY", taxesIncluded=True).sell("jacket", 2, "2200.0", "3960.0", tax="360.0")
    shopify.add(order.pay("3960.0").ship({"jacket": 2}))

    assert (world.run(damaged()).outcome, paid()) == ("refunded", [by_card("1980", "JPY")])


def test_a_guest_is_refunded(world, shopify, paid):
    shopify.add(delivered(customer=None))

    assert (world.run(damaged("mug")).outcome, paid()) == ("refunded", [by_card("10.80")])


def test_a_claim_under_the_id_is_not_paid_again_under_the_number_once_redis_is_wiped(world, shopify, paid):
    order = shopify.add(delivered())
    world.run(damaged(number_of(order.lines["jacket"]), order_id=number_of(order)))
    world.wipe()

    again, other = world.run(damaged(job_id="again")), world.run(damaged("mug", "other"))

    assert (again.outcome, other.outcome) == ("already_refunded", "refunded")
    assert paid() == [by_card("43.20"), by_card("10.80")]


def test_a_gift_card_and_a_card_are_refunded_in_the_policy_s_order(world, shopify, paid):
    shopify.add(gift_card_and_card())
    world.configure({"policy.toml": 'refund_to = ["gift_card", "card"]'})

    world.run(damaged("mug", "first"))
    world.run(damaged())

    assert paid() == [
        ("EUR", {"gift_card": "10.80"}),
        ("EUR", {"gift_card": "9.20", "shopify_payments": "34.00"}),
    ]


def test_without_that_order_a_person_decides(world, shopify, paid):
    shopify.add(gift_card_and_card())

    assert (doubt(world.run(damaged())), paid()) == ("payments", [])

    world.review().approve()

    assert world.drive().outcome == "refunded"
    assert paid() == [("EUR", {"gift_card": "20.00", "shopify_payments": "23.20"})]


def test_a_refund_of_which_one_part_failed_goes_to_a_person(world, shopify, paid):
    shopify.add(gift_card_and_card())
    shopify.store.outcomes["shopify_payments"] = "FAILURE"
    world.configure({"policy.toml": 'refund_to = ["gift_card", "card"]'})

    job = world.run(damaged())

    assert (job.status, job.reply, len(paid())) == ("escalated", None, 1)


@pytest.mark.parametrize(("ends_as", "status"), [("SUCCESS", "done"), ("FAILURE", "escalated")])
def test_a_pending_transaction_is_waited_for(world, shopify, paid, ends_as, status):
    order = shopify.add(delivered())
    shopify.store.outcomes["shopify_payments"] = "PENDING"
    world.submit(damaged())

    world.once()
    assert (world.get().status.at_rest, world.get().reply) == (False, None)
    order["transactions"][-1]["status"] = ends_as

    assert (world.drive().status, paid()) == (status, [by_card("43.20")])


@pytest.mark.parametrize("dispute", ["NEEDS_RESPONSE", "LOST", "WON"])
def test_a_dispute_stops_the_refund_unless_it_was_won(world, shopify, paid, dispute):
    shopify.add(delivered(disputes=[{"status": dispute}]))

    expected = (None, [by_card("43.20")]) if dispute == "WON" else ("dispute.status", [])
    assert (doubt(world.run(damaged())), paid()) == expected


def test_an_edit_that_was_never_paid_for_goes_to_a_person(world, shopify, paid):
    shopify.add(delivered().agree("ORDER_EDIT").sell("cap", 1, "8", "9.6", tax="1.6"))

    assert (doubt(world.run(damaged())), paid()) == ("total_paid", [])


@pytest.mark.parametrize(("shown", "refunds"), [("IN_TRANSIT", [by_card("21.60")]), ("FULFILLED", [])])
def test_an_overdue_parcel_is_refunded_alone_if_it_is_tracked(world, shopify, paid, shown, refunds):
    order = basket(processedAt=ago(days=20)).pay("70.8").ship({"jacket": 1})
    shopify.add(order.ship({"mug": 2}, shown, estimatedDeliveryAt=ago(days=15)))

    job = world.run({"id": "job", "order_id": "1044", "reason": "not_delivered"})

    assert (job.status, paid()) == ("done" if refunds else "escalated", refunds)


def test_a_line_on_the_last_page_is_refunded(world, shopify, paid):
    order = StoreOrder()
    for n in range(70):
        order.sell(f"sku-{n}", 1, "1", "1")
    shopify.add(order.sell("jacket", 1, "60", "40").pay("110").ship(dict.fromkeys(order.lines, 1)))

    assert (world.run(damaged()).outcome, paid()) == ("refunded", [by_card("40.00")])


@pytest.mark.parametrize(("fault", "sends"), [(LoseReply(), 1), (Status(502, after=True), 1), (Drop(), 2)])
def test_a_lost_request_or_reply_pays_once(world, shopify, paid, fault, sends):
    shopify.add(delivered())
    shopify.fail("Refund", fault)

    assert (world.run(damaged()).outcome, paid()) == ("refunded", [by_card("43.20")])
    assert shopify.sent("Refund") == shopify.sent("Refund")[:1] * sends


def test_a_throttled_job_waits_and_pays_once(world, shopify, paid):
    shopify.add(delivered())
    shopify.limit_rate(restore_rate=1000, available=0)
    shopify.fail("Search", Status(429, {"Retry-After": "0.01"}))
    shopify.fail("Refund", Status(200, body={"errors": [{"extensions": {"code": "THROTTLED"}}]}))

    assert (world.run(damaged()).outcome, paid()) == ("refunded", [by_card("43.20")])
    assert (len(shopify.sent("Refund")), shopify.throttled > 0) == (2, True)


def test_the_doctor_finds_no_fault_in_the_store_or_its_order(shopify, makegood, paid):
    shopify.add(delivered())

    _, out, _ = makegood("doctor", "--order", "1044", "--json")

    checks = [check for check in map(json.loads, out.splitlines()) if check["area"] in ("shop", "order")]
    assert ([check for check in checks if check["health"] == "failure"], paid()) == ([], [])
    assert ("the token can refund" in out, "70.80 EUR" in out) == (True, True)
