"""A page says what is so now, each button what it will do, and a case that comes back what happened."""

import re

import pytest
from playwright.sync_api import expect

from makegood.operations.review.decisions import Review
from makegood.sandbox.faults import Status
from makegood.store.fleet.gates import Pause
from support.browser import FORMS, ILL, forms
from support.console import costly
from support.orders import goodwill, missing
from support.web import Receiver

# What each form's button promises on the case that it is tried on: the outcome, and all that is then paid.
PROMISES = {
    "approve": ("refunded", [150]),
    "amount": ("refunded", [20.5]),
    "send": ("answered", []),
    "template": ("refunded", [120]),
    "decline": ("declined", []),
    "retry": ("refunded", [120]),
    "close": ("handled_elsewhere", []),
    "paid": ("refunded", [120]),
    "not-paid": ("refunded", [120]),
    "ask": ("needs_info", []),
    "arrange": ("answered", []),
    "refresh": (None, []),
    "bulk approve": ("refunded", [150]),
    "bulk retry": ("refunded", [120]),
    "bulk send": ("refunded", [120]),
    "bulk decline": ("declined", []),
    "bulk close": ("handled_elsewhere", []),
}


@pytest.mark.parametrize("name", PROMISES)
def test_a_button_does_what_it_said_and_the_page_says_what_holds_it_up(world, desk, name):
    form, (outcome, paid) = FORMS[name], PROMISES[name]
    form.prepare(world)
    form.reach(desk)
    form.fill(desk)
    form.send(desk)
    if form.section != "close":
        desk.sees("No worker is running")
    assert (world.drive().outcome, world.paid()) == (outcome, paid)
    desk.sees(outcome.replace("_", " ") if outcome else "The refund needs approval")


@pytest.mark.parametrize(
    **forms(
        lambda form: (
            form.section in ("approve", "amount", "send", "decline", "ask", "arrange") and not form.bulk
        )
    )
)
def test_a_decision_that_the_order_overtook_comes_back_with_what_changed(world, desk, form):
    form.prepare(world)
    before = world.get()
    form.reach(desk)
    form.fill(desk)
    form.send(desk)
    world.shop.add_refund(before.order_id, "5.00", id="re_9")
    entry = world.drive().escalation

    desk.sees("This case has come back")
    desk.sees("Refund re_9 of 5.00")
    returned = desk.page.locator(".returned")
    expect(returned).to_contain_text(form.texts.get("text", "support"))
    expect(desk.page.get_by_text("Urgent", exact=True)).to_have_count(int(before.escalation.urgent))
    assert (entry.at, world.paid()) == (before.escalation.at, [])


def test_a_colleague_sees_the_text_that_retry_would_send(world, sit_down):
    world.run(missing(message=ILL))
    text = FORMS["decline"].texts["text"]
    world.review().decline(text)
    world.shop.fail("order", Status(400))
    world.drive()
    desk = sit_down("lead")
    desk.visit("/case?id=job")
    expect(desk.page.locator("#retry .words")).to_have_text(text)
    desk.press("Retry")
    assert world.drive().reply == text


def test_an_open_case_that_changes_says_so_and_moves_no_button(world, desk):
    costly(world)
    desk.visit("/case?id=job")
    Review(world.service, "job", "lead").close()
    desk.sees("This has changed since you opened it")
    expect(desk.button("Approve 150.00")).to_be_visible()
    desk.page.get_by_role("link", name="Show it as it is now").click()
    desk.sees("Done: handled elsewhere")


def test_word_of_a_lost_race_stays_while_the_workers_carry_out_the_other_decision(world, desk):
    costly(world)
    desk.visit("/case?id=job")
    Review(world.service, "job", "lead").decline()
    desk.press("Approve 150.00")
    world.drive()
    desk.sees("This has changed since you opened it")
    desk.sees("Nothing was done")


def test_a_pause_is_said_on_the_queue_the_preview_and_the_case(world, desk):
    costly(world)
    world.service.gates.pause(Pause.PAYOUTS, "payouts are paused by lead")
    for reach in (lambda desk: desk.visit("/"), FORMS["bulk approve"].reach, FORMS["approve"].reach):
        reach(desk)
        desk.sees("Payouts are paused by lead, so refunds wait")


def test_a_reply_whose_webhook_is_not_taken_stays_selected(world, desk):
    with Receiver() as receiver:
        world.configure(**receiver.settings)
        reply = world.run(missing()).reply
    desk.visit("/case?id=job")
    desk.sees("Not handed over yet")
    desk.page.locator("#reply .words").select_text()
    for _ in range(2):
        desk.page.wait_for_event("response", lambda response: "x-makegood-watch" in response.request.headers)
    assert desk.page.evaluate("getSelection().toString()").split() == reply.split()


def test_a_check_that_comes_after_the_decision_leaves_no_refusal_on_the_page(world, desk):
    form = FORMS["decline"]
    form.prepare(world)
    form.reach(desk)
    world.review().close()
    with desk.page.expect_response(lambda answer: "/check" in answer.url) as checked:
        form.fill(desk)
    page = desk.page.request.get(desk.url + form.path).text()
    assert (checked.value.status, "Log out" in page, "not escalated" in page) == (409, True, False)


def test_a_case_shows_what_another_job_has_paid_on_its_order_since_it_was_read(world, desk):
    order_id = costly(world).order_id
    world.run(goodwill("sibling", order_id, "400.00"))
    desk.visit("/case?id=job")
    facts = desk.page.locator(".evidence .facts")
    expect(facts).to_contain_text(re.compile(r"Left to refund\s*500.00"))
    expect(desk.page.get_by_text("since it was read")).to_have_count(0)

    Review(world.service, "sibling", "lead").approve()
    refund = world.drive("sibling").refund
    desk.page.get_by_role("link", name="Show it as it is now").click()
    desk.sees("The order has changed since it was read")
    desk.sees(f"Refund {refund.id} of 400.00")
    expect(facts).to_contain_text(re.compile(rf"400.00\sUSD {refund.id}.*Left to refund\s*100.00", re.DOTALL))
    desk.sees("Amount in USD, at most 100.00")

    desk.press("Refresh")
    world.drive()
    desk.sees("More is owed than is left")
    expect(desk.page.get_by_text("since it was read")).to_have_count(0)
