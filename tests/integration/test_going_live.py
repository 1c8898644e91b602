"""Dry-run deployments, and the moment at which some of their workers begin to pay."""

from decimal import Decimal

import pytest

from makegood.domain.errors import JobConflict
from makegood.domain.jobs import JobRequest
from makegood.job.endings import End
from makegood.job.runner import run_job
from makegood.operations.doctor.redis import check_redis
from makegood.operations.intake.submit import submit
from makegood.sandbox.model import Mistake
from makegood.store.fleet.workers import Limits
from support.orders import TOM_YUM, dinner, missing


def report_in(world, name, *, dry_run):
    limits = Limits(cost_cap_usd=Decimal(1), daily_payout_limit={}, dry_run=dry_run)
    world.service.fleet.report_in(name, 0, limits, webhooks=False, lease_seconds=600)


def test_a_dry_worker_passes_a_real_job_on_while_a_live_one_is_there(world):
    live = world.new_runtime()
    report_in(world, "live", dry_run=False)
    world.configure(dry_run=True)
    world.submit(missing())
    world.wipe(".jobs*")

    assert (run_job(world.runtime, "job").end, world.get().status) == (End.SKIPPED, "queued")
    with world.service.connection.commands() as redis:
        assert sum(map(redis.llen, world.service.broker.lanes)) == 1
    assert (run_job(live, "job").end, world.paid()) == (End.DONE, [120])
    assert world.run(missing("asked for", items=TOM_YUM, dry_run=True)).preview.amount == 120


@pytest.mark.real
def test_with_one_real_worker_of_each_kind_every_job_is_paid(world):
    world.configure(writer="template")
    world.worker("--concurrency=2")
    world.worker(MAKEGOOD_DRY_RUN="true")
    for n in range(20):
        world.shop.add(dinner(f"O-{n}"))
    ids = [world.submit(missing(f"job-{n}", f"O-{n}")).id for n in range(20)]

    assert [world.wait(job_id).outcome for job_id in ids] == ["refunded"] * 20


def test_status_and_doctor_name_the_mix(world, makegood, monkeypatch):
    monkeypatch.setattr("makegood.operations.doctor.redis.PING_SECONDS", 0.01)

    def told():
        checks = check_redis(world.service.settings, world.service.connection)
        return [
            "some only make dry runs" in text
            for text in (" ".join(makegood("status")[1].split()), str(list(checks)))
        ]

    report_in(world, "dry", dry_run=True)
    assert told() == [False, False]
    report_in(world, "live", dry_run=False)
    assert told() == [True, True]
    assert "pay nothing" not in makegood("status")[1]


def test_a_job_sent_again_to_a_dry_deployment_is_the_same_job(world):
    world.configure(dry_run=True)
    report_in(world, "dry", dry_run=True)
    first = world.run(missing())

    assert [world.run(missing()) for _ in range(5)] == [first] * 5
    assert world.roles() == ["writer", "judge"]
    for job, producer in ((missing(), "another"), (missing(items=TOM_YUM), "local")):
        with pytest.raises(JobConflict):
            submit(world.service, JobRequest(**job), producer)


def test_once_a_live_worker_is_there_its_own_producer_can_have_it_paid_and_its_cost_still_counts(world):
    world.configure(dry_run=True)
    world.run(missing())
    world.configure(dry_run=False)
    report_in(world, "live", dry_run=False)

    with pytest.raises(JobConflict):
        submit(world.service, JobRequest(**missing()), "another")
    job = world.run(missing())
    assert (job.outcome, job.dry_run, job.cost_usd) == ("refunded", False, world.model.billed_usd())


def test_a_dry_run_whose_message_fails_still_shows_what_would_be_paid(world):
    world.model.plan("A-1002", Mistake.WRONG_AMOUNT, Mistake.RUDE, Mistake.WRONG_ARRIVAL)

    preview = world.run(missing(dry_run=True)).preview
    assert (preview.escalation, preview.amount, preview.currency) == ("max_rounds", 120, "THB")
