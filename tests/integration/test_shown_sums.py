"""A decision pays no more than its reviewer was shown, and an agent's decisions add up on an order."""

import pytest

from makegood.domain.errors import NeedsLead
from makegood.domain.escalations import Action
from makegood.domain.facts import Arrangement
from makegood.domain.roles import Role
from makegood.operations.review.bulk import Bulk, perform_all
from makegood.operations.review.conversation import Arranging
from makegood.operations.review.decisions import Review
from makegood.operations.review.reviewers import Reviewers
from makegood.sandbox.faults import Drop, Status
from makegood.store.fleet.workers import Limits
from support.console import add_reviewer, console, log_in, press, words_on
from support.orders import line, missing, single


@pytest.fixture(autouse=True)
def _team(world):
    """The policy pays up to 500 USD alone, and `agent` may approve 100."""
    allow(world, 500)
    world.shop.add(order())
    add_reviewer(world, "agent")
    Reviewers(world.service).set_role("agent", Role(limits={"USD": 100}))


def allow(world, most):
    world.configure({"policy.toml": f'approval_above.USD = "{most}"'}, writer="template", max_retries=0)


def order(price_of_a=60):
    items = [line("a", f"{price_of_a}.00"), *(line(name, "60.00") for name in "bcd")]
    return single("B-1", f"{180 + price_of_a}.00", items=items)


def by(world, name, job_id="a"):
    return Review(world.service, job_id, name)


def claim(world, item, **more):
    return world.run(missing(item, "B-1", items=[{"id": item}], **more))


def refused(world, item):
    """A case that shows the policy's 60 USD, which a retry pays."""
    world.shop.fail("refund", Status(422))
    assert claim(world, item).escalation.reason == "refund_failed"


def unread(world, item):
    world.shop.fail("order", Status(400))
    assert claim(world, item).escalation.reason == "shop_error"


def selected(world, names):
    return [{"id": name, "revision": world.story(name).revision} for name in names]


@pytest.mark.parametrize(
    ("first", "second"),
    [(Review.retry, Review.retry), (Review.retry, Review.approve), (Review.approve, Review.retry)],
)
@pytest.mark.parametrize("paid_between", [True, False])
def test_an_agents_retries_and_approvals_add_up_on_an_order(world, first, second, paid_between):
    refused(world, "a")
    refused(world, "b")

    first(by(world, "agent", "a"))
    if paid_between:
        world.drive("a")
    second(by(world, "agent", "b"))

    assert [world.drive(name).status for name in "ab"] == ["done", "escalated"]
    assert world.paid() == [60]


def test_a_retry_counts_for_what_it_paid_and_not_for_what_it_might_have(world):
    claim(world, "a", message="I was sick all night")
    refused(world, "b")
    assert by(world, "agent").forecast(Action.RETRY).may_pay == 100

    by(world, "agent").retry()
    world.drive("a")

    assert by(world, "agent", "b").forecast(Action.APPROVE, "40.00").pays
    assert by(world, "agent", "b").forecast(Action.APPROVE, "40.01").refers


def test_what_a_leads_retry_paid_does_not_count_for_the_agent_who_tried_first(world):
    refused(world, "a")
    refused(world, "b")
    world.shop.fail("refund", Status(422))
    by(world, "agent").approve()
    world.drive("a")

    by(world, "lead").retry()

    assert world.drive("a").outcome == "refunded"
    assert by(world, "agent", "b").forecast(Action.APPROVE).pays == 60


def test_an_agents_bulk_retry_keeps_to_their_limit_and_to_its_preview(world):
    for name in "abc":
        refused(world, name)
    cases = selected(world, "abc")

    preview, done = (
        perform_all(world.service, "agent", Bulk(action="retry", cases=cases, preview=only))
        for only in (True, False)
    )

    assert [world.drive(name).status for name in "abc"] == ["done", "escalated", "escalated"]
    assert (preview.at_most, done.at_most, world.paid()) == ({"USD": 100}, {"USD": 100}, [60])


@pytest.mark.parametrize(("name", "paid"), [("agent", []), ("lead", [60, 60])])
def test_only_a_leads_retry_pays_on_an_order_that_nobody_has_read(world, name, paid):
    for item in "ab":
        unread(world, item)
        by(world, name, item).retry()
        world.drive(item)

    assert world.paid() == paid


