import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from makegood.domain.errors import ActionRefused, JobConflict
from makegood.job.endings import End
from makegood.job.reconcile import reconcile
from makegood.job.runner import run_job
from makegood.job.webhooks import deliver
from makegood.operations.records.erase import erase
from makegood.operations.records.owners import belongings
from makegood.sandbox.faults import Drop, Hold, LoseReply
from makegood.sandbox.process import wait_until
from makegood.store.fleet.workers import Limits
from support.orders import dinner, line, missing, words
from support.traces import keys_holding
from support.web import Receiver

CUSTOMER = "c-A-1002"
MARK = "Zebulon"
PRIVATE = {"metadata": {"name": MARK}, "ticket_url": f"https://help.example/{MARK}"}
SAID = f"The pad thai was missing. Regards, {MARK}"


@pytest.fixture(autouse=True)
def receiver(world):
    """The dish is named after the marker, which so gets into facts, drafts and replies."""
    world.shop.add(
        dinner(items=[line("pad-thai", "120.00", name=f"Pad Thai {MARK}"), line("tom-yum", "120.00")])
    )
    with Receiver() as receiver:
        world.configure(**receiver.settings)
        limits = Limits(cost_cap_usd=0, daily_payout_limit={})
        world.runtime.fleet.report_in("worker", 0, limits, webhooks=True, lease_seconds=10)
        yield receiver


def erased(world):
    return erase(world.service, belongings(world.service, CUSTOMER), "privacy").jobs


def test_no_key_holds_the_customers_text_afterwards(world, makegood):
    world.run(words(SAID, "paid", **PRIVATE))
    world.run(missing("dry", items=[{"id": "tom-yum"}], message=SAID, dry_run=True))
    for job_id in ("closed", "sent", "retried", "waiting"):
        world.run(words(f"I got food poisoning. {MARK}", job_id))
    world.review("closed").close(f"Rang {MARK}")
    world.review("sent").send(f"Dear {MARK}, we are sorry.", override=f"{MARK} asked for it")
    world.drive("sent")
    world.review("retried").retry(note=f"Call them {MARK}")
    assert makegood("escalations", "note", "waiting", f"{MARK} rang again")[0] == 0
    world.run({"id": "no order", "customer_id": CUSTOMER, "message": SAID})
    world.shop.add(dinner("A-2", customer_id=CUSTOMER))
    world.submit(words(SAID, "never read", "A-2"))
    given_up, *_ = world.runtime.outbox.take(1, 0.001)
    world.runtime.outbox.failed(given_up, "receiver unreachable", None)
    assert {key.partition(":")[0] for key in keys_holding(world, MARK)} == {
        "job",
        "events",
        "delivery",
        "snapshot",
    }

    code, out, _ = makegood("erase", "--customer", CUSTOMER, "--by", "privacy")
    assert (code, keys_holding(world, MARK)) == (0, set())
    assert "8 jobs" in out
    assert "never read: cancelled; no money moved" in out
    assert world.service.jobs.counts()["escalated"] == 0
    assert (world.story("closed").events[-1].type, world.story("closed").events[-1].by) == (
        "erased",
        "privacy",
    )
    assert f'erasure,privacy,"customer {CUSTOMER}, jobs: 8"' in makegood("audit", "--events")[1]


def test_a_field_that_erasure_has_never_heard_of_is_dropped(world):
    world.run(missing())
    with world.service.connection.commands() as redis:
        redis.hset(world.service.connection.key("job", "job"), "nickname", MARK)
        redis.rpush(
            world.service.connection.key("events", "job"), json.dumps({"at": 1, "type": "x", "to": MARK})
        )

    erased(world)
    assert keys_holding(world, MARK) == set()


def test_other_customers_keep_their_text_even_about_this_customers_order(world):
    world.shop.add(dinner("B-1"))
    world.run(missing())
    others = [words(SAID, "theirs", "B-1"), words(SAID, "stray", customer_id="c-B-1")]
    before = [world.story(world.run(job).id) for job in others]

    assert erased(world) == {"job": "had_ended"}
    assert [world.story(job["id"]) for job in others] == before


