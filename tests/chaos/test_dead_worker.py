from makegood.sandbox.process import wait_until
from makegood.store.jobs.broker import Lane
from makegood.store.jobs.sweeper import Sweeper
from support.orders import missing


def test_a_wake_up_that_died_with_its_worker_is_sent_again_even_behind_a_backlog(world, monkeypatch):
    monkeypatch.setattr(Sweeper, "LOST_AFTER_SECONDS", 0)
    world.configure(lease_seconds=0.001)
    backlog = [f"waiting-{number}" for number in range(40)]
    for job_id in ("begun", "taken", *backlog):
        world.submit(missing(job_id))
    leases, lanes = world.runtime.leases, world.service.broker.lanes
    with world.service.connection.commands() as redis:
        redis.rpop(lanes[Lane.LIVE], 2)
    assert world.sweep() == []

    leases.acquire("begun")
    with world.service.connection.commands() as redis:
        redis.zadd(world.service.connection.key("status", "running"), {"begun": 1})
    first = world.runtime.sweeper.sweep()[Lane.ORPHANED]

    world.service.broker.wake(first, Lane.ORPHANED)
    assert {"begun", "taken"} <= set(first)
    assert (backlog[-1] in first, world.sweep()) == (False, [])


def test_a_dead_workers_job_is_woken_again_if_a_frozen_worker_took_its_wake_up(world, monkeypatch):
    world.configure(lease_seconds=0.001)
    for job_id in ("begun", "backlog"):
        world.submit(missing(job_id))
    world.runtime.leases.acquire("begun")
    assert wait_until(world.sweep) == ["begun"]
    monkeypatch.setattr(Sweeper, "LOST_AFTER_SECONDS", 0)

    world.service.broker.wake(["begun"], Lane.ORPHANED)
    assert world.sweep() == []
    with world.service.connection.commands() as redis:
        redis.rpop(world.service.broker.lanes[Lane.ORPHANED])
    assert world.runtime.sweeper.sweep()[Lane.ORPHANED] == ["begun"]
