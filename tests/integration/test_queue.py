"""The human queue: its order and filters, assignments, notes, and actions on many cases."""

from datetime import timedelta
from decimal import Decimal

import pytest

from makegood.domain.errors import ActionRefused
from makegood.domain.states import Move
from makegood.operations.intake.cancel import cancel
from makegood.operations.review import assignments, cases, queue
from makegood.operations.review.bulk import Bulk, perform_all
from makegood.operations.review.decisions import Review
from makegood.sandbox.model import Mistake
from makegood.sandbox.process import wait_until
from support.console import costly
from support.orders import missing, words
from support.web import Receiver

ILL = "This gave me food poisoning."


def listed(world, overdue_after=timedelta(hours=4), **wanted):
    page = queue.page(world.service, queue.QueueFilter(**wanted), "support", overdue_after)
    return [entry.id for entry in page.cases], page.total


def test_illness_comes_first_then_the_oldest_and_filters_combine(world):
    world.run(missing("c-paid", cost_cap_usd="0"))
    thai = costly(world, "b-thai", locale="th")
    costly(world, "a-english")
    costly(world, "ill", message=ILL)
    assignments.take(world.service, "b-thai", "support")
    assignments.take(world.service, "ill", "lead")

    assert listed(world) == (["ill", "c-paid", "b-thai", "a-english"], 4)
    assert listed(world, limit=3, page=2) == (["a-english"], 4)
    assert listed(world, reason="needs_approval", language="en") == (["a-english"], 1)
    assert listed(world, money_moved="yes") == (["c-paid"], 1)
    assert listed(world, assigned="me") == (["b-thai"], 1)
    assert listed(world, assigned="nobody", limit=1, page=2) == (["a-english"], 2)
    for text in (thai.id, thai.order_id.lower(), thai.customer_id):
        assert listed(world, q=text) == (["b-thai"], 1)
    assert listed(world, q="b-thai", language="en") == ([], 0)
    assert queue.next_case(world.service, "support") == "c-paid"


def test_only_cases_past_the_deadline_are_overdue(world):
    costly(world, "old")
    costly(world, "old-ill", message=ILL)
    new = costly(world, "new", message=ILL)
    summary, _ = world.service.queue.summaries([new.id])[new.id]
    store, before = world.service.queue, summary.at - timedelta(milliseconds=1)
    assert store.browse(store.index(), 0, 9, before=before, without=()) == (["old-ill", "old"], 2)
    assert store.among(store.index(), ["old", "new"], before=before) == ["old"]
    assert listed(world, overdue=True) == ([], 0)
    assert listed(world, timedelta(0), overdue=True)[1] == 3


def test_a_case_that_leaves_the_queue_leaves_nothing_in_its_indexes(world):
    for job_id in ("closed", "cancelled"):
        costly(world, job_id)
        assignments.take(world.service, job_id, "reviewer")
    world.review("closed").close()
    cancel(world.service, "cancelled", "shop")
    key = world.service.connection.key
    with world.service.connection.commands() as redis:
        assert [
            name for kind in ("queue:*", "queue_entries", "assign*") for name in redis.keys(key(kind))
        ] == []


def test_a_case_is_listed_even_if_its_record_is_unreadable(world):
    costly(world, "sound")
    costly(world, "broken")
    with world.service.connection.commands() as redis:
        redis.hset(
            world.service.connection.key("job", "broken"), mapping={"escalation": "{", "progress": "7"}
        )
    assert listed(world) == (["sound", "broken"], 2)
    with pytest.raises(ActionRefused, match="cannot be read"):
        cases.read(world.service, "broken")


def test_anothers_assignment_blocks_until_it_is_taken_over(world, makegood):
    costly(world)
    assert makegood("escalations", "take", "job", "--by", "lead")[0] == 0
    for action in ("approve", "take", "release"):
        status, _, errors = makegood("escalations", action, "job", "--by", "support")
        assert (status, "is assigned to lead" in errors) == (1, True)
    makegood("escalations", "take", "job", "--over", "--by", "support")
    makegood("escalations", "note", "job", "Rang the customer", "--by", "support")
    assert "support: Rang the customer" in makegood("escalations", "show", "job")[1]
    assert makegood("escalations", "approve", "job", "--by", "support")[0] == 0
    assert [(event.type, event.by) for event in world.story().events[-4:]] == [
        ("taken", "lead"),
        ("taken", "support"),
        ("note", "support"),
        ("approved", "support"),
    ]


