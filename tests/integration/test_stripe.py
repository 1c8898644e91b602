import json
import logging
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx2
import pytest

from makegood.domain.errors import ConfigError
from makegood.domain.orders import Claim, Order
from makegood.gateways.errors import ServiceError
from makegood.gateways.payments.stripe import StripeProvider
from makegood.job.endings import End
from makegood.job.reconcile import reconcile
from makegood.sandbox.faults import Drop, Garbage, Hold, LoseReply, Status
from makegood.store.jobs.leases import Lease
from support.orders import PAD_THAI, TOM_YUM, dinner, goodwill, missing, single
from support.stripe import KEY, FaultyStripe, error, localstripe

CARD = {"method": "card", "payment_intent": "pi_1"}
ORDER = Order.model_validate(dinner(payment=CARD))
CLAIMS = (Claim(reason="missing_items", items=PAD_THAI),)


@pytest.fixture
def stripe(monkeypatch):
    with FaultyStripe() as stripe:
        stripe.add_payment("pi_1", 27000, "thb")
        monkeypatch.setenv("STRIPE_API_KEY", KEY)
        monkeypatch.setenv("MAKEGOOD_STRIPE_URL", stripe.url)
        yield stripe


@pytest.fixture
def world(world, stripe):
    world.configure(writer="template", provider="stripe")
    world.shop.add(dinner(payment=CARD))
    yield world
    assert world.sends() == []


def refund(order=ORDER, amount="120", claims=CLAIMS, provider=None):
    return (provider or StripeProvider()).refund(order, key="mg_1", amount=Decimal(amount), claims=claims)


def failure(**arguments):
    with pytest.raises(ServiceError) as raised:
        refund(**arguments)
    return raised.value


def kind(error):
    return [name for name in ("final", "unknown", "fleet_wide") if getattr(error, name)]


def order_in(stripe, currency):
    stripe.add_payment("pi_1", 10**9, currency.lower())
    return Order.model_validate(single("S-1", "1000", currency, payment=CARD))


def many_claims(count):
    items = [{"id": f"ผัดไทย & rice [{n}]", "quantity": 2} for n in range(count)]
    return (Claim(reason="damaged", items=items),)


def test_localstripe_which_ignores_keys_pays_each_claim_once(world, monkeypatch, tmp_path):
    with localstripe(tmp_path) as url, httpx2.Client(base_url=f"{url}/v1", auth=(KEY, "")) as api:
        monkeypatch.setenv("MAKEGOOD_STRIPE_URL", url)
        card = {"amount": 27000, "currency": "thb", "payment_method": "pm_card_visa", "confirm": "true"}
        payment = api.post("payment_intents", data=card).json()["id"]
        world.shop.add(dinner(payment={"method": "card", "id": payment}))

        first = world.run(missing())
        assert (first.outcome, first.refund.amount, "120.00" in first.reply) == ("refunded", 120, True)
        world.wipe()
        assert world.run(missing("another ticket")).outcome == "already_refunded"
        assert world.run(missing()).refund == first.refund
        assert world.run(missing("soup", items=TOM_YUM)).outcome == "refunded"
        assert "test key" in world.runtime.payments.check()

        made = api.get("refunds", params={"payment_intent": payment}).json()["data"]
        assert [each["amount"] for each in made] == [12000, 12000]
        assert first.refund.id in [each["id"] for each in made]


def test_a_refund_carries_its_amount_key_and_claims_and_no_reason(world, stripe):
    job = world.run(missing())

    [send] = stripe.asked("create")
    assert (job.outcome, job.refund.id, stripe.paid()) == ("refunded", "re_1", [12000])
    assert [name for name in send.params if not name.startswith("metadata")] == ["payment_intent", "amount"]
    metadata = stripe.refunds[0]["metadata"]
    assert metadata["makegood_reference"] == send.headers["Idempotency-Key"]
    assert json.loads(metadata["makegood_claims_0"]) == [{"reason": "missing_items", "items": PAD_THAI}]


