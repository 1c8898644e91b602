"""The console from end to end: with a real worker, on a phone, right to left, and behind HTTPS."""

import os
import shutil
from decimal import Decimal

import pytest
import trustme
from playwright.sync_api import expect

from makegood.sandbox.process import Process, free_port, wait_until
from support.browser import FORMS, PHONE
from support.console import costly
from support.orders import missing
from support.web import Receiver

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate server.pem; ssl_certificate_key server.pem;
    location / {{ proxy_pass {upstream}; {headers} }}
  }}
}}
"""
FORWARDED = "proxy_set_header X-Forwarded-Proto https; proxy_set_header X-Forwarded-For $remote_addr;"


def test_a_reviewer_takes_edits_and_sends_and_the_webhook_arrives(world, desk):
    with Receiver() as receiver:
        world.configure(**receiver.settings)
        template = world.run(missing(cost_cap_usd="0")).escalation.template
        world.worker()
        page, complaints, hosts = desk.page, [], set()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        desk.visit("/")
        page.keyboard.press("Alt+j")
        page.keyboard.press("Enter")
        desk.sees("Money moved: yes")
        page.wait_for_load_state()
        editor = page.get_by_label("The message")
        editor.fill(template.replace("120", "999"))
        expect(page.locator("#send mark").first).to_contain_text("999")

        desk.press("Take")
        expect(page.locator("#send mark").first).to_contain_text("999")
        editor.fill(text := f"{template}\nWe hope to see you again.")
        expect(page.locator("#send .verdict:not([aria-busy]) .passed")).to_be_visible()
        page.get_by_role("button", name="Send", exact=True).click()

        desk.sees("Handed over: the helpdesk has it.")
        done = wait_until(lambda: [body for _, body in receiver.events if body["type"] == "job.done"])
        assert [event["data"]["reply"] for event in done] == [text]
        assert world.paid() == [Decimal(120)]
        assert (complaints, len(hosts)) == ([], 1)


def test_on_a_phone_every_page_fits_with_its_whole_menu_and_bulk_bar(world, sit_down):
    costly(world, "x" * 200, locale="th", message="อาหารหกหมดเลยค่ะ" * 30)
    desk = sit_down(**PHONE)
    for path in ("/overview", "/lessons", "/policy?tried=true", "/next", "/?q=" + "x" * 200):
        desk.visit(path)
        assert desk.fits(), path
    for link in desk.page.locator("nav[aria-label=Main] a").all():
        expect(link).to_be_in_viewport(ratio=0.99)
    desk.page.get_by_label("Select x").check()
    desk.page.locator(".bulk").scroll_into_view_if_needed()
    for button in desk.page.locator(".bulk button").all():
        expect(button).to_be_in_viewport(ratio=0.99)
    desk.press("Approve…")
    assert desk.fits()


def test_right_to_left_text_runs_that_way_and_turns_no_sum_around(world, desk):
    costly(world, locale="ar", message="\u202eوصل الطلب مكسورًا!", id="طلب-7")
    desk.visit("/next")
    words = desk.page.locator(".theirs .words")
    desk.open("decline")
    editor = desk.field("decline.text")
    assert [one.evaluate("node => getComputedStyle(node).direction") for one in (words, editor)] == [
        "rtl"
    ] * 2

    desk.open("amount")
    desk.field("amount.amount").fill("\u200f١٢٠٫٥")
    desk.press("Check the amount")
    button = desk.button("Approve 120.50 USD")
    assert button.evaluate("node => getComputedStyle(node).direction") == "ltr"
    desk.press("Approve 120.50 USD")
    reply = world.drive("طلب-7").reply
    expect(desk.page.locator("#reply .words")).to_have_text(reply)
    assert world.paid() == [Decimal("120.50")]


@pytest.mark.parametrize("host", ["", "proxy_set_header Host $http_host;"], ids=["rewritten", "passed on"])
def test_behind_an_https_proxy_the_login_holds_and_its_cookies_are_secure(
    world, served, sit_down, tmp_path, host
):
    nginx = shutil.which("nginx", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    assert nginx, "nginx is not on PATH"
    costly(world)
    port = free_port()
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, upstream=served, headers=FORWARDED + host))
    with Process(
        [nginx, "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"], log=tmp_path / "nginx.log"
    ) as proxy:
        wait_until(lambda: (tmp_path / "nginx.pid").exists() or not proxy.running, what="nginx")
        assert proxy.running, proxy.output()
        desk = sit_down(ignore_https_errors=True)
        desk.page.context.clear_cookies()
        desk.url = f"https://127.0.0.1:{port}"
        desk.visit("/")
        desk.log_in()
        cookies = desk.page.context.cookies()
        assert {(one["name"][:7], one["secure"], one["httpOnly"]) for one in cookies} == {
            ("__Host-", True, True)
        }

        desk.press("Log out")
        desk.visit("/case?id=job")
        desk.log_in()
        assert desk.page.url == f"{desk.url}/case?id=job"
        FORMS["approve"].send(desk)
        assert desk.page.url == f"{desk.url}/case?id=job"
    assert world.drive().refund.amount == 150
