"""Nothing that a person typed is lost, whatever refuses, ends or fails."""

import pytest
from playwright.sync_api import expect

from makegood.operations.review import assignments
from makegood.operations.review.decisions import Review
from support.browser import FORMS, decisions, forms


def on_a_case(form):
    return form.texts and form.path.startswith("/case") and form.section != "reopen"


@pytest.mark.parametrize(**forms(lambda form: form.texts))
def test_text_outlasts_a_reload_an_ended_login_and_an_outage(world, desk, own_redis, form):
    form.prepare(world)
    form.reach(desk)
    form.fill(desk)
    desk.page.reload()
    form.is_kept(desk)

    world.wipe(":session:*")
    desk.open(form.section)
    desk.press(form.buttons[0])
    desk.sees("Your login has ended")
    desk.log_in()
    desk.sees("Log out")
    form.is_kept(desk)

    desk.open(form.section)
    own_redis.stop()
    desk.press(form.buttons[-1])
    desk.sees("The job store does not answer")
    form.is_kept(desk)
    own_redis.start()
    desk.press("Back to the page, with this text")
    form.is_kept(desk)
    assert decisions(world) == []


@pytest.mark.parametrize(**forms(on_a_case))
def test_text_outlasts_other_buttons_a_refusal_and_a_lost_race_with_no_script(world, sit_down, form):
    form.prepare(world)
    desk = sit_down(java_script_enabled=False)
    form.reach(desk)
    form.fill(desk)
    desk.press("Take")
    form.is_kept(desk)
    desk.press("Release")
    form.is_kept(desk)
    if form.section == "note":
        return

    assignments.take(world.service, "job", "lead")
    desk.open(form.section)
    desk.press(form.buttons[-1])
    desk.field("note.note").fill("A colleague has it")
    desk.press("Add note")
    desk.press("Take over")
    form.is_kept(desk)

    assignments.release(world.service, "job", "support")
    Review(world.service, "job", "lead").retry()
    desk.open(form.section)
    desk.press(form.buttons[-1])
    desk.sees("You typed this, and it was not sent")
    form.is_kept(desk)
    desk.press("Discard it")
    expect(desk.page.get_by_text("You typed this")).to_have_count(0)
    assert decisions(world) == []


def test_text_that_never_reached_the_server_is_shown_after_a_colleague_decides(world, desk):
    form = FORMS["send"]
    form.prepare(world)
    form.reach(desk)
    form.fill(desk)
    Review(world.service, "job", "lead").close()
    desk.page.reload()
    desk.sees("You typed this, and it was not sent")
    form.is_kept(desk)


def test_text_outlasts_a_network_that_drops_the_form(world, desk):
    form = FORMS["close"]
    form.prepare(world)
    form.reach(desk)
    form.fill(desk)
    desk.page.route("**/case?*", lambda route: route.abort(), times=1)
    with desk.page.expect_event("requestfailed"):
        desk.button("Close the case").click()
    desk.page.wait_for_url("chrome-error://**")
    form.reach(desk)
    form.is_kept(desk)


def test_a_note_that_was_added_does_not_come_back_into_its_field(world, desk):
    form = FORMS["note"]
    form.prepare(world)
    form.reach(desk)
    form.fill(desk)
    form.send(desk)
    expect(desk.field("note.note")).to_have_value("")
    desk.page.reload()
    expect(desk.field("note.note")).to_have_value("")
    desk.visit("/")
    desk.page.go_back()
    expect(desk.field("note.note")).to_have_value("")


def test_a_check_that_meets_an_ended_login_sets_no_cookie_to_spoil_the_next_login(world, desk):
    form = FORMS["decline"]
    form.prepare(world)
    form.reach(desk)
    world.wipe(":session:*")
    with desk.page.expect_response(lambda answer: "/check" in answer.url) as checked:
        form.fill(desk)
    assert (checked.value.status, checked.value.header_value("set-cookie")) == (403, None)
