"""What a reviewer can do in a conversation: ask, arrange, reopen, and read all of it."""

from decimal import Decimal

import pytest

from makegood.domain.errors import ActionRefused, InvalidInput
from makegood.domain.escalations import Action
from makegood.operations.review import actions, cases, conversation
from makegood.operations.review.actions import Handling, Terms
from support.orders import delivered, line, missing, words
from support.threads import PHOTO, Talk, goods

WANTS_ANOTHER = "The kettle is broken, I want a replacement"


@pytest.fixture
def talk(world):
    world.shop.add(goods("A-1005"), delivered(0))
    return Talk(world)


def act(world, job_id, action, **terms):
    revision = world.story(job_id).revision
    actions.perform(world.service, job_id, "reviewer", action, Terms(revision=revision, **terms))
    return world.drive(job_id)


def test_the_answer_to_a_reviewers_question_comes_back_with_the_sum_and_pays_nothing(world):
    world.shop.add(goods("A-1005", line("kettle", "400.00")))
    talk = Talk(world)
    assert talk.say("The kettle is broken").escalation.reason == "needs_approval"
    asked = act(world, "m1", Handling.ASK, text="Was the box of order A-1005 damaged as well?")
    assert (asked.outcome, asked.reply.endswith("as well?")) == ("needs_info", True)

    entry = talk.say("Yes, thanks").escalation
    assert ("answers the question" in entry.detail, entry.amount, world.paid()) == (True, 400, [])
    world.review("m2").approve()
    assert (world.drive("m2").outcome, world.paid()) == ("refunded", [400])
    assert world.shop.paid[0]["claims"] == [{"reason": "damaged", "items": [{"id": "kettle", "quantity": 1}]}]


def test_the_answer_in_an_urgent_case_is_urgent(world, talk):
    talk.say("The kettle made me sick")
    act(world, "m1", Handling.ASK, text="About order A-1005: how are you now?")
    assert talk.say("Better").escalation.urgent


def test_a_question_needs_a_thread_and_may_promise_nothing(world, talk):
    world.run(words(WANTS_ANOTHER, order_id="A-1005"))
    with pytest.raises(ActionRefused, match="no thread"):
        act(world, "job", Handling.ASK, text="Which colour was order A-1005?")
    talk.say(WANTS_ANOTHER)
    with pytest.raises(ActionRefused, match="fails the checks"):
        act(world, "m1", Handling.ASK, text="We have refunded $40.00 for order A-1005. Is that all right?")


@pytest.mark.parametrize(
    ("terms", "said"),
    [
        ({"arranged": "replacement"}, "We have arranged a replacement for you."),
        ({"arranged": "credit", "credit": "12,50"}, "store credit of $12.50 for you."),
        (
            {"arranged": "return", "text": "A free return label for order A-1005 is on its way."},
            "return label",
        ),
        (
            {"arranged": "credit", "credit": "20", "text": "Order A-1005: here is a voucher for $20."},
            "voucher",
        ),
    ],
)
def test_the_message_may_state_what_a_reviewer_arranged(world, talk, terms, said):
    talk.say(WANTS_ANOTHER)
    job = act(world, "m1", Handling.ARRANGE, **terms)
    assert (said in job.reply, job.money_moved, world.paid()) == (True, "no", [])
    assert any(
        f"arranged a {terms['arranged']}" in (event.detail or "") for event in world.story("m1").events
    )


def test_no_message_states_what_was_not_recorded(world, talk):
    talk.say(WANTS_ANOTHER)
    with pytest.raises(ActionRefused, match="nobody authorised"):
        world.review("m1").send("We will send a replacement for order A-1005.")
    with pytest.raises(ActionRefused, match="is a sum"):
        act(
            world,
            "m1",
            Handling.ARRANGE,
            arranged="credit",
            credit="20",
            text="Order A-1005: a $200 voucher.",
        )
    with pytest.raises(InvalidInput, match="only a credit"):
        act(world, "m1", Handling.ARRANGE, arranged="return", credit="20")
    assert world.service.books.get("A-1005").reviewers_choice is None