@pytest.mark.parametrize("fault", [LoseReply(), Garbage(), Status(500, after=True)], ids=repr)
def test_a_refund_whose_reply_was_lost_is_found_though_the_key_is_forgotten(world, stripe, fault):
    stripe.fail("create", fault)
    world.submit(missing())
    assert world.once().end is End.RETRY
    stripe.forget_keys()

    assert world.drive().outcome == "refunded"
    assert (stripe.paid(), len(stripe.asked("create"))) == ([12000], 1)


def test_every_try_sends_the_same_bytes_under_the_same_key(world, stripe):
    for fault in (Drop(), Status(409)):
        stripe.fail("create", fault)

    assert world.run(missing()).outcome == "refunded"
    sends = [(send.headers["Idempotency-Key"], send.body) for send in stripe.asked("create")]
    assert (sends, stripe.paid()) == ([sends[0]] * 3, [12000])


def test_a_replayed_500_keeps_its_share_until_the_refund_turns_up(world, stripe):
    world.configure(max_retries=2)
    stripe.break_midway()

    assert world.run(missing()).escalation.money_moved == "unknown"
    world.submit(missing("second"))
    assert world.once("second").end is End.WAITING

    stripe.catch_up()
    world.review().retry()
    assert (world.drive().outcome, world.drive("second").outcome) == ("refunded", "already_refunded")
    assert (stripe.paid(), len({send.body for send in stripe.asked("create")})) == ([12000], 1)


@pytest.mark.parametrize(("hours", "sends"), [(23.9, 2), (24, 1)])
def test_a_key_is_sent_again_only_within_24_hours(world, stripe, monkeypatch, hours, sends):
    world.configure(max_retries=1)
    stripe.break_midway()
    world.submit(missing())
    world.once()
    now = Lease.now
    monkeypatch.setattr(Lease, "now", lambda lease: now(lease) + timedelta(hours=hours))

    assert world.drive().escalation.money_moved == "unknown"
    assert len(stripe.asked("create")) == sends


def test_a_key_that_was_used_with_other_parameters_does_not_free_the_intent(world, stripe):
    world.configure(max_retries=1)
    world.shop.add(single("G-1", "270.00", "THB", payment=CARD))
    stripe.break_midway()
    world.submit(goodwill("job", "G-1", "30", "THB"))
    world.once()
    world.wipe()

    entry = world.run(goodwill("job", "G-1", "40", "THB")).escalation
    assert (entry.money_moved, "other parameters" in entry.detail) == ("unknown", True)
    assert len({send.headers["Idempotency-Key"] for send in stripe.asked("create")}) == 1


def test_a_400_is_final_and_a_reviewers_retry_has_a_new_key(world, stripe):
    stripe.fail("create", Status(400, body=error("The refund is greater than the unrefunded amount.")))
    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved, "unrefunded" in entry.detail) == ("refund_failed", "no", True)

    world.review().retry()
    assert (world.drive().outcome, stripe.paid()) == ("refunded", [12000])


@pytest.mark.parametrize(("route", "status"), [("payment", 401), ("create", 403)])
def test_jobs_wait_while_stripe_turns_the_account_away(world, stripe, route, status):
    world.configure(max_retries=0)
    stripe.fail(route, Status(status), times=None)
    world.submit(missing())
    assert [world.once().end for _ in range(2)] == [End.WAITING] * 2
    assert str(status) in world.service.gates.shut()[0].cause

    stripe.heal()
    assert (world.drive().outcome, stripe.paid()) == ("refunded", [12000])


@pytest.mark.parametrize(("then", "result"), [("succeeded", "refunded"), ("canceled", "refund_failed")])
def test_a_refund_that_requires_action_is_not_announced(world, stripe, then, result):
    stripe.new_status = "requires_action"
    world.submit(missing())
    assert (world.once().end, world.get().reply) == (End.WAITING, None)

    stripe.refunds[0]["status"] = then
    job = world.drive()
    assert (job.outcome or job.escalation.reason, len(stripe.refunds)) == (result, 1)


def test_reconcile_finds_a_refund_that_failed_after_it_had_succeeded(world, stripe):
    world.run(missing())
    yesterday = datetime.now(UTC) - timedelta(days=1)
    assert reconcile(world.runtime, yesterday).differences == ()

    stripe.refunds[0]["status"] = "failed"
    reconcile(world.runtime, yesterday)
    assert (world.get().escalation.reason, world.get().reply) == ("refund_failed", None)
    world.review().retry()
    assert (world.drive().refund.id, stripe.paid()) == ("re_2", [12000])


