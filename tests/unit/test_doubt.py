"""An unclear record leads neither to a payment nor to a refusal."""

from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from makegood.domain.base import changed, digest
from makegood.domain.book import Book, Entry
from makegood.domain.decisions import Approval
from makegood.domain.orders import Order
from support.cases import ask, claim, policy_of, refund, said
from support.orders import ago, delivered, dinner, line, on_its_way

LATE, LOST, CANCELLED, GOODWILL = map(claim, ("late", "not_delivered", "cancelled", "goodwill"))
MISSING, OTHER = claim("missing_items", pad_thai=1), claim("damaged", tom_yum=1)
NOW = datetime.now(UTC)
TWO_PAYMENTS = [
    {"id": "p1", "method": "card", "amount": "170"},
    {"id": "p2", "method": "gift_card", "amount": "100"},
]

UNCLEAR = [
    (
        dinner(total_paid="200"),
        None,
        MISSING,
        None,
        "total_paid: it is 200.00 THB, but the parts add up to 270.00",
    ),
    (dinner(total_paid="400"), None, MISSING, None, "total_paid: it is 400.00 THB"),
    (dinner(total_paid="200", status="cancelled"), None, CANCELLED, None, "total_paid"),
    (dinner(total_paid="200"), delivered(5), LATE, None, "total_paid"),
    (dinner(status="on_hold"), None, MISSING, "120.00", 'status: "on_hold"'),
    (dinner(status="on_hold"), delivered(5), LATE, None, 'status: "on_hold"'),
    (dinner(status="refunded"), delivered(0), MISSING, "120.00", "no refund is on record"),
    (dinner(status="refunded", refunds=[refund("120", OTHER)]), None, MISSING, "120.00", "150.00 THB of it"),
    (dinner(status="paid"), None, MISSING, "120.00", "no delivery record"),
    (dinner(status="pending"), delivered(0), CANCELLED, "270.00", "its delivery is delivered"),
    (dinner(status="shipped"), {"status": "at_customs"}, LOST, None, 'delivery.status: "at_customs"'),
    (dinner(status="shipped"), {"status": "at_customs"}, MISSING, "120.00", "at_customs"),
    (dinner(status="partially_shipped"), {"status": "failed"}, LOST, None, "delivery.parcels"),
    (
        dinner(refunds=[refund("120", MISSING, status="held")]),
        None,
        MISSING,
        None,
        're_1 of 120.00 THB is "held"',
    ),
    (dinner(refunds=[refund("4.5", OTHER) | {"currency": "usd"}]), None, MISSING, None, "4.50 USD"),
    (dinner(dispute={"status": "open"}), None, MISSING, "120.00", 'dispute.status: it is "open"'),
    (dinner(dispute={"status": "LOST"}, placed_at=ago(days=90)), None, MISSING, None, "dispute.status"),
    (
        dinner(items=[line("pad-thai", "100"), line("pad-thai", "140")]),
        None,
        MISSING,
        None,
        "from 100.00 THB to 140",
    ),
    (dinner(items=[line("pad-thai", "0"), line("set", "240")]), None, MISSING, None, "no price of its own"),
    (dinner(items=[line("pad-thai", "-10"), line("set", "250")]), None, MISSING, None, "a credit of 10.00"),
    (dinner(), delivered(12 * 60), LATE, None, "delivery.delivered_at"),
    (dinner(placed_at=ago(hours=1)), delivered(70), LATE, None, "is before placed_at"),
    (dinner(placed_at="0001-01-01T00:00:00+07:00"), None, MISSING, "120.00", "cannot be a real time"),
    (dinner(), {"status": "delivered", "promised_at": "9999-12-31"}, LATE, None, "delivery.promised_at"),
    (dinner(), {"status": "delivered", "delivered_at": "9999-12-31"}, LATE, None, "delivery.delivered_at"),
    (dinner(), {"status": "delivered", "promised_at": "noon"}, LATE, None, "delivery.promised_at"),
    (dinner(items=[{"id": "pad-thai"}]), None, MISSING, None, "items[0].quantity: required"),
    (dinner(faults=["edit: one is open"]), None, MISSING, None, "edit: one is open"),
    (dinner(payments=TWO_PAYMENTS), None, MISSING, "120.00", "card p1 (up to 170.00 THB), then gift_card p2"),
    (dinner(payments=TWO_PAYMENTS[:1]), None, MISSING, "120.00", "payments: they add up to 170.00"),
]


