"""The shop's staff, who change orders and refunds while jobs are at work on them."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from .faults import Dice, Fault
from .scheduler import Scheduler
from .shop import Line, Order, Refund, RefundState, Shop, described
from .workload import MINUTES_LATE, claim_on

CHANGES = (
    *(Fault.EDIT, Fault.DELIVERY, Fault.CURRENCY, Fault.ORDER_CANCELLED),
    *(Fault.BY_HAND, Fault.FAILS_LATER, Fault.VOIDED),
)


class Staff:
    def __init__(self, scheduler: Scheduler, dice: Dice, shop: Shop, on_settled: Callable[[], None]) -> None:
        self._scheduler, self._dice, self._shop, self._on_settled = scheduler, dice, shop, on_settled

    def make(self, change: Fault) -> None:
        dice, shop = self._dice, self._shop
        order = dice.choice(list(shop.orders.values()))
        match change:
            case Fault.EDIT:
                self._edit(order)
            case Fault.DELIVERY if order.status != "cancelled":
                at = order.promised_at + timedelta(minutes=dice.choice(MINUTES_LATE))
                shop.change(order.id, status="delivered", delivered_at=min(at, self._scheduler.moment))
            case Fault.CURRENCY:
                self._correct_currency(order)
            case Fault.ORDER_CANCELLED:
                shop.change(order.id, status="cancelled", delivered_at=None)
            case Fault.BY_HAND if order.left > 0:
                self._refund(order)
            case Fault.FAILS_LATER | Fault.VOIDED if order.standing:
                state: RefundState = "voided" if change is Fault.VOIDED else "failed"
                shop.settle(order.id, dice.choice(order.standing).id, state)
                self._on_settled()
        self._scheduler.tell(f"it stands so: {described(shop.orders[order.id])}")

    def settle_later(self, order_id: str, refund: Refund) -> None:
        if refund.state == "pending":
            self._scheduler.start(
                "bank", partial(self._settle, order_id, refund.id), self._dice.delay(0.2, 9000)
            )

    def _settle(self, order_id: str, refund_id: str) -> None:
        if (refund := self._shop.orders[order_id].refund(refund_id)) and refund.state == "pending":
            self._shop.settle(order_id, refund_id, "succeeded" if self._dice.chance(0.6) else "failed")

    def _edit(self, order: Order) -> None:
        lines, item = dict(order.lines), self._dice.choice(list(order.lines))
        if len(lines) > 1 and self._dice.chance(0.4):
            del lines[item]
        else:
            lines[item] = Line(self._dice.choice((1, 2)), order.fee * self._dice.randint(1, 8))
        self._shop.change(order.id, lines=lines)

    def _correct_currency(self, order: Order) -> None:
        """The figures may have been wrong as well, or only the currency."""
        fee = self._dice.choice((4, 400))
        lines = {i: replace(line, price=line.price * fee // order.fee) for i, line in order.lines.items()}
        self._shop.change(
            order.id, currency="USD" if order.currency == "JPY" else "JPY", lines=lines, fee=fee
        )

    def _refund(self, order: Order) -> None:
        """Mostly for what a ticket might claim too, and for the very same sum."""
        dice, claim = self._dice, claim_on(self._dice, order)
        price = sum(count * order.lines[item].price for item, count in claim.units.items())
        amount = price or dice.choice((order.fee, order.total // 2, order.left))
        state: RefundState = "pending" if dice.chance(0.25) else "succeeded"
        refund = Refund(
            "", min(amount, order.left), order.currency, state, claim if dice.chance(0.7) else None
        )
        refund = self._shop.pay(order.id, refund)
        if dice.chance(0.4):
            # It was booked on the wrong order.
            void = partial(self._shop.settle, order.id, refund.id, "voided")
            self._scheduler.start("staff", void, dice.delay(0.3, 1000))
        else:
            self.settle_later(order.id, refund)
