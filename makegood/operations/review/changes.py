"""How an order differs from what the last reviewer saw."""

from collections.abc import Iterator

from makegood.domain.book import Book
from makegood.domain.jobs import Refund
from makegood.domain.money import show_unrounded
from makegood.domain.progress import OrderSeen


def since_read(order: OrderSeen, book: Book) -> tuple[OrderSeen | None, tuple[str, ...]]:
    """The order with the refunds that other jobs have made or found since, and those in words."""
    now = order.brought_up_to(book)
    known = {attempt.id for attempt in order.attempts}
    begun = (
        f"a refund of {show_unrounded(attempt.amount, attempt.currency)} is under way"
        for attempt in now.attempts
        if attempt.id not in known
    )
    if now == order:
        return None, ()
    return now, (*_named(order, now), *begun) or ("an attempt to refund it has failed",)


def between(before: OrderSeen | None, after: OrderSeen | None) -> tuple[str, ...]:
    if before is None or after is None:
        return ()
    named = tuple(_named(before, after))
    if named or before.seal == after.seal:
        return named
    return ("its dispute, its payments or our own attempts to refund it have changed",)


def _named(before: OrderSeen, after: OrderSeen) -> Iterator[str]:
    if before.status != after.status:
        yield f"its status was {before.status}, and is now {after.status}"
    paid, now_paid = (show_unrounded(one.total_paid, one.currency) for one in (before, after))
    if paid != now_paid:
        yield f"its total was {paid}, and is now {now_paid}"
    earlier = {refund.id: refund for refund in before.refunds}
    for refund in after.refunds:
        if (was := earlier.pop(refund.id, None)) is None:
            yield f"refund {refund.id} of {_told(refund)} is new"
        elif was != refund:
            yield f"refund {refund.id} was {_told(was)}, and is now {_told(refund)}"
    for refund in earlier.values():
        yield f"refund {refund.id} of {_told(refund)} has failed or is gone"


def _told(refund: Refund) -> str:
    return f"{show_unrounded(refund.amount, refund.currency)} ({refund.status})"
