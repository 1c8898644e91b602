"""What a reviewer is told that a decision will do is what it does."""

from decimal import Decimal

import pytest

from makegood.domain.errors import ActionRefused, StoreUnavailable
from makegood.domain.escalations import Action
from makegood.operations.review import holds
from makegood.operations.review.bulk import Bulk, perform_all
from makegood.sandbox.faults import Status
from makegood.sandbox.model import Mistake
from makegood.store.fleet.gates import Pause
from support.console import PASSWORD, console, costly
from support.orders import TOM_YUM, delivered, dinner, goodwill, missing, single, words

ILL = "The pad thai gave me food poisoning."


@pytest.fixture
def strict(world):
    world.configure({"policy.toml": 'approval_above = { THB = "50" }'})


def approve_all(world, *ids, preview=False):
    cases = [{"id": job_id, "revision": world.story(job_id).revision} for job_id in ids]
    return perform_all(world.service, "reviewer", Bulk(action="approve", cases=cases, preview=preview))


def ready(outcome):
    return [result.id for result in outcome.results if not result.refused]


def test_the_api_and_the_command_read_a_sum_as_written_and_can_show_it_first(world, makegood):
    for job_id, total, currency in (("rub", "5000.00", "RUB"), ("vnd", "500000", "VND")):
        world.shop.add(single(job_id, total, currency))
        world.run(words(ILL, job_id, job_id))
    with console(world) as client:
        client.auth = ("support", PASSWORD)
        read = {"revision": world.story("rub").revision}
        approve = "/v1/escalations/rub/approve"
        [unclear] = client.post(approve, json=read | {"amount": "1.200"}).json()["errors"]
        assert (unclear["field"], "could be 1200 or 1.2" in unclear["detail"]) == ("amount", True)
        assert client.post(approve, json={"amount": "1 200,5", "preview": True}).json()["pays"] == "1200.50"
        assert client.post(approve, json=read | {"amount": "20,50"}).status_code == 200
    assert "120,000 VND" in makegood("escalations", "approve", "vnd", "--amount", "120.000", "--preview")[1]
    assert "120,000 VND" in makegood("escalations", "approve", "vnd", "--amount", "120.000")[1]
    assert [world.drive(job_id).refund.amount for job_id in ("rub", "vnd")] == [Decimal("20.50"), 120000]


def test_a_sum_for_an_illness_is_paid_on_top_of_an_earlier_refund_of_the_item(world):
    world.run(missing("first"))
    world.run(missing(message=ILL))
    world.review().approve("10.00")
    assert (world.drive().outcome, world.paid()) == ("refunded", [120, 10])


def test_a_sum_for_an_illness_comes_back_if_the_item_was_refunded_unseen(world):
    world.run(missing(message=ILL))
    world.shop.add_refund(
        "A-1002", "120.00", claims=[{"reason": "missing_items", "items": missing()["items"]}]
    )
    world.review().approve("10.00")
    entry = world.drive().escalation
    assert (entry.reason, entry.urgent, "has been refunded" in entry.detail) == (
        "possible_duplicate",
        True,
        True,
    )
    world.review().approve("10.00")
    assert (world.drive().outcome, world.paid()) == ("refunded", [10])


def test_an_approval_that_the_book_already_shows_to_be_void_is_refused_until_a_refresh(world):
    world.run(missing(message=ILL))
    world.run(missing("other"))
    with pytest.raises(ActionRefused, match="refresh the case"):
        world.review().approve("10.00")
    world.review().refresh()
    world.drive()
    world.review().approve("10.00")
    assert (world.drive().outcome, world.paid()) == ("refunded", [120, 10])


@pytest.mark.parametrize("status_after", ["delivered", "partially_refunded"])
def test_two_claims_on_one_order_are_both_paid_and_the_same_claim_once(world, strict, status_after):
    for job in (missing("one"), missing("two", items=TOM_YUM), missing("again")):
        world.run(job)
    for preview in (True, False):
        outcome = approve_all(world, "one", "two", "again", preview=preview)
        assert (ready(outcome), outcome.totals) == (["one", "two"], {"THB": 240})
    assert "may be for the same thing" in outcome.results[2].refused
    world.drive("one")
    world.shop.add(dinner(status=status_after, refunds=world.shop.refunds("A-1002")))
    assert (world.drive("two").outcome, world.paid()) == ("refunded", [120, 120])


def test_an_approval_outlives_our_other_refund_but_not_a_cancelled_order(world, strict):
    world.run(missing("one"))
    world.run(missing("two", items=TOM_YUM))
    approve_all(world, "one", "two")
    world.drive("one")
    world.shop.add(dinner(status="cancelled", refunds=world.shop.refunds("A-1002")))
    assert (world.drive("two").status, world.paid()) == ("escalated", [120])


