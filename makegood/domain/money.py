"""Exact sums of money. Decimals at the edges, whole minor units for arithmetic."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Annotated

from babel.numbers import list_currencies
from pydantic import AfterValidator, BeforeValidator, PlainSerializer, WithJsonSchema

# ISO 4217. Babel's figures are CLDR's, which follow everyday use and give IQD or RSD none.
_DECIMALS = {
    code: places
    for places, codes in {
        0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
        3: "BHD IQD JOD KWD LYD OMR TND",
        4: "CLF UYW",
    }.items()
    for code in codes.split()
}
# These have decimals on paper, but most of their payment systems take whole units only.
_WHOLE_UNITS = "AFN ALL COP HUF IDR IQD IRR LAK LBP MGA MMK PKR RSD SOS SYP TWD TZS UZS YER"
# With four decimals this stays below 2**53, so Lua's doubles hold every sum exactly.
_LARGEST = Decimal(10) ** 11
_FINEST = -30
# As many as Python reads of a whole number.
_MOST_DIGITS = 4300
_PLAIN_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")


def decimals(currency: str) -> int:
    return _DECIMALS.get(currency, 2)


def payable_step(total_minor: int, currency: str) -> int:
    """In minor units, what refunds on a payment of this total are rounded to."""
    unit: int = 10 ** decimals(currency)
    return unit if currency in _WHOLE_UNITS.split() and not total_minor % unit else 1


def to_minor(amount: Decimal, currency: str) -> int:
    """The amount in minor units. It is never rounded: a finer amount is an error."""
    numerator, denominator = amount.as_integer_ratio()
    minor, finer = divmod(numerator * 10 ** decimals(currency), denominator)
    if finer:
        raise ValueError(f"{currency} has {decimals(currency)} decimals, so {amount:f} cannot be paid")
    return int(minor)


def nearest_minor(amount: Decimal | Fraction, currency: str) -> int:
    numerator, denominator = amount.as_integer_ratio()
    return divided(numerator * 10 ** decimals(currency), denominator)


def from_minor(minor: int, currency: str) -> Decimal:
    return Decimal(minor).scaleb(-decimals(currency))


def exact(amount: Decimal, currency: str) -> Decimal:
    """The same amount with the currency's own number of decimals."""
    return from_minor(to_minor(amount, currency), currency)


def show(amount: Decimal, currency: str) -> str:
    return f"{exact(amount, currency):f} {currency}"


def show_unrounded(amount: Decimal, currency: str) -> str:
    """For a sum of the shop's, which may be finer than the currency."""
    payable = from_minor(nearest_minor(amount, currency), currency)
    return f"{payable if payable == amount else amount:f} {currency}"


def half_up(value: Fraction) -> int:
    return divided(value.numerator, value.denominator)


def divided(numerator: int, denominator: int) -> int:
    """The quotient, rounded half up. It spares building a `Fraction`, where that is done for every line."""
    return (2 * numerator + denominator) // (2 * denominator)


def parse_amount(value: object) -> Decimal:
    """Read a sum that is zero or more."""
    if isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value):
        amount = Decimal(value)
    elif isinstance(value, Decimal | int | float) and not isinstance(value, bool):
        # A caller's float is taken as it prints, before any arithmetic.
        amount = Decimal(str(value))
    else:
        raise ValueError('must be a decimal number such as "12.50", with no sign, symbol or separator')
    if not amount.is_finite() or amount.is_signed() or amount >= _LARGEST:
        raise ValueError(f"must be zero or more, and below {_LARGEST:,f}")
    if int(amount.as_tuple().exponent) < _FINEST:
        raise ValueError("has too many decimals")
    # Arithmetic would spell out the zeros of 0e999999.
    return amount if amount.adjusted() < _LARGEST.adjusted() else Decimal(0)


def parse_signed(value: object) -> Decimal:
    """Read a number that may be below zero."""
    if isinstance(value, str | Decimal | int | float) and str(value).startswith("-"):
        return -parse_amount(value[1:] if isinstance(value, str) else Decimal(str(value)).copy_abs())
    return parse_amount(value)


def json_number(text: str) -> Decimal:
    """For `parse_float`. Turning 1e999999999 into a whole number would take hours, so it is refused here."""
    if abs((number := Decimal(text)).adjusted()) > _MOST_DIGITS:
        raise OverflowError("a number is too large")
    return number


@cache
def currency_codes() -> frozenset[str]:
    return frozenset(list_currencies())


def _known_currency(code: str) -> str:
    if code.upper() not in currency_codes():
        raise ValueError("must be an ISO 4217 code such as USD")
    return code.upper()


Amount = Annotated[
    Decimal,
    BeforeValidator(parse_amount),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "string", "pattern": f"^{_PLAIN_NUMBER.pattern}$"},
                {"type": "number", "minimum": 0},
            ]
        },
        mode="validation",
    ),
    PlainSerializer(lambda amount: f"{amount:f}", return_type=str, when_used="json"),
]
SignedAmount = Annotated[
    Decimal,
    BeforeValidator(parse_signed),
    PlainSerializer(lambda amount: f"{amount:f}", return_type=str, when_used="json"),
]
Currency = Annotated[str, AfterValidator(_known_currency)]
