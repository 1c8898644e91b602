from concurrent.futures import ThreadPoolExecutor

import pytest

from makegood.domain.jobs import Status as JobStatus
from makegood.job.endings import End
from makegood.job.runner import run_job
from makegood.job.steps import sequence
from makegood.sandbox.faults import Hold
from makegood.sandbox.process import wait_until
from makegood.store.jobs.leases import LeaseLost, Leases, NotAcquirable
from makegood.store.jobs.progress import Progress, Step
from makegood.store.jobs.records import event
from support.orders import missing, words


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
        lambda: stale.write("save", Progress(step=Step.DONE)),
        lambda: stale.release(JobStatus.DONE, None, event("done")),
        lambda: world.runtime.ledger.reserve(stale, step="write", model="m", cost=1, tokens=1, cap=9),
    ):
        with pytest.raises(LeaseLost):
            write()
    assert world.drive().outcome == "refunded"


def test_a_write_that_is_repeated_after_a_lost_reply_counts_once(world):
    world.submit(missing())
    lease = world.runtime.leases.acquire("job")
    for _ in range(2):
        assert (
            lease.write("reserve", op="same", step="write", model="m", cost="7", tokens="1", cap="9") == "ok"
        )

    assert (lease.spent, lease.tokens) == (7, 1)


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
    monkeypatch.setattr(Leases, "LOST_AFTER_SECONDS", 0)
    world.submit(missing())
    assert world.sweep() == []

    with world.service.connection.commands() as redis:
        assert redis.delete(*world.service.broker.lanes) == 1
    assert world.sweep() == ["job"]


def test_behind_a_backlog_the_backstop_sends_one_batch_and_rests(world, monkeypatch):
    monkeypatch.setattr(Leases, "SWEEP_LIMIT", 1)
    with world.service.connection.commands() as redis:
        for job_id in ("a", "b"):
            world.submit(missing(job_id))
            redis.zadd(world.service.connection.key("status", "queued"), {job_id: 1})

    assert [world.sweep(), world.sweep()] == [["a"], []]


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
    def broken(run):
        raise RuntimeError(run.request.message)

    monkeypatch.setitem(sequence.STEPS, Step.INVESTIGATE, broken)

    entry = world.run(words("my private words")).escalation
    logged = "".join(capsys.readouterr())
    assert (entry.reason, entry.money_moved) == ("internal_error", "no")
    assert "RuntimeError" in logged
    assert "private" not in logged + entry.detail


def test_after_redis_was_away_live_workers_get_time_to_renew(world, monkeypatch):
    world.submit(missing())
    world.runtime.leases.acquire("job")
    world.sweep()
    monkeypatch.setattr(Leases, "GAP_SECONDS", -1)
    with world.service.connection.commands() as redis:
        redis.zadd(world.service.connection.key("status", "running"), {"job": 1})

    assert (world.sweep(), world.get().status) == ([], "running")
    assert world.new_runtime().leases.sweep()[0] == ["job"]
