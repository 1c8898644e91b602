"""Stripe's units of money, which are not always the currency's own."""

from decimal import Decimal
from fractions import Fraction

from makegood.domain.money import decimals, show

# The decimals in Stripe's `amount`, and the multiple that it must be of.
_UNITS = {
    code: unit
    for unit, codes in {
        (0, 1): "BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF",
        (2, 100): "ISK UGX",
        (3, 10): "BHD JOD KWD OMR TND",
    }.items()
    for code in codes.split()
}


def to_stripe(amount: Decimal, currency: str) -> int:
    """Never rounded: an amount that Stripe cannot pay exactly is a `ValueError`."""
    places, step = _unit(currency)
    units = Fraction(amount) * 10**places
    if units % step:
        least = show(Decimal(step).scaleb(-places), currency)
        raise ValueError(f"Stripe pays only multiples of {least}, so not {show(amount, currency)}")
    return int(units)


def from_stripe(units: int, currency: str) -> Decimal:
    return Decimal(units).scaleb(-_unit(currency)[0])


def _unit(currency: str) -> tuple[int, int]:
    if currency not in _UNITS and decimals(currency) != 2:
        # A wrong guess would pay ten or a hundred times the sum.
        raise ValueError(f"Stripe's unit for {currency} is not known")
    return _UNITS.get(currency, (2, 1))