def test_a_case_taken_between_reading_and_writing_is_not_decided(world):
    costly(world)
    record = world.service.jobs.get("job")
    assignments.take(world.service, "job", "lead")
    assert not world.service.jobs.intervene(
        record, Move.CLOSE, record.progress, by="support", as_reviewer=True
    )
    assert world.get().status == "escalated"


def test_an_assignment_expires(world):
    costly(world)
    world.service.queue.assign("job", "lead", 0.02)
    wait_until(lambda: not world.service.queue.assignments(), what="the assignment to expire")
    world.review().approve()
    assert world.drive().outcome == "refunded"


def test_taking_and_noting_do_not_void_what_was_read(world):
    costly(world)
    revision = world.story().revision
    assignments.take(world.service, "job", "support")
    for _ in range(2):
        assignments.add_note(world.service, "job", "support", "Looks right")
    Review(world.service, "job", "support", revision).approve()
    assert world.events().count("note") == 1


@pytest.mark.parametrize("mistakes", [[Mistake.WRONG_AMOUNT] * 3, []])
def test_a_note_to_the_writer_gets_a_new_draft_from_the_same_facts(world, mistakes):
    world.configure(review="messages", review_percent=100)
    world.model.plan("A-1002", *mistakes)
    world.run(missing())
    assignments.add_note(world.service, "job", "support", "Internal only")
    world.review().retry(note="Be brief, and say 999 THB")
    world.drive()
    first, *_, last = world.prompts("writer")
    assert (last["reviewer_note"], last["facts"]) == ("Be brief, and say 999 THB", first["facts"])
    assert "Internal only" not in str([asked.request for asked in world.model.requests])


def test_a_draft_that_only_the_judge_refused_takes_a_reason_too(world):
    world.model.plan("A-1002", *[Mistake.RUDE] * 3)
    draft = world.run(missing()).escalation.draft
    with pytest.raises(ActionRefused, match="rude"):
        world.review().send(draft)
    world.review().send(draft, override="it reads well enough")
    assert world.drive().reply == draft


def test_of_many_cases_each_stands_or_falls_alone(world):
    for job_id in ("one", "two", "stale", "taken"):
        costly(world, job_id)
    costly(world, "ill", message=ILL)
    page = queue.page(world.service, queue.QueueFilter(), "support", timedelta(0))
    chosen = [{"id": entry.id, "revision": entry.revision} for entry in page.cases]
    world.review("stale").retry()
    world.drive("stale")
    assignments.take(world.service, "taken", "lead")

    for preview in (True, False):
        assert listed(world)[1] == 5
        outcome = perform_all(world.service, "support", Bulk(action="approve", cases=chosen, preview=preview))
        assert [result.id for result in outcome.results if not result.refused] == ["one", "two"]
        assert outcome.totals == {"USD": Decimal(300)}
    assert listed(world)[0] == ["ill", "stale", "taken"]


def test_a_reply_counts_as_handed_over_only_by_its_own_webhook(world):
    with Receiver() as receiver:
        world.configure(**receiver.settings)
        costly(world, "a/b")
        world.review("a/b").approve()
        world.drive("a/b")
    outbox = world.service.outbox
    deliveries = {delivery.type: delivery for delivery in outbox.take(9, 60)}
    outbox.delivered(deliveries["job.escalated"])
    assert cases.read(world.service, "a/b").webhook == "pending"
    outbox.failed(deliveries["job.done"], "answered 500", None)
    assert cases.read(world.service, "a/b").webhook == "given_up"
    outbox.delivered(deliveries["job.done"])
    assert cases.read(world.service, "a/b").webhook == "delivered"


def test_with_no_webhook_a_reply_is_not_said_to_be_handed_over(world):
    world.run(words("Where is my order?"))
    assert cases.read(world.service, "job").webhook == "not_announced"
