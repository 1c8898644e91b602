import pytest

from makegood.domain.order_names import names_in
from makegood.domain.orders import Order
from support.threads import goods

OWN = [Order.model_validate(goods(id_, number=number)) for id_, number in (("o_a", "1005"), ("o_b", "2"))]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("it is 1005.", ["o_a"]),
        ("订单１００５坏了", ["o_a"]),
        ("رقم الطلب ١٠٠٥", ["o_a"]),
        ("#1005, that is order 1005", ["o_a"]),
        ("2", ["o_b"]),
        ("Order #2 is broken", ["o_b"]),
        ("Bestellung Nr. 1007 ist kaputt", ["1007"]),
        ("order 1007 and 1005", ["1007", "o_a"]),
        ("My order of 2 mugs broke", []),
        ("Hauptstraße 2, 1010 Wien", []),
        ("I paid 1005.50 on 24.12.2026 at 10:05", []),
        ("see https://shop.example/1005 or 1005@shop.example", []),
    ],
)
def test_a_number_names_an_order_only_where_it_can_be_nothing_else(words, named):
    assert names_in(words, OWN) == named


def test_what_the_reader_quotes_counts_however_short():
    assert names_in("Es ist die 2", OWN, "2") == ["o_b"]
