"""Allots an order's discount and tax to its units, so that the shares add up exactly.

The units stand in a row, in the order of their lines. A share of the first n units is rounded once,
and a unit's share is the step from one such sum to the next. Rounding errors cannot pile up.
"""

from dataclasses import dataclass
from fractions import Fraction

from makegood.domain.money import decimals, half_up
from makegood.domain.orders import Order


@dataclass(frozen=True)
class Shares:
    """In minor units."""

    price: int
    discount: int
    tax: int


def shares_of(order: Order, item_id: str, *, skip: int, count: int) -> Shares:
    """The shares of `count` units of an item, after the first `skip` of them."""
    stretches = []
    position = Fraction(0)
    for line in order.items:
        # A unit's price may be finer than a minor unit.
        numerator, denominator = line.unit_price.as_integer_ratio()
        price = Fraction(numerator * 10 ** decimals(order.currency), denominator)
        if line.id == item_id:
            skipped = min(skip, line.units)
            taken = min(count, line.units - skipped)
            skip, count = skip - skipped, count - taken
            start = position + price * skipped
            stretches.append((half_up(start), half_up(start + price * taken)))
        position += price * line.units
    whole = half_up(position)

    def share(pool: int) -> int:
        if not (pool and whole):
            return 0
        return sum(
            half_up(Fraction(pool * b, whole)) - half_up(Fraction(pool * a, whole)) for a, b in stretches
        )

    # A discount beyond the items' prices came off the delivery fee.
    return Shares(share(whole), share(min(order.minor(order.discount), whole)), share(order.minor(order.tax)))
