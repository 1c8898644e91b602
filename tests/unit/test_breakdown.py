"""What a refund is made of. The figures are worked out by hand."""

from decimal import Decimal

import pytest

from support.cases import ask, claim, policy_of, refund
from support.orders import delivered, dinner, line

BREAD, WINE = line("bread", "40.00") | {"tax": "0"}, line("wine", "20.00", 2) | {"tax": "8.00"}
ADDED = dinner(
    currency="EUR",
    items=[BREAD, WINE],
    delivery_fee="10.00",
    delivery_tax="2.00",
    tax="10.00",
    total_paid="100.00",
)
INCLUDED = dinner(
    currency="EUR",
    items=[BREAD, line("wine", "24.00", 2) | {"tax": "8.00"}],
    delivery_fee="12.00",
    delivery_tax="2.00",
    tax="10.00",
    tax_included=True,
    total_paid="100.00",
)


def parts(decision):
    lines = "; ".join(
        f"{one.reason} {one.item or ('delivery' if one.delivery else '-')} {one.amount}"
        for one in decision.breakdown.lines
    )
    return lines, str(decision.breakdown.tax), str(decision.breakdown.delivery)


@pytest.mark.parametrize("order", [ADDED, INCLUDED], ids=["tax added", "tax included"])
@pytest.mark.parametrize(
    ("claims", "case", "expected"),
    [
        ([claim("damaged", bread=1)], {}, ("damaged bread 40.00", "0.00", "0.00")),
        ([claim("damaged", wine=1)], {}, ("damaged wine 24.00", "4.00", "0.00")),
        ([claim("late")], {"delivery": delivered(70)}, ("late - 50.00", "5.00", "0.00")),
        (
            [claim("damaged", wine=2), claim("late")],
            {"delivery": delivered(40)},
            ("damaged wine 48.00; late delivery 12.00", "10.00", "10.00"),
        ),
        ([claim("goodwill")], {"amount": "7.00"}, ("goodwill - 7.00", "0.00", "0.00")),
        (
            [claim("damaged", wine=1)],
            {"policy": policy_of('reasons.damaged.fee_percent = "25"')},
            ("damaged wine 18.00", "3.00", "0.00"),
        ),
        (
            [claim("damaged", bread=1, wine=1)],
            {"approve": Decimal(32)},
            ("damaged bread 20.00; damaged wine 12.00", "2.00", "0.00"),
        ),
        (
            [claim("damaged", wine=1)],
            {"approve": Decimal(30)},
            ("damaged wine 24.00; reviewed - 6.00", "4.00", "0.00"),
        ),
        ([claim("late")], {"approve": Decimal(9)}, ("late - 9.00", "0.00", "0.00")),
    ],
)
def test_a_refund_holds_the_tax_that_was_paid_on_what_it_covers(order, claims, case, expected):
    assert parts(ask(order, *claims, **case)) == expected


@pytest.mark.parametrize("order", [ADDED, INCLUDED], ids=["tax added", "tax included"])
def test_all_that_is_left_leaves_out_what_was_refunded_before(order):
    order = order | {"status": "cancelled"}
    after_wine = order | {"refunds": [refund("24.00", claim("damaged", wine=1))]}

    whole, rest = (parts(ask(one, claim("cancelled"))) for one in (order, after_wine))

    assert whole == (
        "cancelled bread 40.00; cancelled wine 48.00; cancelled delivery 12.00",
        "10.00",
        "10.00",
    )
    assert rest == ("cancelled bread 40.00; cancelled wine 24.00; cancelled delivery 12.00", "6.00", "10.00")


def test_tax_that_the_policy_keeps_is_not_in_the_refund():
    decision = ask(ADDED, claim("damaged", wine=1), policy=policy_of("reasons.damaged.plus_tax = false"))

    assert parts(decision) == ("damaged wine 20.00", "0.00", "0.00")


def test_a_delivery_fee_that_was_paid_back_is_not_counted_again():
    policy = policy_of('reasons.late.tiers = [{ minutes = 30, delivery_fee = true, percent = "10" }]')
    order = ADDED | {"refunds": [refund("12.00", claim("late"))]}

    assert parts(ask(order, claim("late"), delivery=delivered(40), policy=policy)) == (
        "late - 10.00",
        "1.00",
        "0.00",
    )


def test_a_tip_a_voucher_and_a_line_with_no_id_leave_the_whole_orders_tax_as_it_was():
    items = [
        line("lamp", "50.00"),
        line("voucher", "-10.00"),
        {"name": "Wrap", "quantity": 1, "unit_price": "10.00"},
    ]
    order = dinner(
        status="cancelled",
        currency="EUR",
        items=items,
        tax="10.00",
        delivery_fee="5.00",
        tip="3.00",
        total_paid="68.00",
    )

    assert parts(ask(order, claim("cancelled")))[1:] == ("10.00", "5.00")
