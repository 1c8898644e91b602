"""Leads and agents. What was paid is read from the shop."""

from decimal import Decimal

import pytest

from makegood.domain.errors import ActionRefused, NeedsLead
from makegood.domain.escalations import Action
from makegood.domain.facts import Arrangement
from makegood.domain.roles import Role
from makegood.operations.review import assignments, cases, queue
from makegood.operations.review.bulk import Bulk, perform_all
from makegood.operations.review.conversation import Arranging, reopen
from makegood.operations.review.decisions import Review
from makegood.operations.review.reviewers import Reviewers
from makegood.sandbox.faults import Drop, Status
from support.console import PASSWORD, add_reviewer, console, log_in, press, typed_on, words_on
from support.orders import TOM_YUM, dinner, goodwill, line, missing, single


@pytest.fixture(autouse=True)
def _team(world):
    """Every refund in USD needs approval. `agent` and `other` may approve 100 USD."""
    world.configure({"policy.toml": 'approval_above.USD = "0"'}, writer="template", max_retries=0)
    items = [line(name, "60.00") for name in "abcd"]
    world.shop.add(single("B-1", "240.00", items=items))
    for name in ("agent", "other"):
        add_reviewer(world, name)
        Reviewers(world.service).set_role(name, Role(limits={"USD": 100}))


def by(world, name, job_id="job"):
    return Review(world.service, job_id, name)


def claim(world, job_id, *items):
    job = world.run(missing(job_id, "B-1", items=[{"id": item} for item in items]))
    assert job.escalation.reason == "needs_approval"


def referral(world, job_id="job"):
    found = cases.read(world.service, job_id).referral
    return found and (found.by, found.amount)


@pytest.mark.parametrize(("amount", "paid"), [("100.00", [100]), ("100.01", [])])
def test_an_agent_pays_up_to_their_limit_and_not_a_cent_more(world, amount, paid):
    claim(world, "job", "a")

    by(world, "agent").approve(amount)

    assert (world.drive().status, world.paid()) == ("done" if paid else "escalated", paid)
    assert referral(world) == (None if paid else ("agent", Decimal(amount)))


def test_an_agent_approves_nothing_in_a_currency_that_is_not_named(world):
    world.run(goodwill("job", "A-1002", "1.00", "THB") | {"message": "I was sick all night"})

    forecast = by(world, "agent").approve("1.00")

    assert (forecast.pays, forecast.refers, world.get().status) == (None, 1, "escalated")
    assert "no limit in THB" in forecast.effect


def test_a_referral_frees_the_case_and_outlives_a_refresh_and_a_retry_until_a_lead_decides(world):
    claim(world, "job", "a", "b")
    assignments.take(world.service, "job", "agent")
    read_before = by(world, "lead")

    by(world, "agent").approve()

    with pytest.raises(ActionRefused, match="has changed"):
        read_before.decline()
    assert [queue.next_case(world.service, name) for name in ("other", "lead")] == [None, "job"]
    for act in (Review.refresh, Review.retry):
        act(by(world, "other"))
        assert (world.drive().status, referral(world), world.paid()) == ("escalated", ("agent", 120), [])

    by(world, "lead").approve()
    assert (world.drive().outcome, referral(world), world.paid()) == ("refunded", None, [120])


def test_approvals_on_one_order_add_up_across_agents_jobs_and_reopened_cases(world):
    for name in "abc":
        claim(world, name, name)

    by(world, "agent", "a").approve()
    assert "60.00 USD that agents have decided" in by(world, "other", "b").approve().effect
    world.drive("a")
    by(world, "lead", "b").approve()
    world.drive("b")
    again = reopen(world.service, "a", "agent", "wants more")
    world.drive(again)

    assert by(world, "agent", again).forecast(Action.APPROVE, "40.01").refers
    assert by(world, "agent", again).forecast(Action.APPROVE, "40.00").pays
    assert world.paid() == [60, 60]


def test_of_two_agents_who_approve_on_one_order_at_once_only_one_gets_through(world, monkeypatch):
    for name in "ab":
        claim(world, name, name)
    intervene = world.service.jobs.intervene

    def after_the_other(*arguments, **options):
        monkeypatch.undo()
        by(world, "other", "b").approve()
        return intervene(*arguments, **options)

    monkeypatch.setattr(world.service.jobs, "intervene", after_the_other)
    with pytest.raises(ActionRefused, match="has changed"):
        by(world, "agent", "a").approve()

    assert [world.drive(name).status for name in "ab"] == ["escalated", "done"]
    assert world.paid() == [60]


