"""What a line is refunded at."""

from collections import Counter
from decimal import Decimal
from fractions import Fraction
from math import ceil
from time import process_time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from makegood.domain.money import decimals
from support.cases import ask, claim, policy_of, refund, said
from support.orders import delivered, dinner, line

LATE = claim("late")
LENIENT = policy_of(
    "approval_above = { USD = 99999999, JPY = 99999999, KWD = 99999999, IDR = 99999999 }\n"
    "daily_payout_limit = { USD = 99999999, JPY = 99999999 }"
)


def basket(total, *items, currency="EUR", **fields):
    return dinner(items=list(items), currency=currency, total_paid=total, **{"delivery_fee": "0"} | fields)


COAT, HAT = line("coat", "70.00"), line("hat", "30.00")


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (basket("65", COAT | {"total": "35"}, HAT), ("35.00", "30.00")),
        (basket("65", COAT | {"total": "35"}, HAT, discount="35"), ("35.00", "30.00")),
        (basket("71.50", COAT | {"total": "38.50"}, HAT, discount="35", tax="6.50"), ("38.50", "33.00")),
        (basket("60", COAT | {"discount": "40"}, HAT, discount="40"), ("30.00", "30.00")),
        (basket("54", COAT | {"discount": "40"}, HAT, discount="46"), ("27.00", "27.00")),
        (basket("106", COAT | {"tax": "0"}, HAT, tax="6"), ("70.00", "36.00")),
        (basket("100", COAT | {"tax": "11.67"}, HAT, tax="16.67", tax_included=True), ("70.00", "30.00")),
        (basket("121", COAT, HAT, tax="11", delivery_fee="10", delivery_tax="1"), ("77.00", "33.00")),
        (basket("100", COAT, HAT, discount="8", delivery_fee="8", delivery_discount="8"), ("70.00", "30.00")),
        (basket("140", COAT, HAT, tip="40"), ("70.00", "30.00")),
        (basket("115", COAT, HAT), ("70.00", "30.00")),
        (basket("95", COAT, HAT, line("deposit", "-5")), ("70.00", "30.00")),
        (basket("47.50", line("coat", "70.00", "0.25"), HAT), ("17.50", "30.00")),
        (basket("2.02", line("coat", "1.005"), line("hat", "1.005")), ("1.01", "1.01")),
        (basket("2.01", line("coat", "1.004"), line("hat", "1.006")), ("1.00", "1.01")),
    ],
)
def test_a_line_is_refunded_at_what_was_paid_for_it(order, expected):
    paid = [said(ask(order, claim("damaged", **{name: 1}))) for name in ("coat", "hat")]

    assert paid == [f"pay {amount}" for amount in expected]


def test_the_manuals_example_is_priced_as_it_says():
    order = basket(
        "99", line("jacket", "80") | {"discount": "40"}, line("kettle", "60"), discount="50", tax="9"
    )

    assert said(ask(order, claim("damaged", jacket=1))) == "pay 39.60"
    assert said(ask(order, claim("damaged", kettle=1))) == "pay 59.40"


def test_a_shops_own_rounding_down_is_not_refunded():
    assert said(ask(basket("20.00", line("pen", "6.67", 3)), claim("damaged", pen=3))) == "pay 20.00"


def test_the_delivery_is_refunded_with_its_tax_and_less_its_discount():
    sums = {"delivery_fee": "10", "delivery_discount": "4", "delivery_tax": "1.20"}
    order = basket("77.20", COAT, discount="4", tax="1.20", **sums)

    assert said(ask(order, LATE, delivery=delivered(35))) == "pay 7.20"


@pytest.mark.parametrize(("total", "half"), [("4991", "2496.00"), ("4990.50", "2495.25")])
def test_forints_are_refunded_whole_if_they_were_paid_whole(total, half):
    order = basket(total, line("soup", total), currency="HUF")

    assert str(ask(order, LATE, delivery=delivered(70)).amount) == half


def test_a_gift_that_a_discount_made_free_is_owed_nothing():
    order = basket("70", COAT, HAT | {"discount": "30"}, discount="30")

    assert said(ask(order, claim("damaged", hat=1))) == "nothing_owed"


def test_a_sku_and_an_id_name_the_same_line():
    order = basket("100", COAT | {"sku": "c9"}, HAT)

    assert ask(order, claim("damaged", c9=1)).claims[0].items[0].id == "coat"
    assert said(ask(order, claim("damaged", c9=1, coat=1))) == "invalid_claim"
    for earlier, now in (("coat", "c9"), ("c9", "coat")):
        refunds = [refund("70", claim("damaged", **{earlier: 1}))]
        assert said(ask(order | {"refunds": refunds}, claim("damaged", **{now: 1}))) == "already_refunded"


def test_a_sku_tells_apart_lines_that_share_an_id():
    order = basket("30", line("tea", "20") | {"sku": "large"}, line("tea", "10") | {"sku": "small"})

    assert said(ask(order, claim("damaged", small=1))) == "pay 10.00"
    assert said(ask(order, claim("damaged", tea=1))) == "unclear_record"
    assert said(ask(order, claim("damaged", tea=2))) == "pay 30.00"
    order["refunds"] = [refund("10", claim("damaged", tea=1))]
    assert {ask(order, claim("damaged", **{sku: 1})).reason for sku in ("small", "large")} == {
        "possible_duplicate"
    }