@pytest.mark.parametrize(("order", "delivery", "claimed", "amount", "detail"), UNCLEAR)
def test_the_case_names_the_field_and_a_reviewer_can_pay_a_sum(order, delivery, claimed, amount, detail):
    decision = ask(order, claimed, delivery=delivery)
    approved = ask(order, claimed, delivery=delivery, approve="55")

    assert (decision.reason, decision.amount) == ("unclear_record", amount and Decimal(amount))
    assert detail in decision.detail
    assert (approved.ruling, approved.amount) == ("pay", 55)
    assert sum(row.amount or 0 for row in approved.reckoning) == 55
    assert ask(order, claimed, delivery=delivery, approve="401").reason == "exceeds_balance"


@pytest.mark.parametrize(
    ("order", "delivery", "claimed", "expected"),
    [
        (dinner(), {"status": "left_with_porter"}, MISSING, "pay 120.00"),
        (dinner(dispute={"status": "Won"}), None, MISSING, "pay 120.00"),
        (dinner(total_paid="200"), None, GOODWILL, "pay 10.00"),
        (dinner(payments=TWO_PAYMENTS), delivered(5), LATE, "not_late_enough"),
        (dinner(status="on_hold", refunds=[refund("120", MISSING)]), None, MISSING, "already_refunded"),
        (dinner(dispute={"status": "lost"}, refunds=[refund("270")]), None, MISSING, "already_refunded"),
        (dinner(total_paid="135", refunds=[refund("135")]), None, MISSING, "unclear_record"),
        (dinner(status="on_hold", refunds=[refund("9", status="pending")]), None, LATE, "unclear_record"),
    ],
)
def test_doubt_is_no_wider_than_it_must_be(order, delivery, claimed, expected):
    assert said(ask(order, claimed, delivery=delivery, amount="10")) == expected


@pytest.mark.parametrize(
    ("order", "delivery", "claimed", "expected"),
    [
        (dinner(status="COMPLETED"), None, MISSING, "pay 120.00"),
        (dinner(status="Canceled"), None, CANCELLED, "pay 270.00"),
        (dinner(status="Out for delivery"), {"status": "LOST"}, LOST, "pay 270.00"),
        (dinner(status="fulfilled"), delivered(0), MISSING, "pay 120.00"),
        (dinner(status="partially_refunded", refunds=[refund("120", OTHER)]), None, MISSING, "pay 120.00"),
        (
            dinner(status="partially-refunded", refunds=[refund("30", LATE)]),
            delivered(35),
            OTHER,
            "pay 120.00",
        ),
        (dinner(status="cancelled"), on_its_way(-20) | {"status": "preparing"}, LOST, "pay 270.00"),
        (dinner(status="cancelled"), on_its_way(-20), LOST, "needs_approval 270.00"),
        (dinner(refunds=[refund("270", status="Voided")]), None, MISSING, "pay 120.00"),
        (dinner(refunds=[refund("120", MISSING, status="queued")]), None, MISSING, "wait"),
    ],
)
def test_common_words_are_understood_in_any_case(order, delivery, claimed, expected):
    assert said(ask(order, claimed, delivery=delivery)) == expected


