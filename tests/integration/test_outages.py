from collections import Counter
from decimal import Decimal
from functools import partial

import pytest

from makegood.domain.jobs import JobRequest
from makegood.domain.jobs import Status as JobStatus
from makegood.job.endings import End
from makegood.job.runner import run_job
from makegood.loop.backoff import backoff
from makegood.operations.intake.submit import submit_all
from makegood.operations.reports.overview import overview
from makegood.sandbox.faults import Delay, Garbage, Status
from makegood.sandbox.process import wait_until
from support.orders import dinner, missing

NO_CREDIT = b'{"error": {"type": "invalid_request_error", "message": "Your credit balance is too low."}}'


def submit(world, count):
    for n in range(count):
        world.shop.add(dinner(f"O-{n}"))
    return [world.submit(missing(f"job-{n}", f"O-{n}")).id for n in range(count)]


def work(world, until):
    """Do as a worker does, until something holds."""

    def step():
        world.sweep()
        for record in world.service.jobs.all(JobStatus.QUEUED):
            world.results.append(run_job(world.runtime, record.id))
        return until()

    wait_until(step, what="the jobs")


def statuses(world, ids):
    return Counter(world.get(job_id).status for job_id in ids)


@pytest.mark.parametrize(
    ("service", "route", "fault", "jobs"),
    [
        ("model", None, Status(529), 1),
        ("model", None, Status(500), 6),
        ("model", "judge", Status(429), 6),
        ("model", None, Status(401), 6),
        ("model", None, Status(400, body=NO_CREDIT), 6),
        ("model", None, Status(429, {"x-should-retry": "false"}), 1),
        ("shop", "order", Status(503), 1),
        ("shop", "order", Status(403), 1),
        ("shop", "order", Garbage(), 6),
        ("shop", "delivery", Status(500), 6),
        ("shop", "refund", Status(401), 1),
        ("shop", "refund", Status(500), 6),
    ],
    ids=lambda value: str(getattr(value, "code", value))[:8],
)
def test_an_outage_holds_jobs_without_escalating_any_and_they_resume_by_themselves(
    world, service, route, fault, jobs
):
    world.configure(max_retries=1, retry_base_seconds=0.001)
    server = getattr(world, service)
    server.fail(route, fault, times=None)
    ids = submit(world, jobs)
    work(world, until=lambda: len(world.results) >= jobs + 4 and statuses(world, ids) == {"waiting": jobs})

    [gate] = overview(world.service).shut
    assert (gate.cause.split()[0], gate.jobs_waiting) == (service, jobs)
    assert world.get(ids[0]).waiting_for == gate.cause

    server.heal()
    work(world, until=lambda: statuses(world, ids) == {"done": jobs})
    assert (world.paid(), overview(world.service).shut) == ([120] * jobs, ())


def test_once_a_breaker_has_tripped_the_other_jobs_make_no_call(world):
    world.configure(retry_base_seconds=100)
    world.shop.fail("order", Status(500), times=None)

    ends = [run_job(world.runtime, job_id).end for job_id in submit(world, 20)]
    assert (ends, len(world.shop.requests)) == ([End.RETRY] * 2 + [End.WAITING] * 18, 3)


def test_a_timeout_trips_the_breaker_and_no_job_pays_for_its_probes(world):
    world.configure(model_timeout_seconds=0.1)
    world.model.fail(None, Delay(5), times=None)
    ids = submit(world, 3)
    work(world, until=lambda: len(world.model.requests) >= 5)

    assert [len(world.story(job_id).ledger) for job_id in ids] == [1, 0, 0]
    assert overview(world.service).today.model_usd > world.get(ids[0]).cost_usd
    world.model.heal()
    world.configure(model_timeout_seconds=30)
    work(world, until=lambda: statuses(world, ids) == {"done": 3})


def test_jobs_that_fail_by_their_own_fault_escalate_and_hold_nobody_up(world):
    ids = submit(world, 5)
    for n in range(4):
        world.shop.fail("order", Status(500), times=None, order_id=f"O-{n}")

    work(world, until=lambda: statuses(world, ids) == {"escalated": 4, "done": 1})
    assert {world.get(job_id).escalation.reason for job_id in ids[:4]} == {"retries_exhausted"}


def test_one_forbidden_order_is_that_jobs_matter(world):
    world.shop.fail("order", Status(403), times=None, order_id="A-1002")

    assert world.run(missing()).escalation.reason == "shop_error"


def test_an_outage_that_outlasts_the_age_limit_escalates(world):
    world.configure(max_wait_seconds=0.2)
    world.model.fail(None, Status(401), times=None)

    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved, "the API key is refused" in entry.detail) == (
        "waited_too_long",
        "yes",
        True,
    )
    assert world.events().count("waiting") == 1


def test_the_fleet_stays_under_its_daily_budget_and_jobs_wait_for_more(world):
    world.configure(daily_budget_usd="0.03")
    ids = submit(world, 12)
    for job_id in ids:
        run_job(world.runtime, job_id)

    now = overview(world.service)
    assert 0 < now.today.model_usd == world.model.billed_usd() <= Decimal("0.03")
    assert (set(statuses(world, ids)), now.shut[0].cause) == (
        {"done", "waiting"},
        "today's model budget is used up",
    )
    world.configure(daily_budget_usd="1")
    work(world, until=lambda: statuses(world, ids) == {"done": 12})


