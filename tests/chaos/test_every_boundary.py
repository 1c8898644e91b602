"""A job is crashed before and after each write to Redis and each outside call, one at a time."""

from collections import Counter
from itertools import count

import pytest

from makegood.sandbox.model import Mistake
from support.crashes import Boundaries, Crash
from support.orders import dinner, missing, words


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
