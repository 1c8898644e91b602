"""Checks that make small, real refunds."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from uuid import uuid4

from makegood.domain.money import exact, show
from makegood.domain.orders import Claim, ClaimedItem, Order, ShopRefund
from makegood.domain.statuses import RefundStatus
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.shops.connected import ConnectedShop
from makegood.operations.doctor.checks import Area, Check

# A whole unit can be paid in every currency.
_AMOUNT = Decimal(1)
_AT_ONCE = 4
# Enough for every send to be paid, so that the shop's own limit cannot hide a duplicate.
_NEEDED = 10 * _AMOUNT
_STANDING = (RefundStatus.SUCCEEDED, RefundStatus.PENDING)
_AS_PAID = {"currency", "total_paid", "items", "payments", "discount", "tax", "delivery_fee", "tip"}
_NO_KEYS = "the shop is not said to honour idempotency keys"
_HONOUR_KEYS = "Pay once per key. If the shop cannot, set MAKEGOOD_SHOP_IDEMPOTENT=false."


class TrialRefunds:
    """The other checks build on `first`, and run only once it has passed."""

    def __init__(self, shop: ConnectedShop, order: Order, wait_seconds: float) -> None:
        self._shop = shop
        self._before = order
        self._wait_seconds = wait_seconds
        self._amount = exact(_AMOUNT, order.currency)
        self._key = _new_key()
        items = [ClaimedItem(id=line.id) for line in order.items if line.id and line.units]
        self._claims = (Claim(reason="conformance", items=tuple(items[:1])),)
        left = {part.id: part.amount - (part.refunded or 0) for part in order.payments if part.id}
        self._split = {max(left, key=left.__getitem__): self._amount} if len(left) > 1 else {}
        refunded = sum(refund.amount for refund in order.refunds if refund.status is not RefundStatus.FAILED)
        self._left = min([order.total_paid - refunded, *(left[part] for part in self._split)])

    def first(self, area: Area) -> Check:
        currency = self._before.currency
        asked = show(self._amount, currency)
        if self._left < _NEEDED:
            mend = f"Name an order with at least {show(_NEEDED, currency)} left."
            return area.failure("too little is left on the order to try refunds", mend)
        self._made = self._send(self._before, self._key)
        self._after = self._read_until_shown(self._made)
        if not (shown := self._after.refund(self._made.id)):
            mend = "List every refund on the order, under the id that refund() returned."
            return area.failure(f"the order does not show the refund {self._made.id}", mend)
        for refund in (self._made, shown):
            if (refund.amount, refund.currency or currency) != (self._amount, currency):
                detail = f"{asked} was asked for, not {refund.amount} {refund.currency or currency}"
                return area.failure(detail, "Amounts are in major units of the order's currency.")
            if refund.status not in _STANDING:
                return area.failure(f"the refund is {refund.status}", "Map it to pending or succeeded.")
        if (count := _new_refunds(self._before, self._after)) != 1:
            return area.failure(f"one call made {count} refunds", "Show one refund for each call.")
        return area.ok(f"{asked} is refunded, and the order shows it as {shown.id}")

    def unchanged(self, area: Area) -> Check:
        expected = self._before.model_dump(include=_AS_PAID)
        for payment in expected["payments"]:
            if payment["refunded"] is not None:
                payment["refunded"] += self._split.get(payment["id"], 0 if self._split else self._amount)
        after = self._after.model_dump(include=_AS_PAID)
        if changes := [name for name in expected if after[name] != expected[name]]:
            mend = "Give these as they were paid. Only a payment's `refunded` follows its refunds."
            return area.failure(f"after the refund, {', '.join(changes)} is not as expected", mend)
        return area.ok("the total, the lines and the payments are still as they were paid")

    def reference(self, area: Area) -> Check:
        if self._shop.keeps_references is False:
            return area.skipped("the connector says that refunds keep no reference")
        shown = self._after.refund(self._made.id)
        if not shown or shown.reference != self._key:
            report = area.failure if self._shop.keeps_references else area.warning
            mend = "Keep the key as `reference`: by it a job finds its own refund after a lost reply."
            return report("the refund does not show its key as its reference", mend)
        if shown.claims != self._claims:
            # A refund with no claims is only doubted. One with other claims misleads.
            report = area.failure if self._shop.keeps_references or shown.claims else area.warning
            mend = "Keep `claims` as they are sent: they tell a repeated claim from a new one."
            return report("the refund does not show its claims", mend)
        return area.ok("the refund keeps its reference and its claims")

    def same_key(self, area: Area) -> Check:
        if not self._shop.key_lifetime_seconds:
            return area.skipped(_NO_KEYS)
        # A job reads the order again before it sends again.
        again = self._send(self._after, self._key)
        if again.id != self._made.id or _new_refunds(self._after, self._read()):
            return area.failure("the same key made another refund", _HONOUR_KEYS)
        return area.ok("the same key gives the same refund, and pays nothing")

    def new_key(self, area: Area) -> Check:
        before = self._read()
        made = self._send(before, _new_key())
        if before.refund(made.id) or _new_refunds(before, self._read_until_shown(made)) != 1:
            mend = "Tell refunds apart by their key, not by their amount or their order."
            return area.failure("a new key for the same amount did not make one new refund", mend)
        return area.ok("a new key for the same amount makes a new refund")

    def concurrent(self, area: Area) -> Check:
        if not self._shop.key_lifetime_seconds:
            return area.skipped(_NO_KEYS)
        before, key, start = self._read(), _new_key(), threading.Barrier(_AT_ONCE)

        def send(_: int) -> None:
            start.wait()
            # A shop may turn a key away while it is in use.
            with suppress(ServiceError):
                self._send(before, key)

        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(send, range(_AT_ONCE)))
        made = self._send(self._read(), key)
        if (count := _new_refunds(before, self._read_until_shown(made))) != 1:
            return area.failure(
                f"one key, sent {_AT_ONCE} times at once and then again, made {count} refunds", _HONOUR_KEYS
            )
        return area.ok(f"one key, sent {_AT_ONCE} times at once, pays once")

    def _send(self, order: Order, key: str) -> ShopRefund:
        return self._shop.refund(order, key=key, amount=self._amount, claims=self._claims, split=self._split)

    def _read(self) -> Order:
        if (order := self._shop.order(self._before.id)) is None:
            raise ServiceError(Upstream.SHOP, "no longer has the order", final=True)
        return order

    def _read_until_shown(self, refund: ShopRefund) -> Order:
        deadline = time.monotonic() + self._wait_seconds
        while not (order := self._read()).refund(refund.id) and time.monotonic() < deadline:
            time.sleep(0.5)
        return order


def _new_key() -> str:
    return f"conformance_{uuid4().hex}"


def _new_refunds(before: Order, after: Order) -> int:
    return sum(not before.refund(refund.id) for refund in after.refunds)
