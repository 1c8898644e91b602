"""Ten times the input costs about ten times the work. Work is counted in lines of Python, not in time."""

import sys
from datetime import UTC, datetime

import pytest

from makegood.domain.book import Book
from makegood.domain.gathering import earlier_refund
from makegood.domain.orders import Order
from makegood.domain.progress import OrderSeen
from support.cases import ask, claim, refund
from support.orders import ago, dinner, line

NOW = datetime.now(UTC)


def lines_run(work):
    count = 0

    def trace(frame, event, _):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        result = work()
    finally:
        sys.settrace(before)
    return count, result


def order_of(size, **changes):
    items = [line(f"i{n}", "0.10") for n in range(size)]
    return dinner(items=items, delivery_fee="0", total_paid=f"{size // 10}.00", **changes)


def missing(*numbers):
    return claim("missing_items", **{f"i{n}": 1 for n in numbers})


def refunds(size):
    return [refund("0.10", missing(n), refund_id=f"re_{n}") for n in range(1, size)]


def half_is_claimed(size):
    return ask(order_of(size), missing(*range(size // 2))).ruling


def half_is_claimed_too_late(size):
    return ask(order_of(size, placed_at=ago(days=400)), missing(*range(size // 2))).ruling


def the_last_unit_is_claimed(size):
    order = order_of(size, refunds=refunds(size))
    read = Order.model_validate(order)
    book = Book().merging(read.refunds, NOW)
    OrderSeen.of(read, book)
    return ask(order, missing(0), book=book).ruling


def every_refund_has_vanished(size):
    book = Book().merging(Order.model_validate(order_of(size, refunds=refunds(size))).refunds, NOW)
    return ask(order_of(size), missing(0), book=book).ruling


def a_large_refund_is_named(size):
    order = Order.model_validate(order_of(size, refunds=[refund("1.00", missing(*range(size)))]))
    facts = earlier_refund("re_1", order, Book().merging(order.refunds, NOW), NOW, UTC)
    return len(facts["refunded_before"]) == size


@pytest.mark.parametrize(
    ("work", "result"),
    [
        (half_is_claimed, "pay"),
        (half_is_claimed_too_late, "decline"),
        (the_last_unit_is_claimed, "pay"),
        (every_refund_has_vanished, "escalate"),
        (a_large_refund_is_named, True),
    ],
)
def test_ten_times_the_order_costs_no_more_than_eleven_times_the_work(work, result):
    (small, first), (large, second) = (lines_run(lambda size=size: work(size)) for size in (30, 300))

    assert (first, second) == (result, result)
    assert large / small < 11
