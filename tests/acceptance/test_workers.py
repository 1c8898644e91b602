"""Jobs on real Celery workers, each a process of its own."""

import os
import signal
from decimal import Decimal

import pytest

import makegood
from makegood.sandbox.faults import Hold, Status
from makegood.sandbox.model import Mistake
from makegood.sandbox.process import wait_until
from support.orders import delivered, dinner, missing, outside_data, words


@pytest.fixture
def client(world, monkeypatch):
    for name, value in world.env().items():
        if name not in os.environ:
            monkeypatch.setenv(name, value)
    with makegood.Client() as client:
        yield client


def test_all_three_kinds_of_job_run_through_the_client(world, client):
    world.shop.add(dinner("T-1", locale="th"), delivered(70))
    world.shop.add(dinner("H-1"))
    world.shop.add_refund("H-1", "55.00", id="re_hand")
    metadata = {"ticket": [81, 0.1, None, "ค่ะ"]}
    jobs = [
        words("อาหารมาช้ามาก", "own words", "T-1"),
        makegood.JobRequest(**missing("stated", metadata=metadata)),
        {"id": "elsewhere", "order_id": "H-1", "refund_id": "re_hand"},
    ]
    queued = [client.submit(job) for job in jobs]
    with pytest.raises(makegood.WaitTimeout, match="is a worker running"):
        client.wait("stated", timeout=0)
    world.worker()

    done = [client.wait(job.id, timeout=60) for job in queued]
    assert [job.status for job in queued] == ["queued"] * 3
    assert [(job.status, job.outcome, job.refund.amount) for job in done] == [
        ("done", "refunded", amount) for amount in (135, 120, 55)
    ]
    assert (sorted(world.paid()), done[1].metadata) == ([120, 135], metadata)
    assert client.submit(jobs[1]) == client.get("stated") == done[1]
    with pytest.raises(makegood.JobConflict):
        client.submit(missing("stated"))
    with pytest.raises(makegood.JobNotFound):
        client.get("nobody")


@pytest.mark.real
def test_real_orders_are_paid_to_the_cent_and_refunded_ones_not_at_all(world):
    orders = {order["id"]: order for order in outside_data("tau2-retail/orders.jsonl")}
    rows = outside_data("tau2-retail/refunds.jsonl")
    limits = 'approval_above.USD = "10000"\ndaily_payout_limit.USD = "1000000"\nmax_refunds_per_customer = 99'
    world.configure({"policy.toml": limits})
    world.worker()

    for row in rows:
        # Orders recur, so each row starts from an order that nothing was paid on.
        world.shop.reset()
        world.wipe(":book:*")
        world.shop.add(orders[row["job"]["order_id"]])
        job = world.wait(world.submit(row["job"]).id)
        assert (job.outcome, str(job.refund.amount), world.paid()) == (
            "refunded",
            row["amount"],
            [Decimal(row["amount"])],
        )

    world.shop.reset()
    refunded = [order for order in orders.values() if order["refunds"]]
    for order in refunded:
        world.shop.add(order)
        world.submit({"id": order["id"], "order_id": order["id"], "reason": "cancelled"})
    assert [world.wait(order["id"]).outcome for order in refunded] == ["already_refunded"] * 102
    assert (len(rows), world.sends()) == (39, [])


@pytest.mark.real
def test_each_jobs_ledger_equals_the_model_servers_count_and_stays_under_its_cap(world):
    caps = {f"L-{n}": Decimal("0.025") + Decimal("0.001") * n for n in range(16)}
    # With one size for every call, several of these caps let the investigator in and stop a later draft.
    world.configure(max_output_tokens=1200)
    world.model.fail("judge", Status(529), times=3)
    world.worker()
    for order_id, cap in caps.items():
        world.shop.add(dinner(order_id))
        world.model.plan(order_id, Mistake.WRONG_AMOUNT, Mistake.RUDE)
        world.submit(words("The pad thai was missing.", order_id, order_id, cost_cap_usd=cap))

    jobs = [world.wait(order_id) for order_id in caps]
    assert all(job.cost_usd == world.model.billed_usd(job.id) <= caps[job.id] for job in jobs)
    assert any(job.cost_usd and job.escalation and job.escalation.reason == "cost_cap" for job in jobs)
    assert any(job.outcome == "refunded" for job in jobs)


def test_a_worker_killed_right_after_the_shop_paid_leaves_one_refund(world):
    world.configure(lease_seconds=1)
    doomed = world.worker()
    world.shop.fail("refund", hold := Hold())
    world.submit(missing())
    wait_until(hold.reached.is_set)
    doomed.signal(signal.SIGKILL)
    assert world.paid() == [120]

    world.worker()
    assert (world.wait().outcome, world.paid()) == ("refunded", [120])
    assert len({event.by for event in world.story().events if event.type == "started"}) == 2
