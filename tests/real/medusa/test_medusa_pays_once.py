"""Whatever goes wrong around a refund, a real Medusa pays it once."""

import pytest

from makegood.sandbox.faults import Drop, Hold, LoseReply
from makegood.sandbox.process import wait_until
from support.medusa.store import claim


@pytest.fixture
def order(store):
    return store.delivered({"jacket": 1, "shirt": 1}, codes=["HALF-JACKET"])


def assert_paid_once(job, order):
    (made,) = order.payments()[0]["refunds"]
    assert (job.outcome, job.refund.id) == ("refunded", made["id"])
    assert job.refund.amount == made["amount"] == order.lines["jacket"]["total"]


def test_with_an_order_edit_open_medusa_pays_and_then_refuses_and_the_refund_is_found(world, proxy, order):
    order.edit()
    assert_paid_once(world.run(claim(order, "damaged", jacket=1)), order)
    assert proxy.answers == [400]
    # Only the payment shows it, as docs/shop.md warns.
    assert (order.now()["summary"]["refunded_total"], order.now()["credit_lines"]) == (0, [])


@pytest.mark.parametrize("idempotent", [True, False], ids=["with keys", "without keys"])
def test_after_a_lost_reply_the_refund_is_found_and_not_sent_again(world, proxy, order, idempotent):
    world.configure(shop_idempotent=idempotent)
    proxy.fail_refund(LoseReply())
    assert_paid_once(world.run(claim(order, "damaged", jacket=1)), order)
    assert proxy.answers == [200]


def test_a_refund_that_never_arrived_is_sent_again(world, proxy, order):
    proxy.fail_refund(Drop())
    assert_paid_once(world.run(claim(order, "damaged", jacket=1)), order)


def test_without_keys_a_refund_that_may_have_arrived_goes_to_a_person(world, proxy, order):
    world.configure(shop_idempotent=False)
    proxy.fail_refund(Drop())
    entry = world.run(claim(order, "damaged", jacket=1)).escalation
    assert (entry.reason, entry.money_moved, proxy.answers) == ("unverified", "unknown", [])


@pytest.mark.parametrize(
    "medusa_paid", [True, False], ids=["after Medusa paid", "with its request on the way"]
)
def test_a_worker_is_killed_and_another_ends_its_job(world, proxy, order, medusa_paid):
    world.configure(lease_seconds=2)
    proxy.fail_refund(send := Hold(after=medusa_paid))
    worker = world.worker()
    world.submit(claim(order, "damaged", jacket=1))
    assert send.reached.wait(60)
    worker.kill()
    assert len(order.refunded()) == medusa_paid

    world.worker()
    job = world.wait()
    # The dead worker's request may now arrive too, and only Medusa's key keeps it from paying.
    send.release()
    wait_until(lambda: proxy.idle, what="the held request")
    assert proxy.answers == ([200] if medusa_paid else [200, 200])
    assert_paid_once(job, order)


def test_with_redis_wiped_the_same_job_finds_its_refund_and_a_new_one_finds_the_item_refunded(
    world, proxy, order
):
    world.run(claim(order, "damaged", jacket=1))
    world.wipe()
    assert_paid_once(world.run(claim(order, "damaged", jacket=1)), order)

    world.wipe()
    again = world.run(claim(order, "damaged", "again", jacket=1) | {"order_id": order.id})
    assert (again.outcome, proxy.answers) == ("already_refunded", [200])


def test_a_refund_that_staff_made_in_medusa_sends_a_claim_to_a_person(store, world, order):
    store.post(f"payments/{order.payments()[0]['id']}/refund", amount=40, note="for the jacket")
    entry = world.run(claim(order, "damaged", jacket=1)).escalation
    assert (entry.reason, order.refunded()) == ("possible_duplicate", [40])
