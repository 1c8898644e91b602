"""What was paid for each item of an order, and for its delivery.

Each line is worked out exactly, and all are then rounded together, so that they add up to what was paid
and their order changes nothing. Sums are in minor units.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from makegood.domain.lines import Key, LineIndex, key_of
from makegood.domain.money import decimals, divided, from_minor, half_up, payable_step, show
from makegood.domain.orders import Order, OrderLine

_ZERO = Fraction(0)
# A shop may round each unit's price, but a large quantity must not excuse a large difference.
_MOST_ROUNDED_UNITS = 20


@dataclass(frozen=True)
class Shares:
    price: int = 0
    discount: int = 0
    tax: int = 0

    @property
    def paid(self) -> int:
        return self.price - self.discount + self.tax

    def __add__(self, other: "Shares") -> "Shares":
        return Shares(self.price + other.price, self.discount + other.discount, self.tax + other.tax)


@dataclass
class _Exact:
    """A line before rounding. `tax` is only what was added to the price."""

    line: OrderLine
    price: Fraction
    discount: Fraction
    tax: Fraction

    @property
    def net(self) -> Fraction:
        return self.price - self.discount

    @property
    def paid(self) -> Fraction:
        return self.net + self.tax


@dataclass
class Item:
    """The lines that share an id and a sku. `unit_prices` is what a unit cost on each of them."""

    name: str
    paid: int = 0
    units: int = 0
    returned: int = 0
    price: Fraction = _ZERO
    discount: Fraction = _ZERO
    tax: Fraction = _ZERO
    unit_prices: set[Fraction] = field(default_factory=set)


class Bill:
    """`surplus` is what `total_paid` holds beyond the parts, rounding aside. A shortfall is below zero."""

    def __init__(self, order: Order) -> None:
        self.currency = order.currency
        self.index = LineIndex(order)
        self.total = order.minor(order.total_paid)
        self.step = payable_step(self.total, order.currency)

        lines, delivery = _exact_parts(order)
        self.items = _items(lines)
        self.delivery = self.rounded(delivery)
        self.tip = order.minor(order.tip)

        exact = {key: item.price - item.discount + item.tax for key, item in self.items.items()}
        in_all, for_items = sum(exact.values(), _ZERO), self.total - self.delivery - self.tip
        roundings = 2 + sum(min(max(line.units, 1), _MOST_ROUNDED_UNITS) for line in order.items)
        adds_up = abs(for_items - in_all) <= Fraction(roundings * self.step, 2)
        target = for_items if adds_up else self.rounded(in_all)
        self.surplus = for_items - target
        for key, paid in _rounded_together(exact, target, self.step).items():
            self.items[key].paid = paid

    def rounded(self, minor: Fraction) -> int:
        return half_up(minor / self.step) * self.step

    def percent_of(self, minor: int, percent: Decimal) -> int:
        return self.rounded(minor * Fraction(percent) / 100)

    def show(self, minor: int) -> str:
        return show(from_minor(minor, self.currency), self.currency)

    def name_of(self, keys: Sequence[Key]) -> str:
        return self.items[keys[0]].name

    def price_range(self, keys: Sequence[Key]) -> tuple[int, int] | None:
        """The least and the most that one of these units cost, if they differ by more than rounding."""
        prices = [price for key in keys for price in self.items[key].unit_prices]
        least, most = min(prices), max(prices)
        return (half_up(least), half_up(most)) if most - least > self.step else None

    def shares(self, units: Mapping[Key, int], used: Mapping[Key, int]) -> Shares:
        """What these units cost, after those that are `used`. An item's units add up to it exactly."""
        return sum(
            (self._shares(self.items[key], used.get(key, 0), count) for key, count in units.items()), Shares()
        )

    def _shares(self, item: Item, skip: int, count: int) -> Shares:
        def part(whole: Fraction | int) -> int:
            top, bottom = whole.numerator, whole.denominator * item.units * self.step
            return (divided(top * (skip + count), bottom) - divided(top * skip, bottom)) * self.step

        # Only the sum is exact. Its rounding shows in the tax, or else the discount, or else the price.
        paid, price = part(item.paid), part(item.price)
        tax = max(0, paid - price + part(item.discount)) if item.tax > 0 else part(item.tax)
        discount = max(0, price + tax - paid) if item.discount else 0
        return Shares(paid + discount - tax, discount, tax)