def test_lateness_and_an_item_that_may_both_hold_the_delivery_fee_are_not_both_promised(world):
    rules = 'approval_above = { THB = "5" }\nreasons.missing_items.delivery_fee_with_last_item = true'
    world.configure({"policy.toml": rules})
    world.shop.add(dinner(), delivered(minutes_late=40))
    world.run({"id": "late", "order_id": "A-1002", "reason": "late"})
    world.run(missing("item"))
    assert ready(approve_all(world, "late", "item", preview=True)) == ["late"]


def test_approvals_that_together_pass_the_orders_balance_are_not_all_promised(world):
    world.shop.add(single("G-1", "300.00"))
    for job_id, amount in (("one", "200.00"), ("two", "150.00")):
        world.run(goodwill(job_id, "G-1", amount))
    outcome = approve_all(world, "one", "two", preview=True)
    assert (outcome.totals, "too little left for both" in outcome.results[1].refused) == ({"USD": 200}, True)


def test_past_the_daily_limit_the_preview_is_what_goes_out_today(world):
    world.configure({"policy.toml": 'daily_payout_limit = { USD = "500" }'})
    for job_id, amount in {"earlier": "110.00", "a": "200.00", "b": "250.00", "c": "150.00"}.items():
        costly(world, job_id, amount)
    world.review("earlier").approve()
    for preview in (True, False):
        outcome = approve_all(world, "a", "b", "c", preview=preview)
        assert (ready(outcome), outcome.totals, outcome.totals_tomorrow) == (["a", "c"], {"USD": 350}, {})
    for job_id in ("c", "a", "earlier"):
        world.drive(job_id)
    assert (sum(world.paid()), world.service.queue.approved()) == (460, [])

    assert approve_all(world, "b").totals_tomorrow == {"USD": 250}
    world.once("b")
    assert (sum(world.paid()), holds.waiting_at_the_limit(world.service)) == (460, {"USD": 1})


def test_a_forecast_names_what_holds_the_decision_up(world):
    costly(world)
    world.service.gates.pause(Pause.PAYOUTS, "payouts are paused by lead")
    review = world.review()
    no_worker, pause = review.forecast(Action.APPROVE).waits
    assert (no_worker.startswith("no worker"), pause.startswith("payouts are paused by lead")) == (True, True)
    assert (review.forecast(Action.DECLINE).waits, review.forecast(Action.CLOSE).waits) == ((no_worker,), ())


def test_if_redis_stops_during_a_bulk_action_the_result_says_which_were_done(world, monkeypatch):
    for job_id in "abc":
        costly(world, job_id)
    intervene = world.service.jobs.intervene

    def failing(record, *more, **named):
        if record.id != "a":
            raise StoreUnavailable("gone")
        return intervene(record, *more, **named)

    monkeypatch.setattr(world.service.jobs, "intervene", failing)
    outcome = approve_all(world, *"abc")
    assert (outcome.interrupted, ready(outcome), outcome.totals) == (True, ["a"], {"USD": 150})
    assert (outcome.results[1].unsure, outcome.results[2].refused[:9]) == (True, "not tried")


def test_approve_is_not_offered_or_taken_where_it_cannot_work(world):
    world.configure({"policy.toml": 'daily_payout_limit = { USD = "120" }'})
    costly(world, "large")
    with pytest.raises(ActionRefused, match="no approval lifts"):
        world.review("large").approve()
    world.shop.add_refund("A-1002", "270.00")
    assert "approve" not in world.run(words(ILL)).escalation.actions


def test_a_higher_cap_must_be_higher(world):
    world.run(missing(cost_cap_usd="0.001"))
    with pytest.raises(ActionRefused, match="name a higher one"):
        world.review().retry("0,0005")
    world.review().retry("0,25")
    assert world.drive().outcome == "refunded"


def test_a_retry_shows_the_text_that_it_would_send(world, strict):
    world.run(missing())
    text = world.service.config.verifier.template(world.review().facts_for(Action.DECLINE)) + " Take care."
    world.review().decline(text)
    world.shop.fail("order", Status(400))
    assert world.drive().escalation.reason == "shop_error"

    forecast = world.review().forecast(Action.RETRY)
    world.review().retry()
    assert (forecast.sends, forecast.may_pay, world.drive().reply) == (text, None, text)


def test_a_retry_says_the_most_that_it_can_pay(world):
    world.run(missing(message=ILL))
    assert world.review().forecast(Action.RETRY).may_pay == 270


def test_a_reason_for_the_tone_does_not_cover_a_mistyped_sum(world, makegood):
    world.model.plan("A-1002", *[Mistake.RUDE] * 3)
    wrong = world.run(missing()).escalation.draft.replace("120", "210")
    send = ("escalations", "send", "job", "--override", "it reads well enough", "--text")
    status, _, refusal = makegood(*send, wrong)
    objection = "".join(refusal.split()).partition("[")[2].partition("]")[0]
    assert (status, objection.partition("-")[0]) == (1, "amount")
    assert makegood(*send, wrong.replace("210", "201"), "--against", objection)[0] == 1
    assert makegood(*send, wrong, "--against", objection)[0] == 0
