"""Producers take turns. The tests stand in for Celery, and take wake-ups from the broker one by one."""

import json

import pytest

from makegood.operations.intake import submit
from makegood.operations.intake.cancel import cancel
from makegood.sandbox.process import wait_until
from makegood.store.fleet.gates import Pause
from makegood.store.jobs.broker import Lane
from makegood.store.jobs.leases import NotAcquirable
from makegood.store.jobs.sweeper import Sweeper
from support.orders import missing

LANE_LENGTH = 32


def post(world, producer, count, batch=None):
    jobs = [missing(f"{producer}-{number:03}") for number in range(count)]
    submit.submit_all(world.service, submit.validate_all(world.service, jobs), producer, batch)
    return [job["id"] for job in jobs]


def take(world):
    with world.service.connection.commands() as redis:
        message = next(filter(None, map(redis.rpop, world.service.broker.lanes)), None)
    return message and json.loads(message)["headers"]["job"]


def start(world, most=1000):
    """The jobs that start, in their order."""
    started = []
    while len(started) < most and (job_id := take(world)):
        try:
            world.runtime.leases.acquire(job_id)
        except NotAcquirable:
            continue
        started.append(job_id)
    return started


def sweep(world):
    lanes = world.runtime.sweeper.sweep()
    for lane, ids in zip(Lane, lanes, strict=True):
        world.service.broker.wake(ids, lane)
    return lanes


def test_a_flood_from_one_producer_leaves_another_its_turn(world):
    flood, few = post(world, "flood", 100), post(world, "few", 3)

    # No sweep is needed, so a lone producer never waits for one.
    started = start(world)
    assert [started.index(job_id) - LANE_LENGTH for job_id in few] == [1, 3, 5]
    assert [job_id for job_id in started if job_id not in few] == flood


def test_batches_of_different_producers_take_turns_too(world, monkeypatch):
    monkeypatch.setattr(Sweeper, "LIMIT", 6)
    large, small = post(world, "large", 20, "batch"), post(world, "small", 2, "batch")

    assert sweep(world)[Lane.BULK] == [large[0], small[0], large[1], small[1], large[2], large[3]]


def test_jobs_that_a_pause_held_go_back_into_their_producers_line(world):
    flood = post(world, "flood", 50)
    world.service.gates.pause(Pause.ALL, "paused")
    for job_id in flood:
        world.once(job_id)
    start(world)
    world.service.gates.resume(Pause.ALL)
    assert len(sweep(world)[Lane.LIVE]) == 50

    [late] = post(world, "late", 1)
    assert start(world).index(late) == LANE_LENGTH + 1


def test_a_job_that_is_cancelled_or_woken_twice_in_its_line_costs_no_wake_up(world):
    flood = post(world, "flood", 40)
    cancel(world.service, flood[35], by="flood")
    world.service.broker.wake([flood[36]])

    taken = []
    while job_id := take(world):
        taken.append(world.runtime.leases.acquire(job_id).record.id)
    assert taken == flood[:35] + flood[36:]


def test_a_lost_wake_up_is_noticed_while_the_backlog_lasts_and_no_other_is_sent_again(world, monkeypatch):
    monkeypatch.setattr(Sweeper, "LOST_AFTER_SECONDS", 0)
    post(world, "flood", 120)
    lost = take(world)
    start(world, most=70)

    assert sweep(world) == [[], [], []]
    assert [sweep(world), sweep(world)] == [[[lost], [], []], [[], [], []]]


@pytest.mark.parametrize("keys", [".jobs*", ":turns:*", ":line:*"])
@pytest.mark.parametrize("batch", [None, "batch"])
def test_every_job_starts_though_the_lanes_or_the_lines_are_lost(world, monkeypatch, keys, batch):
    monkeypatch.setattr(Sweeper, "LOST_AFTER_SECONDS", 0)
    flood, started = post(world, "flood", 40, batch), []
    world.wipe(keys)

    wait_until(lambda: sweep(world) and (started.extend(start(world)) or len(started) >= 40))
    assert sorted(started) == flood