def _exact_parts(order: Order) -> tuple[list[_Exact], Fraction]:
    """The lines and the delivery. What neither owns of the order's discount and tax is spread by price."""
    scale = 10 ** decimals(order.currency)

    def minor(amount: Decimal | None) -> Fraction:
        return Fraction(amount) * scale if amount else _ZERO

    def added(tax: Decimal | None) -> Fraction:
        return _ZERO if order.tax_included else minor(tax)

    lines = [
        _Exact(line, minor(line.unit_price) * Fraction(line.quantity), minor(line.discount), added(line.tax))
        for line in order.items
    ]
    discount = minor(order.discount) - minor(order.delivery_discount) - sum(one.discount for one in lines)
    tax = added(order.tax) - added(order.delivery_tax) - sum(one.tax for one in lines)
    delivery = minor(order.delivery_fee) - minor(order.delivery_discount) + added(order.delivery_tax)

    # A line's `total` already holds its part of the order's figures, whether or not it says how much.
    unexplained = _ZERO
    for one in lines:
        if one.line.total is not None:
            difference = minor(one.line.total) - one.paid
            one.price += difference
            unexplained += difference
    discount = max(_ZERO, discount + min(_ZERO, unexplained))
    tax = max(_ZERO, tax - max(_ZERO, unexplained))

    bearers = [one for one in lines if one.line.total is None and one.net > 0]
    if not bearers and any(line.total is not None for line in order.items):
        return lines, max(_ZERO, delivery)
    untaxed = [one for one in bearers if one.line.tax is None] or bearers
    for one, share in zip(untaxed, _by_price(tax, untaxed), strict=True):
        one.tax += share
    # A discount beyond the items' prices came off the delivery.
    on_items = min(discount, sum((one.net for one in bearers), _ZERO))
    for one, share in zip(bearers, _by_price(on_items, bearers), strict=True):
        one.discount += share
    return lines, max(_ZERO, delivery - (discount - on_items) + (_ZERO if bearers else tax))


def _by_price(pool: Fraction, lines: Sequence[_Exact]) -> list[Fraction]:
    whole = sum(one.net for one in lines)
    return [pool and pool * one.net / whole for one in lines]


def _items(lines: Sequence[_Exact]) -> dict[Key, Item]:
    grouped = defaultdict(list)
    for one in lines:
        grouped[key_of(one.line)].append(one)
    return {
        key: Item(
            name=min((one.line.name for one in same if one.line.name), default=key[0] or key[1]),
            units=sum(one.line.units for one in same),
            returned=sum(one.line.returned for one in same),
            price=sum((one.price for one in same), _ZERO),
            discount=sum((one.discount for one in same), _ZERO),
            tax=sum((one.tax for one in same), _ZERO),
            unit_prices={one.paid / (one.line.units or 1) for one in same if one.line.units or one.paid},
        )
        for key, same in grouped.items()
    }


def _rounded_together(exact: Mapping[Key, Fraction], target: int, step: int) -> dict[Key, int]:
    """Round all down, then round up the largest remainders until they make `target`, or none is left."""
    gross = sum(value for value in exact.values() if value > 0)
    if gross and sum(value // step * step for value in exact.values()) > target:
        # The shop's own rounding charged a little less than its prices say.
        kept = max(_ZERO, 1 - Fraction(sum(exact.values()) - target) / gross)
        exact = {key: value * kept if value > 0 else value for key, value in exact.items()}
    paid = {key: value // step * step for key, value in exact.items()}
    inexact = sorted((-(value % step), key) for key, value in exact.items() if value % step)
    for _, key in inexact[: max(0, target - sum(paid.values())) // step]:
        paid[key] += step
    return paid