@pytest.mark.parametrize(
    "jobs",
    [
        [[claim("returned", coat=1)], [claim("returned", hat=1)]],
        [[LATE], [claim("returned", coat=1)], [claim("returned", hat=1)]],
        [[claim("returned", coat=1)], [claim("returned", hat=1)], [LATE]],
        [[claim("returned", coat=1, hat=1), LATE]],
    ],
)
def test_the_delivery_fee_goes_back_once(jobs):
    policy = policy_of("reasons.returned = { fee_percent = 20, delivery_fee_with_last_item = true }")
    order = basket("106", COAT, HAT, delivery_fee="6", refunds=[])

    for claims in jobs:
        decision = ask(order, *claims, delivery=delivered(35), policy=policy)
        assert decision.ruling in ("pay", "already_refunded")
        if decision.ruling == "pay":
            book(order, decision)

    assert sum(made["amount"] for made in order["refunds"]) == 86


def book(order, decision):
    covered = [paid.model_dump() for paid in decision.claims]
    order["refunds"].append(refund(decision.amount, *covered, refund_id=f"re_{len(order['refunds'])}"))


@st.composite
def checkouts(draw):
    """An order as a till works it out, in one of the ways that shops tell it, and what each line cost."""
    currency = draw(st.sampled_from(["USD", "JPY", "KWD", "IDR"]))
    coin = Decimal(1) if currency == "IDR" else Decimal(1).scaleb(-decimals(currency))
    told = draw(st.sampled_from(["totals", "own sums", "order's sums", "tax included"]))
    coupon, common_rate = (Decimal(draw(st.sampled_from(n))) / 100 for n in ([0, 0, 15, 33], [0, 7, 19]))
    lines, cost, discount, tax = [], {}, Decimal(0), Decimal(0)
    for number in range(draw(st.integers(1, 5))):
        quantity = draw(st.sampled_from([1, 1, 2, 3, 7, Decimal("0.375"), Decimal("1.5")]))
        price = draw(st.integers(1000, 900_000)) * coin / draw(st.sampled_from([100, 1000])) + 10 * coin
        off, rate = Decimal(0), common_rate
        if told != "order's sums":
            off = price * quantity * draw(st.sampled_from([0, 10, 50])) / 100
            rate = Decimal(draw(st.sampled_from([0, 7, 19]))) / 100
        net = (price * quantity - off) * (1 - coupon)
        cost[name := f"item{number}"] = net if told == "tax included" else net * (1 + rate)
        discount, tax = discount + price * quantity - net, tax + net * rate
        own = {"totals": {"total": cost[name]}, "order's sums": {}}.get(
            told, {"discount": off, "tax": net * rate}
        )
        lines.append(line(name, price, quantity) | own)
    credit = draw(st.sampled_from([0, 0, 1])) * coin
    lines += [line("credit", -credit)] if credit else []
    fee, fee_off, fee_tax, tip = (draw(st.sampled_from([0, n])) * coin for n in (500, 200, 57, 300))
    fee_off, fee_tax = (fee_off, fee_tax) if fee else (0, 0)
    goods = (sum(cost.values()) / coin).to_integral_value("ROUND_HALF_UP") * coin
    delivery = fee - fee_off + (0 if told == "tax included" else fee_tax)
    sums = {
        "discount": discount + fee_off,
        "tax": tax + fee_tax,
        "tip": tip,
        "tax_included": told == "tax included",
    }
    sums |= {"delivery_fee": fee, "delivery_discount": fee_off, "delivery_tax": fee_tax}
    order = basket(goods - credit + delivery + tip, *lines, currency=currency, **sums)
    return order, cost, goods, coin


def whole_lines(order):
    """What the policy makes of each line, claimed whole."""
    return {
        row["id"]: ask(order, claim("damaged", **{row["id"]: units(row)}), policy=LENIENT).amount
        for row in order["items"]
        if row["id"] != "credit"
    }


def units(row):
    return row["quantity"] if isinstance(row["quantity"], int) else 1


@settings(max_examples=150)
@given(checkouts(), st.randoms())
def test_lines_come_to_exactly_what_was_paid_none_is_above_its_cost_and_their_order_is_nothing(
    checkout, random
):
    order, cost, goods, coin = checkout

    refunded = whole_lines(order)

    assert sum(refunded.values()) == goods
    for name, amount in refunded.items():
        assert cost[name] - coin < amount <= ceil(Fraction(cost[name]) / Fraction(coin)) * coin
        assert amount % coin == 0
    assert whole_lines(order | {"items": random.sample(order["items"], len(order["items"]))}) == refunded


@settings(max_examples=40)
@given(checkouts(), st.randoms())
def test_units_claimed_one_by_one_come_to_their_line(checkout, random):
    order = checkout[0] | {"refunds": []}
    expected, paid = whole_lines(order), Counter()
    names = [row["id"] for row in order["items"] if row["id"] in expected for _ in range(units(row))]

    for name in random.sample(names, len(names)):
        decision = ask(order, claim("damaged", **{name: 1}), policy=LENIENT)
        assert decision.amount == sum(row.amount or 0 for row in decision.reckoning)
        paid[name] += decision.amount
        book(order, decision)

    assert paid == expected


def test_ten_times_the_lines_take_about_ten_times_the_work():
    def seconds(lines):
        order = basket(
            lines * 3, *(line(f"n{n}", "3.10") for n in range(lines)), discount=Decimal(lines) / 10
        )
        order["refunds"] = [
            refund("3", claim("damaged", **{f"n{n}": 1}), refund_id=f"r{n}") for n in range(5)
        ]
        half = claim("damaged", **{f"n{n}": 1 for n in range(lines // 2, lines)})
        started = process_time()
        assert ask(order, half).amount == lines // 2 * 3
        return process_time() - started

    assert min(seconds(2000), seconds(2000)) < 25 * min(seconds(200), seconds(200))
