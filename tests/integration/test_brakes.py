from concurrent.futures import ThreadPoolExecutor

import pytest

from makegood.domain.errors import ActionRefused
from makegood.job.endings import End
from makegood.job.runner import run_job
from makegood.operations.intake.cancel import cancel
from makegood.sandbox.faults import Drop, Hold, Status
from makegood.sandbox.process import wait_until
from makegood.store.fleet.gates import Pause
from support.orders import dinner, missing, words


def during(world, hold, action):
    """Act while the job's worker waits for a held reply."""
    world.submit(missing())
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_job, world.runtime, "job")
        wait_until(hold.reached.is_set)
        acted = action()
        hold.release()
    return acted, running.result()


def test_paused_payouts_hold_only_the_jobs_that_would_pay(world):
    world.configure(max_wait_seconds=0.001)
    world.service.gates.pause(Pause.PAYOUTS, "paused")
    world.submit(missing())
    assert (world.once().summary, world.sweep(), world.sends()) == ("paused", [], [])
    assert world.run(words("Where is my order?", "question")).outcome == "answered"

    world.service.gates.resume(Pause.PAYOUTS)
    assert world.drive().outcome == "refunded"


def test_a_pause_stops_an_intent_from_being_sent_again(world):
    world.shop.fail("refund", Drop())
    world.submit(missing())
    world.once()
    world.service.gates.pause(Pause.PAYOUTS, "paused")

    assert (world.once().end, len(world.sends())) == (End.WAITING, 1)


def test_pausing_everything_keeps_the_reply_in_flight_and_makes_no_further_call(world):
    world.model.fail("writer", hold := Hold())

    _, result = during(world, hold, lambda: world.service.gates.pause(Pause.ALL, "paused"))
    assert (result.end, world.roles()) == (End.WAITING, ["writer"])
    world.service.gates.resume(Pause.ALL)
    assert (world.drive().outcome, world.roles()) == ("refunded", ["writer", "judge"])


def test_a_job_cancelled_before_its_intent_pays_nothing(world):
    world.shop.fail("delivery", hold := Hold())

    job, result = during(world, hold, lambda: cancel(world.service, "job", "operator"))
    assert (job.status, job.money_moved, result.end, world.sends()) == (
        "cancelled",
        "no",
        End.INTERRUPTED,
        [],
    )
    assert cancel(world.service, "job", "operator") == job


def test_a_job_cancelled_after_paying_says_so_and_sends_no_message(world):
    world.model.fail("writer", hold := Hold())

    job, _ = during(world, hold, lambda: cancel(world.service, "job", "operator"))
    assert (job.status, job.money_moved, job.refund.amount, world.get().reply) == (
        "cancelled",
        "yes",
        120,
        None,
    )


def test_a_job_cancelled_mid_payment_is_followed_up(world):
    world.shop.fail("refund", hold := Hold(after=False))

    job, _ = during(world, hold, lambda: cancel(world.service, "job", "operator"))
    assert job.money_moved == "unknown"
    job = world.drive()
    assert (job.status, job.money_moved, len(world.sends()), world.roles()) == ("cancelled", "yes", 1, [])


def test_a_cancelled_job_never_sends_again_and_asks_a_person_if_it_cannot_tell(world):
    world.shop.fail("refund", Drop())
    world.submit(missing())
    world.once()
    cancel(world.service, "job", "operator")
    assert world.drive().escalation.reason == "unverified"

    world.review().not_paid("Not at the provider.")
    assert (world.drive().status, world.paid(), world.story().order.left) == ("cancelled", [], 270)


def test_cancelling_frees_an_intent_that_was_never_taken(world):
    world.shop.fail("refund", Status(429, {"retry-after": "60"}))
    world.submit(missing())
    world.once()
    cancel(world.service, "job", "operator")

    assert (world.drive().status, world.runtime.books.get("A-1002").entries) == ("cancelled", ())


def test_a_finished_job_cannot_be_cancelled(world):
    world.run(missing())

    with pytest.raises(ActionRefused, match=r"120\.00 THB was refunded"):
        cancel(world.service, "job", "operator")


def test_a_dry_deployment_pays_nothing_and_never_blocks_the_real_job(world):
    world.configure(dry_run=True)
    dry = world.run(missing())
    assert (dry.dry_run, dry.preview.amount, dry.reply, dry.money_moved, world.sends()) == (
        True,
        120,
        None,
        "no",
        [],
    )

    world.configure(dry_run=False)
    assert (world.run(missing()).outcome, world.paid()) == ("refunded", [120])


def test_a_dry_worker_leaves_a_job_that_began_for_real(world):
    world.shop.fail("refund", Drop())
    world.submit(missing())
    world.once()
    world.configure(dry_run=True)

    assert (world.once().end, len(world.sends()), world.get().dry_run) == (End.WAITING, 1, False)


def test_a_person_can_review_every_payout_and_every_message(world):
    world.configure(review_percent=100)
    entry = world.run(missing()).escalation
    assert (entry.reason, entry.amount, world.sends()) == ("review", 120, [])

    world.review().approve()
    entry = world.drive().escalation
    assert (entry.reason, entry.money_moved, entry.findings) == ("review", "yes", ())
    world.review().send(entry.draft)
    assert (world.drive().reply, world.roles()) == (entry.draft, ["writer", "judge"])


def test_a_sample_of_jobs_is_reviewed(world):
    world.configure(review_percent=25, review="payouts", writer="template")
    for n in range(40):
        world.shop.add(dinner(f"O-{n}"))

    held = [job for n in range(40) if (job := world.run(missing(f"job-{n}", f"O-{n}"))).escalation]
    assert 5 <= len(held) <= 15
    world.review(held[0].id).approve()
    assert world.drive(held[0].id).outcome == "refunded"
