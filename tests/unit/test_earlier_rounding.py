"""Orders with a refund that was rounded another way, as the first release rounded line by line."""

import pytest

from support.cases import ask, claim, refund, said
from support.orders import delivered, dinner, line

# Today the tea is worth 12.88 and the cake 8.86. The first release made that 12.87 and 8.87.
TEA_AND_CAKE = dinner(
    items=[line("tea", "13.83"), line("cake", "9.52")],
    discount="3.27",
    tax="1.66",
    delivery_fee="0",
    total_paid="21.74",
)
TEA, CAKE, LATE = claim("damaged", tea=1), claim("damaged", cake=1), claim("late")


@pytest.mark.parametrize("delivery", [{}, {"delivery_fee": "5.00", "total_paid": "26.74"}])
@pytest.mark.parametrize(
    ("earlier", "last", "expected"),
    [
        (refund("8.87", CAKE), TEA, "pay 12.87"),
        (refund("12.87", TEA), CAKE, "pay 8.87"),
        (refund("8.86", CAKE), TEA, "pay 12.88"),
        (refund("8.00", CAKE), TEA, "pay 12.88"),
    ],
)
def test_the_last_item_makes_up_for_earlier_rounding_and_for_nothing_more(delivery, earlier, last, expected):
    assert said(ask(TEA_AND_CAKE | delivery | {"refunds": [earlier]}, last)) == expected


def test_lateness_that_was_paid_beside_an_item_does_not_earn_another_cent():
    order = TEA_AND_CAKE | {"delivery_fee": "5.00", "total_paid": "26.74"}
    order["refunds"] = [refund("17.87", LATE, TEA)]

    assert said(ask(order, LATE, delivery=delivered(35))) == "already_refunded"
    assert ask(order, LATE, delivery=delivered(65)).amount > 8
