"""Whatever happens between two of a job's calls must cost no promise."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from makegood import JobRequest
from makegood.job.endings import End
from makegood.job.runner import run_job
from makegood.operations.intake import submit
from makegood.sandbox.faults import Hold, Status
from makegood.sandbox.process import wait_until
from makegood.store.fleet.gates import Passage, Pause, Shut
from support.crashes import Boundaries
from support.orders import PAD_THAI, delivered, missing, single, words


def held_at(world, server, route, meanwhile, job_id="job", **when):
    """One run of the job, with something done while its call waits."""
    server.fail(route, hold := Hold(**when))
    with ThreadPoolExecutor() as threads:
        running = threads.submit(run_job, world.runtime, job_id)
        assert hold.reached.wait(30)
        try:
            meanwhile()
        finally:
            hold.release()
    return running.result()


def test_each_outside_call_follows_one_write(world):
    world.submit(missing())
    boundaries = Boundaries(world)
    with boundaries.crashing(lambda passed: False):
        run_job(world.runtime, "job")

    assert " ".join(name.split()[1] for name in boundaries.passed[::2]) == (
        "acquire save order read_book save delivery intend sending refund merge_book"
        " save order read_book merge_book reserve model reserve model release"
    )


@pytest.mark.parametrize(
    ("job", "roles"), [(missing(), []), (words("The pad thai was missing."), ["reader", "investigator"])]
)
def test_a_first_draft_that_passes_takes_the_fewest_calls_and_leaves_no_conversation(world, job, roles):
    world.run(job)

    assert world.roles() == [*roles, "writer", "judge"]
    assert world.service.jobs.get("job").progress.conversation is None


def test_a_draft_is_saved_and_settled_before_the_judge_is_asked(world):
    world.submit(missing())
    seen = []
    held_at(world, world.model, "judge", lambda: seen.append(world.story()))

    assert (len(seen[0].drafts), [row.state for row in seen[0].ledger]) == (1, ["settled", "estimated"])


def test_a_reply_that_comes_after_the_lease_was_lost_is_still_settled(world):
    world.configure(lease_seconds=0.01)
    world.submit(missing())
    result = held_at(world, world.model, "writer", lambda: wait_until(world.sweep))

    assert (result.end, world.roles()) == (End.INTERRUPTED, ["writer"])
    assert world.get().cost_usd == world.model.billed_usd()


def test_a_pause_that_comes_after_the_start_stops_the_next_model_call(world):
    world.submit(missing())
    result = held_at(world, world.model, "writer", lambda: world.service.gates.pause(Pause.ALL, "paused"))

    assert (result.end, world.roles(), len(world.story().drafts)) == (End.WAITING, ["writer"], 1)


@pytest.mark.parametrize(("gate", "paid"), [("payments", []), ("model-claude-sonnet-5-5", [120])])
def test_a_breaker_that_trips_after_the_start_stops_the_call(world, gate, paid):
    def trip():
        with pytest.raises(Shut):
            world.service.gates.failed(
                gate, "down", trip=True, first=True, trial_by=Passage.TRIAL, retry_after=600
            )

    world.submit(missing())
    result = held_at(world, world.shop, "delivery", trip)

    assert (result.end, world.paid(), world.roles()) == (End.WAITING, paid, [])


def test_a_book_begun_after_the_start_stops_a_second_payment_on_a_stale_read(world):
    world.submit(missing())
    held_at(world, world.shop, "order", lambda: world.run(missing("other")), after=True)

    assert (world.drive().outcome, world.paid()) == ("already_refunded", [120])


def right_after(owner, method, meanwhile, first_argument=None):
    original, pending = getattr(owner, method), [meanwhile]

    def watched(*arguments, **keywords):
        answer = original(*arguments, **keywords)
        if pending and first_argument in (None, arguments[0]):
            pending.pop()()
        return answer

    setattr(owner, method, watched)


def read_by_another(world):
    other = world.new_runtime()
    book, refunds = other.books.get("A-1002"), other.shop.order("A-1002").refunds
    other.books.merge(book, book.merging(refunds, datetime.now(UTC)))


def test_a_refund_by_hand_that_reaches_the_book_just_after_the_intent_stops_the_send(world):
    def by_hand():
        world.shop.add_refund("A-1002", "120.00", claims=[{"reason": "missing_items", "items": PAD_THAI}])
        read_by_another(world)

    right_after(world.runtime.connection, "run", by_hand, "intend")

    assert (world.run(missing()).outcome, world.sends()) == ("already_refunded", [])


def test_a_reviewers_decline_is_held_if_another_job_pays_during_the_read(world):
    world.run(words("I found glass in my food and went to hospital."))
    world.review().decline()
    world.submit(missing("other"))
    right_after(world.runtime.shop, "order", lambda: run_job(world.new_runtime(), "other"))

    assert world.drive().escalation.reason == "order_changed"


def test_a_claim_is_not_declined_on_an_order_that_another_job_has_just_refunded_in_full(world):
    world.shop.add(single("S-1", "10.00"), delivered(1))
    world.submit(missing("other", "S-1", items=[{"id": "thing", "quantity": 1}]))
    right_after(world.runtime.shop, "order", lambda: run_job(world.new_runtime(), "other"))

    assert world.run({"id": "job", "order_id": "S-1", "reason": "late"}).outcome == "already_refunded"


def test_a_refund_that_the_book_has_just_seen_fail_is_owed_again(world):
    def fails():
        world.shop.set_status("A-1002", world.get("first").refund.id, "failed")
        read_by_another(world)

    world.run(missing("first"))
    right_after(world.runtime.shop, "delivery", fails)

    assert world.run(missing()).outcome == "refunded"


def test_a_reply_that_cannot_be_stored_is_bought_once_and_settled(world):
    deep = json.loads('{"a":' * 300 + "0" + "}" * 300)
    call = {"type": "tool_use", "id": "t", "name": "getOrder", "input": {"order_id": "A-1002", "x": deep}}
    reply = {"content": [call], "stop_reason": "tool_use", "usage": {"input_tokens": 9, "output_tokens": 9}}
    world.model.fail("investigator", Status(200, body=reply), times=None)

    assert world.run(words("Help")).escalation.reason == "internal_error"
    assert [row.state for row in world.story().ledger] == ["settled"] * 2


def test_with_every_script_sent_twice_all_counts_once(world):
    def twice(connection, between=lambda: None):
        run = connection.run
        connection.run = lambda script, **given: (run(script, **given), between(), run(script, **given))[2]

    twice(world.runtime.connection)
    twice(world.service.connection, lambda: run_job(world.runtime, "job"))
    job, is_new = submit.submit(world.service, JobRequest(**words("The pad thai was missing.")))

    assert (is_new, job.status, world.paid(), job.cost_usd) == (True, "done", [120], world.model.billed_usd())
    assert len(world.events()) == len(set(world.events()))
