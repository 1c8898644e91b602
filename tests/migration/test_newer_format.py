"""During an upgrade, or after one is rolled back, this release meets data that it must not touch."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from makegood.domain.errors import NewerFormat
from makegood.domain.jobs import Status
from makegood.job.endings import End
from makegood.job.reconcile import reconcile
from makegood.job.runner import run_job
from makegood.operations.intake.cancel import cancel
from makegood.sandbox import faults
from makegood.sandbox.process import wait_until
from makegood.store.fleet.gates import Pause
from makegood.store.formats import FORMAT
from makegood.store.jobs.records import EPOCH
from makegood.store.jobs.sweeper import Sweeper
from support import snapshots
from support.orders import TOM_YUM, dinner, missing


def upgrade(world, *names):
    """As a later release might store them: with a part that this one cannot read."""
    with world.service.connection.commands() as redis:
        for name in names:
            unreadable = {"progress" if name.startswith("job:") else "entries": "a new shape"}
            redis.hset(world.service.connection.key(name), mapping={"format": FORMAT + 1, **unreadable})


def test_records_and_books_are_stamped_with_the_format(world):
    world.run(missing())
    keys = snapshots.dump(world)

    assert keys["job:job"]["hash"]["format"] == keys["book:A-1002"]["hash"]["format"] == str(FORMAT)


def test_nobody_touches_a_newer_job_whatever_its_status(world, monkeypatch):
    monkeypatch.setattr(Sweeper, "LOST_AFTER_SECONDS", 0)
    world.configure(lease_seconds=0.001)
    jobs = {name: missing(name, f"O-{name}") for name in (*Status, "parked", "dry")}
    for name in jobs.keys() - {"escalated"}:
        world.shop.add(dinner(f"O-{name}"))
    jobs["dry"]["dry_run"] = True
    for job in jobs.values():
        world.submit(job)
    for name in ("done", "escalated", "dry"):
        run_job(world.runtime, name)
    cancel(world.service, "cancelled", "operator")
    world.service.gates.pause(Pause.PAYOUTS, "paused")
    run_job(world.runtime, "parked")
    world.service.gates.resume(Pause.PAYOUTS)
    world.shop.fail("order", faults.Status(500))
    run_job(world.runtime, "waiting")
    world.runtime.leases.acquire("running")
    assert all(world.get(status).status is status for status in Status)

    world.wipe(".jobs*")
    upgrade(world, *(f"job:{name}" for name in jobs))
    before, asked = snapshots.dump(world), len(world.shop.requests)
    for name, job in jobs.items():
        assert run_job(world.runtime, name).end is End.SKIPPED
        for act in (
            world.get,
            world.story,
            world.review,
            lambda name: cancel(world.service, name, "operator"),
        ):
            with pytest.raises(NewerFormat, match="newer release"):
                act(name)
        with pytest.raises(NewerFormat):
            world.submit(job | {"dry_run": False})
    assert world.sweep() == []
    assert [list(world.service.jobs.all(status)) for status in (None, *Status)] == [[]] * (1 + len(Status))
    assert reconcile(world.runtime, EPOCH).orders == 0
    assert (snapshots.dump(world), len(world.shop.requests)) == (before, asked)


def test_newer_jobs_do_not_keep_the_sweeper_from_the_others(world, monkeypatch):
    monkeypatch.setattr(Sweeper, "LIMIT", 1)
    world.configure(lease_seconds=0.001)
    for job_id in ("a", "b", "job"):
        world.submit(missing(job_id))
        world.runtime.leases.acquire(job_id)
    upgrade(world, "job:a", "job:b")

    assert wait_until(world.sweep) == ["job"]
    assert [record.id for record in world.service.jobs.all()] == ["job"]


def test_a_job_waits_and_pays_nothing_while_its_orders_book_is_newer(world):
    world.run(missing("first"))
    upgrade(world, "book:A-1002")
    before = snapshots.dump(world)["book:A-1002"]
    world.submit(missing(items=TOM_YUM))

    assert world.once().end is End.WAITING
    assert "newer release" in world.get().waiting_for
    assert (snapshots.dump(world)["book:A-1002"], world.paid()) == (before, [120])


def test_a_late_reply_is_not_written_to_a_job_that_a_newer_worker_has_taken_over(world):
    world.configure(lease_seconds=0.001)
    world.model.fail("writer", hold := faults.Hold())
    world.submit(missing())
    with ThreadPoolExecutor() as pool:
        late = pool.submit(run_job, world.runtime, "job")
        wait_until(hold.reached.is_set)
        wait_until(world.sweep)
        upgrade(world, "job:job")
        before = snapshots.dump(world)
        hold.release()

    assert (late.result().end, snapshots.dump(world)) == (End.INTERRUPTED, before)
