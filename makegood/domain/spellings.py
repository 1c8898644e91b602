"""Whether two ids that are spelt much alike are one order's, judged by what the shop shows under each."""

from makegood.domain.orders import Order


def is_same_order(one: Order, other: Order) -> bool:
    """Statuses and refunds are left out, since they may have moved on between the two reads."""
    if one.id == other.id:
        return _contents(one) == _contents(other)
    if (one.customer_key, one.placed_at) != (other.customer_key, other.placed_at):
        return False
    # One customer does not place two orders in the same instant, whatever has been edited since.
    return (one.customer_key and one.placed_at) is not None or _contents(one) == _contents(other)


def _contents(order: Order) -> object:
    return (
        order.currency,
        order.total_paid,
        [(line.id, line.quantity, line.unit_price) for line in order.items],
    )
