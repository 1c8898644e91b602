"""The console without a browser, and the reviewers' API."""

import html
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from argon2 import PasswordHasher

from makegood.domain.findings import Finding
from makegood.operations.review import highlights
from makegood.sandbox.faults import LoseReply
from makegood.store.jobs.audit import Trail
from support import snapshots
from support.console import PASSWORD, add_reviewer, console, costly, hidden, log_in, press, words_on
from support.orders import missing
from support.web import KEYS

SUPPORT = ("support", PASSWORD)


@pytest.fixture
def client(world):
    with console(world) as client:
        yield client


def test_nothing_opens_without_a_login_and_a_producers_key_is_none(world, client):
    costly(world)
    for headers in ({}, {"Authorization": f"Bearer {KEYS['shop']}"}):
        for path in ("/", "/case?id=job", "/next", "/overview"):
            assert client.get(path, headers=headers).headers["location"].startswith("/login")
        for path in ("/case?id=job", "/check?id=job", "/bulk", "/pause"):
            assert client.post(path, headers=headers).headers["location"] == "/login"
        assert client.get("/v1/escalations", headers=headers).status_code == 401
        assert client.post("/v1/escalations/job/close", headers=headers).status_code == 401
    assert client.get("/v1/escalations", auth=("shop", KEYS["shop"])).status_code == 401
    assert client.get("/v1/jobs", auth=SUPPORT).status_code == 401


def test_a_session_ends_on_logout_on_a_new_password_and_on_removal(world, client, makegood):
    status, password, _ = makegood("reviewers", "add", "ночь")
    assert (status, makegood("reviewers", "add", "ночь")[0]) == (0, 1)
    log_in(client, "ночь", password.strip())
    assert client.get("/v1/escalations", auth=("ночь", password.strip())).status_code == 200
    assert client.get("/").status_code == 200
    makegood("reviewers", "remove", "ночь")
    assert client.get("/").status_code == 303
    assert client.get("/v1/escalations", auth=("ночь", password.strip())).status_code == 401

    log_in(client)
    token = client.cookies["makegood_session"]
    client.post("/logout", data={"csrf": hidden(client.get("/"), "csrf")})
    assert client.get("/", headers={"Cookie": f"makegood_session={token}"}).status_code == 303

    log_in(client)
    add_reviewer(world, "support", "another password")
    assert client.get("/").status_code == 303


def test_cookies_are_guarded_and_a_login_leads_only_to_our_own_pages(client):
    answer = log_in(client, page="//elsewhere.example")
    assert answer.headers["location"] == "/"
    assert re.search("HttpOnly.*SameSite=lax$", answer.headers["set-cookie"])
    assert log_in(client, page="/case?id=a%2Fb").headers["location"] == "/case?id=a%2Fb"
    deployed = client.get("/login", headers={"Host": "refunds.example"}).headers["set-cookie"]
    assert re.match("__Host-.*Secure", deployed)


def test_failed_logins_are_limited_across_the_console_and_the_api(client):
    assert [log_in(client, password="wrong").status_code for _ in range(3)] == [403] * 3
    assert [client.get("/v1/escalations", auth=("support", "x")).status_code for _ in range(2)] == [401] * 2
    assert log_in(client).status_code == 429
    assert int(client.get("/v1/escalations", auth=SUPPORT).headers["retry-after"]) > 0
    assert log_in(client, "lead").status_code == 303


def test_a_form_from_elsewhere_does_nothing(world, client):
    costly(world)
    assert client.post("/login", data={"name": "support", "password": PASSWORD}).status_code == 403
    log_in(client)
    page = client.get("/case?id=job")
    assert press(client, page, "close", {"csrf": "é"}).status_code == 403
    origin = {"Origin": "https://elsewhere.example"}
    assert client.post("/v1/escalations/job/take", auth=SUPPORT, headers=origin).status_code == 403
    assert world.events()[-1] == "escalated"


def test_customers_words_and_odd_ids_stay_text(world, client):
    hostile = '</p><script>alert("x")</script>'
    costly(world, f"../{hostile}?#", message=hostile)
    log_in(client)
    queue = client.get("/")
    page = client.get(html.unescape(re.search(r'href="([^"]+)" data-row', queue.text)[1]))
    press(client, page, "note", note=hostile)
    for shown in (queue, client.get(page.url), client.get("/", params={"q": hostile})):
        assert "<script>" not in shown.text
        assert "&lt;script&gt;" in shown.text
        assert shown.headers["content-security-policy"].startswith("default-src 'none'")
        assert shown.headers["cache-control"] == "no-store"


def test_many_clicks_at_once_approve_once_and_a_stale_page_not_at_all(world, client):
    costly(world)
    log_in(client)
    stale = client.get("/case?id=job")
    press(client, stale, "retry")
    world.drive()
    assert "has changed since" in press(client, stale, "approve").text

    page = client.get("/case?id=job")
    for amount in ("", "1,500", "500.01"):
        assert 'role="alert"' in press(client, page, "amount", amount=amount).text
    page = press(client, page, "amount", amount="99,5")
    assert (world.get().status, "Approve 99.50 USD" in words_on(page)) == ("escalated", True)
    assert "what the button said" in press(client, page, "amount", amount="199,5").text
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: press(client, page, "amount"), range(4)))
    world.drive()
    assert world.paid() == [Decimal("99.50")]
    assert [event.by for event in world.story().events if event.type == "approved"] == ["support"]


