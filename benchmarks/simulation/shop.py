"""The shop's own truth: its orders, every version of them, and every refund. Sums are whole numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from .scheduler import Scheduler

KEY_LIFETIME_SECONDS = 1800
TIMEOUT_SECONDS = 15
RefundState = Literal["pending", "succeeded", "failed", "voided"]


@dataclass(frozen=True)
class Traits:
    """`ids`: the shop finds an order only by its `exact` id, or by any spelling, which it may `echo`."""

    honours_keys: bool
    keeps_references: bool
    says_so: bool
    delivery_apart: bool
    ids: Literal["exact", "any", "echo"]
    refuses_overpayment: bool


@dataclass(frozen=True)
class Claim:
    reason: str
    units: Mapping[str, int] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {"reason": self.reason, "items": [{"id": i, "quantity": n} for i, n in self.units.items()]}


@dataclass(frozen=True)
class Refund:
    """One with no `key` was made by hand."""

    id: str
    amount: int
    currency: str
    state: RefundState
    claim: Claim | None
    key: str | None = None

    @property
    def stands(self) -> bool:
        return self.state in ("pending", "succeeded")


@dataclass(frozen=True)
class Line:
    quantity: int
    price: int


@dataclass(frozen=True)
class Order:
    id: str
    customer: str
    placed_at: datetime | None
    status: Literal["delivered", "shipped", "cancelled"]
    currency: str
    lines: Mapping[str, Line]
    fee: int
    promised_at: datetime
    delivered_at: datetime | None
    refunds: tuple[Refund, ...] = ()

    @property
    def total(self) -> int:
        return self.fee + sum(line.quantity * line.price for line in self.lines.values())

    @property
    def standing(self) -> list[Refund]:
        return [refund for refund in self.refunds if refund.stands]

    @property
    def left(self) -> int:
        return self.total - sum(r.amount for r in self.standing if r.currency == self.currency)

    def refund(self, refund_id: str) -> Refund | None:
        return next((refund for refund in self.refunds if refund.id == refund_id), None)


class Shop:
    def __init__(self, scheduler: Scheduler, traits: Traits, orders: list[Order]) -> None:
        self.traits = traits
        self.orders = {order.id: order for order in orders}
        self._scheduler = scheduler
        self._versions = {order.id: [(0, order)] for order in orders}
        self._keys: dict[str, tuple[int, Refund]] = {}
        self._refunds = 0

    def find(self, name: str) -> Order | None:
        if self.traits.ids == "exact":
            return self.orders.get(name)
        return self.orders.get(name.upper().removeprefix("#"))

    def as_it_was(self, order_id: str, seconds_ago: float) -> Order:
        then = self._scheduler.now - seconds_ago * 1000
        return next(order for since, order in reversed(self._versions[order_id]) if since <= then)

    def change(self, order_id: str, **changes: Any) -> None:
        self.orders[order_id] = order = replace(self.orders[order_id], **changes)
        self._versions[order_id].append((self._scheduler.now, order))

    def answered(self, key: str) -> Refund | None:
        """What this key was answered with, for as long as the shop remembers."""
        at, refund = self._keys.get(key, (0, None))
        remembered = self.traits.honours_keys and self._scheduler.now - at <= KEY_LIFETIME_SECONDS * 1000
        return refund if remembered else None

    def pay(self, order_id: str, refund: Refund) -> Refund:
        self._refunds += 1
        refund = replace(refund, id=f"re_{self._refunds}")
        self.change(order_id, refunds=(*self.orders[order_id].refunds, refund))
        if refund.key:
            self._keys[refund.key] = (self._scheduler.now, refund)
        self._scheduler.tell(f"{order_id} gets {described(refund)}")
        return refund

    def settle(self, order_id: str, refund_id: str, state: RefundState) -> None:
        refunds = self.orders[order_id].refunds
        self.change(
            order_id, refunds=tuple(replace(r, state=state) if r.id == refund_id else r for r in refunds)
        )
        self._scheduler.tell(f"{refund_id} is now {state}")

    def shown(self, order: Order) -> Order:
        """What a read can tell of it."""
        refunds = (refund for refund in order.refunds if refund.state != "voided")
        if not self.traits.keeps_references:
            refunds = (replace(refund, key=None, claim=None) for refund in refunds)
        return replace(order, refunds=tuple(refunds))


def described(thing: Order | Refund) -> str:
    if isinstance(thing, Refund):
        claim = f" for {thing.claim.reason} {dict(thing.claim.units) or ''}".rstrip() if thing.claim else ""
        key = f" under {thing.key[:7]}…{thing.key[-2:]}" if thing.key else ""
        return f"{thing.id} {thing.amount} {thing.currency} {thing.state}{claim}{key}"
    lines = " + ".join(f"{line.quantity}×{line.price} {name}" for name, line in thing.lines.items())
    late = (
        f", {(thing.delivered_at - thing.promised_at).total_seconds() / 60:.0f} min late"
        if thing.delivered_at
        else ""
    )
    refunds = "".join(f"; {refund.id} {refund.amount} {refund.state}" for refund in thing.refunds)
    return f"{thing.id} {thing.status}{late}, {lines} + {thing.fee} {thing.currency}{refunds}"
