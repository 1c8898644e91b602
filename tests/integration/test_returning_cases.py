"""A case that comes back, is refreshed, or holds a refund that the shop does not list."""

from makegood.domain.escalations import Action
from makegood.job.reconcile import reconcile
from makegood.operations.review import assignments, cases
from makegood.sandbox.faults import Drop, Status
from makegood.store.jobs.records import EPOCH
from support.console import costly
from support.orders import TOM_YUM, dinner, missing

ILL = "The pad thai gave me food poisoning."


def test_a_decline_that_the_order_overtook_comes_back_urgent_and_a_retry_does_not_pay(world):
    first = world.run(missing(message=ILL)).escalation
    text = world.service.config.verifier.template(world.review().facts_for(Action.DECLINE)) + " Get well."
    world.review().decline(text)
    world.shop.add_refund("A-1002", "120.00", id="re_9", claims=[{"reason": "damaged", "items": TOM_YUM}])

    entry, case = world.drive().escalation, cases.read(world.service, "job")
    assert (entry.reason, entry.urgent, entry.at) == ("order_changed", True, first.at)
    assert (case.last_decision.action, case.last_decision.text) == ("decline", text)
    assert case.order_changes == ("refund re_9 of 120.00 THB (succeeded) is new",)

    assert world.review().forecast(Action.RETRY).may_pay is None
    world.review().retry()
    entry = world.drive().escalation
    assert (entry.reason, entry.urgent, world.paid()) == ("needs_approval", True, [])
    world.review().approve()
    assert (world.drive().outcome, world.paid()) == ("refunded", [120])


def test_a_refresh_shows_a_refund_by_hand_and_keeps_the_cases_place_and_its_reviewer(world):
    order_id = costly(world).order_id
    costly(world, "later")
    before = cases.read(world.service, "job")
    world.shop.add_refund(order_id, "400.00")
    assignments.take(world.service, "job", "reviewer")
    world.review().refresh()

    entry, case = world.drive().escalation, cases.read(world.service, "job")
    assert (entry.reason, entry.holding_message, case.order.left) == ("exceeds_balance", None, 100)
    assert (case.order_read_at > before.order_read_at, case.assignment.reviewer) == (True, "reviewer")
    queue = world.service.queue
    assert queue.browse(queue.index(), 0, 9, before=None, without=())[0] == ["job", "later"]


def test_a_refresh_pays_nothing_though_the_policy_now_would(world):
    costly(world)
    world.configure({"policy.toml": 'approval_above = { USD = "900" }'})
    world.review().refresh()
    assert (world.drive().escalation.amount, world.sends()) == (150, [])


def test_a_refresh_does_not_count_as_having_read_an_illness(world):
    world.run(missing(message=ILL))
    world.review().refresh()
    assert (world.drive().escalation.reason, world.service.jobs.get("job").progress.cleared) == (
        "sensitive",
        False,
    )


def test_a_refresh_that_cannot_read_the_order_says_so_and_leaves_the_case_as_it_was(world):
    before = costly(world).escalation
    world.shop.fail("order", Status(500))
    world.review().refresh()
    assert world.drive().escalation.actions == before.actions
    assert "500" in cases.read(world.service, "job").order_unread


def test_a_refresh_keeps_a_reason_that_is_not_the_policys_but_not_a_sum_that_is_out_of_date(world):
    world.shop.fail("refund", Status(422))
    assert world.run(missing()).escalation.amount == 120
    world.shop.add_refund("A-1002", "270.00")
    world.review().refresh()
    entry = world.drive().escalation
    assert (entry.reason, entry.amount, "approve" in entry.actions) == ("refund_failed", None, False)


def test_our_own_attempt_is_not_among_the_shops_refunds(world):
    world.configure(max_retries=0)
    world.shop.add_refund("A-1002", "120.00", id="re_9", claims=[{"reason": "damaged", "items": TOM_YUM}])
    world.shop.fail("refund", Drop())
    world.run(missing())
    story = world.story()
    assert [[one.id for one in each] for each in (story.order.refunds, story.order.attempts)] == [
        ["re_9"],
        [story.reference],
    ]


def test_a_refund_that_the_shop_named_but_never_lists_can_be_vouched_for(world):
    world.configure(max_retries=0)
    world.shop.shows_refunds = False
    assert world.run(missing()).escalation.reason == "unverified"
    [refund_id] = world.review().candidates
    world.review().paid(refund_id, "The provider's dashboard shows it.")

    job = world.drive()
    assert (job.outcome, job.refund.id, world.paid()) == ("refunded", world.shop.paid[0]["id"], [120])
    assert reconcile(world.runtime, EPOCH).differences == ()
    assert (world.run(missing("again")).escalation.reason, world.paid()) == ("possible_duplicate", [120])


def test_a_refresh_shows_that_the_shop_changed_our_refund(world):
    world.run(missing(cost_cap_usd="0"))
    world.shop.add(dinner(refunds=[world.shop.refunds("A-1002")[0] | {"amount": "100.00"}]))
    world.review().refresh()
    world.drive()
    [change] = cases.read(world.service, "job").order_changes
    assert change.endswith("was 120.00 THB (succeeded), and is now 100.00 THB (succeeded)")
