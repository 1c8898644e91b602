"""What each format's release stored. Every later release must open it and finish its jobs."""

import json
import time
from decimal import Decimal
from pathlib import Path

import pytest

from makegood.operations.reports.overview import overview
from makegood.store.fleet.gates import Pause
from makegood.store.formats import FORMAT
from support import snapshots, stored

HERE = Path(__file__).parent
HOUR_MS = 3_600_000

# Each job's status and step as stored, then how it ends and what the shop still has to pay for it.
JOBS = {
    "done": ("done", "done", "refunded", None),
    "done-duplicate": ("done", "done", "already_refunded", None),
    "done-needs-info": ("done", "done", "needs_info", None),
    "done-dry-run": ("done", "done", "would be refunded", None),
    "cancelled": ("cancelled", "screen", "cancelled", None),
    "needs-approval": ("escalated", "decide", "refunded", 4000),
    "sensitive": ("escalated", "screen", "refunded", 120),
    "cost-cap": ("escalated", "write", "refunded", None),
    "possible-duplicate": ("escalated", "decide", "declined", None),
    "exceeds-balance": ("escalated", "decide", "refunded", 1),
    "max-rounds": ("escalated", "write", "refunded", None),
    "refund-failed": ("escalated", "decide", "refunded", 120),
    "unverified": ("escalated", "pay", "refunded", 120),
    "approved": ("queued", "decide", "refunded", 4000),
    "declined": ("queued", "confirm", "declined", None),
    "at-screen": ("running", "screen", "refunded", 120),
    "mid-conversation": ("running", "investigate", "refunded", 120),
    "at-decide": ("running", "decide", "refunded", 120),
    "intent-saved": ("running", "pay", "refunded", 120),
    "in-doubt-unpaid": ("running", "pay", "refunded", 120),
    "in-doubt-paid": ("running", "pay", "refunded", None),
    "at-confirm": ("running", "confirm", "refunded", None),
    "between-drafts": ("running", "write", "refunded", None),
    "draft-unjudged": ("running", "write", "refunded", None),
    "cancelling": ("queued", "pay", "cancelled", None),
    "refund-pending": ("waiting", "confirm", "refunded", None),
    "retrying": ("waiting", "screen", "refunded", 120),
    "parked-at-breaker": ("waiting", "write", "refunded", None),
    "parked-at-pause": ("waiting", "decide", "refunded", 120),
    "queued": ("queued", "screen", "refunded", 120),
    "queued-dry-run": ("queued", "screen", "would be refunded", None),
    "queued-made-elsewhere": ("queued", "screen", "refunded", None),
}
REVIEWS = {
    "needs-approval": lambda review: review.approve(),
    "sensitive": lambda review: review.retry(),
    "cost-cap": lambda review: review.retry(Decimal("0.25")),
    "possible-duplicate": lambda review: review.decline(),
    "exceeds-balance": lambda review: review.approve(Decimal(1)),
    "max-rounds": lambda review: review.send(review.escalation.template),
    "refund-failed": lambda review: review.retry(),
    "unverified": lambda review: review.not_paid("the provider has no such refund"),
}


@pytest.fixture(params=range(1, FORMAT + 1))
def requests(world, request):
    """Loads the file as if it were stored between 1 and 25 hours ago. Gives each job as it was sent."""
    text = (HERE / f"format-{request.param}.json").read_text("utf-8")
    age = time.time_ns() // 10**6 - json.loads(text)["taken_at"]
    keys, orders = stored.from_text(stored.shifted(text, (age - HOUR_MS) // stored.DAY_MS))
    snapshots.restore(world, keys)
    for order in orders:
        world.shop.add(order)
    world.configure(shop_key_lifetime_seconds=48 * 3600)
    return {job_id: json.loads(keys[f"job:{job_id}"]["hash"]["request"]) for job_id in JOBS}


def ending(job):
    if job.preview:
        return f"would be {job.preview.outcome}"
    return job.escalation.reason if job.escalation else job.outcome or job.status


def test_every_format_up_to_this_releases_has_its_file():
    assert {path.name for path in HERE.glob("*.json")} == {f"format-{n + 1}.json" for n in range(FORMAT)}


def test_every_stored_job_opens_and_is_known_when_it_is_sent_again(world, requests):
    stories = [world.story(record.id) for record in world.service.jobs.all()]

    assert {story.id: (story.status, story.step) for story in stories} == {
        job_id: row[:2] for job_id, row in JOBS.items()
    }
    assert [gate.jobs_waiting for gate in overview(world.service).shut] == [1, 1]
    assert {job_id: world.submit(job).status for job_id, job in requests.items()} == {
        job_id: row[0] for job_id, row in JOBS.items()
    }


def test_every_stored_job_is_finished_with_nothing_paid_or_bought_twice(world, requests):
    pending = world.get("refund-pending").order_id
    world.shop.set_status(pending, world.shop.refunds(pending)[0]["id"], "succeeded")
    world.service.gates.resume(Pause.PAYOUTS)
    for job_id, act in REVIEWS.items():
        act(world.review(job_id))

    jobs = {job_id: world.drive(job_id) for job_id in JOBS}

    assert {job_id: (ending(job), world.paid(job.order_id)) for job_id, job in jobs.items()} == {
        job_id: (end, [pays] if pays else []) for job_id, (_, _, end, pays) in JOBS.items()
    }
    assert all(job.reply for job in jobs.values() if job.outcome)

    def bought(job_id):
        return [call.role for call in world.model.calls if call.order_id == jobs[job_id].order_id]

    assert bought("mid-conversation") == ["investigator", "writer", "judge"]
    assert bought("at-decide") == bought("between-drafts") == ["writer", "judge"]
    assert bought("draft-unjudged") == bought("parked-at-breaker") == ["judge"]


def test_a_refund_made_by_that_release_is_still_recognised_with_redis_wiped(world, requests):
    world.wipe()

    assert (world.run(requests["done"]).outcome, world.sends()) == ("refunded", [])