def test_a_budget_beyond_luas_doubles_holds_to_the_picodollar(world):
    world.configure(daily_budget_usd="100000")
    ledger = world.runtime.ledger

    assert [ledger.reserve_probe(cost) is None for cost in (10**17 - 1, 2, 1, 1)] == [
        False,
        True,
        False,
        True,
    ]


def test_a_payment_outage_that_comes_back_escalates_nothing(world):
    world.configure(writer="template", max_retries=2, retry_base_seconds=0.001)
    world.shop.chaos = lambda asked: (
        Status(503) if asked.route == "refund" and len(world.sends()) != 4 else None
    )
    ids = submit(world, 8)

    work(world, until=lambda: len(world.sends()) >= 12)
    assert (statuses(world, ids)["escalated"], world.paid()) == (0, [120])


def test_a_token_that_may_not_refund_escalates_only_the_first_jobs(world):
    world.configure(writer="template", retry_base_seconds=0.001)
    world.shop.fail("refund", Status(403), times=None)
    ids = submit(world, 6)
    work(world, until=lambda: len(world.sends()) >= 6)

    world.shop.heal()
    work(world, until=lambda: statuses(world, ids) == {"escalated": 2, "done": 4})
    assert world.paid() == [120] * 4


def test_a_live_job_that_always_fails_does_not_take_every_trial_from_a_batch(world):
    world.configure(writer="template", retry_base_seconds=0.2)
    world.shop.add(dinner("B-1"))
    world.shop.fail("refund", Status(429))
    world.shop.fail("refund", Status(500), times=None, order_id="A-1002")
    world.submit(missing())
    world.once()
    submit_all(world.service, [JobRequest(**missing("bulk", "B-1"))], batch="batch")

    work(world, until=lambda: world.get("bulk").status == "done")
    assert world.paid() == [120]


def test_blips_between_good_reads_do_not_add_up_against_a_pending_refund(world):
    world.configure(max_retries=1)
    world.shop.new_status = "pending"
    world.submit(missing())
    ends = []
    for _ in range(3):
        ends.append(world.once().end)
        world.shop.fail("order", Status(502))
        ends.append(world.once().end)

    assert ends == [End.WAITING, End.RETRY] * 3


def test_one_orders_429_holds_only_that_job_until_its_end_or_resume(world, makegood):
    world.configure(writer="template")
    world.shop.fail("refund", Status(429, {"retry-after": "3600"}), order_id="A-1002")
    world.submit(missing())
    assert world.once().end is End.WAITING

    assert [world.drive(job_id).outcome for job_id in submit(world, 3)] == ["refunded"] * 3
    now = overview(world.service)
    assert (now.breakers, now.told_to_wait.jobs_waiting, world.sweep()) == ((), 1, [])
    assert (now.told_to_wait.until - now.told_to_wait.since).total_seconds() == pytest.approx(3600, abs=1)
    assert f"until {now.told_to_wait.until:%Y-%m-%d %H:%M}" in " ".join(makegood("status")[1].split())

    assert makegood("resume")[1] == "Resumed.\n"
    assert (world.drive().outcome, overview(world.service).shut) == ("refunded", ())


def test_one_order_that_is_throttled_again_and_again_trips_no_breaker_and_uses_no_retry(world):
    world.configure(writer="template", max_retries=0, retry_base_seconds=0.0001)
    world.shop.fail("refund", Status(429), times=6)
    world.submit(missing())

    for _ in range(6):
        assert (world.once().end, overview(world.service).breakers) == (End.WAITING, ())
    assert world.drive().outcome == "refunded"


def test_when_three_jobs_are_throttled_all_wait_and_resume_lifts_that(world, makegood):
    world.configure(writer="template")
    world.shop.fail("refund", Status(429, {"retry-after": "3600"}), times=3)
    ids = submit(world, 5)
    for job_id in ids:
        run_job(world.runtime, job_id)

    [breaker] = overview(world.service).breakers
    assert (breaker.name, len(world.sends())) == ("payments", 3)
    assert (breaker.until - breaker.since).total_seconds() == pytest.approx(3600, abs=1)
    makegood("resume", "--payouts")
    assert [world.drive(job_id).outcome for job_id in ids] == ["refunded"] * 5


def test_a_pending_refund_is_looked_at_about_twice_an_hour_in_the_end(world, monkeypatch):
    world.configure(writer="template", retry_base_seconds=1)
    monkeypatch.setattr("makegood.job.endings.backoff", partial(backoff, draw=lambda: 0.5))
    world.shop.new_status = "pending"
    world.submit(missing())
    waits = []
    with world.service.connection.commands() as redis:
        waiting = world.service.connection.key("status", "waiting")
        for _ in range(14):
            world.once()
            waits.append(redis.zscore(waiting, "job") / 1000 - world.get().updated_at.timestamp())
            redis.zadd(waiting, {"job": 0})

    assert [waits[0], waits[-2], waits[-1]] == pytest.approx([0.5, 1800, 1800], abs=0.01)
