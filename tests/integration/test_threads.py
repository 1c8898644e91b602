"""A thread's jobs know each other: they take turns, do not repeat, and leave a person's case to them."""

from decimal import Decimal

import pytest

from makegood.job.runner import run_job
from makegood.operations.intake import submit
from makegood.operations.review.decisions import ActionRefused
from makegood.store.jobs import threads
from support.orders import delivered, line
from support.threads import PHOTO, Talk, goods


@pytest.fixture
def talk(world):
    world.shop.add(goods("A-1005"), delivered(0))
    return Talk(world)


def test_an_answer_completes_the_message_before_it(world, talk):
    world.shop.lists_orders = False
    assert "which order" in talk.say("My kettle arrived broken").reply
    assert (talk.say("it is A-1005").outcome, world.paid()) == ("refunded", [40])

    told = world.prompts("investigator")[-1]["earlier_in_thread"]
    assert [(turn["customer"], turn["shop"]) for turn in told] == [
        ("My kettle arrived broken", world.get("m1").reply)
    ]


def test_a_later_job_need_name_only_its_thread(world, talk):
    talk.say("The kettle is broken", order_id="A-1005", customer_id=None)
    job = talk.say("One mug is cracked too", customer_id=None)
    assert (job.order_id, job.thread, world.paid()) == ("A-1005", "t", [40, 10])


def test_a_thread_with_nothing_to_go_by_is_a_case(talk):
    assert talk.say("It broke", customer_id=None).escalation.reason == "order_not_found"


def test_another_producers_thread_of_the_same_name_is_another_thread(world, talk):
    talk.say("The kettle is broken")
    job = {"id": "theirs", "thread": "t", "message": "One mug is cracked"}
    submit.submit(world.service, submit.validate(world.service, job), "helpdesk")
    assert (world.drive("theirs").escalation.reason, world.paid()) == ("order_not_found", [40])


@pytest.mark.parametrize("item", ["kettle", "mug"])
def test_two_messages_in_quick_succession_get_one_refund(world, talk, item):
    first, second = talk.send(f"The {item} is broken"), talk.send(f"Did you see that my {item} is broken?")
    world.once(second)
    assert (world.get(second).waiting_for, world.model.calls) == ("job m1 comes first in its thread", [])

    world.drive(first)
    assert world.drive(second).outcome != "refunded"
    assert len(world.paid()) == 1


def test_a_job_is_woken_when_the_one_ahead_comes_to_rest(world, talk):
    world.configure(retry_base_seconds=1e6, retry_ceiling_seconds=1e6)
    first, second = talk.send("The kettle is broken"), talk.send("Where is my refund?")
    run_job(world.runtime, second)
    assert second not in world.sweep()
    run_job(world.runtime, first)
    assert second in world.sweep()


def test_a_report_of_illness_does_not_wait_behind_a_paused_refund(world, talk):
    assert world.cli("pause", "--payouts").returncode == 0
    world.once(talk.send("The kettle is broken"))
    assert world.get("m1").status == "waiting"
    assert talk.say("It leaked and my son is injured").escalation.urgent

    world.once(calm := talk.send("Any news?"))
    assert world.get(calm).joined == "m2"


@pytest.mark.parametrize(
    ("message", "asked"), [("Not happy", "what went wrong"), ("Something is broken", "which items")]
)
def test_no_question_is_asked_twice(talk, message, asked):
    assert talk.say(message).outcome == "needs_info"
    assert asked in talk.say(message).escalation.detail


def test_the_first_objection_to_a_decline_goes_to_a_person_who_can_pay_and_the_rest_join_it(world, talk):
    assert talk.say("It came late").outcome == "declined"
    assert "insists" in talk.say("It really was late").escalation.detail
    third = talk.say("This is unfair")
    assert (third.status, third.outcome, third.reply, third.joined) == (
        "done",
        "handled_elsewhere",
        None,
        "m2",
    )

    world.review("m2").approve(Decimal(5))
    assert (world.drive("m2").outcome, world.paid()) == ("refunded", [5])


def test_a_question_after_a_decline_is_for_a_person_but_a_new_claim_is_paid(world, talk):
    talk.say("It came late")
    assert Talk(world).say("The kettle is broken", id="new").outcome == "refunded"
    other = Talk(world, thread="u")
    other.say("It came late", id="u1")
    assert "after a decline" in other.say("When do I get my money?", id="u2").escalation.detail


def test_a_case_cannot_be_decided_without_the_message_that_joined_it(world, talk):
    talk.say("I want a replacement for the broken kettle")
    as_read = world.review("m1")
    talk.say("It also made me sick")

    with pytest.raises(ActionRefused, match="has changed"):
        as_read.close()
    assert world.get("m1").escalation.urgent
    assert world.service.queue.size() == 1
    assert "message_joined" in world.events("m1")