def test_a_job_finds_its_refund_behind_two_pages_of_others(world, stripe):
    first = world.run(missing())
    for _ in range(200):
        stripe.add_refund("pi_1", 1, status="failed")
    world.wipe()
    stripe.forget_keys()

    assert (world.run(missing()).refund, stripe.paid()) == (first.refund, [12000])
    stripe.requests.clear()
    assert [each.id for each in StripeProvider().refunds(ORDER)] == [f"re_{n}" for n in range(1, 202)]
    assert [page.params["limit"] for page in stripe.asked("list")] == ["100"] * 3


def test_a_refund_made_at_the_dashboard_is_a_possible_duplicate(world, stripe):
    stripe.add_refund("pi_1", 5000)

    assert (world.run(missing()).escalation.reason, stripe.paid()) == ("possible_duplicate", [5000])


@pytest.mark.parametrize(
    ("payment", "said"),
    [
        ({"method": "card"}, "payment.payment_intent"),
        ({"id": "pi_1_secret_hidden"}, "payment.payment_intent"),
        ({"id": "pi_gone"}, "No such payment_intent"),
        ({"id": "pi_dollars"}, "the order is in THB, but payment pi_dollars is in USD"),
    ],
)
def test_an_order_without_a_fitting_payment_goes_to_a_person_at_once(world, stripe, payment, said):
    stripe.add_payment("pi_dollars", 27000, "usd")
    world.shop.add(dinner(payment=payment))

    entry = world.run(missing()).escalation
    assert said in entry.detail
    assert (entry.money_moved, len(world.results), stripe.asked("create")) == ("no", 1, [])


def test_another_orders_refund_on_a_shared_payment_is_not_taken_for_this_ones(world, stripe):
    world.shop.add(dinner("A-1003", payment=CARD))
    world.run(missing("first"))

    assert "shares its payment with order A-1002" in world.run(missing(order_id="A-1003")).escalation.detail


def test_a_sum_that_stripe_cannot_pay_goes_to_a_person_and_holds_no_share(world, stripe):
    world.configure({"policy.toml": 'approval_above = { KWD = "30" }'})
    stripe.add_payment("pi_1", 20000, "kwd")
    world.shop.add(single("K-1", "20.000", "KWD", payment=CARD))
    assert world.run(goodwill("job", "K-1", "5.124", "KWD")).escalation.reason == "refund_failed"

    assert world.run(goodwill("again", "K-1", "5.130", "KWD")).outcome == "refunded"
    assert stripe.paid() == [5130]


def test_amounts_go_out_and_come_back_in_stripes_units(stripe):
    units = {
        "BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF": ("500", 500),
        "ISK UGX": ("500", 50000),
        "USD EUR HUF TWD": ("19.99", 1999),
        "BHD JOD KWD OMR TND": ("5.120", 5120),
    }
    for currencies, (amount, sent) in units.items():
        for currency in currencies.split():
            stripe.forget_keys()
            made = refund(order_in(stripe, currency), amount)
            assert (currency, stripe.paid()[-1], made.amount) == (currency, sent, Decimal(amount))


@pytest.mark.parametrize(
    ("amount", "currency", "said"),
    [("5.124", "KWD", "of 0.010 KWD"), ("10.50", "MGA", "of 1.00 MGA"), ("5", "IQD", "not known")],
)
def test_an_amount_that_stripe_cannot_pay_exactly_is_refused_and_not_rounded(stripe, amount, currency, said):
    refused = failure(order=order_in(stripe, currency), amount=amount)

    assert (kind(refused), said in refused.explanation, stripe.asked("create")) == (["final"], True, [])


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        *[(Status(code), "final") for code in (400, 402, 404)],
        *[(Status(code), "unknown") for code in (302, 409, 424, 500, 503)],
        *[(Status(code), "fleet_wide") for code in (401, 403)],
        (Status(400, body="a proxy's page"), "unknown"),
        (Status(400, headers={"Stripe-Should-Retry": "true"}), "unknown"),
    ],
)
def test_each_failure_is_final_unknown_or_fleet_wide_and_the_sdk_never_retries(stripe, fault, expected):
    stripe.fail("create", fault)

    assert (kind(failure()), len(stripe.asked("create"))) == ([expected], 1)


