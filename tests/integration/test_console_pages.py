"""What the console's pages say and where they lead."""

import json
import re
from urllib.parse import parse_qs

import httpx2
import pytest

from makegood.domain.errors import StoreUnavailable
from makegood.domain.jobs import read_request
from makegood.domain.mail import Mail
from makegood.operations.review import assignments
from makegood.operations.review.conversation import Asking
from makegood.sandbox.faults import Drop, Status
from makegood.sandbox.model import Mistake
from makegood.store.fleet.gates import Pause
from makegood.store.jobs.job_store import JobStore
from support.console import PASSWORD, console, costly, log_in, press, words_on
from support.orders import TOM_YUM, dinner, missing, words

ILL = "The pad thai gave me food poisoning."


@pytest.fixture
def client(world):
    with console(world) as client:
        log_in(client)
        yield client


def case(client, job_id="job"):
    return words_on(client.get("/case", params={"id": job_id}))


def ticked(page):
    return {"case": re.findall('name="case" value="(.+?)"', page.text)}


def opened(page):
    return parse_qs(page.url.query.decode()).get("id", [None])[0]


def test_an_illness_with_an_unknown_order_is_under_the_urgent_tile(world, client):
    costly(world)
    world.run(words(ILL, "ill", "mistyped"))
    assert "1 Urgent" in words_on(client.get("/"))
    assert [value.partition(":")[2] for value in ticked(client.get("/?urgent=true"))["case"]] == ["ill"]


def test_a_search_lists_all_of_a_customers_jobs_newest_first_and_apart_from_an_order_of_that_name(
    world, client
):
    world.shop.add(dinner("77"))
    world.submit(missing("strangers", "77"))
    for number in range(13):
        world.submit(missing(f"j{number}", customer_id="77"))
    theirs = [f"j{number}" for number in reversed(range(13))]
    page = client.get("/?q=77")
    assert re.findall(r"All jobs \w+ \w+|\bj\d+|strangers", words_on(page)) == [
        *("All jobs of customer", *theirs),
        *("All jobs on order", "strangers"),
    ]
    assert "strangers" not in client.get("/?q=77&match=customer").text


def test_next_goes_once_through_a_filtered_list_and_gives_a_colleague_other_cases(world, client):
    world.run(words(ILL, "filtered-out"))
    for number in range(4):
        costly(world, f"j{number}")
    with httpx2.Client(base_url=client.base_url, trust_env=False) as colleague:
        log_in(colleague, "lead")
        page = press(client, client.get("/?reason=needs_approval"), "next")
        theirs = press(colleague, colleague.get("/?reason=needs_approval"), "next")
    seen = []
    while opened(page):
        seen.append(opened(page))
        page = press(client, page, "next")
    assert (seen, opened(theirs), page.url.query) == (["j0", "j2", "j3"], "j1", b"reason=needs_approval")
    assert list(world.service.queue.assignments()) == ["j1"]


def test_a_bulk_action_that_would_no_longer_match_its_preview_does_nothing(world, client):
    for job_id in "ab":
        costly(world, job_id)
    page = client.get("/")
    preview = press(client, page, "approve", ticked(page))
    assignments.take(world.service, "b", "lead")
    page = words_on(press(client, preview, "approve"))
    assert ("have changed" in page, "pay 150.00 USD" in page, world.get("a").status) == (
        True,
        True,
        "escalated",
    )


def test_a_bulk_action_that_redis_cuts_short_says_which_cases_were_done(world, client, monkeypatch):
    for job_id in "abc":
        costly(world, job_id)
    page, intervene = client.get("/"), JobStore.intervene
    preview = press(client, page, "approve", ticked(page))

    def failing(store, record, *more, **named):
        if record.id != "a":
            raise StoreUnavailable("gone")
        return intervene(store, record, *more, **named)

    monkeypatch.setattr(JobStore, "intervene", failing)
    result = words_on(press(client, preview, "approve"))
    assert re.search("Approved: 1 of 3.* a 150.00 USD Approved b .* Not known c Not tried", result)


def test_refunds_that_wait_at_the_daily_limit_are_explained_on_the_queue(world):
    world.configure({"policy.toml": 'daily_payout_limit = { THB = "200" }'})
    world.run(missing("first"))
    world.submit(missing(items=TOM_YUM))
    world.once()
    with console(world) as client:
        log_in(client)
        assert "limit for THB has too little left. 1 refund waits for a new day" in words_on(client.get("/"))
        assert "It waits: today's payout limit for THB has too little left" in case(client)
    assert world.get().waiting_for == "today's payout limit for THB is used up"


def test_an_unknown_outcome_is_shown_as_our_attempt(world, client):
    world.configure(max_retries=0)
    world.shop.fail("refund", Drop())
    world.run(missing())
    assert "Shop’s refunds None Our attempts 120.00 THB" in case(client)


def test_a_refund_that_the_shop_changed_is_shown_at_its_new_sum(world, client):
    world.run(missing(cost_cap_usd="0"))
    world.shop.add(dinner(refunds=[world.shop.refunds("A-1002")[0] | {"amount": "100.00"}]))
    press(client, client.get("/case?id=job"), "refresh")
    world.drive()
    assert "Money moved: yes 100.00 THB was refunded" in case(client)


