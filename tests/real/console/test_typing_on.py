"""Whoever goes on typing after a button loses no letter, and no letter is a shortcut."""

import string
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from support.browser import FORMS, decisions
from support.console import costly

# Between them, these hold the letter of every shortcut.
BEFORE, DURING, AFTER = "Dear Max, ", "thanks, I just came ", "to reply quickly"


@contextmanager
def answered_late(desk, button):
    """Presses a button whose answer comes only when the block ends."""
    held = []
    desk.page.route(
        "**/case?*", lambda route: held.append(route) if route.request.post_data else route.fallback()
    )
    with desk.page.expect_request(lambda request: "/case" in request.url and request.method == "POST"):
        desk.button(button).click()
    yield
    with desk.page.expect_navigation():
        held[0].continue_()
    desk.page.unroute("**/case?*")
    assert len(held) == 1


def begin(world, desk, name):
    costly(world)
    desk.visit("/case?id=job")
    desk.open(name.partition(".")[0])
    desk.field(name).fill(BEFORE)


@pytest.mark.parametrize("name", ["decline.text", "close.note", "note.note"])
@pytest.mark.parametrize("button", ["Take", "Refresh", "Add note"])
def test_typing_goes_on_in_its_field_while_a_button_is_answered_and_after(world, desk, button, name):
    begin(world, desk, name)
    is_added = (button, name) == ("Add note", "note.note")
    with answered_late(desk, button):
        desk.page.keyboard.type(DURING)
    desk.page.keyboard.type(AFTER)
    if button == "Refresh":
        world.drive()
        expect(desk.button("Approve 150.00")).to_be_visible()
    desk.page.keyboard.type(".")

    whole = f"{'' if is_added else BEFORE}{DURING}{AFTER}."
    expect(desk.field(name)).to_have_value(whole)
    desk.page.reload()
    expect(desk.field(name)).to_have_value(whole)
    notes = [event.detail for event in world.service.jobs.events("job") if event.type == "note"]
    assert notes == [BEFORE.strip()] * is_added
    assert len(decisions(world)) == (button == "Refresh")


def test_the_cursor_stays_in_the_middle_of_a_draft_that_a_refresh_takes_off_the_page(world, desk):
    FORMS["decline"].prepare(world)
    FORMS["decline"].reach(desk)
    draft = desk.field("decline.text").input_value()
    desk.field("decline.text").evaluate("field => field.setSelectionRange(5, 5)")
    desk.press("Refresh")
    desk.sees("With the workers")
    desk.page.keyboard.type(DURING)
    world.drive()
    expect(desk.button("Decline and send")).to_be_visible()
    desk.page.keyboard.type(AFTER)
    expect(desk.field("decline.text")).to_have_value(draft[:5] + DURING + AFTER + draft[5:])


def test_typing_on_into_an_ended_login_stays_out_of_the_name_and_is_kept(world, desk):
    begin(world, desk, "note.note")
    world.wipe(":session:*")
    with answered_late(desk, "Add note"):
        desk.page.keyboard.type(DURING)
    desk.page.keyboard.type(AFTER)
    expect(desk.page.get_by_label("Name")).to_have_value("")
    desk.log_in()
    expect(desk.field("note.note")).to_have_value(BEFORE + DURING + AFTER)


def test_a_note_that_the_network_drops_stays_and_the_page_says_so(world, desk):
    begin(world, desk, "note.note")
    desk.page.route("**/case?*", lambda route: route.abort() if route.request.post_data else route.fallback())
    desk.button("Add note").click()
    desk.sees("The console did not answer")
    desk.page.unroute("**/case?*")
    desk.press("Add note")
    expect(desk.page.locator(".note")).to_have_text(BEFORE)


@pytest.mark.parametrize("path", ["/", "/case?id=job"])
def test_outside_a_field_no_letter_does_anything_until_alt_is_held(world, desk, path):
    costly(world)
    desk.visit(path)
    before = desk.page.locator("body").inner_html()
    desk.page.keyboard.type(f"{string.ascii_letters}/? \n")
    assert desk.page.evaluate("document.activeElement.tagName") == "BODY"
    assert (desk.page.url, desk.page.locator("body").inner_html()) == (desk.url + path, before)
    desk.page.keyboard.press("Alt+o")
    desk.page.wait_for_url("**/overview")
