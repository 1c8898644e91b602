"""A job is crashed before and after each write to Redis and each outside call, one at a time."""

from collections import Counter
from itertools import count

import pytest

from makegood.sandbox.model import Mistake
from support.crashes import Boundaries, Crash
from support.orders import dinner, line, missing, words
from support.threads import goods


def stated(world, order_id):
    world.shop.add(dinner(order_id))
    world.model.plan(order_id, Mistake.WRONG_AMOUNT)
    return missing(order_id, order_id)


def own_words(world, order_id):
    world.shop.add(dinner(order_id))
    return words(f"The pad thai was missing. {order_id}.", order_id, None, customer_id=f"c-{order_id}")


def made_elsewhere(world, order_id):
    world.shop.add(dinner(order_id))
    world.shop.add_refund(order_id, "55.00", id="re_hand")
    world.model.plan(order_id, Mistake.RUDE)
    return {"id": order_id, "order_id": order_id, "refund_id": "re_hand"}


def approved(world, order_id):
    world.shop.add(dinner(order_id))
    world.shop.add_refund(order_id, "10.00")
    return missing(order_id, order_id)


def see_through(world, job):
    """As the producer, the workers and a reviewer would, each from where the job stands."""
    ended = world.run(job)
    if ended.escalation and ended.escalation.reason == "possible_duplicate":
        world.review(ended.id).approve()
    return world.drive(ended.id)


def trace(world, job):
    """All that must be the same, wherever the job crashed."""
    milestones = ("accepted", "intent", "escalated", "approved", "confirmed", "done")
    return (
        job.outcome,
        job.reply and job.reply.replace(job.id, "the order"),
        world.paid(job.id),
        sum(send.order_id == job.id for send in world.sends()),
        [event for event in world.events(job.id) if event in milestones],
    )


def bought(world, job):
    return Counter(call.role for call in world.model.calls if call.order_id == job.id)


def reply_was_unsaved(passed):
    """Whatever the worker does next after a model's reply, it saves the reply first."""
    return passed[-1] == "after model"


@pytest.mark.parametrize(
    ("prepare", "paid"), [(stated, [120]), (own_words, [120]), (made_elsewhere, []), (approved, [120])]
)
def test_a_crash_at_any_boundary_changes_nothing_and_costs_only_an_unsaved_reply(world, prepare, paid):
    world.configure(lease_seconds=0.001)
    boundaries, order_ids = Boundaries(world), (f"B-{number}" for number in count(100))
    with boundaries.crashing(lambda passed: False):
        calm = see_through(world, prepare(world, next(order_ids)))
    way = boundaries.passed
    assert (calm.outcome, world.paid(), way[-1]) == ("refunded", paid, "after release")

    # Nothing is written or sent between one's "after" and the next one's "before", so a crash there is both.
    for number in (1, *range(2, len(way) + 1, 2)):
        request = prepare(world, next(order_ids))
        with pytest.raises(Crash), boundaries.crashing(lambda passed, last=number: len(passed) == last):
            see_through(world, request)
        job, where = see_through(world, request), f"crashed at {boundaries.passed}"

        assert trace(world, job) == trace(world, calm), where
        assert bought(world, job) >= bought(world, calm), where
        extra = (bought(world, job) - bought(world, calm)).total()
        assert extra == reply_was_unsaved(boundaries.passed), where
        assert job.cost_usd >= world.model.billed_usd(job.id), where


CONVERSATION = (
    "My kettle arrived broken",
    "{order}",
    "Thank you",
    "I want a replacement for a mug",
    "It also made me sick",
)


def converse(world, number):
    """From the first message on, as a producer would who cannot tell which of them arrived."""
    thread, order = f"t{number}", f"K-{number}1"
    writer = {"thread": thread, "customer_id": thread}
    for turn, message in enumerate(CONVERSATION):
        world.run({"id": f"{thread}.{turn}", "message": message.format(order=order)} | writer)
    jobs = [world.get(f"{thread}.{turn}") for turn in range(len(CONVERSATION))]
    return {
        "ends": [job.escalation.reason if job.escalation else job.outcome for job in jobs],
        "replied": [bool(job.reply) for job in jobs],
        "paid": (world.paid(order), sum(send.order_id == order for send in world.sends())),
        "joined": (jobs[4].joined == jobs[3].id, world.events(jobs[3].id).count("message_joined")),
        "urgent": jobs[3].escalation.urgent,
    }


@pytest.mark.real
def test_a_crash_at_any_boundary_changes_nothing_in_a_conversation(world):
    world.configure(lease_seconds=0.001)
    boundaries = Boundaries(world)

    def customer(number):
        world.shop.add(goods(f"K-{number}1", customer_id=f"t{number}"))
        world.shop.add(goods(f"K-{number}2", line("lamp", "25.00"), customer_id=f"t{number}"))
        return number

    with boundaries.crashing(lambda passed: False):
        calm = converse(world, customer(1000))
    way = boundaries.passed
    assert "after join" in way
    assert calm == {
        "ends": ["needs_info", "refunded", "handled_elsewhere", "needs_human", "handled_elsewhere"],
        "replied": [True, True, False, False, False],
        "paid": ([40], 1),
        "joined": (True, 1),
        "urgent": True,
    }

    for last in (1, *range(2, len(way) + 1, 2)):
        number = customer(1000 + last)
        with pytest.raises(Crash), boundaries.crashing(lambda passed, last=last: len(passed) == last):
            converse(world, number)
        assert converse(world, number) == calm, f"crashed at {boundaries.passed}"
