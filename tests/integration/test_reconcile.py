from datetime import UTC, datetime, timedelta

import pytest

from makegood.job.reconcile import reconcile
from makegood.sandbox.faults import Status
from support.orders import dinner, missing


@pytest.fixture
def paid(world):
    world.configure(writer="template")
    return world.run(missing())


def differences(world):
    found = reconcile(world.runtime, datetime.now(UTC) - timedelta(days=1)).differences
    return [(difference.job_id, difference.reason, difference.escalated) for difference in found]


def test_books_that_agree_are_left_alone(world, paid):
    world.shop.add_refund("A-1002", "10.00")

    assert (differences(world), world.get(), len(world.sends())) == ([], paid, 1)


def test_a_refund_that_failed_after_succeeding_is_escalated_and_can_be_paid_again(world, paid):
    world.run(missing("second ticket"))
    world.shop.set_status("A-1002", paid.refund.id, "failed")

    assert differences(world) == [("job", "refund_failed", True)]
    job = world.get()
    assert (job.status, job.money_moved, job.reply, job.refund) == ("escalated", "no", None, None)
    assert (world.story().earlier_reply, len(world.sends())) == (paid.reply, 1)

    world.review().retry()
    assert world.drive().refund.id != paid.refund.id
    assert len({send.key for send in world.sends()}) == 2
    assert not any(escalated for *_, escalated in differences(world))


def test_a_refund_made_elsewhere_that_fails_later_is_escalated(world):
    world.shop.add_refund("A-1002", "50.00", id="re_hand")
    world.run({"id": "job", "order_id": "A-1002", "refund_id": "re_hand"})
    world.shop.set_status("A-1002", "re_hand", "failed")

    assert differences(world) == [("job", "refund_failed", True)]


@pytest.mark.parametrize(
    "change",
    [
        lambda world: world.shop.add(dinner()),
        lambda world: world.shop.add_refund("A-1002", "120.00", reference=world.sends()[0].key),
        lambda world: world.shop.add_refund("A-1002", "151.00"),
        lambda world: world.shop.set_status("A-1002", world.shop.paid[0]["id"], "pending"),
    ],
    ids=["vanished", "paid twice", "over the balance", "pending again"],
)
def test_a_mismatch_is_escalated_once(world, paid, change):
    change(world)

    assert differences(world) == [("job", "mismatch", True)]
    assert world.get().escalation.actions == ("retry", "close")
    world.review().close("Settled with the provider.")
    assert (differences(world), world.get().status) == ([("job", "mismatch", False)], "done")


def test_an_order_that_cannot_be_read_is_reported_and_nothing_is_escalated(world, paid):
    world.shop.fail("order", Status(500))

    assert (differences(world), world.get()) == ([(None, "shop_error", False)], paid)
