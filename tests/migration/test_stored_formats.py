"""What each format's release stored. Every later release must open it and finish its jobs."""

import json
import re
import time
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from makegood import store
from makegood.domain.escalations import Action
from makegood.domain.roles import Role
from makegood.operations.policy.trial import try_policy
from makegood.operations.reports.counting import recount
from makegood.operations.reports.overview import overview
from makegood.operations.reports.results import results
from makegood.operations.review import assignments, cases
from makegood.operations.review.decisions import Review
from makegood.operations.review.reviewers import Reviewers
from makegood.store.fleet.gates import Pause
from makegood.store.formats import FORMAT
from makegood.store.jobs.broker import Lane
from makegood.store.jobs.retention import Retention
from makegood.store.money.tallies import Tallies
from support import snapshots, stored
from support.console import PASSWORD, console, log_in, typed_on
from support.mail.messages import SARA, send_all, written
from support.mail.stand_ins import Inbox, SmtpServer
from support.orders import missing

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


# What format 2 adds, besides two jobs from the mailbox.
LATER_JOBS = {"trimmed", "erased", "approved-by-agent", "referred", "taken", "orphaned"}
LATER_JOBS |= {"thread-first", "thread-second", "flood-1", "flood-2", "flood-3", "few-1"}
LATER_JOBS |= {"importer-1", "importer-2", "announced"}
# These mark a moment and soon expire, or are no key at all. Losing one loses nothing.
FLEETING = {"backstop", "logins", "notice", "probe", "replicated", "tally_turn", "writable"}


