"""What only Stripe knows of a payment: disputes, transfers, holds, and why a refund waits."""

from decimal import Decimal

import httpx2
import pytest

from makegood.domain.errors import ConfigError
from makegood.domain.orders import Order
from makegood.gateways.errors import ServiceError
from makegood.gateways.payments.provider import Payments
from makegood.gateways.shops.connected import ConnectedShop
from makegood.sandbox.faults import Garbage, Status
from makegood.settings.environment import WorkerSettings
from support.orders import dinner, missing
from support.stripe import KEY, FaultyStripe, localstripe

CARD = {"method": "card", "payment_intent": "pi_1"}
GIFT_CARD = {"id": "gc_7", "method": "gift_card", "amount": "70.00"}
REST = CARD | {"amount": "200.00"}
SELLER = {"destination": "acct_1"}


@pytest.fixture
def stripe(monkeypatch):
    with FaultyStripe() as stripe:
        stripe.add_payment("pi_1", 27000, "thb")
        monkeypatch.setenv("STRIPE_API_KEY", KEY)
        monkeypatch.setenv("MAKEGOOD_STRIPE_URL", stripe.url)
        yield stripe


def payments():
    nowhere = {"redis_url": "redis://127.0.0.1:1", "shop_url": "http://127.0.0.1:1"}
    settings = WorkerSettings.read(provider="stripe", writer="template", **nowhere)
    return Payments(settings, ConnectedShop(settings))


def order(**fields):
    return Order.model_validate(dinner(**{"payment": CARD} | fields))


def look(**fields):
    return payments().with_refunds(order(**fields))


def pay(paid=None, **split):
    parts = {name: Decimal(part) for name, part in split.items()}
    return payments().refund(paid or order(), key="mg_1", amount=Decimal(120), claims=(), split=parts)


def routes(stripe):
    return [request.route for request in stripe.requests]


def test_a_look_is_one_request_and_sees_a_dispute_opened_since_the_last(stripe):
    provider = payments()
    for _ in range(10):
        stripe.add_refund("pi_1", 100)
    seen = provider.with_refunds(order())
    assert [refund.id for refund in seen.refunds] == [f"re_{n}" for n in range(1, 11)]
    assert (seen.dispute, seen.faults, routes(stripe)) == (None, (), ["payment"])

    stripe.add_dispute("pi_1", "needs_response")
    assert provider.with_refunds(order()).dispute.status == "open"
    assert routes(stripe) == ["payment", "payment", "disputes"]


@pytest.mark.parametrize(
    ("statuses", "shops", "expected"),
    [
        ("under_review", None, "open"),
        ("warning_needs_response", None, "open"),
        ("prevented", None, "open"),
        ("not_yet_invented", None, "open"),
        ("lost", None, "lost"),
        ("won", None, "won"),
        ("warning_closed", None, "won"),
        ("lost won", None, "lost"),
        ("won under_review", None, "open"),
        ("", "open", "open"),
        ("won", "lost", "lost"),
        ("lost", "won", "lost"),
    ],
)
def test_the_gravest_dispute_reaches_the_order(stripe, statuses, shops, expected):
    for status in statuses.split():
        stripe.add_dispute("pi_1", status)

    assert look(dispute=shops and {"status": shops}).dispute.status == expected


@pytest.mark.parametrize("fault", [Status(403), Status(200, body={"data": [], "has_more": False})], ids=repr)
def test_a_dispute_that_cannot_be_seen_is_open(stripe, fault):
    stripe.add_dispute("pi_1", "won")
    stripe.fail("disputes", fault)

    assert look().dispute.status == "open"


@pytest.mark.parametrize(
    ("setting", "transfer", "fee", "sent"),
    [
        ("platform_pays", SELLER, 900, []),
        ("reverse_transfer", SELLER, 900, ["reverse_transfer"]),
        ("reverse_transfer_and_fee", SELLER, 900, ["reverse_transfer", "refund_application_fee"]),
        ("reverse_transfer_and_fee", SELLER, None, ["reverse_transfer"]),
        ("reverse_transfer_and_fee", None, None, []),
    ],
)
def test_the_setting_says_who_pays_for_a_destination_charge(
    stripe, monkeypatch, setting, transfer, fee, sent
):
    monkeypatch.setenv("MAKEGOOD_STRIPE_DESTINATION_REFUNDS", setting)
    stripe.add_payment("pi_1", 27000, "thb", transfer_data=transfer, application_fee_amount=fee)

    assert (look().faults, pay().status) == ((), "succeeded")
    assert [name for name, value in stripe.asked("create")[0].params.items() if value == "true"] == sent


