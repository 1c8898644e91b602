"""What an agent and a lead each see and can do. The agent may approve 100 USD."""

import pytest
from playwright.sync_api import expect

from makegood.domain.roles import Role
from makegood.operations.review.decisions import Review
from makegood.operations.review.reviewers import Reviewers
from support.browser import FORMS, decisions
from support.console import costly
from support.orders import missing


def make_agent(world):
    Reviewers(world.service).set_role("support", Role(limits={"USD": 100}))


@pytest.fixture
def agent(world, desk):
    make_agent(world)
    return desk


@pytest.fixture
def lead(sit_down):
    """Other options give another tab, with its own login."""
    return sit_down("lead", locale="en-GB")


def test_an_agent_pays_a_sum_within_their_limit(world, agent):
    costly(world)
    FORMS["amount"].reach(agent)
    agent.field("amount.amount").fill("100")
    agent.press("Check the amount")
    agent.press("Approve 100.00 USD")
    assert (world.drive().outcome, world.paid()) == ("refunded", [100])


def test_an_approval_above_the_limit_pays_nothing_until_a_lead_approves_it(world, agent, lead):
    costly(world)
    agent.visit("/case?id=job")
    expect(agent.button("Approve")).to_have_count(0)
    agent.press("Ask a lead to approve 150.00 USD")
    agent.sees("Waits for a lead")
    assert (world.drive().status, world.paid()) == ("escalated", [])

    lead.visit("/")
    lead.page.get_by_role("link", name="1 For a lead").click()
    lead.sees("For a lead: 150.00")
    lead.press("Take the next case")
    lead.sees("support approved 150.00")
    lead.press("Approve 150.00 USD")
    assert (world.drive().outcome, world.paid()) == ("refunded", [150])


@pytest.mark.parametrize("name", ["pause", "lesson"])
def test_only_a_lead_pauses_or_changes_lessons_even_from_a_page_that_was_open(world, desk, lead, name):
    form = FORMS[name]
    form.reach(desk)
    form.fill(desk)
    make_agent(world)
    form.send(desk)
    expect(desk.page.get_by_role("alert")).to_contain_text("Only a lead can")
    expect(desk.button(form.buttons[0])).to_be_disabled()
    form.is_kept(desk)
    assert decisions(world) == []

    form.reach(lead)
    form.fill(lead)
    form.send(lead)
    assert len(decisions(world)) == 1


def test_only_a_lead_sends_against_a_finding_about_money(world, agent, lead):
    wrong = world.run(missing(cost_cap_usd="0")).escalation.template.replace("120", "210")
    for desk in (agent, lead):
        FORMS["send"].reach(desk)
        desk.field("send.text").fill(wrong)
        desk.sees("Amount:")

    agent.sees("Only a lead can send against a finding about money")
    expect(agent.page.get_by_label("To send it all the same")).to_have_count(0)
    agent.press("Send")
    expect(agent.page.get_by_role("alert")).to_be_visible()
    assert world.get().status == "escalated"

    for reason in lead.page.get_by_label("To send it all the same").all():
        reason.fill("The rest was paid by hand")
    lead.press("Send")
    assert world.drive().reply == wrong


@pytest.mark.parametrize(
    ("choice", "button", "paid"),
    [("Approve…", "Approve 1 case, and pay 150.00", [150]), ("Decline…", "Decline 1 case", [])],
)
def test_bulk_leaves_out_a_case_that_waits_for_a_lead_with_another_sum(
    world, agent, lead, choice, button, paid
):
    costly(world)
    costly(world, "referred")
    Review(world.service, "referred", "support").approve("120.00")
    lead.visit("/")
    lead.page.get_by_label("Select all on this page").check()
    lead.press(choice)
    lead.sees("has asked a lead to approve 120.00")
    lead.press(button)
    assert (world.drive().status, world.drive("referred").status) == ("done", "escalated")
    assert world.paid() == paid


def test_an_agents_bulk_approval_says_what_it_leaves_for_a_lead(world, agent):
    costly(world)
    FORMS["bulk approve"].reach(agent)
    agent.sees("is beyond your limit")
    agent.press("Approve 1 case")
    assert (world.drive().status, world.paid()) == ("escalated", [])
    assert world.service.roles.referred() == {"job"}