def test_an_erased_job_is_still_known_and_nothing_is_paid_again(world):
    before = world.run(job := missing(message=SAID, **PRIVATE))
    erased(world)

    without_text = before.model_copy(update={"reply": None, "metadata": None, "ticket_url": None})
    assert (before.cost_usd > 0, world.submit(job)) == (True, without_text)
    with pytest.raises(JobConflict):
        world.submit(missing())
    assert (world.run(missing("again")).outcome, world.paid()) == ("already_refunded", [120])


def test_a_webhook_that_was_waiting_still_says_how_the_job_ended(world, receiver):
    world.run(missing(**PRIVATE))
    erased(world)
    deliver(world.runtime, *world.runtime.outbox.take(10, 60))

    [(_, body)] = receiver.events
    assert (body["data"]["refund"]["amount"], MARK in str(body)) == ("120.00", False)


@pytest.mark.parametrize(
    ("role", "fate"), [("investigator", "cancelled"), ("writer", "cancelled_after_paying")]
)
def test_a_worker_in_the_middle_of_a_call_cannot_write_the_text_back(world, role, fate):
    world.model.fail(role, hold := Hold())
    world.submit(words(SAID, customer_id=CUSTOMER))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_job, world.runtime, "job")
        wait_until(hold.reached.is_set)
        fates = erased(world)
        hold.release()

    assert (fates, running.result().end, keys_holding(world, MARK)) == ({"job": fate}, End.INTERRUPTED, set())


def test_a_payment_in_doubt_is_followed_up_without_storing_new_text(world):
    world.shop.fail("refund", LoseReply())
    world.submit(missing(message=SAID))
    world.once()

    assert erased(world) == {"job": "followed_up"}
    job = world.drive()
    assert (job.status, job.money_moved, len(world.sends())) == ("cancelled", "yes", 1)
    assert keys_holding(world, MARK) == set()


def test_a_reviewer_still_settles_an_erased_payment_but_not_from_a_page_read_before(world):
    world.configure(max_retries=1)
    world.shop.fail("refund", Drop())
    world.submit(missing(message=SAID))
    world.once()
    erased(world)
    assert world.drive().escalation.money_moved == "unknown"
    stale = world.review()

    assert erased(world) == {"job": "followed_up"}
    with pytest.raises(ActionRefused, match="has changed"):
        stale.retry()
    world.review().not_paid("Not at the provider.")
    assert (world.drive().status, world.paid(), world.service.queue.assignments()) == ("cancelled", [], {})


def test_an_erased_refund_that_fails_later_still_reaches_a_person(world):
    paid = world.run(missing(message=SAID))
    erased(world)
    world.shop.set_status("A-1002", paid.refund.id, "failed")
    reconcile(world.runtime, datetime.now(UTC) - timedelta(days=1))

    assert world.get().escalation.reason == "refund_failed"
    world.review().retry()
    assert world.drive().outcome == "refunded"


def test_a_job_whose_customer_nobody_can_tell_is_named_and_can_be_included(world, makegood):
    world.run(words(SAID, order_id="gone"))

    assert "customer is not known: job." in makegood("erase", "--customer", CUSTOMER)[2]
    assert world.get().status == "escalated"
    makegood("erase", "--customer", CUSTOMER, "--order", "gone")
    assert keys_holding(world, MARK) == set()


def test_a_job_in_a_newer_format_makes_the_erasure_fail_aloud(world, makegood):
    for job_id in ("newer", "older"):
        world.submit(words(SAID, job_id, customer_id=CUSTOMER))
    with world.service.connection.commands() as redis:
        redis.hset(world.service.connection.key("job", "newer"), "format", 99)

    code, _, errors = makegood("erase", "--customer", CUSTOMER)
    assert (code, "cannot read them: newer" in errors, keys_holding(world, MARK)) == (1, True, {"job:newer"})


@pytest.mark.parametrize(
    ("flags", "answer", "kept"), [((), "n\n", True), ((), "y\n", False), (("--yes",), "", False)]
)
def test_on_a_terminal_it_asks_first(world, makegood, monkeypatch, flags, answer, kept):
    world.submit(words(SAID))
    terminal = io.StringIO(answer)
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)

    code, *_ = makegood("erase", "--customer", CUSTOMER, *flags)
    assert (code, bool(keys_holding(world, MARK))) == (int(kept), kept)
