"""Whether two ids that are spelt much alike are one order's, judged by what the shop shows under each."""

from collections.abc import Callable

from makegood.domain.orders import Order


def is_same_order(one: Order, other: Order, fetch: Callable[[str], Order | None]) -> bool:
    """Where it cannot tell, it says yes. That costs a review, where the opposite mistake would pay twice."""
    if one.id == other.id:
        return True
    if (one.customer_key, one.placed_at) != (other.customer_key, other.placed_at):
        return False
    if (one.customer_key and one.placed_at) or _contents(one) == _contents(other):
        return True
    # Two orders, or one before and after an edit. It can be one only if the shop echoes other spellings too.
    name = one.id.removeprefix("#")
    spellings = {name, f"#{name}", f"0{name}", name.upper(), name.lower(), name.swapcase()} - {
        one.id,
        other.id,
    }
    return any((found := fetch(spelling)) and found.id == spelling for spelling in sorted(spellings))


def _contents(order: Order) -> object:
    return (
        order.currency,
        order.total_paid,
        [(line.id, line.quantity, line.unit_price) for line in order.items],
    )
