from concurrent.futures import ThreadPoolExecutor

import pytest

from makegood.domain.progress import Progress
from makegood.domain.states import Move, Step
from makegood.job.endings import End
from makegood.job.runner import run_job
from makegood.sandbox.faults import Hold
from makegood.sandbox.process import wait_until
from makegood.store.jobs.leases import Change, LeaseLost, NotAcquirable
from makegood.store.jobs.records import event
from makegood.store.jobs.sweeper import Sweeper
from makegood.store.money.ledger import Reservation
from support.orders import missing, words


def reservation(attempt, cost):
    return Reservation(attempt=attempt, step="write", model="m", cost=cost, tokens=1, cap=9, token_cap=9)


def test_a_job_has_one_holder_at_a_time(world):
    world.submit(missing())
    world.runtime.leases.acquire("job")

    with pytest.raises(NotAcquirable, match="running"):
        world.runtime.leases.acquire("job")


def test_a_repeated_wake_up_does_nothing(world):
    world.run(missing())

    assert [run_job(world.runtime, job_id).end for job_id in ("job", "nobody")] == [End.SKIPPED] * 2
    assert len(world.sends()) == 1


def test_an_expired_lease_is_swept_and_its_holder_can_write_nothing(world):
    world.configure(lease_seconds=0.01)
    world.submit(missing())
    stale = world.runtime.leases.acquire("job")
    wait_until(world.sweep)

    for write in (
        lambda: stale.write("save", Change(Progress(step=Step.DONE))),
        lambda: stale.release(Move.FINISH, None, event(Move.FINISH)),
        lambda: world.runtime.ledger.reserve(stale, reservation("a", 1)),
    ):
        with pytest.raises(LeaseLost):
            write()
    assert world.drive().outcome == "refunded"


def test_a_write_that_is_repeated_after_a_lost_reply_counts_once(world):
    world.submit(missing())
    lease = world.runtime.leases.acquire("job")
    for _ in range(2):
        world.runtime.ledger.reserve(lease, reservation("same", 7))

    assert (lease.spent, world.service.jobs.get("job").count("tokens")) == (7, 1)


def test_a_copy_of_a_write_that_arrives_after_later_ones_takes_nothing_back(world):
    world.submit(missing())
    lease, connection, sent = world.runtime.leases.acquire("job"), world.runtime.connection, []
    run = connection.run
    connection.run = lambda script, **given: sent.append(given) or run(script, **given)
    for generation in (1, 2):
        lease.write("save", Change(Progress(generation=generation)))

    assert (run("save", **sent[0]), world.service.jobs.get("job").progress.generation) == (["fenced"], 2)


def test_the_heartbeat_renews_a_lease_until_its_job_is_past_its_deadline(world):
    world.submit(missing())
    leases = world.runtime.leases
    leases.acquire("job")

    def expiry():
        with world.service.connection.commands() as redis:
            return redis.zscore(world.service.connection.key("status", "running"), "job")

    first = expiry()
    renewed = wait_until(lambda: leases.renew(deadline_seconds=600) or (expiry() > first and expiry()))
    for _ in range(50):
        leases.renew(deadline_seconds=0)
    assert expiry() == renewed


def test_a_lost_wake_up_is_sent_again_only_once_the_broker_is_empty(world, monkeypatch):
    monkeypatch.setattr(Sweeper, "LOST_AFTER_SECONDS", 0)
    world.submit(missing())
    assert world.sweep() == []

    with world.service.connection.commands() as redis:
        assert redis.delete(*world.service.broker.lanes) == 1
    assert world.sweep() == ["job"]


def test_behind_a_backlog_the_backstop_sends_one_batch_and_rests(world, monkeypatch):
    monkeypatch.setattr(Sweeper, "LIMIT", 1)
    with world.service.connection.commands() as redis:
        for job_id in ("a", "b"):
            world.submit(missing(job_id))
            redis.zadd(world.service.connection.key("status", "queued"), {job_id: 1})

    assert [world.sweep(), world.sweep()] == [["a"], []]


def test_after_redis_was_away_only_a_worker_that_had_been_beating_gets_time_to_renew(world):
    world.configure(lease_seconds=100)
    for job_id in ("dead", "alive"):
        world.submit(missing(job_id))
        world.runtime.leases.acquire(job_id)
    world.sweep()
    # The last sweep was 200 s ago. One lease then had 20 s left, and the other 90.
    world.runtime.sweeper._times[0] -= 200_000
    swept_at = world.runtime.sweeper._times[0]
    with world.service.connection.commands() as redis:
        ends = {"dead": swept_at + 20_000, "alive": swept_at + 90_000}
        redis.zadd(world.service.connection.key("status", "running"), ends)

    assert [world.sweep(), world.sweep()] == [["dead"], []]
    assert world.new_runtime().sweeper.sweep()[0] == ["alive"]


def test_a_second_absence_of_redis_that_begins_in_the_grace_has_a_grace_of_its_own(world):
    world.configure(lease_seconds=100)
    world.submit(missing())
    world.runtime.leases.acquire("job")
    world.sweep()
    # The last sweep, 200 s ago, began a grace of 30 s, and the worker renewed just then.
    swept_at = world.runtime.sweeper._times[0] - 200_000
    world.runtime.sweeper._times[:3] = [swept_at, swept_at + 30_000, swept_at - 150_000]
    with world.service.connection.commands() as redis:
        redis.zadd(world.service.connection.key("status", "running"), {"job": swept_at + 100_000})

    assert (world.sweep(), world.get().status) == ([], "running")


def test_a_worker_that_froze_mid_payment_changes_nothing_when_it_wakes(world):
    world.configure(lease_seconds=0.05)
    world.shop.fail("refund", hold := Hold(after=False))
    world.submit(missing())
    with ThreadPoolExecutor() as pool:
        frozen = pool.submit(run_job, world.runtime, "job")
        wait_until(hold.reached.is_set)
        finished = world.drive()
        hold.release()

    assert frozen.result().end is End.INTERRUPTED
    assert (world.get(), world.paid(), len(world.sends())) == (finished, [120], 2)


def test_a_job_that_keeps_killing_its_worker_goes_to_a_person(world):
    world.configure(lease_seconds=0.01, max_crashes=2)
    world.submit(missing())
    for _ in range(3):
        world.runtime.leases.acquire("job")
        wait_until(world.sweep)

    assert world.drive().escalation.reason == "crashed"
    world.review().retry()
    assert world.drive().outcome == "refunded"


def test_a_stopping_worker_saves_the_reply_in_flight_and_hands_the_job_back(world):
    world.model.fail("writer", hold := Hold())
    world.submit(missing())
    stopping = world.new_runtime()
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run_job, stopping, "job")
        wait_until(hold.reached.is_set)
        stopping.draining.set()
        hold.release()

    assert result.result().end is End.HANDED_BACK
    assert world.drive().outcome == "refunded"
    assert world.roles() == ["writer", "judge"]


def test_a_fault_in_makegood_escalates_without_logging_the_customers_words(world, monkeypatch, capsys):
    def broken(ctx, read):
        raise RuntimeError(ctx.job.request.message)

    monkeypatch.setattr("makegood.job.runner.investigate", broken)

    entry = world.run(words("my private words")).escalation
    logged = "".join(capsys.readouterr())
    assert (entry.reason, entry.money_moved) == ("internal_error", "no")
    assert "RuntimeError" in logged
    assert "private" not in logged + entry.detail