def test_an_approval_that_paid_nothing_or_that_a_lead_gave_anew_no_longer_counts(world):
    claim(world, "a", "a")
    claim(world, "b", "b")
    world.shop.fail("refund", Status(422))
    by(world, "agent", "a").approve()
    assert world.drive("a").escalation.reason == "refund_failed"
    assert by(world, "agent", "b").forecast(Action.APPROVE).pays == 60

    by(world, "lead", "a").approve()
    world.drive("a")

    assert by(world, "agent", "b").forecast(Action.APPROVE).pays == 60


def test_a_bulk_approval_pays_what_its_preview_said_and_leaves_the_rest_for_a_lead(world):
    for name in "abc":
        claim(world, name, name)
    selected = [{"id": name, "revision": world.story(name).revision} for name in "abc"]

    preview, done = (
        perform_all(world.service, "agent", Bulk(action="approve", cases=selected, preview=only))
        for only in (True, False)
    )

    assert (
        (preview.totals, preview.for_a_lead) == (done.totals, done.for_a_lead) == ({"USD": 60}, {"USD": 120})
    )
    assert [world.drive(name).status for name in "abc"] == ["done", "escalated", "escalated"]
    assert (world.paid(), world.service.roles.referred()) == ([60], {"b", "c"})


def test_no_bulk_action_passes_over_an_agents_own_sum(world):
    claim(world, "job", "a", "b")
    by(world, "agent").approve("110.00")
    selected = [{"id": "job", "revision": world.story().revision}]

    for action in ("approve", "decline"):
        [result] = perform_all(world.service, "lead", Bulk(action=action, cases=selected)).results
        assert "agent has asked a lead to approve 110.00 USD" in result.refused


@pytest.mark.parametrize(("limit", "paid"), [("119.99", []), ("120.00", [120])])
def test_an_agents_retry_lets_the_policy_pay_only_up_to_their_limit(world, limit, paid):
    Reviewers(world.service).set_role("agent", Role(limits={"THB": limit}))
    assert world.run(missing(message="I was sick all night")).escalation.reason == "sensitive"
    assert by(world, "agent").forecast(Action.RETRY).may_pay == Decimal(limit)

    by(world, "agent").retry()

    assert (world.drive().status, world.paid()) == ("done" if paid else "escalated", paid)
    if not paid:
        by(world, "lead").retry()
        assert (world.drive().outcome, world.paid()) == ("refunded", [120])


@pytest.mark.parametrize(("approver", "items"), [("lead", "ab"), ("agent", "a")])
def test_an_agent_cannot_vouch_their_way_to_a_second_payment(world, approver, items):
    claim(world, "job", *items)
    world.shop.fail("refund", Drop(), times=None)
    by(world, approver).approve()
    assert world.drive().money_moved == "unknown"
    world.shop.heal()

    with pytest.raises(NeedsLead):
        by(world, "agent").not_paid("I looked")
    if approver == "lead":
        with pytest.raises(NeedsLead):
            by(world, "agent").paid("re_1", "I looked")

    by(world, "lead").not_paid("I looked")
    assert (world.drive().outcome, world.paid()) == ("refunded", [60 * len(items)])


def test_a_credit_counts_like_an_approval(world):
    claim(world, "a", "a")
    claim(world, "b", "b")

    with pytest.raises(NeedsLead, match="record this credit"):
        Arranging(world.service, "a", "agent").of(Arrangement.CREDIT, "100.01").arrange()
    assert world.service.books.get("B-1").reviewers_choice is None

    Arranging(world.service, "a", "agent").of(Arrangement.CREDIT, "50.00").arrange()
    assert by(world, "agent", "b").forecast(Action.APPROVE).refers == 60


def test_the_api_keeps_to_the_same_limits(world):
    claim(world, "job", "a", "b")
    wrong_sum = {"text": "Sorry about order B-1. We have refunded $500.00.", "override": "they insisted"}

    with console(world) as client:

        def post(name, action, **terms):
            body = {"revision": world.story().revision, **terms}
            return client.post(f"/v1/escalations/job/{action}", json=body, auth=(name, PASSWORD))

        refused = post("agent", "decline", **wrong_sum)
        referred = post("agent", "approve").json()
        listed = client.get("/v1/escalations?for_lead=true", auth=("lead", PASSWORD)).json()
        approved = post("lead", "approve").json()

    assert refused.status_code == 403
    assert "only a lead can send against a finding about money" in refused.json()["detail"]
    assert (referred["status"], referred["referral"]["amount"]) == ("escalated", "120.00")
    assert [(case["id"], case["referral"]["by"]) for case in listed["cases"]] == [("job", "agent")]
    assert (approved["referral"], world.drive().outcome, world.paid()) == (None, "refunded", [120])