def test_a_refused_text_is_kept_and_goes_out_only_with_a_reason(world, client):
    text = world.run(missing(cost_cap_usd="0")).escalation.template.replace("120", "999")
    log_in(client)
    page = client.get("/case?id=job")
    assert set(re.findall('<details name="choice" id="(.+?)"', page.text)) == {
        "send",
        "template",
        "arrange",
        "retry",
        "close",
    }
    refused = press(client, page, "send", text=text)
    assert re.search("<textarea[^>]*>[^<]*999.*<mark>[^<]*999", refused.text, re.DOTALL)
    [reason] = re.findall(r'name="(send\.text\..+?)"', refused.text)
    press(client, refused, "send", {reason: "agreed by phone"})
    assert world.drive().reply == text
    assert "agreed by phone" in client.get("/case?id=job").text


def test_while_the_money_is_unknown_only_finding_out_is_offered(world, client):
    world.configure(max_retries=0, shop_key_lifetime_seconds=0.000001)
    world.shop.fail("refund", LoseReply())
    assert world.run(missing()).money_moved == "unknown"
    log_in(client)
    page = client.get("/case?id=job")
    assert "Money moved: unknown" in page.text
    assert set(re.findall('<details name="choice" id="(.+?)"', page.text)) == {"retry", "paid", "not-paid"}
    assert "not known whether the money moved" in press(client, page, "retry", {"do": "close"}).text
    assert "Recorded as not paid" in press(client, page, "not-paid", note="the provider shows none").text


def test_approving_many_shows_the_total_first(world, client):
    costly(world, "a:1", "150.25")
    costly(world, "a:2", "200.00")
    log_in(client)
    page = client.get("/")
    preview = press(client, page, "approve", {"case": re.findall('name="case" value="(.+?)"', page.text)})
    assert ("This will pay 350.25 USD" in words_on(preview), world.get("a:1").status) == (True, "escalated")
    assert "Approved: 2 of 2" in press(client, preview, "approve").text
    assert "nothing was done twice" in press(client, preview, "approve").text
    world.drive("a:1")
    assert "Paid so far: 150.25 USD" in words_on(client.get(preview.url))


def test_an_unreadable_record_spoils_only_its_own_page(world, client, makegood):
    costly(world, "broken")
    costly(world, "sound")
    with world.service.connection.commands() as redis:
        redis.hset(world.service.connection.key("job", "broken"), "progress", "{")
    log_in(client)
    assert client.get("/").text.count("data-row") == 2
    assert "cannot be read" in client.get("/case?id=broken").text
    assert "sound" in makegood("escalations", "list")[1]
    assert [client.get(path).status_code for path in ("/case?id=none", "/case", "/?page=x")] == [
        404,
        422,
        422,
    ]


def test_erasing_a_customer_takes_the_notes_along_and_leaves_a_page(world, client, makegood):
    # Enough to read the message, and not to write the reply.
    job = world.run(missing(cost_cap_usd="0.003", message="Secret words"))
    log_in(client)
    page = client.get("/case?id=job")
    page = press(client, page, "note", note="Secret note")
    press(client, page, "retry", {"send.text": "Secret reply"}, note="Secret advice")
    world.drive()
    assert client.get(page.url).text.count("Secret") == 4
    assert makegood("erase", "--customer", job.customer_id, "--yes")[0] == 0
    after = client.get(page.url).text
    assert "Money moved: yes" in after
    assert "Secret" not in after + str(snapshots.dump(world))


def test_the_overview_charts_payouts_and_pauses_in_the_reviewers_name(world, client):
    world.run(missing())
    log_in(client)
    page = client.get("/overview")
    assert re.search("<rect[^>]*><title>[^<]*120.00\u00a0THB", page.text)
    page = press(client, page, "pause-payouts")
    assert "Payouts are paused by support" in page.text
    press(client, page, "pause-payouts:resume")
    assert world.service.gates.shut() == []
    assert [event.by for event in Trail(world.service.connection).of_deployment()] == ["support"] * 2


def test_the_api_drains_the_queue_for_the_price_of_one_hash(world, client, monkeypatch):
    costly(world, "a/take")
    hashed, verify = [], PasswordHasher.verify
    monkeypatch.setattr(PasswordHasher, "verify", lambda *given: hashed.append(1) or verify(*given))
    client.auth = SUPPORT
    [entry] = client.get("/v1/escalations").json()["cases"]
    case, read = "/v1/escalations/a%2Ftake", {"revision": entry["revision"]}
    assert client.post(f"{case}/take").json()["assignment"]["reviewer"] == "support"
    for unfit in ({}, read | {"text": "Hello"}):
        assert client.post(f"{case}/approve", json=unfit).status_code == 422
    many = {"action": "approve", "cases": [read | {"id": "a/take"}], "preview": True}
    assert client.post("/v1/escalations", json=many).json()["totals"] == {"USD": "150.00"}
    [unfit] = client.post("/v1/escalations", json=many | {"action": "paid"}).json()["errors"]
    assert (unfit["field"], unfit["detail"].startswith("must be one of take, release")) == ("action", True)
    statuses = [client.post(f"{case}/approve", json=read | {"amount": 120.1}).status_code for _ in range(2)]
    assert statuses == [200, 409]
    world.drive("a/take")
    assert (client.get(case).json()["refund"]["amount"], len(hashed)) == ("120.10", 1)
    paths = client.get("/openapi.json").json()["paths"]
    assert paths["/v1/escalations/{id}/not-paid"]["post"]["security"] == [{"Reviewer": []}]


def test_marks_lose_no_text_and_a_changed_number_shows_whole():
    findings = [Finding(check="x", message="x", span=span) for span in ((1, 4), (2, 3), (3, 5))]
    assert [piece for piece in highlights.marked("abcdef", findings) if piece[0]] == [
        ("a", False),
        ("bcd", True),
        ("e", True),
        ("f", False),
    ]
    assert list(highlights.changes("退款38.00元", "退款28.00元")) == [
        ("退款", "same"),
        ("38.00", "del"),
        ("28.00", "ins"),
        ("元", "same"),
    ]
