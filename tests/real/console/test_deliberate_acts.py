"""Money moves only on a deliberate act that shows the sum. No stray key, reload or Back decides anything."""

from decimal import Decimal

import pytest
from playwright.sync_api import expect

from makegood.operations.review import assignments
from makegood.sandbox.model import Mistake
from support.browser import FORMS, ILL, PHONE, decisions, forms
from support.console import costly
from support.orders import missing, single, words


@pytest.mark.parametrize(**forms(lambda form: form.decides))
def test_only_its_button_sends_a_form_and_only_once(world, desk, form):
    form.prepare(world)
    keyboard = desk.page.keyboard
    form.reach(desk)
    address = desk.page.url
    # At whatever has the focus, and then in each field and on from it.
    keyboard.type("Hi Sara, a 5 \n")
    for name in form.texts:
        desk.open(form.section)
        if not (field := desk.field(f"{form.section}.{name}")).get_attribute("data-enter"):
            field.press_sequentially("12\n")
            field.press("Control+Enter")
            keyboard.press("Tab")
            keyboard.type("I saw ")
    desk.page.evaluate("sessionStorage.clear()")
    desk.page.goto(address)
    assert decisions(world) == []

    desk.open(form.section)
    form.fill(desk)
    form.send(desk)
    done = decisions(world)
    assert len(done) == 1
    desk.page.reload()
    desk.page.go_back()
    desk.page.go_forward()
    expect(desk.page.get_by_role("link", name="Queue", exact=True)).to_be_visible()
    assert decisions(world) == done


@pytest.mark.parametrize(**forms(lambda form: form.decides and form.path.startswith("/case")))
def test_a_refused_form_is_not_sent_again_by_a_reload_or_back(world, sit_down, own_redis, form):
    """Without the script, which could hide a repeated request."""
    form.prepare(world)
    desk = sit_down(java_script_enabled=False)
    form.reach(desk)
    form.fill(desk)
    for name in form.buttons[:-1]:
        desk.press(name)
    if form.section != "reopen":
        assignments.take(world.service, "job", "lead")
        desk.press(form.buttons[-1])
        desk.sees("is assigned to lead")
        assignments.release(world.service, "job", "lead")
        desk.page.reload()
        desk.page.go_back()
        desk.open(form.section)
        assert decisions(world) == []

    own_redis.stop()
    desk.press(form.buttons[-1])
    desk.sees("The job store does not answer")
    own_redis.start()
    desk.page.reload()
    desk.sees("This form is out of date")
    assert decisions(world) == []


def test_typing_at_once_after_a_click_on_decline_goes_into_the_message(world, desk):
    costly(world, amount="249.00")
    desk.visit("/case?id=job")
    desk.page.get_by_text("Decline", exact=True).click()
    desk.page.keyboard.type("Hi Sara, ")
    assert desk.field("decline.text").input_value().startswith("Hi Sara, ")
    assert decisions(world) == []


def test_a_double_click_does_not_press_the_button_that_its_first_half_put_there(world, desk):
    costly(world)
    desk.visit("/case?id=job")
    desk.button("Approve 150.00").hover()
    desk.page.mouse.down(click_count=2)
    desk.page.mouse.up(click_count=2)
    desk.press("Take")
    assert decisions(world) == []


def test_the_keyboard_can_approve_with_alt_a_then_tab_then_enter(world, desk):
    costly(world)
    desk.visit("/case?id=job")
    desk.page.keyboard.press("Alt+a")
    desk.page.keyboard.type("a a\n")
    assert decisions(world) == []
    desk.page.keyboard.press("Tab")
    expect(desk.button("Approve 150.00 USD")).to_be_focused()
    with desk.page.expect_navigation():
        desk.page.keyboard.press("Enter")
    assert decisions(world) == ["approved"]


@pytest.mark.parametrize(
    ("total", "currency", "typed", "shown", "paid"),
    [("90.00", "EUR", "20,50", "20.50 EUR", "20.50"), ("500000", "VND", "120.000", "120,000 VND", "120000")],
)
def test_a_sum_from_a_phones_keypad_is_shown_back_before_it_is_paid(
    world, sit_down, total, currency, typed, shown, paid
):
    world.shop.add(single("P-1", total, currency))
    world.run(words(ILL, order_id="P-1"))
    desk = sit_down(**PHONE, locale="de-DE")
    FORMS["amount"].reach(desk)
    field = desk.field("amount.amount")
    assert field.get_attribute("inputmode") == "decimal"
    field.press_sequentially(typed)
    with desk.page.expect_navigation():
        field.press("Enter")
    expect(desk.button(f"Approve {shown}")).to_be_in_viewport()
    assert decisions(world) == []
    desk.press(f"Approve {shown}")
    assert (world.drive().outcome, world.paid()) == ("refunded", [Decimal(paid)])


def test_an_unclear_or_edited_sum_has_no_button_that_pays(world, desk):
    world.shop.add(single("R-1", "5000.00", "RUB"))
    world.run(words(ILL, order_id="R-1"))
    FORMS["amount"].reach(desk)
    desk.field("amount.amount").fill("1.200")
    desk.press("Check the amount")
    desk.sees("could be 1200 or 1.2")
    expect(desk.button("Approve")).to_have_count(0)
    desk.field("amount.amount").fill("1200")
    desk.press("Check the amount")
    expect(desk.button("Approve 1,200.00 RUB")).to_be_visible()
    desk.field("amount.amount").press("0")
    expect(desk.button("Approve")).to_have_count(0)


def test_a_reason_against_the_tone_does_not_let_a_mistyped_sum_out(world, desk):
    world.model.plan("A-1002", *[Mistake.RUDE] * 3)
    draft = world.run(missing()).escalation.draft
    desk.visit("/case?id=job")
    desk.sees("Tone:")
    desk.page.get_by_label("To send it all the same").fill("It reads well enough")
    desk.field("send.text").fill(draft.replace("120", "210"))
    desk.sees("Amount:")
    desk.page.get_by_role("button", name="Send", exact=True).click()
    desk.sees("Not sent")
    assert decisions(world) == []
