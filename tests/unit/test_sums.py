from decimal import Decimal

import pytest

from makegood.domain.sums import read_sum


@pytest.mark.parametrize(
    ("text", "currency", "value"),
    [
        ("12.50", "USD", "12.50"),
        ("1200", "RUB", "1200"),
        ("1.200", "KWD", "1.2"),
        ("1500.000", "JPY", "1500"),
        ("20,50", "EUR", "20.50"),
        (" 1 200,50 ₽ ", "RUB", "1200.50"),
        ("1,200.50", "USD", "1200.50"),
        ("120.000", "VND", "120000"),
        ("120.000đ", "VND", "120000"),
        ("Rp 75.000", "IDR", "75000"),
        ("1,200", "JPY", "1200"),
        ("฿120", "THB", "120"),
        ("\u200f١٢٠٫٥٠ ر.س", "SAR", "120.50"),
        ("١٬٢٠٠", "SAR", "1200"),
    ],
)
def test_a_sum_is_read_as_people_write_it(text, currency, value):
    assert read_sum(text, currency) == Decimal(value)


@pytest.mark.parametrize(
    ("text", "currency", "told"),
    [
        ("1.200", "RUB", "could be 1200 or 1.2"),
        ("1,200", "USD", "could be 1200 or 1.2"),
        ("1,200", "KWD", "could be 1200 or 1.2"),
        ("120.000", "JPY", "could be 120000 or 120"),
        ("€20", "USD", "is in €, but this sum must be in USD"),
        ("-5", "USD", "negative"),
        ("1e3", "USD", "scientific"),
        ("9" * 20, "USD", "below"),
        *[(text, "USD", "not an amount") for text in ("", "ten", "5k", "1,2,3", "10%", "\ud800", "1" * 99)],
    ],
)
def test_a_sum_that_could_be_misread_is_refused(text, currency, told):
    with pytest.raises(ValueError, match=told):
        read_sum(text, currency)