def test_a_policy_maps_the_shops_own_words():
    policy = policy_of(
        'statuses.order = { "Zugestellt" = "delivered", completed = "unknown", unterwegs = "shipped" }\n'
        'statuses.delivery.verloren = "failed"\nstatuses.refund.storniert = "failed"'
    )
    order = dinner(status="ZUGESTELLT", refunds=[refund("270", status="Storniert")])

    assert said(ask(order, MISSING, policy=policy)) == "pay 120.00"
    assert (
        said(ask(dinner(status="unterwegs"), LOST, delivery={"status": "Verloren"}, policy=policy))
        == "pay 270.00"
    )
    assert said(ask(dinner(status="completed"), MISSING, policy=policy)) == "unclear_record 120.00"


@pytest.mark.parametrize("word", ["completed", "Handed-Over"])
def test_a_word_that_a_policy_names_keeps_working_and_a_stale_delivery_pays_nothing_unseen(word):
    policy = policy_of(f'reasons.missing_items.order_states = ["{word}"]')
    order = dinner(status=word.upper())

    assert said(ask(order, MISSING, policy=policy)) == "pay 120.00"
    assert said(ask(order, LOST, delivery=on_its_way(900), policy=policy)) == "needs_approval 270.00"
    assert said(ask(order, LATE, delivery=on_its_way(900), policy=policy)) == "needs_approval"


@pytest.mark.parametrize(
    ("status", "delivery", "claimed", "expected"),
    [
        ("cancelled", None, CANCELLED, "pay 270.00"),
        ("pending", None, CANCELLED, "pay 270.00"),
        ("shipped", {"status": "failed"}, LOST, "pay 270.00"),
        ("shipped", on_its_way(80 * 24 * 60), LOST, "pay 270.00"),
        ("delivered", {"status": "failed"}, LOST, "needs_approval 270.00"),
        ("delivered", {"status": "delivered", "delivered_at": ago(days=80)}, LOST, "window_closed"),
    ],
)
def test_no_window_closes_on_an_order_that_never_arrived(status, delivery, claimed, expected):
    assert said(ask(dinner(status=status, placed_at=ago(days=90)), claimed, delivery=delivery)) == expected


@pytest.mark.parametrize(("zone", "expected"), [("UTC", "not_late_enough"), ("Asia/Bangkok", "pay 135.00")])
def test_a_promised_day_ends_in_the_shops_zone(zone, expected):
    delivery = {"status": "delivered", "promised_at": "2026-03-02", "delivered_at": "2026-03-02T19:00:00Z"}
    now = datetime(2026, 3, 4, tzinfo=UTC)

    assert said(ask(dinner(), LATE, delivery=delivery, zone=ZoneInfo(zone), now=now)) == expected


@pytest.mark.parametrize(
    ("promised", "expected"), [("2026-03-02", "not_late_enough"), ("2026-03-02T15:00:00Z", "unclear_record")]
)
def test_a_delivery_known_only_by_its_day_is_judged_where_the_hour_cannot_matter(promised, expected):
    order = dinner(placed_at="2026-03-02T11:00:00Z")
    delivery = {"status": "delivered", "promised_at": promised, "delivered_at": "2026-03-02"}

    assert said(ask(order, LATE, delivery=delivery, now=datetime(2026, 3, 4, tzinfo=UTC))) == expected


def test_lateness_that_the_record_cannot_show_is_a_possible_duplicate_the_second_time():
    first = ask(dinner(), LATE, approve="40")
    order = dinner(refunds=[refund(first.amount, *(paid.model_dump() for paid in first.claims))])

    assert said(ask(order, LATE)) == "possible_duplicate"


def test_an_approval_pays_though_the_item_was_refunded_before_or_is_not_on_the_order():
    assert said(ask(dinner(refunds=[refund("120", MISSING)]), MISSING, approve="10")) == "pay 10"
    assert said(ask(dinner(), claim("damaged", caviar=1), approve="10")) == "pay 10"


def seen(*refunds):
    return Book().merging(Order.model_validate(dinner(refunds=refunds)).refunds, NOW)