def load(world, number):
    """As if the file were stored between 1 and 25 hours ago."""
    text = (HERE / f"format-{number}.json").read_text("utf-8")
    age = time.time_ns() // 10**6 - json.loads(text)["taken_at"]
    keys, orders = stored.from_text(stored.shifted(text, (age - HOUR_MS) // stored.DAY_MS))
    snapshots.restore(world, keys)
    for order in orders:
        world.shop.add(order)
    world.configure(shop_key_lifetime_seconds=48 * 3600)
    return keys


@pytest.fixture(params=range(1, FORMAT + 1))
def requests(world, request):
    """Each job as it was sent."""
    keys = load(world, request.param)
    return {job_id: json.loads(keys[f"job:{job_id}"]["hash"]["request"]) for job_id in JOBS}


@pytest.fixture(params=range(2, FORMAT + 1))
def service(world, request):
    """With a file that holds more than jobs, and payouts resumed."""
    load(world, request.param)
    world.service.gates.resume(Pause.PAYOUTS)
    return world.service


def ending(job):
    if job.preview:
        return f"would be {job.preview.outcome}"
    return job.escalation.reason if job.escalation else job.outcome or job.status


def test_every_format_up_to_this_releases_has_its_file():
    assert {path.name for path in HERE.glob("*.json")} == {f"format-{n + 1}.json" for n in range(FORMAT)}


def test_the_newest_file_holds_every_kind_of_key():
    """If this fails, have make_fixture.py store the new kind, run it, and test that the key works."""
    sources = [path for path in Path(store.__file__).parent.rglob("*") if path.suffix in (".py", ".lua")]
    used = {kind for path in sources for kind in re.findall(r"\bkey\(['\"](\w+)", path.read_text("utf-8"))}
    listed = set(re.findall(r"^  (\w+).* (?:hash|list|set|string|zset) ", store.__doc__, re.MULTILINE))
    keys, _ = stored.from_text((HERE / f"format-{FORMAT}.json").read_text("utf-8"))

    assert {key.partition(":")[0] for key in keys} == (used | listed) - FLEETING
    assert used - listed <= FLEETING


def test_every_stored_job_opens_and_is_known_when_it_is_sent_again(world, requests):
    records = list(world.service.jobs.all())
    stories = [world.story(record.id) for record in records]
    later = LATER_JOBS | {record.id for record in records if record.mail}

    assert {story.id: (story.status, story.step) for story in stories if story.id not in later} == {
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


def test_a_threads_second_message_waits_for_the_first_and_is_about_its_order(world, service):
    assert world.get("thread-second").waiting_for == "job thread-first comes first in its thread"

    first, second = world.drive("thread-first"), world.drive("thread-second")

    assert (second.order_id, world.paid()) == (first.order_id, [120, 120])


def test_the_reply_that_waited_is_sent_into_its_mail_thread_and_the_sent_one_is_not(world, service):
    _, toms = (record.report() for record in service.jobs.all() if record.mail)
    with SmtpServer() as smtp:
        world.configure(**smtp.settings)
        send_all(world)

    [mail] = smtp.mails
    assert (smtp.recipients, mail["In-Reply-To"]) == (["tom@customer.example"], "<tom@customer.example>")
    assert mail.get_content().split() == toms.reply.split()
    assert service.letters.counts().sent == 2


def test_the_mailbox_is_read_from_its_bookmark_and_an_answer_joins_its_thread(world, service):
    assert service.bookmarks.reader().read_at
    answer = written("The tom yum was missing too.", answers=written(Message_ID=f"<{SARA}>"))
    inbox = Inbox(written(), written(), answer)

    inbox.read_into(world)

    saras, _, new = (record for record in service.jobs.all() if record.mail)
    assert (inbox.fetched, new.thread) == ([3], saras.thread)
    assert (world.drive(new.id).order_id, world.paid()) == (saras.report().order_id, [120])


def test_a_policy_is_tried_on_the_stored_decisions(world, service):
    assert try_policy(service, service.config).changes == ()

    world.configure({"policy.toml": 'approval_above.THB = "100"'})

    assert "done" in {change.job_id for change in try_policy(service, service.config).changes}


def test_the_tallies_are_up_to_date_and_no_refund_is_counted_again(world, service):
    assert Tallies(service.connection).behind() == 0
    before = results(service.connection).refunded["THB"]
    # Seven jobs that are at rest paid for a pad thai of 120, and one for that of 4,000.
    assert (before.refunds, before.total) == (8, 4840)

    recount(service.connection, [record.id for record in service.jobs.all() if record.status.at_rest])

    assert results(service.connection).refunded["THB"] == before


def test_reviewers_keep_their_passwords_sessions_and_roles(service):
    reviewers = Reviewers(service)

    assert reviewers.logged_in("a-session") == "lead"
    assert reviewers.logged_in(reviewers.log_in("agent", PASSWORD, "127.0.0.1")) == "agent"
    assert [service.roles.of(name) for name in ("agent", "lead")] == [Role(limits={"THB": 5000}), Role()]


def test_a_referred_case_stays_beyond_the_agents_limit_until_a_lead_approves(world, service):
    referral, agent = cases.read(service, "referred").referral, Review(service, "referred", "agent")
    assert (referral.by, referral.amount) == ("agent", 4000)
    assert agent.forecast(Action.APPROVE, "1000.00").pays
    assert agent.forecast(Action.APPROVE, "1000.01").refers

    Review(service, "referred", "lead").approve()

    assert (world.drive("referred").outcome, world.paid()) == ("refunded", [4000])


def test_a_reviewer_finds_what_they_typed_and_went_past(world, service):
    with console(world) as client:
        log_in(client, "lead")
        assert typed_on(client.get("/case?id=taken"))["note.text"] == "Asked the kitchen"
    assert service.queue.passed_over("lead") == {"needs-approval"}


def test_a_case_that_was_taken_is_free_again_once_that_has_expired(service):
    assert service.queue.held_by_another("taken", "agent") is None
    assignments.take(service, "taken", "agent")
    assert service.queue.held_by_another("taken", "lead") == "agent"


def test_producers_keep_their_turns_and_a_batch_and_an_orphan_are_finished(world, service):
    lanes = world.runtime.sweeper.sweep()
    with service.connection.commands() as redis:
        woken = [
            json.loads(one)["headers"]["job"] for one in redis.lrange(service.broker.lanes[Lane.LIVE], 0, -1)
        ]

    in_line = [job_id for job_id in reversed(woken) if job_id.startswith(("flood", "few"))]
    assert in_line == ["flood-1", "few-1", "flood-2", "flood-3"]
    assert lanes[Lane.BULK] == ["importer-1", "importer-2"]
    assert "orphaned" in lanes[0]
    assert {world.drive(job_id).outcome for job_id in ("few-1", "orphaned", *lanes[Lane.BULK])} == {
        "refunded"
    }
    assert [(batch.total, batch.at_rest) for batch in service.batches.all()] == [(2, 2)]


def test_a_lesson_reaches_the_writer(world, service):
    world.drive("queued")
    assert any("Be brief." in json.dumps(one.request) for one in world.model.requests if one.role == "writer")


def test_an_alert_that_waited_is_handed_out_once(world, service):
    alerts = world.runtime.alerts
    assert [*map(str, alerts.take("team", 100, 60))] == ["urgent:sensitive"]
    alerts.find(["team"], timedelta(days=10_000))
    assert alerts.take("team", 100, 60) == []


def test_a_waiting_webhook_comes_due_and_one_that_was_given_up_can_be_sent_again(service):
    [delivery] = service.outbox.all(given_up=True)
    assert service.outbox.resend(delivery.id)
    assert {one.job_id for one in service.outbox.take(100, 60)} == {"cancelled", "announced"}


@pytest.mark.parametrize("job_id", ["trimmed", "erased"])
def test_a_job_that_has_lost_its_text_still_keeps_its_refund_from_being_paid_again(world, service, job_id):
    record = service.jobs.get(job_id)
    again = world.run(missing("again", record.report().order_id))
    assert (record.stripped, again.outcome, world.paid()) == (True, "already_refunded", [])


def test_retention_goes_on_from_its_mark(service):
    assert Retention(service.connection, timedelta(0)).step()
    assert service.jobs.get("done").stripped