def test_a_misspelt_setting_stops_start_up(stripe, monkeypatch):
    monkeypatch.setenv("MAKEGOOD_STRIPE_DESTINATION_REFUNDS", "true")

    with pytest.raises(ConfigError, match=r"^MAKEGOOD_STRIPE_DESTINATION_REFUNDS: .*reverse_transfer"):
        payments()


@pytest.mark.parametrize(
    ("payment", "said"),
    [
        ({"transfer_data": SELLER}, "at the platform's expense"),
        ({"status": "processing"}, "its status is processing"),
        ({"status": "requires_payment_method", "latest_charge": None}, "has not collected pi_1"),
        ({"captured": 20000}, "collected 200.00 THB on pi_1, not 270.00 THB"),
    ],
)
def test_doubt_that_only_stripe_can_see_joins_the_shops_faults(stripe, payment, said):
    stripe.add_payment("pi_1", 27000, "thb", **payment)

    shops, stripes = look(faults=["status: unclear"]).faults
    assert (shops, stripes.startswith("payment: "), said in stripes) == ("status: unclear", True, True)


def test_a_hold_that_was_released_whole_is_no_refund(stripe):
    stripe.add_payment("pi_1", 27000, "thb", captured=0)
    stripe.release_as_old_versions_did("pi_1")

    seen = look()
    assert (seen.refunds, seen.faults) == (
        (),
        ("payment: Stripe has not collected pi_1; its status is canceled",),
    )


@pytest.mark.parametrize("old_version", [True, False])
def test_a_partial_captures_release_is_told_from_a_refund_of_the_same_sum(stripe, old_version):
    stripe.add_payment("pi_1", 30000, "thb", captured=27000)
    if old_version:
        stripe.release_as_old_versions_did("pi_1")
    real = stripe.add_refund("pi_1", 3000)

    seen = look()
    assert ([refund.id for refund in seen.refunds], seen.faults) == ([real["id"]], ())


@pytest.mark.parametrize(
    "fault", [Status(403), Status(200, body={"amount": 30000, "currency": "jpy"})], ids=repr
)
def test_a_release_that_cannot_be_told_from_a_refund_counts_and_is_a_fault(stripe, fault):
    stripe.add_payment("pi_1", 30000, "thb", captured=27000)
    stripe.release_as_old_versions_did("pi_1")
    stripe.fail("balance", fault)

    seen = look()
    assert (len(seen.refunds), [fault[:13] for fault in seen.faults]) == (1, ["refunds: re_1"])


def test_localstripes_released_hold_is_no_refund(stripe, monkeypatch, tmp_path):
    with localstripe(tmp_path) as url, httpx2.Client(base_url=f"{url}/v1", auth=(KEY, "")) as api:
        monkeypatch.setenv("MAKEGOOD_STRIPE_URL", url)
        card = {"amount": 27000, "currency": "thb", "payment_method": "pm_card_visa", "confirm": "true"}
        held = api.post("payment_intents", data=card | {"capture_method": "manual"}).json()["id"]
        api.post("refunds", data={"payment_intent": held}).raise_for_status()

        seen = look(payment={"id": held})
        assert (seen.refunds, "its status is requires_capture" in seen.faults[0]) == ((), True)


@pytest.mark.parametrize(
    ("fields", "status", "reason"),
    [
        ({"status": "succeeded", "pending_reason": "processing"}, "succeeded", None),
        (
            {"status": "pending", "pending_reason": "insufficient_funds"},
            "pending",
            "pending: insufficient_funds",
        ),
        (
            {"status": "failed", "failure_reason": "lost_or_stolen_card"},
            "failed",
            "failed: lost_or_stolen_card",
        ),
        ({"status": "canceled"}, "failed", "canceled"),
    ],
)
def test_a_refund_says_why_it_is_pending_or_failed(stripe, fields, status, reason):
    stripe.add_refund("pi_1", 100).update(fields)

    [refund] = look().refunds
    assert (refund.status, refund.status_reason) == (status, reason and f"Stripe says {reason}")


def test_a_refund_that_awaits_the_customer_says_so_without_their_address(stripe):
    details = {"email_sent": {"email_sent_to": "mali@example.com"}, "expires_at": 1}
    action = {"type": "display_details", "display_details": details}
    stripe.add_refund("pi_1", 100, status="requires_action")["next_action"] = action

    [refund] = look().refunds
    assert refund.status_reason == "Stripe is waiting for the customer's bank details (display_details)"