def test_a_message_does_not_join_a_case_that_was_decided_while_it_was_read(world, talk):
    talk.say("I want a replacement for the broken kettle")
    world.model.chaos = lambda asked: world.review("m1").close()
    job = talk.say("Hello?")
    assert (job.joined, job.status) == (None, "escalated")


def test_a_retried_case_goes_on_with_the_messages_that_joined_it(world, talk):
    talk.say("I want a replacement")
    talk.say("On second thought I will take the money, the kettle is broken")
    world.review("m1").retry()
    assert (world.drive("m1").outcome, world.paid()) == ("refunded", [40])


def test_a_stated_refund_is_not_lost_in_anothers_case(world, talk):
    talk.say("I want a replacement")
    job = talk.say(None, order_id="A-1005", reason="damaged", items=[{"id": "kettle"}])
    assert ("a person has this thread" in job.escalation.detail, world.paid()) == (True, [])


def test_nothing_overrules_a_reviewers_decline(world, talk):
    talk.say("I want a replacement for the broken kettle")
    world.review("m1").decline()
    world.drive("m1")
    assert "after the decision of a reviewer" in talk.say("The kettle is broken!").escalation.detail
    assert world.paid() == []


def test_a_side_request_does_not_take_the_answer_to_our_question(world, talk):
    assert talk.say("Something is broken. Send me an invoice.").outcome == "needs_info"
    assert world.drive("m1.follow-up").thread == "t"
    assert talk.say("The kettle").outcome == "refunded"
    assert talk.say("Any news on the invoice?").joined == "m1.follow-up"


def test_thanks_get_no_reply_and_no_further_call(world, talk):
    talk.say("The kettle is broken")
    calls, requests = len(world.model.calls), len(world.shop.requests)
    job = talk.say("Thank you very much!")
    assert (job.status, job.reply, world.roles()[calls:]) == ("done", None, ["reader"])
    assert len(world.shop.requests) == requests
    assert talk.say("One mug is cracked").outcome == "refunded"


def test_a_thread_has_a_bound_on_automatic_replies(world, talk):
    world.configure(thread_max_replies=2)
    jobs = [talk.say("Where is my order?") for _ in range(3)]
    assert [job.status for job in jobs] == ["done", "done", "escalated"]


def test_a_thread_never_costs_more_than_its_cap(world, talk):
    world.configure(thread_cost_cap_usd="0.035", thread_max_replies=50)
    jobs = [talk.say("Where is my order?")]
    while jobs[-1].status == "done":
        jobs.append(talk.say("Where is my order?"))
    assert (len(jobs) > 1, jobs[-1].escalation.reason) == (True, "cost_cap")
    assert sum(job.cost_usd for job in jobs) <= Decimal("0.035")


def test_a_flood_of_messages_still_joins_its_case_and_costs_no_more(world, talk, monkeypatch):
    monkeypatch.setattr(threads, "NEAREST", 2)
    talk.say("I want a replacement")
    jobs = [talk.say("Hello?") for _ in range(5)]
    assert ({job.joined for job in jobs}, jobs[-1].cost_usd) == ({"m1"}, 0)


def test_a_short_answer_keeps_the_threads_language(world, talk):
    world.shop.add(goods("A-1006", line("lamp", "25.00")))
    talk.say("Mein Kettle ist kaputt")
    assert "erstattet" in talk.say("A-1005").reply


def test_a_dry_run_is_no_part_of_the_real_conversation(talk):
    assert talk.say("Not happy", dry_run=True).preview.outcome == "needs_info"
    assert talk.say("Not happy").outcome == "needs_info"


class TestPhotos:
    @pytest.fixture(autouse=True)
    def _policy(self, world):
        world.configure({"policy.toml": '[reasons.damaged]\nphoto_above = { USD = "30" }'})

    def test_damage_above_the_sum_is_paid_once_a_photo_has_come(self, world, talk):
        assert "photo" in talk.say("The kettle is broken").reply
        assert world.paid() == []
        assert (talk.say(None, attachments=PHOTO).outcome, world.paid()) == ("refunded", [40])

    def test_an_answer_with_no_photo_goes_to_a_person_with_the_sum(self, talk):
        talk.say("The kettle is broken")
        entry = talk.say("I threw it away").escalation
        assert ("for a photo" in entry.detail, entry.amount, "approve" in entry.actions) == (True, 40, True)

    def test_smaller_damage_other_reasons_and_jobs_with_no_message_need_none(self, world, talk):
        world.shop.add(goods("A-2", customer_id="c-3"))
        talk.say("One mug is cracked")
        talk.say("The kettle is missing")
        world.run({"id": "job", "order_id": "A-2", "reason": "damaged", "items": [{"id": "kettle"}]})
        assert world.paid() == [10, 40, 40]
