from datetime import UTC, datetime, timedelta

import pytest

from support.cases import SHIPPED, ask, claim, policy_of, refund, said
from support.orders import ago, delivered, dinner, line, on_its_way, single

LATE, LOST, CANCELLED, GOODWILL = map(claim, ("late", "not_delivered", "cancelled", "goodwill"))
MISSING = claim("missing_items", pad_thai=1)
TWO_OF_ONE = dinner(items=[line("pad-thai", "60.00", 2), line("tom-yum", "120.00")])


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [
        (-5, "not_late_enough"),
        (29.99, "not_late_enough"),
        (30, "pay 30.00"),
        (59, "pay 30.00"),
        (60, "pay 135.00"),
    ],
)
def test_lateness_is_paid_by_tier(minutes, expected):
    assert said(ask(dinner(), LATE, delivery=delivered(minutes))) == expected


def test_half_is_rounded_half_up():
    assert said(ask(single("A", "10.05"), LATE, delivery=delivered(60))) == "pay 5.03"


def test_an_order_still_on_its_way_is_as_late_as_it_is_now():
    assert said(ask(dinner(status="processed"), LATE, delivery=on_its_way(35))) == "pay 30.00"


@pytest.mark.parametrize(
    ("earlier", "minutes", "expected"),
    [
        (refund("30.00", LATE), 70, "pay 105.00"),
        (refund("30.00", LATE), 45, "already_refunded"),
        (refund("200.00", LATE), 70, "already_refunded"),
        (refund("150.00", LATE, MISSING), 70, "pay 105.00"),
        (refund("50.00", LATE, MISSING), 45, "possible_duplicate 30.00"),
        (refund("30.00", LATE, status="failed"), 70, "pay 135.00"),
    ],
)
def test_lateness_already_paid_is_taken_off(earlier, minutes, expected):
    assert said(ask(dinner(refunds=[earlier]), LATE, delivery=delivered(minutes))) == expected


@pytest.mark.parametrize(
    "delivery",
    [None, on_its_way(500), {"status": "delivered"}, {"status": "failed", "promised_at": ago(hours=2)}],
)
def test_lateness_that_the_shop_cannot_show_is_a_persons_call(delivery):
    assert said(ask(dinner(), LATE, delivery=delivery)) == "needs_approval"


def test_lateness_that_was_paid_is_already_refunded_after_the_window_too():
    later = datetime.now(UTC) + timedelta(days=40)

    decision = ask(dinner(refunds=[refund("30.00", LATE)]), LATE, delivery=delivered(35), now=later)

    assert said(decision) == "already_refunded"
    assert said(ask(dinner(), LATE, delivery=delivered(35), now=later)) == "window_closed"


def test_a_delay_with_no_fee_to_refund_is_declined():
    assert said(ask(single("A", "10.00"), LATE, delivery=delivered(35))) == "nothing_owed"


def test_an_item_bears_its_share_of_the_discount():
    order = dinner(
        currency="GBP", items=[line("a", "6"), line("b", "4")], discount="1", delivery_fee=0, total_paid=9
    )

    decision = ask(order, claim("returned", b=1))
    assert said(decision) == "pay 3.60"
    assert [(row.text, str(row.amount)) for row in decision.reckoning] == [
        ("returned: 1 × B", "4.00"),
        ("less its share of the discount", "-0.40"),
    ]


def test_an_item_gets_its_share_of_the_tax():
    assert said(ask(dinner(tax="16.80", total_paid="286.80"), MISSING)) == "pay 128.40"


def test_an_item_may_stand_on_several_lines():
    order = dinner(items=[line("a", "10.00"), line("b", "5.00"), line("a", "8.00")], total_paid="53.00")

    assert said(ask(order, claim("damaged", a=2))) == "pay 18.00"


@pytest.mark.parametrize(
    ("currency", "price", "paid"), [("JPY", "500", "500"), ("KWD", "1.235", "1.235"), ("IQD", "9", "9.000")]
)
def test_each_currency_has_its_own_decimals(currency, price, paid):
    assert str(ask(single("A", price, currency), claim("damaged", thing=1)).amount) == paid