@pytest.mark.parametrize(
    ("status", "code"), [(429, None), (429, "lock_timeout"), (400, "lock_timeout"), (400, "rate_limit")]
)
def test_throttling_is_one_jobs_trouble_and_has_paid_nothing(stripe, status, code):
    stripe.fail("create", Status(status, {"Retry-After": "7"}, body=error("Not now.", code=code)))

    throttled = failure()
    assert (kind(throttled), throttled.status, throttled.retry_after) == ([], 429, 7)


def test_a_locked_payment_holds_only_its_own_job_and_uses_no_retry(world, stripe):
    world.configure(max_retries=0)
    stripe.add_payment("pi_2", 27000, "thb")
    world.shop.add(dinner("A-1003", payment={"id": "pi_2"}))
    stripe.fail("create", Status(429, {"Retry-After": "3600"}, body=error("Locked.", code="lock_timeout")))
    world.submit(missing())
    assert world.once().end is End.WAITING

    world.submit(missing("other", "A-1003"))
    assert world.once("other").end is End.DONE
    assert [each["payment_intent"] for each in stripe.refunds] == ["pi_2"]


def test_a_timeout_is_unknown_but_a_failure_before_the_send_is_not(stripe, monkeypatch):
    stripe.fail("payment", Status(500, headers={"Retry-After": "7"}))
    before = failure()
    assert (kind(before), before.retry_after) == ([], 7)

    monkeypatch.setenv("MAKEGOOD_STRIPE_TIMEOUT_SECONDS", "0.3")
    stripe.fail("create", Hold())
    late = failure()
    assert (kind(late), late.cause) == (["unknown"], "timed out")

    stripe.close()
    assert kind(failure()) == ["fleet_wide"]


@pytest.mark.parametrize("body", [{}, {"object": "list", "data": [], "has_more": True}, []], ids=repr)
def test_a_broken_list_is_not_read_as_no_refunds(world, stripe, body):
    world.configure(max_retries=0)
    for _ in range(11):
        stripe.add_refund("pi_1", 1, status="failed")
    stripe.fail("list", Status(200, body=body), times=None)

    assert (world.run(missing()).escalation.reason, stripe.paid()) == ("retries_exhausted", [])


def test_a_status_not_yet_invented_is_pending(stripe):
    stripe.new_status = "in_review"

    assert refund().status == "pending"


@pytest.mark.parametrize(("count", "fit"), [(1, True), (250, True), (400, False)])
def test_claims_come_back_whole_or_not_at_all(stripe, count, fit):
    refund(claims=many_claims(count))

    [shown] = StripeProvider().refunds(ORDER)
    assert (shown.reference, shown.claims) == ("mg_1", many_claims(count) if fit else None)


def test_claims_that_were_edited_say_nothing(stripe):
    refund()
    metadata = stripe.refunds[0]["metadata"]
    metadata["makegood_claims_0"] = metadata["makegood_claims_0"].replace("pad-thai", "tom-yum")

    assert StripeProvider().refunds(ORDER)[0].claims is None


def test_the_sdk_logs_nothing_and_sends_no_telemetry(stripe, caplog):
    caplog.set_level(logging.DEBUG)
    provider = StripeProvider()
    refund(provider=provider)
    stripe.key = "rotated"

    assert failure(provider=provider).explanation == "Invalid API Key provided: [secret]"
    assert [record for record in caplog.records if record.name == "stripe"] == []
    assert not any("telemetry" in str(request.headers).lower() for request in stripe.requests)


@pytest.mark.parametrize(("name", "value"), [("STRIPE_API_KEY", ""), ("STRIPE_LOG", "debug")])
def test_a_missing_key_or_the_sdks_console_log_stops_start_up(stripe, monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    with pytest.raises(ConfigError, match=f"^{name}"):
        StripeProvider()