def test_a_retry_shows_the_policys_sum_and_a_larger_one_comes_back(world):
    refused(world, "a")
    shown = by(world, "lead").forecast(Action.RETRY).may_pay

    by(world, "lead").retry()
    world.shop.add(order(price_of_a=200))

    entry = world.drive("a").escalation
    assert (world.paid(), shown) == ([], 60)
    assert (entry.reason, entry.amount) == ("needs_approval", 200)


def test_a_retry_of_a_smaller_sum_that_the_shop_refused_does_not_pay_the_policys(world):
    refused(world, "a")
    world.shop.fail("refund", Status(422))
    by(world, "lead").approve("20.00")
    assert world.drive("a").escalation.amount == 20

    by(world, "lead").retry()

    assert (world.drive("a").status, world.paid()) == ("escalated", [])


def test_a_retry_that_showed_no_sum_pays_none_though_the_policy_is_changed_after_it(world):
    allow(world, 0)
    claim(world, "a")
    assert by(world, "lead").forecast(Action.RETRY).may_pay is None

    by(world, "lead").retry()
    allow(world, 500)

    assert (world.drive("a").status, world.paid()) == ("escalated", [])


def test_a_retry_goes_by_the_workers_policy_where_the_reviewer_has_another(world):
    refused(world, "a")
    limits = Limits(cost_cap_usd=0, daily_payout_limit={}, approval_above={"USD": 500})
    world.service.fleet.report_in("worker", 0, limits, webhooks=False, lease_seconds=60)
    allow(world, 0)

    assert by(world, "lead").forecast(Action.RETRY).may_pay == 60


def test_not_paid_lets_no_more_be_paid_than_the_refund_in_doubt(world):
    world.shop.fail("refund", Drop(), times=None)
    assert claim(world, "a").money_moved == "unknown"
    world.shop.heal()

    by(world, "agent").not_paid("I looked")
    world.shop.add(order(price_of_a=90))

    assert (world.drive("a").status, world.paid()) == ("escalated", [])


def test_an_approval_tells_of_what_was_arranged_in_another_case_and_bulk_leaves_it_out(world, makegood):
    refused(world, "a")
    world.shop.fail("refund", Status(422))
    world.run(missing("again", "B-1", items=[{"id": "a"}]))
    before = by(world, "lead", "again").forecast(Action.APPROVE)

    Arranging(world.service, "a", "lead").of(Arrangement.REPLACEMENT).arrange()

    [result] = perform_all(
        world.service, "lead", Bulk(action="approve", cases=selected(world, ["again"]), preview=True)
    ).results
    after = by(world, "lead", "again").forecast(Action.APPROVE)
    assert "a replacement in job a" in (result.refused or "")
    assert "a replacement in job a" in after.effect
    assert "a replacement in job a" in makegood("escalations", "approve", "again", "--preview")[2]
    assert by(world, "lead", "again").forecast(Action.RETRY).may_pay is None
    assert (after.pays, after.seal != before.seal) == (60, True)


def test_a_credit_beyond_an_agents_limit_is_refused_when_it_is_checked(world):
    refused(world, "a")

    with pytest.raises(NeedsLead):
        Arranging(world.service, "a", "agent").of(Arrangement.CREDIT, "100.01")


@pytest.mark.real
def test_a_bulk_retry_names_no_total_that_an_unread_order_could_pass(world):
    refused(world, "a")
    unread(world, "b")
    ticked = [f"{one['revision']}:{one['id']}" for one in selected(world, "ab")]

    with console(world) as client:
        log_in(client, "lead")
        page = press(client, client.get("/"), "retry", {"case": ticked})

    assert "and pay up to 60.00 USD plus what the policy finds owed on 1 unread order" in words_on(page)


@pytest.mark.real
def test_a_page_that_was_open_while_its_reviewer_became_a_lead_pays_no_more_than_it_said(world):
    claim(world, "a", message="I was sick all night")

    with console(world) as client:
        log_in(client, "agent")
        page = client.get("/case?id=a")
        Reviewers(world.service).set_role("agent", Role())
        after = press(client, page, "retry")

    assert "pay up to 100.00 USD" in words_on(page)
    assert "no longer do what the button said" in words_on(after)
    assert world.get("a").status == "escalated"
