"""One worker's run of one job: its progress, and its view of the order."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from makegood.domain.base import changed, digest
from makegood.domain.book import Book
from makegood.domain.cost import LARGEST_CAP_USD
from makegood.domain.escalations import Reason
from makegood.domain.jobs import Refund
from makegood.domain.money import exact, from_minor
from makegood.domain.orders import Delivery, Order, RefundStatus
from makegood.job import breakers
from makegood.job.exits import Escalate, HandBack
from makegood.job.runtime import Runtime
from makegood.loop.stop import StopPolicy
from makegood.store.leases import Lease
from makegood.store.progress import OrderSeen, Progress

# Steps that follow each other at once share a read of the order.
_FRESH_SECONDS = 1


@dataclass
class _Read:
    order: Order
    at: float


class Run:
    def __init__(self, runtime: Runtime, lease: Lease) -> None:
        self.runtime = runtime
        self.settings = runtime.settings
        self.config = runtime.config
        self.lease = lease
        self.request = lease.record.request
        self.progress = lease.record.progress
        self.dry_run = lease.record.dry_run
        self._read: _Read | None = None
        if self.progress.locale is None:
            self.note(locale=self.request.locale or self.settings.locale)

    @property
    def order_id(self) -> str | None:
        return self.progress.order.id if self.progress.order else self.request.order_id

    @property
    def stop_policy(self) -> StopPolicy:
        settings, allowance = self.settings, self.progress.allowance
        asked = LARGEST_CAP_USD if self.request.cost_cap_usd is None else self.request.cost_cap_usd
        return StopPolicy(
            max_steps=settings.max_steps,
            max_rounds=settings.max_rounds,
            cost_cap_usd=allowance.cost_cap_usd or min(settings.cost_cap_usd, asked),
            max_tokens=settings.token_cap + allowance.tokens,
            max_seconds=settings.max_run_seconds,
        )

    def is_sampled(self, part: Literal["payouts", "messages"]) -> bool:
        """Whether a person reviews this part of the job. A job's id decides, so every worker agrees."""
        settings = self.settings
        drawn = int(digest("review", self.request.id), 16) % 100 < settings.review_percent
        return drawn and settings.review in (part, "both") and not self.dry_run

    def next(self, **changes: Any) -> Progress:
        """The progress with these changes. A new step gets its retries and its patience back."""
        if (step := changes.get("step")) and step.is_after(self.progress.furthest):
            changes |= {"furthest": step, "retries": 0, "strikes": 0, "waits": 0, "waiting_since": None}
        return changed(self.progress, **changes)

    def note(self, **changes: Any) -> None:
        """Change the progress in memory. The next write takes it along."""
        self.progress = self.next(**changes)

    def save(self, event: dict[str, str] | None = None, **changes: Any) -> None:
        self.note(**changes)
        self.lease.save(self.progress, event)

    def checkpoint(self) -> None:
        if self.runtime.draining.is_set():
            raise HandBack

    def look(self) -> tuple[Order, Book]:
        """The job's order as the shop has it now, and its book with the order's refunds merged in."""
        if self._read and self.lease.seconds_held - self._read.at < _FRESH_SECONDS and not self.dry_run:
            order = self._read.order
            return order, self._seen(order, self.runtime.books.get(order.id))
        assert self.order_id
        found = self.fetch(self.order_id)
        if found is None:
            raise Escalate(Reason.ORDER_NOT_FOUND, f"the shop has no order {self.order_id}")
        if self.request.customer_id not in (None, found.customer_id):
            detail = f"order {self.order_id} is not customer {self.request.customer_id}'s"
            raise Escalate(Reason.WRONG_CUSTOMER, detail)
        return self.take_up(found)

    def fetch(self, order_id: str) -> Order | None:
        with self.runtime.breakers.through(breakers.ORDERS):
            return self.runtime.shop.order(order_id)

    def take_up(self, order: Order) -> tuple[Order, Book]:
        """Make an order that was just fetched the job's own."""
        if self.runtime.payments.separate:
            with self.runtime.breakers.through(breakers.REFUND_LISTS):
                order = self.runtime.payments.with_refunds(order)
        return self.adopt(order)

    def adopt(self, order: Order) -> tuple[Order, Book]:
        """Like `take_up`, for an order that has the provider's refunds on it already."""
        self._read = _Read(order, self.lease.seconds_held)
        books, now = self.runtime.books, self.lease.now()
        if self.dry_run:
            return order, self._seen(order, books.get(order.id).merging(order.refunds, now))
        return order, self._seen(order, books.update(order.id, lambda book: book.merging(order.refunds, now)))

    def look_away(self) -> None:
        """The order may change from here on, so the next look reads it again."""
        if self._read:
            self._read.at = -math.inf

    def recount(self) -> None:
        """Bring what a reviewer will be shown in line with the book, without asking the shop."""
        if self._read:
            self._seen(self._read.order, self.runtime.books.get(self._read.order.id))

    def delivery(self, order: Order) -> Delivery | None:
        with self.runtime.breakers.through(breakers.DELIVERIES):
            return self.runtime.shop.delivery(order.id)

    def _seen(self, order: Order, book: Book) -> Book:
        refunds = tuple(
            Refund(
                id=entry.refund_id or entry.name,
                amount=exact(entry.amount, order.currency),
                currency=order.currency,
                status=RefundStatus.PENDING if entry.is_open else RefundStatus.SUCCEEDED,
            )
            for entry in book.live
        )
        seen = OrderSeen(
            id=order.id,
            customer_id=order.customer_id,
            status=order.status,
            currency=order.currency,
            total_paid=exact(order.total_paid, order.currency),
            left=from_minor(book.left(order), order.currency),
            refunds=refunds,
            seal=book.seal(order),
        )
        self.note(order=seen, locale=self.request.locale or order.locale or self.settings.locale)
        return book