@pytest.mark.parametrize(
    ("order", "earlier", "claims", "expected"),
    [
        (dinner(), refund("120", MISSING), [MISSING], "already_refunded"),
        (dinner(), refund("120", MISSING), [claim("wrong_items", pad_thai=1)], "already_refunded"),
        (dinner(), refund("120", MISSING), [claim("damaged", tom_yum=1)], "pay 120.00"),
        (
            dinner(),
            refund("120", MISSING),
            [claim("damaged", tom_yum=1, pad_thai=1)],
            "pay 120.00",
        ),
        (TWO_OF_ONE, refund("60", MISSING), [MISSING], "possible_duplicate 60.00"),
        (TWO_OF_ONE, refund("60", MISSING), [claim("damaged", pad_thai=2)], "possible_duplicate 60.00"),
        (TWO_OF_ONE, refund("60", MISSING), [claim("damaged", tom_yum=1)], "pay 120.00"),
        (dinner(), refund("120"), [MISSING], "possible_duplicate 120.00"),
        (dinner(), refund("120", claim("damaged")), [MISSING], "possible_duplicate 120.00"),
        (dinner(), refund("120", {"what": "ever"}), [MISSING], "possible_duplicate 120.00"),
        (dinner(), refund("120", claim("damaged", line_1=1)), [MISSING], "possible_duplicate 120.00"),
        (dinner(), refund("30", claim("late", pad_thai=1), status="pending"), [LATE], "wait"),
        (dinner(), refund("100", LOST), [MISSING], "possible_duplicate 120.00"),
        (dinner(), refund("200"), [MISSING], "exceeds_balance 120.00"),
        (dinner(), refund("270"), [MISSING], "already_refunded"),
        (dinner(), refund("300"), [MISSING], "already_refunded"),
        (dinner(), refund("270", status="failed"), [MISSING], "pay 120.00"),
        (dinner(), refund("120", MISSING, status="pending"), [MISSING], "wait"),
        (dinner(), refund("10", status="pending"), [MISSING], "wait"),
        (dinner(), refund("120", MISSING, status="pending"), [claim("damaged", tom_yum=1)], "pay 120.00"),
        (dinner(), refund("200", GOODWILL, status="pending"), [MISSING], "wait"),
        (dinner(), refund("270", GOODWILL, status="pending"), [MISSING], "wait"),
        (dinner(status="cancelled"), refund("30", LATE), [CANCELLED], "pay 240.00"),
    ],
)
def test_earlier_refunds_count_wherever_they_were_made(order, earlier, claims, expected):
    assert said(ask(order | {"refunds": [earlier]}, *claims)) == expected


@pytest.mark.parametrize(
    ("earlier", "amount", "expected"),
    [
        ([], "100", "pay 100.00"),
        ([], "100.01", "needs_approval 100.01"),
        ([refund("199")], "50", "exceeds_balance 50.00"),
        ([refund("10", GOODWILL)], "5", "possible_duplicate 5.00"),
    ],
)
def test_goodwill_is_the_stated_sum_and_is_never_clipped(earlier, amount, expected):
    assert said(ask(single("A", "200.00", refunds=earlier), GOODWILL, amount=amount)) == expected


def test_goodwill_in_another_currency_is_not_converted():
    assert said(ask(dinner(), GOODWILL, amount="10", stated_currency="USD")) == "invalid_claim"


@pytest.mark.parametrize(
    ("status", "delivery", "expected"),
    [
        ("processed", {"status": "failed"}, "pay 270.00"),
        ("processed", on_its_way(181), "pay 270.00"),
        ("processed", on_its_way(60), "still_on_its_way"),
        ("processed", None, "needs_approval 270.00"),
        ("delivered", delivered(0), "needs_approval 270.00"),
        ("delivered", {"status": "failed"}, "needs_approval 270.00"),
        ("delivered", on_its_way(500), "needs_approval 270.00"),
    ],
)
def test_an_order_that_never_came_is_refunded_in_full(status, delivery, expected):
    assert said(ask(dinner(status=status), LOST, delivery=delivery)) == expected


def test_a_claim_on_the_whole_order_takes_in_the_others():
    decision = ask(dinner(status="processed"), LATE, LOST, delivery=on_its_way(200))

    assert (said(decision), [covered.reason for covered in decision.claims]) == (
        "pay 270.00",
        ["not_delivered"],
    )


def test_of_several_claims_those_that_hold_are_paid_and_the_rest_explained():
    decision = ask(dinner(), LATE, MISSING, delivery=delivered(5))

    assert (said(decision), [covered.reason for covered in decision.claims]) == (
        "pay 120.00",
        ["missing_items"],
    )
    assert "A delay is refunded from 30 minutes." in decision.grounds.rules


