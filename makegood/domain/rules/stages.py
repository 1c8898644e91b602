"""How far an order, or an item of it, has come: by the order's status and by its parcels."""

from collections.abc import Sequence

from makegood.domain.lines import Key
from makegood.domain.orders import Order
from makegood.domain.policy import ItemsRule, Policy
from makegood.domain.rules.history import History
from makegood.domain.rules.tracking import Tracking
from makegood.domain.statuses import DeliveryStatus, OrderStatus, plain_word

PENDING, SHIPPED, DELIVERED = OrderStatus.PENDING, OrderStatus.SHIPPED, OrderStatus.DELIVERED

# The words that a rule's states are matched with: makegood's own first, then the shop's.
Stage = tuple[str, ...]


class Stages:
    """Each answer lists every stage that the record allows. More than one means that it is unclear."""

    def __init__(self, order: Order, tracking: Tracking, history: History, policy: Policy) -> None:
        self._tracking = tracking
        self._unclear = any(map(tracking.may_have_arrived, tracking.parcels))
        self._word = plain_word(order.status)
        self.status = policy.order_status(order.status)
        self.is_known = self.status is not OrderStatus.UNKNOWN or self._word in policy.named_states
        if self.status is None and not tracking.itemised and _refunded_as_delivered(history, policy):
            self.status = DELIVERED
        # An operator's own word, under which items can be claimed, may well mean delivered.
        self.said_delivered = self.status is DELIVERED or (
            self.status is OrderStatus.UNKNOWN and self._word in policy.item_states
        )
        self.of_order = self._of_order()

    def of_items(self, keys: Sequence[Key], count: int) -> list[Stage]:
        if self.status in (DELIVERED, OrderStatus.CANCELLED, OrderStatus.UNKNOWN):
            return self.of_order
        if not self._tracking.itemised:
            some_came = self.status is OrderStatus.PARTIALLY_SHIPPED
            return [*self.of_order, (DELIVERED,)] if some_came else self.of_order
        parcels = self._tracking.holding(keys)
        arrived = sum(parcel.units[key] for parcel in parcels if parcel.arrived for key in keys)
        if arrived >= count:
            return self._either(DELIVERED)
        statuses = {parcel.status for parcel in parcels}
        unclear = self._tracking.content_doubts or any(map(self._tracking.may_have_arrived, parcels))
        if unclear or statuses - {DeliveryStatus.PREPARING, DeliveryStatus.IN_TRANSIT}:
            return self._either(SHIPPED, DELIVERED)
        return self._either(SHIPPED if DeliveryStatus.IN_TRANSIT in statuses else PENDING)

    def _of_order(self) -> list[Stage]:
        said, shown = self.status, self._shown_by_parcels()
        statuses = {parcel.status for parcel in self._tracking.parcels}
        if said is None:
            return self._either(shown) if shown else self._either(PENDING, SHIPPED, DELIVERED)
        if said is OrderStatus.UNKNOWN:
            return [(self._word,)]
        if said is SHIPPED and shown is DELIVERED:
            return self._either(DELIVERED)
        if said is SHIPPED and self._unclear:
            return self._either(SHIPPED, DELIVERED)
        if said is PENDING and self._unclear:
            return [*self._either(PENDING), (SHIPPED,), (DELIVERED,)]
        if said is PENDING and shown and statuses & {DeliveryStatus.IN_TRANSIT, DeliveryStatus.DELIVERED}:
            return [*self._either(PENDING), (shown,)]
        return self._either(said)

    def _shown_by_parcels(self) -> OrderStatus | None:
        statuses = {parcel.status for parcel in self._tracking.parcels}
        if not statuses or self._unclear:
            return None
        if statuses == {DeliveryStatus.PREPARING}:
            return PENDING
        if self._tracking.unpacked or DeliveryStatus.PREPARING in statuses:
            return OrderStatus.PARTIALLY_SHIPPED
        return DELIVERED if statuses == {DeliveryStatus.DELIVERED} else SHIPPED

    def _either(self, *statuses: OrderStatus) -> list[Stage]:
        return [(status, self._word) for status in statuses]


def _refunded_as_delivered(history: History, policy: Policy) -> bool:
    """Whether it was refunded for a reason that only a delivered order allows."""
    rules = (policy.reasons.get(reason) for reason in history.reasons)
    return any(
        isinstance(rule, ItemsRule)
        and rule.covers([DELIVERED])
        and not (rule.covers([PENDING]) or rule.covers([SHIPPED]))
        for rule in rules
    )