@pytest.mark.real
def test_in_the_console_an_agent_asks_and_a_lead_pays_the_sum_that_was_asked(world):
    claim(world, "job", "a")

    with console(world) as client:
        log_in(client, "agent")
        checked = press(client, client.get("/case?id=job"), "amount", amount="150,50")
        asked = press(client, checked, "amount")
        client.cookies.clear()
        log_in(client, "lead")
        listed, page = client.get("/"), client.get("/case?id=job")
        assert world.sends() == []
        press(client, page, "referral")

    assert "Ask a lead to approve 150.50 USD" in words_on(checked)
    assert "Your approval waits for a lead" in words_on(asked)
    assert "For a lead: 150.50 USD" in words_on(listed)
    assert "Approve their 150.50 USD" in words_on(page)
    assert (world.drive().outcome, world.paid()) == ("refunded", [Decimal("150.50")])


@pytest.mark.real
def test_only_a_lead_pauses_or_changes_lessons(world, makegood):
    with console(world) as client:
        log_in(client, "agent")
        paused = press(client, client.get("/overview"), "pause-all")
        taught = press(client, client.get("/lessons"), "new", text="Be brief.")

    assert "Only a lead can pause or resume." in words_on(paused)
    assert typed_on(taught) == {"new.text": "Be brief."}
    for command in (["pause"], ["resume"], ["lessons", "add", "Be brief."], ["lessons", "withdraw", "any"]):
        code, _, errors = makegood(*command, "--by", "agent")
        assert (code, "only a lead" in errors) == (1, True)
    assert (world.service.gates.shut(), world.service.lessons.all()) == ([], [])


@pytest.mark.real
def test_a_reviewer_of_the_first_release_is_a_lead_and_a_new_password_keeps_a_role(world, makegood):
    with world.service.connection.commands() as redis:
        redis.hset(world.service.connection.key("reviewers"), "old", "a hash")

    makegood("reviewers", "add", "agent", "--replace")
    makegood("reviewers", "add", "new", "--limit", "usd=1,250.50", "--limit", "JPY=9000")
    assert makegood("reviewers", "add", "old", "--agent")[0] == 1
    makegood("reviewers", "role", "other", "--agent")

    assert makegood("reviewers", "list")[1] == "agent\nnew\nold\nother\n"
    assert makegood("reviewers", "list", "--roles")[1].splitlines() == [
        "agent\tagent, up to 100.00 USD",
        "new\tagent, up to 9000 JPY, 1250.50 USD",
        "old\tlead",
        "other\tagent, who approves no refund",
    ]


@pytest.mark.parametrize(
    "flags",
    [["--limit", text] for text in ("100", "USD=-1", "XYZ=5", "USD=1.200")]
    + [[], ["--lead", "--limit", "USD=1"], ["--limit", "USD=1", "--limit", "usd=2"]],
)
@pytest.mark.real
def test_a_limit_that_makes_no_sense_changes_nothing(world, makegood, flags):
    assert makegood("reviewers", "role", "agent", *flags)[0] == 2
    assert world.service.roles.of("agent").limits == {"USD": 100}


@pytest.mark.real
def test_a_case_shows_its_customers_other_claims_and_nobody_elses(world):
    world.shop.add(dinner("C-1", customer_id="c-B-1"))
    world.run(missing("paid", "C-1"))
    world.run(missing("twice", "C-1"))
    world.run(missing("dry", "C-1", items=TOM_YUM, dry_run=True))
    world.run(missing("a stranger's"))
    claim(world, "job", "a")

    past = cases.read(world.service, "job").customer_history
    with console(world) as client:
        log_in(client, "agent")
        page = words_on(client.get("/case?id=job"))

    assert [(one.job_id, one.paid) for one in past.claims] == [("twice", None), ("paid", 120)]
    assert past.refunded == {"THB": 120}
    assert "2 claims, with 120.00 THB refunded" in page


def test_guests_who_left_no_address_share_no_history(world):
    for name in ("G-1", "G-2"):
        world.shop.add(dinner(name, customer_id=0))
        world.run(missing(name, name, customer_id="0"))

    assert cases.read(world.service, "G-2").customer_history is None