def test_a_new_refund_keeps_the_id_of_its_request(stripe):
    assert (pay().request_id, routes(stripe)) == ("req_2", ["payment", "create"])


@pytest.mark.parametrize("fault", [Status(400), Status(500), Garbage(b'{"id": "re_1"}')], ids=repr)
def test_a_failure_keeps_the_id_of_its_request(stripe, fault):
    stripe.fail("create", fault)

    with pytest.raises(ServiceError) as caught:
        pay()
    assert caught.value.request_id == "req_2"


def test_an_unreadable_payment_before_the_send_has_surely_paid_nothing(stripe):
    stripe.fail("payment", Garbage(b"{}"))

    with pytest.raises(ServiceError) as caught:
        pay()
    assert (caught.value.unknown, routes(stripe)) == (False, ["payment"])


@pytest.mark.parametrize("payment", [None, {"method": "gift_card", "id": "gc_7"}, CARD])
def test_the_intent_is_found_beside_a_gift_card(stripe, payment):
    stripe.add_payment("pi_1", 20000, "thb")
    stripe.add_refund("pi_1", 500)

    seen = look(payment=payment, payments=[GIFT_CARD, REST])
    assert (seen.payment.id, seen.payment.method, seen.faults) == ("pi_1", "card", ())
    assert [part.refunded for part in seen.payments] == [None, 5]
    assert pay(seen, pi_1=120, gc_7=0).amount == 120


def test_a_split_that_names_another_payment_is_refused_with_nothing_sent(stripe):
    with pytest.raises(ServiceError) as caught:
        pay(order(payments=[GIFT_CARD, REST]), pi_1=50, gc_7=70)

    error = caught.value
    assert (error.final, error.unknown, stripe.requests) == (True, False, [])
    assert "70.00 THB to gc_7, but the payment provider can refund only pi_1" in error.explanation


def test_money_that_went_back_to_the_gift_card_is_a_fault(stripe):
    [fault] = look(payments=[GIFT_CARD | {"refunded": "70.00"}, REST]).faults

    assert fault.startswith("payments: 70.00 THB went back to gc_7")


def test_of_two_intents_none_is_guessed_and_the_unread_one_is_a_fault(stripe):
    both = [REST, {"id": "pi_2", "amount": "70.00"}]
    with pytest.raises(ServiceError) as caught:
        look(payment=None, payments=both)
    assert (caught.value.final, "several Stripe payment intents" in caught.value.explanation) == (True, True)

    [fault] = look(payments=both).faults
    assert "pi_2 are not read" in fault


@pytest.mark.parametrize("trouble", ["dispute", "destination"])
def test_a_job_waits_for_a_person_whose_approval_pays(world, stripe, trouble):
    world.configure(writer="template", provider="stripe")
    world.shop.add(dinner(payment=CARD))
    if trouble == "dispute":
        stripe.add_dispute("pi_1", "needs_response")
    else:
        stripe.add_payment("pi_1", 27000, "thb", transfer_data=SELLER)

    assert (world.run(missing()).status, stripe.paid()) == ("escalated", [])
    world.review().approve()
    assert (world.drive().outcome, stripe.paid()) == ("refunded", [12000])


def test_a_refund_that_only_the_shop_shows_may_have_gone_to_the_gift_card(stripe):
    stripe.add_payment("pi_1", 20000, "thb")
    at_shop = [{"id": "r1", "amount": "70.00", "status": "succeeded"}]

    [fault] = look(payments=[GIFT_CARD, REST], refunds=at_shop).faults

    assert fault.startswith("refunds: the shop shows 70.00 THB, but the payment provider only 0.00 THB")


def test_payments_finer_than_their_currency_are_rounded(stripe):
    stripe.add_payment("pi_1", 20000, "thb")
    card = REST | {"amount": "200.004"}

    assert look(payments=[GIFT_CARD, card]).faults == ()
    [fault] = look(payments=[GIFT_CARD | {"refunded": "9.996"}, card]).faults
    assert fault.startswith("payments: 10.00 THB went back to gc_7")


def test_a_dispute_that_the_provider_calls_won_in_any_case_leaves_the_shops_open(stripe, monkeypatch):
    won = order(dispute={"status": "Won"})
    monkeypatch.setattr("makegood.gateways.payments.stripe.StripeProvider.with_payment_state", lambda *_: won)

    assert look(dispute={"status": "open"}).dispute.is_live
