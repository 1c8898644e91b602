"""A real worker is told to stop, and a real Redis loses everything."""

import shutil
import signal
from contextlib import closing

import pytest

from makegood.sandbox.faults import Hold
from makegood.sandbox.process import wait_until
from makegood.sandbox.redis import LocalRedis
from support.orders import dinner, goodwill, line, missing, words
from support.world import World

pytestmark = pytest.mark.real


def test_sigterm_in_the_middle_of_calls_hands_the_jobs_back_and_wastes_none_of_them(world):
    holds = {place: Hold() for place in ("investigator", "refund", "writer")}
    for place, hold in holds.items():
        world.shop.add(dinner(f"{place}-1"))
        (world.shop if place == "refund" else world.model).fail(place, hold, order_id=f"{place}-1")
        world.submit(words("The pad thai was missing.", place, f"{place}-1"))
    worker = world.worker()
    wait_until(lambda: all(hold.reached.is_set() for hold in holds.values()))

    worker.signal(signal.SIGTERM)
    wait_until(lambda: "stopping" in worker.output(), what="the worker to take the signal")
    for hold in holds.values():
        hold.release()

    assert worker.wait() == 0
    assert [world.events(place)[-1] for place in holds] == ["handed_back"] * 3
    assert [world.drive(place).outcome for place in holds] == ["refunded"] * 3
    assert sorted(world.roles()) == sorted(["reader", "investigator", "writer", "judge"] * 3)
    assert (world.paid(), len(world.sends())) == ([120] * 3, 3)
    assert all(world.get(place).cost_usd == world.model.billed_usd(f"{place}-1") for place in holds)


def test_with_redis_wiped_and_the_same_jobs_sent_again_nothing_is_paid_twice(tmp_path):
    jobs = [
        missing("stated", "W-1"),
        words("The pad thai was missing.", "own words", "W-2"),
        goodwill("goodwill", "W-3", "50", "THB"),
        missing("approved", "W-4"),
        missing("same dish", "W-1"),
        goodwill("in flight", "W-5", "50", "THB"),
    ]
    with LocalRedis(tmp_path / "redis") as redis, closing(World(redis.url, tmp_path)) as world:
        for order_id in ("W-1", "W-2", "W-3", "W-5"):
            world.shop.add(dinner(order_id))
        world.shop.add(
            dinner("W-4", items=[line("pad-thai", "4000.00"), line("feast", "4970.00")], total_paid="9000.00")
        )
        world.shop.fail("refund", hold := Hold(), order_id="W-5")
        world.worker()
        for job in jobs[:-1]:
            world.wait(world.submit(job).id)
        world.review("approved").approve()
        world.wait("approved")
        world.submit(jobs[-1])
        wait_until(hold.reached.is_set)
        assert world.paid() == [120, 120, 50, 4000, 50]

        redis.kill()
        shutil.rmtree(redis.folder / "appendonlydir")
        redis.start()
        # With its keys gone too, the shop would pay whatever it was sent.
        world.shop.forget_keys()
        assert list(world.service.jobs.all()) == []
        for job in reversed(jobs):
            world.submit(job)
        hold.release()

        outcomes = [world.wait(job["id"]).outcome for job in jobs]
        assert outcomes == ["refunded"] * 4 + ["already_refunded", "refunded"]
        assert (world.paid(), len(world.sends())) == ([120, 120, 50, 4000, 50], 5)
