"""Whether two ids that are spelt much alike are one order's, judged by what the shop shows under each."""

from makegood.domain.orders import Order


def is_same_order(one: Order, other: Order) -> bool:
    """It goes only by what no edit changes, since either read may be stale.

    Two undated orders of one customer are taken for one. That costs a review, as each then lacks the other's
    refunds, where the opposite mistake would pay twice.
    """
    return one.id == other.id or (one.customer_key, one.placed_at) == (other.customer_key, other.placed_at)