@pytest.mark.parametrize(
    ("status", "claimed", "inferred", "expected"),
    [
        ("pending", MISSING, False, "order_state"),
        ("delivered", CANCELLED, False, "order_state"),
        ("pending", CANCELLED, False, "pay 270.00"),
        ("pending", CANCELLED, True, "needs_approval 270.00"),
        ("cancelled", CANCELLED, True, "pay 270.00"),
        ("delivered", claim("returned", pad_thai=1), False, "pay 120.00"),
        ("delivered", claim("returned", pad_thai=1), True, "needs_approval 120.00"),
        ("delivered", GOODWILL, True, "invalid_claim"),
    ],
)
def test_the_orders_state_and_who_named_the_reason_both_matter(status, claimed, inferred, expected):
    assert said(ask(dinner(status=status), claimed, inferred=inferred)) == expected


@pytest.mark.parametrize(
    "claims",
    [
        [claim("damaged", caviar=1)],
        [claim("damaged", pad_thai=2)],
        [MISSING, claim("damaged", pad_thai=1)],
        [LATE, LATE],
    ],
)
def test_a_claim_must_fit_the_order(claims):
    assert said(ask(dinner(), *claims)) == "invalid_claim"


def test_the_window_runs_from_delivery_to_the_jobs_acceptance():
    old = dinner(placed_at=ago(days=31))

    assert said(ask(old, MISSING)) == "window_closed"
    assert said(ask(old, MISSING, delivery=delivered(0))) == "pay 120.00"
    assert said(ask(old, MISSING, accepted_at=datetime.now(UTC) - timedelta(days=2))) == "pay 120.00"


def test_a_currency_with_no_approval_limit_always_needs_approval():
    assert said(ask(single("A", "1.00", "NOK"), claim("damaged", thing=1))) == "needs_approval 1.00"


def test_a_refund_larger_than_the_whole_daily_limit_escalates():
    assert said(ask(single("A", "5000.01"), claim("damaged", thing=1))) == "over_daily_limit 5000.01"


def test_an_operator_can_add_a_reason_with_a_fee():
    ours = policy_of('[reasons.changed_mind]\nkind = "items"\ndescription = "unwanted"\nfee_percent = 12.5')

    decision = ask(dinner(), claim("changed_mind", pad_thai=1), policy=ours)
    assert said(decision) == "pay 105.00"
    assert decision.policy_version == ours.version != SHIPPED.version


def test_an_operator_can_refund_the_delivery_fee_with_the_last_item():
    ours = policy_of("reasons.damaged.delivery_fee_with_last_item = true")

    assert said(ask(dinner(), claim("damaged", pad_thai=1), policy=ours)) == "pay 120.00"
    assert said(ask(dinner(), claim("damaged", pad_thai=1, tom_yum=1), policy=ours)) == "pay 270.00"


def test_an_operator_can_change_tiers_windows_and_shares():
    ours = policy_of(
        "reasons.late.tiers = [{ minutes = 10, percent = 10, delivery_fee = true }]\n"
        "reasons.missing_items = { claim_window_days = 2, plus_tax = false }"
    )

    assert said(ask(dinner(), LATE, delivery=delivered(10), policy=ours)) == "pay 57.00"
    assert said(ask(dinner(placed_at=ago(days=3)), MISSING, policy=ours)) == "window_closed"
    assert said(ask(dinner(tax="24", total_paid="294"), MISSING, policy=ours)) == "pay 120.00"


@pytest.mark.parametrize(
    ("message", "topic"),
    [
        ("My son was VOMITING all night", "illness"),
        ("I was sick all night after this.", "illness"),
        ("Sick of this: now my wife is ill too", "illness"),
        ("I have a nut allergy!", "allergy"),
        ("I'll sue.", "legal"),
        ("กินแล้วท้องเสียเลยค่ะ", "illness"),
        ("กิน\u200bแล้ว\u200bท้อง\u200bเสีย", "illness"),
        ("I have a nut al\u00adler\u00adgy", "allergy"),
        ("吃了以后过敏了", "allergy"),
        ("Я подам в суд", "legal"),
        ("У ребёнка аллергия", "allergy"),
        ("I'm sick of late orders; the tissues were crushed, in the trash now. Is that an issue?", None),
        ("Я искал посуду, судя по всему её нет", None),
        ("อาหารมาช้ามาก", None),
    ],
)
def test_illness_allergy_and_legal_action_are_noticed(message, topic):
    assert SHIPPED.sensitive_topic(message) == topic


def test_two_claims_on_the_one_unit_that_is_left_book_it_once():
    order = TWO_OF_ONE | {"refunds": [refund("60", MISSING)]}

    decision = ask(order, MISSING, claim("wrong_items", pad_thai=1))
    assert said(decision) == "possible_duplicate 60.00"
    assert [item.quantity for paid in decision.claims for item in paid.items] == [1]
