"""The simulated shop as a connector, with the network between it and a worker."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from makegood import shop as protocol
from makegood.gateways.errors import TIMED_OUT, ServiceError, Upstream
from makegood.gateways.http import Reply

from .evidence import Send
from .faults import Fault
from .shop import TIMEOUT_SECONDS, Claim, Order, Refund, RefundState, described

if TYPE_CHECKING:
    from .history import History

Json = dict[str, Any]
_NOT_TAKEN = (Fault.THROTTLED, Fault.UNREACHABLE, Fault.REFUSED, Fault.REQUEST_LOST, Fault.REQUEST_LATE)
_TAKEN = (Fault.PAID_AND_REFUSED, Fault.REPLY_LOST)


def _answer(status: int, **headers: str) -> ServiceError:
    return Reply(Upstream.SHOP, status, headers, b"").failure()


class Connector:
    """Workers are kept from one history to the next, so this serves whichever is under way."""

    history: ClassVar["History"]
    key_lifetime_seconds: float = math.inf
    keeps_references: bool | None = None

    def __init__(self, *, url: str, token: str | None, timeout: float) -> None:
        traits = self.history.shop.traits
        self.keeps_references = traits.keeps_references if traits.says_so else None
        if traits.delivery_apart:
            self.delivery = lambda order_id: self._call(partial(self._delivery, order_id))

    def order(self, name: str) -> Json | None:
        return self._call(partial(self._order, name))

    def orders(self, *, customer_id: str | None = None, email: str | None = None) -> None:
        return None

    def check(self) -> str:
        return "simulated"

    def refund(
        self,
        order: protocol.Order,
        *,
        key: str,
        amount: Decimal,
        claims: Sequence[protocol.Claim],
        split: Mapping[str, Decimal],
    ) -> Json | None:
        history = self.history
        [claim] = (Claim(claim.reason, {item.id: item.quantity for item in claim.items}) for claim in claims)
        asked = Refund("a refund of", int(amount), order.currency, "succeeded", claim, key)
        history.scheduler.tell(f"sends {described(asked).replace(' succeeded', '')}")
        return self._call(partial(self._refund, history.oracle.sent(history.current_run(), asked)))

    def _call(self, serve: Callable[[], Json | None]) -> Json | None:
        self.history.boundary(0.3)
        try:
            answer = serve()
        except ServiceError as error:
            self.history.scheduler.tell(f"the {error}")
            self.history.boundary(0.3)
            raise
        except Exception as error:
            # makegood would take a fault of the simulator's for one of the shop's.
            raise SystemExit(f"the simulated shop failed: {error!r}") from error
        self.history.boundary(0.3)
        return answer

    def _read(self, name: str) -> tuple[Order, bool] | None:
        history = self.history
        fault = history.strike(0.07, Fault.READ_FAILS, Fault.READ_STALE, Fault.READ_STALE)
        if fault is Fault.READ_FAILS:
            raise _answer(503) if history.dice.chance(0.7) else self._timed_out()
        if (latest := history.shop.find(name)) is None:
            return None
        order = history.shop.as_it_was(latest.id, history.dice.delay(0.3, 60) if fault else 0)
        return history.shop.shown(order), order is not latest

    def _order(self, name: str) -> Json | None:
        history = self.history
        if not (found := self._read(name)):
            return None
        order, stale = found
        spelling = name if history.shop.traits.ids == "echo" else order.id
        history.scheduler.tell(f"reads {name}{' (stale)' * stale}: {described(order)}")
        if run := history.run_under_way():
            history.oracle.read(run, order, spelling)
        delivery = None if history.shop.traits.delivery_apart else _delivery_json(order)
        return _order_json(order) | {"id": spelling, "delivery": delivery}

    def _delivery(self, order_id: str) -> Json | None:
        history = self.history
        if not (found := self._read(order_id)):
            return None
        history.scheduler.tell(f"reads the delivery of {described(found[0])}")
        if run := history.run_under_way():
            history.oracle.read_delivery(run, found[0])
        return _delivery_json(found[0])

    def _refund(self, send: Send) -> Json:
        history, dice = self.history, self.history.dice
        fault = history.strike(0.2, *dice.sample((*_NOT_TAKEN, *_TAKEN), 7))
        if fault:
            # It is while a refund is in doubt that a change does the most harm.
            history.meanwhile(0.25)
        send.refused = fault in (Fault.REFUSED, Fault.PAID_AND_REFUSED)
        match fault:
            case Fault.THROTTLED:
                raise _answer(429, **{"retry-after": dice.choice(("0", "20", "3600"))})
            case Fault.UNREACHABLE:
                raise protocol.Unavailable
            case Fault.REFUSED:
                raise _answer(dice.choice((400, 403)))
            case Fault.REQUEST_LOST:
                raise _answer(503) if dice.chance(0.5) else self._timed_out()
            case Fault.REQUEST_LATE:
                history.scheduler.start(
                    "shop", partial(self._take, send), TIMEOUT_SECONDS + dice.delay(0.1, 90)
                )
                raise self._timed_out()
        refund = self._take(send)
        if fault is Fault.REPLY_LOST:
            raise _answer(502) if dice.chance(0.3) else self._timed_out()
        if refund is None or fault:
            raise _answer(422)
        return _refund_json(refund, labelled=history.shop.traits.keeps_references)

    def _take(self, send: Send) -> Refund | None:
        """None if the shop refuses."""
        history, shop, asked, order_id = self.history, self.history.shop, send.asked, send.ticket.order
        if known := shop.answered(asked.key or ""):
            same = (known.amount, known.currency, known.claim) == (asked.amount, asked.currency, asked.claim)
            return known if same else None
        if shop.traits.refuses_overpayment and asked.amount > shop.orders[order_id].left:
            return None
        states: dict[Fault | None, RefundState] = {Fault.PENDING: "pending", Fault.FAILED: "failed"}
        state = states.get(history.strike(0.2, Fault.PENDING, Fault.FAILED), "succeeded")
        refund = shop.pay(order_id, Refund("", asked.amount, asked.currency, state, asked.claim, asked.key))
        history.staff.settle_later(order_id, refund)
        history.oracle.landed(send, refund)
        return refund

    def _timed_out(self) -> ServiceError:
        self.history.scheduler.sleep(TIMEOUT_SECONDS)
        return ServiceError(Upstream.SHOP, TIMED_OUT, unknown=True)


def _order_json(order: Order) -> Json:
    return {
        "customer_id": order.customer,
        "status": order.status,
        "currency": order.currency,
        "placed_at": order.placed_at,
        "payment": {"method": "card"},
        "items": [
            {"id": item, "name": item.title(), "quantity": line.quantity, "unit_price": str(line.price)}
            for item, line in order.lines.items()
        ],
        "delivery_fee": str(order.fee),
        "total_paid": str(order.total),
        "refunds": [_refund_json(refund) for refund in order.refunds],
    }


def _delivery_json(order: Order) -> Json:
    status = "delivered" if order.delivered_at else "in_transit" if order.status == "shipped" else "preparing"
    return {"status": status, "promised_at": order.promised_at, "delivered_at": order.delivered_at}


def _refund_json(refund: Refund, *, labelled: bool = True) -> Json:
    labels = {"reference": refund.key, "claims": refund.claim and [refund.claim.as_json()]}
    plain = {
        "id": refund.id,
        "amount": str(refund.amount),
        "currency": refund.currency,
        "status": refund.state,
    }
    return plain | (labels if labelled else {})