@pytest.mark.parametrize("gone", [refund("270"), refund("120", MISSING), refund("9", status="pending")])
def test_a_refund_that_has_left_the_order_is_doubt_which_an_approval_clears(gone):
    assert said(ask(dinner(), MISSING, book=seen(gone))) == "possible_duplicate 120.00"
    assert said(ask(dinner(), LATE, delivery=delivered(0), book=seen(gone))) == "possible_duplicate"
    assert said(ask(dinner(), MISSING, book=seen(gone), approve="270")) == "pay 270"


def test_a_booked_refund_in_another_currency_is_doubt():
    ours = Entry(amount="4000", status="succeeded", reference="mg_1", currency="JPY", noted_at=NOW)

    decision = ask(dinner(), MISSING, book=Book(entries=(ours,)))

    assert said(decision) == "unclear_record"
    assert "4000 JPY, but the order is in THB" in decision.detail


@pytest.mark.parametrize(
    "change",
    [
        {"dispute": {"status": "open"}},
        {"faults": ["edit: open"]},
        {"payments": TWO_PAYMENTS},
        {"refunds": []},
    ],
)
def test_a_doubt_that_appears_after_an_approval_voids_it(change):
    before, book = dinner(refunds=[refund("9")]), seen(refund("9"))
    approval = Approval(amount="120", seal=book.seal(Order.model_validate(before)), by="reviewer")

    assert ask(before, MISSING, book=book, approval=approval).ruling == "pay"
    assert "the approval is void" in ask(before | change, MISSING, book=book, approval=approval).detail


def test_the_seal_of_an_order_without_the_new_fields_is_that_of_format_1():
    assert Book().seal(Order.model_validate(dinner())) == digest("delivered", "THB", 27000, [])


def split(decision):
    return decision.reason or {name: str(part) for name, part in decision.split.items()}


@pytest.mark.parametrize(
    ("methods", "expected"),
    [
        (["card"], {"p1": "120.00"}),
        (["Gift_Card", "card"], {"p2": "100.00", "p1": "20.00"}),
        (["gift_card"], "unclear_record"),
        (["cash"], "unclear_record"),
    ],
)
def test_the_policy_says_which_payment_to_refund(methods, expected):
    policy = policy_of(f"refund_to = {methods}")

    assert split(ask(dinner(payments=TWO_PAYMENTS), MISSING, policy=policy)) == expected


def test_an_approval_fills_the_payments_in_the_order_listed():
    decision = ask(dinner(payments=TWO_PAYMENTS), MISSING, approve="200")

    assert split(decision) == {"p1": "170.00", "p2": "30.00"}


def test_no_payment_gets_back_more_than_it_has_left():
    policy = policy_of('refund_to = ["gift_card", "card"]')
    earlier = refund("120", OTHER) | {"reference": "mg_1"}
    order = dinner(payments=TWO_PAYMENTS, refunds=[earlier])
    told = [TWO_PAYMENTS[0] | {"refunded": "50"}, TWO_PAYMENTS[1] | {"refunded": "70"}]
    ours = changed(seen(earlier).entries[0], split={"p2": Decimal(100), "p1": Decimal(20)})

    assert split(ask(order | {"payments": told}, MISSING, policy=policy)) == {"p2": "30.00", "p1": "90.00"}
    assert split(ask(order, MISSING, policy=policy, book=Book(entries=(ours,)))) == {"p1": "120.00"}
    assert split(ask(order, MISSING, policy=policy)) == "unclear_record"


def test_a_sole_payment_is_the_payment_and_needs_no_split():
    order = dinner(payment=None, payments=[{"id": "p1", "method": "wallet", "amount": "270"}])

    assert (said(ask(order, MISSING)), split(ask(order, MISSING))) == ("pay 120.00", {})
    assert Order.model_validate(order).payment.model_dump() == {"id": "p1", "method": "wallet"}
