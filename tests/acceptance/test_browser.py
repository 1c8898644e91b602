"""The console in Chromium."""

import shutil
from decimal import Decimal

import pytest
from playwright.sync_api import expect, sync_playwright

from makegood.sandbox.process import wait_until
from support.console import PASSWORD, console, costly
from support.orders import missing
from support.web import Receiver

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)

pytestmark = [pytest.mark.real, pytest.mark.needs(*BROWSERS)]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def log_in(page, url):
    page.goto(str(url))
    page.get_by_label("Name").fill("support")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Queue", exact=True).wait_for()
    page.wait_for_load_state()


def test_a_reviewer_takes_edits_and_sends_and_the_webhook_arrives(world, browser):
    with Receiver() as receiver, console(world) as client, browser.new_context() as context:
        world.configure(**receiver.settings)
        template = world.run(missing(cost_cap_usd="0")).escalation.template
        world.worker()
        page, complaints, hosts = context.new_page(), [], set()
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        log_in(page, client.base_url)

        page.keyboard.press("j")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Money moved: yes")).to_be_visible()
        page.wait_for_load_state()
        editor = page.get_by_label("The message", exact=True)
        editor.fill(template.replace("120", "999"))
        expect(page.locator("#send mark").first).to_contain_text("999")
        expect(page.get_by_label("To send it all the same")).to_be_visible()

        page.get_by_role("button", name="Take", exact=True).click()
        expect(page.get_by_text("The case is yours.")).to_be_visible()
        expect(editor).to_have_value(template.replace("120", "999"))
        expect(page.locator("#send mark").first).to_contain_text("999")
        editor.fill(text := f"{template}\nWe hope to see you again.")
        expect(page.locator("#send .verdict:not([aria-busy]) .passed")).to_be_visible()
        page.get_by_role("button", name="Send", exact=True).click()

        expect(page.get_by_text("Handed over: the helpdesk has it.")).to_be_visible()
        expect(page.get_by_role("heading", name="Done: refunded")).to_be_visible()
        done = wait_until(lambda: [body for _, body in receiver.events if body["type"] == "job.done"])
        assert [event["data"]["reply"] for event in done] == [text]
        assert world.paid() == [Decimal(120)]
        assert (complaints, len(hosts)) == ([], 1)


def test_on_a_phone_without_javascript_a_case_fits_and_can_be_approved(world, browser):
    costly(world, "x" * 200, locale="th", message="อาหารหกหมดเลยค่ะ" * 30)
    phone = {"viewport": {"width": 360, "height": 700}, "java_script_enabled": False}
    with console(world) as client, browser.new_context(**phone) as context:
        page = context.new_page()
        log_in(page, client.base_url)
        for path in ("/", "/overview", "/next"):
            page.goto(str(client.base_url.join(path)))
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        page.get_by_role("button", name="Approve 150.00").click()
        expect(page.get_by_text("Approved. A worker")).to_be_visible()
    assert world.drive("x" * 200).refund.amount == 150
