import io
from datetime import UTC, datetime, timedelta

import pytest

from makegood.domain.errors import JobConflict
from makegood.domain.jobs import JobRequest
from makegood.job.reconcile import reconcile
from makegood.operations.intake import submit
from makegood.operations.intake.cancel import cancel
from makegood.operations.intake.staging import Staging
from makegood.operations.records import audit, export
from makegood.settings.environment import WorkerSettings
from makegood.store.fleet.workers import Limits
from makegood.store.jobs.retention import Retention
from support.orders import missing, words
from support.traces import ended_days_ago, keys_holding

MARK = "Zebulon"


def report_in(world, *, webhooks):
    limits = Limits(cost_cap_usd=0, daily_payout_limit={})
    world.runtime.fleet.report_in("worker", 0, limits, webhooks=webhooks, lease_seconds=10)


@pytest.fixture
def retention(world):
    report_in(world, webhooks=False)
    return Retention(world.service.connection, timedelta(days=90))


def cancelled(world, job_id):
    world.submit(words(MARK, job_id))
    return cancel(world.service, job_id, "operator").id


def test_only_jobs_that_ended_before_the_period_lose_their_text(world, retention):
    world.run(missing("old", message=MARK))
    world.run(words(f"I got food poisoning. {MARK}", "escalated"))
    ended_days_ago(world, 91, "old", "escalated", cancelled(world, "old and cancelled"))
    ended_days_ago(world, 89, cancelled(world, "recent"))

    assert (retention.step(), retention.step()) == (2, 0)
    assert keys_holding(world, MARK) == {"job:escalated", "job:recent"}
    assert (world.story("old").ledger, "started" in world.events("old")) == ((), False)


def test_a_trimmed_job_is_still_listed_exported_and_never_paid_again(world, retention):
    job = missing(message=MARK)
    submit.submit_all(world.service, [JobRequest(**job)], batch="march")
    before, refunds = world.drive(), audit.refunds(world.service, audit.Period())
    ended_days_ago(world, 91, "job")
    assert retention.step() == 1

    assert world.submit(job) == before.model_copy(update={"reply": None})
    with pytest.raises(JobConflict):
        world.submit(missing())
    assert audit.refunds(world.service, audit.Period()) == refunds != []
    export.write_results(results := io.StringIO(), export.batch_jobs(world.service, "march"))
    assert "job,A-1002,c-A-1002,done,refunded,yes,120.00,THB" in results.getvalue()
    assert (world.run(missing("again")).outcome, world.paid()) == ("already_refunded", [120])


def test_a_trimmed_job_that_was_cancelled_is_not_redone(world, retention):
    ended_days_ago(world, 91, cancelled(world, "job"))
    retention.step()
    staging = Staging(world.service, redo_cancelled=True)
    staging.add("row 1", JobRequest(**words(MARK)), derived_id=False)

    assert (staging.compare().new, staging.preview.known.count) == (0, 1)
    staging.close()


def test_reconcile_reopens_a_trimmed_job_which_is_trimmed_again_in_its_turn(world, retention):
    world.configure(writer="template")
    paid = world.run(missing())
    ended_days_ago(world, 91, "job")
    retention.step()
    world.shop.set_status("A-1002", paid.refund.id, "failed")

    [difference] = reconcile(world.runtime, datetime.now(UTC) - timedelta(days=100)).differences
    world.review().retry()
    assert (difference.reason, bool(world.drive().reply), retention.step()) == ("refund_failed", True, 0)
    assert (Retention(world.service.connection, timedelta(0)).step(), world.get().reply) == (1, None)


def test_steps_are_bounded_and_pass_over_no_job(world, retention):
    ended_days_ago(world, 99, *(cancelled(world, f"at once {n}") for n in range(3)))
    for n in range(3):
        ended_days_ago(world, 95 - n, cancelled(world, f"later {n}"))

    assert [retention.step(limit=2) for _ in range(4)] == [3, 2, 1, 0]


def test_a_job_in_a_newer_format_is_left_alone_and_holds_up_no_other(world, retention):
    ended_days_ago(world, 92, cancelled(world, "newer"))
    ended_days_ago(world, 91, cancelled(world, "ours"))
    with world.service.connection.commands() as redis:
        redis.hset(world.service.connection.key("job", "newer"), "format", 99)

    assert [retention.step(limit=1) for _ in range(2)] == [0, 1]
    assert keys_holding(world, MARK) == {"job:newer"}


def test_webhooks_that_were_given_up_long_ago_are_dropped(world, retention):
    report_in(world, webhooks=True)
    for job_id in ("old", "recent"):
        cancelled(world, job_id)
    taken = {delivery.record.id: delivery for delivery in world.runtime.outbox.take(2, 60)}
    for delivery in taken.values():
        world.runtime.outbox.failed(delivery, "receiver unreachable", None)
    with world.service.connection.commands() as redis:
        redis.zincrby(world.service.connection.key("outbox_failed"), -91 * 86_400_000, taken["old"].id)

    retention.step()
    assert world.service.outbox.counts() == (0, 1)
    assert keys_holding(world, MARK) == {"job:old", "job:recent", f"delivery:{taken['recent'].id}"}


@pytest.mark.parametrize(("given", "days"), [("off", 0), ("0", 0), ("400", 400)])
def test_the_period_is_a_number_of_days_or_off(world, given, days):
    assert WorkerSettings(**world.shared, **world.settings, retention_days=given).retention_days == days