def test_a_dry_run_is_labelled(world, client):
    world.run(missing(dry_run=True))
    assert "Dry run Nothing is paid or sent. The sum in question is 120.00 THB" in case(client)


@pytest.mark.parametrize("more", ["", "x" * 300], ids=["whole", "cut off"])
def test_codes_and_a_shops_raw_answer_are_put_in_words(world, client, more):
    error = {"error": {"code": "card_closed", "message": "The card is closed.", "trace": more}}
    world.shop.fail("refund", Status(422, body=error))
    world.run(missing("failed"))
    world.model.plan("A-1002", *[Mistake.RUDE] * 3)
    world.run(words("The tom yum was missing.", "rude"))
    pages = case(client, "failed") + case(client, "rude")
    assert ("“The card is closed.”" in pages, "Tone:" in pages) == (True, True)
    assert re.findall(r'[{"]|judge\.|missing_items', pages.replace('"Be', "")) == []


def test_an_unknown_address_is_a_page_for_a_browser_and_json_for_a_program(client):
    html = {"Accept": "text/html"}
    answers = [client.get("/queue", headers=html), client.get("/v1/none", headers=html), client.get("/queue")]
    assert [(one.status_code, "html" in one.headers["content-type"]) for one in answers] == [
        (404, True),
        (404, False),
        (404, False),
    ]


def test_a_new_password_ends_a_lockout_and_a_removed_reviewer_holds_no_case(world, client, makegood):
    assert [log_in(client, "lead", "wrong").status_code for _ in range(6)][-1] == 429
    assert log_in(client, "lead", PASSWORD).status_code == 429
    password = makegood("reviewers", "add", "lead", "--replace")[1].strip()
    assert log_in(client, "lead", password).status_code == 303

    costly(world)
    assignments.take(world.service, "job", "lead")
    makegood("reviewers", "remove", "lead")
    assert world.service.queue.assignments() == {}


def test_a_lesson_can_be_added_and_a_refused_one_keeps_its_words(world, client):
    page = press(client, client.get("/lessons"), "new", text="Call 555 first.", language="th")
    assert ('value="Call 555 first."' in page.text, world.service.lessons.all()) == (True, [])
    press(client, page, "new", text="Thank them first.")
    assert [(one.text, one.language) for one in world.service.lessons.all()] == [("Thank them first.", "th")]


def test_a_mails_photos_are_shown_through_the_consoles_own_route(world, client):
    request = read_request(words("It came like this.", thread="t"))
    world.service.jobs.add([request], "mail", mail={"job": Mail(photos=[{"name": "lid.png"}])})
    world.drive()
    page = client.get("/case?id=job")
    assert '<img src="/jobs/job/photos/0"' in page.text
    assert "does not vouch for the sender" in page.text


def test_a_case_shows_its_whole_conversation_in_order_with_attachments_as_links(world, client):
    link = {"name": "<b>receipt.pdf", "url": "https://helpdesk.example/files/1"}
    world.run(missing("first", message=ILL, thread="t", attachments=[link]))
    Asking(world.service, "first", "lead").ask("When did you fall ill after order A-1002?")
    world.drive("first")
    world.run(words("An hour later.", thread="t"))
    world.run(words("Is anyone there?", "third", thread="t"))

    page = client.get("/case?id=job")
    order = (
        "food poisoning.* <b>receipt.pdf helpdesk.example lead .*fall ill.*An hour later.*Joined this.*anyone"
    )
    assert re.search(order, words_on(page))
    assert re.findall(r'(\w+)="https://helpdesk', page.text) == ["href"]


def test_the_amount_hint_is_the_most_that_is_not_refused(world):
    world.configure({"policy.toml": 'daily_payout_limit = { USD = "400" }'})
    costly(world, amount="450.00")
    with console(world) as client:
        log_in(client)
        page = client.get("/case?id=job")
        assert "Amount in USD, at most 400.00 USD" in words_on(page)
        for amount in ("400.01", "600"):
            refusal = words_on(press(client, page, "amount", amount=amount))
            assert "at most 400.00 USD, the daily payout limit" in refusal
        assert "Approve 400.00 USD" in words_on(press(client, page, "amount", amount="400"))


def test_an_approval_that_waits_names_the_command_that_withdraws_it(world, client, makegood):
    costly(world)
    assert "jobs cancel" not in case(client)
    world.service.gates.pause(Pause.PAYOUTS, "payouts are paused by lead")
    world.review().approve()
    world.once()
    assert "makegood jobs cancel job" in case(client)
    assert makegood("jobs", "cancel", "job")[0] == 0
    assert (world.drive().status, world.sends()) == ("cancelled", [])
    assert ("jobs cancel" in case(client), "Reopen" in case(client)) == (False, True)


def test_the_command_lists_the_queue_in_the_consoles_order(world, client, makegood):
    costly(world, "old")
    costly(world, "new")
    world.run(words(ILL, "ill"))
    listed = [json.loads(line)["id"] for line in makegood("escalations", "list", "--json")[1].splitlines()]
    shown = [value.partition(":")[2] for value in ticked(client.get("/"))["case"]]
    assert listed == shown == ["ill", "old", "new"]


def test_a_time_to_reply_is_given_as_a_bound(world, client):
    world.run(missing())
    assert re.search(r"No person within \d+ \w+ within \d+", words_on(client.get("/overview")))
