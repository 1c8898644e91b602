from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from makegood.domain.errors import StoreUnavailable
from makegood.job.reconcile import reconcile
from makegood.operations.intake.cancel import cancel
from makegood.sandbox.faults import Drop, Status
from makegood.store.jobs.leases import Lease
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


def test_the_job_that_paid_answers_for_a_refund_that_another_announced(world, paid):
    world.run({"id": "later", "order_id": "A-1002", "refund_id": paid.refund.id})
    world.shop.set_status("A-1002", paid.refund.id, "failed")

    assert differences(world) == [("job", "refund_failed", True)]


def test_a_crash_while_reopening_pays_nothing_without_a_person(world, paid, monkeypatch):
    world.configure(lease_seconds=0.01)
    world.shop.set_status("A-1002", paid.refund.id, "failed")
    with monkeypatch.context() as patch:
        patch.setattr(Lease, "release", Mock(side_effect=StoreUnavailable("down")))
        differences(world)
    assert world.get().status == "running"

    assert (world.drive().escalation.reason, len(world.sends())) == ("refund_failed", 1)


def test_a_refund_that_was_written_off_and_lands_later_is_found(world):
    world.configure(writer="template", max_retries=0)
    world.shop.fail("refund", Drop())
    world.run(missing())
    cancel(world.service, "job", "operator")
    world.drive()
    world.review().not_paid("Not at the provider.")
    assert world.drive().status == "cancelled"
    world.shop.add_refund("A-1002", "120.00", reference=world.sends()[0].key)

    assert differences(world) == [("job", "mismatch", True)]
    world.review().retry()
    assert (world.drive().status, world.get().money_moved, len(world.sends())) == ("cancelled", "yes", 1)