@pytest.mark.parametrize(
    ("action", "terms"),
    [
        (Handling.ARRANGE, {"arranged": "replacement"}),
        (Action.DECLINE, {}),
        (Action.APPROVE, {"amount": "5"}),
    ],
)
@pytest.mark.parametrize(
    "first", [{}, {"thread": None, "reply_by": "email"}], ids=["thread", "reply by mail"]
)
def test_a_customer_does_not_get_round_a_reviewer_by_writing_afresh(world, talk, first, action, terms):
    talk.say(WANTS_ANOTHER, **first)
    act(world, "m1", action, **terms)
    entry = Talk(world, thread="another").say("The kettle is broken", id="again").escalation
    assert (entry.reason, 40 in world.paid()) == ("possible_duplicate", False)
    world.review("again").approve()
    assert (world.drive("again").outcome, world.paid()[-1]) == ("refunded", 40)


@pytest.mark.parametrize("thread", ["t", None])
def test_a_declined_job_can_be_reopened_and_paid_and_keeps_its_own_ending(world, talk, thread):
    declined = talk.say("It came late", thread=thread)
    case = conversation.reopen(world.service, "m1", "lead", "she is a regular")
    with pytest.raises(ActionRefused, match="reopened already"):
        conversation.reopen(world.service, "m1", "other", "she phoned")
    assert world.drive(case).escalation.detail == "lead reopened job m1: she is a regular"

    world.review(case).approve(Decimal(5))
    assert (world.drive(case).follow_up_of, world.paid()) == ("m1", [5])
    assert world.get("m1") == declined
    assert conversation.reopen(world.service, "m1", "lead", "she is a regular") != case


def test_a_reopened_refund_pays_nothing_by_itself_and_never_the_same_again(world, talk):
    talk.say(None, order_id="A-1005", reason="damaged", items=[{"id": "kettle"}])
    entry = world.drive(conversation.reopen(world.service, "m1", "lead", "check")).escalation
    assert (entry.amount, "retry" in entry.actions, world.paid()) == (None, False, [40])


def test_only_a_job_that_has_ended_is_reopened(world, talk):
    talk.say(WANTS_ANOTHER)
    talk.say("Where is it?", thread="dry", dry_run=True)
    for job_id in ("m1", "m2"):
        with pytest.raises(ActionRefused, match="only a job that has ended"):
            conversation.reopen(world.service, job_id, "lead", "why not")


def test_a_case_shows_the_whole_conversation(world, talk):
    talk.say("Not happy")
    talk.say(WANTS_ANOTHER)
    talk.say("Here it is", attachments=PHOTO)

    first, second, third = cases.read(world.service, "m2").conversation
    assert (first.message, "what went wrong" in first.reply, second.reply) == ("Not happy", True, None)
    assert (third.joined, third.attachments[0].url) == ("m2", PHOTO[0]["url"])
    shown = world.cli("escalations", "show", "m2").stdout
    assert all(text in shown for text in ("Not happy", "Here it is", "kettle.jpg"))


def test_a_question_need_not_name_its_order_and_stands_after_what_came_before_it(world, talk):
    talk.say(WANTS_ANOTHER)
    talk.say("Hello?")
    act(world, "m1", Handling.ASK, text="Was the mug broken too?")
    talk.say("Yes")
    said = conversation.in_order_of_time(cases.read(world.service, "m3").conversation)
    assert [one.reply if is_reply else one.message for one, is_reply in said] == [
        WANTS_ANOTHER,
        "Hello?",
        "Was the mug broken too?",
        "Yes",
    ]


def test_a_question_that_could_not_be_mailed_is_refused(world, talk):
    talk.say("The kettle is broken", order_id="A-4242", reply_by="email")
    with pytest.raises(ActionRefused, match="no order gives an address"):
        act(world, "m1", Handling.ASK, text="Which order do you mean?")


def test_show_names_the_commands_that_ask_and_arrange_only_where_they_can_work(world, talk):
    talk.say(WANTS_ANOTHER)
    world.run(missing("lost", "nowhere"))
    for job_id, offered in (("m1", True), ("lost", False)):
        shown = world.cli("escalations", "show", job_id).stdout
        assert [f"escalations {name} {job_id}" in shown for name in ("ask", "arrange")] == [offered] * 2
