"""One worker's run of one job: its progress, and its view of the order."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

from makegood.domain.base import changed, digest
from makegood.domain.book import Book
from makegood.domain.cost import LARGEST_CAP_USD
from makegood.domain.escalations import Reason
from makegood.domain.jobs import Refund
from makegood.domain.money import exact, from_minor
from makegood.domain.orders import Delivery, Order
from makegood.domain.statuses import RefundStatus
from makegood.job import breakers
from makegood.job.exits import Escalate, HandBack
from makegood.job.worker import Worker
from makegood.loop.stop import StopPolicy
from makegood.store.fleet.gates import Troubled
from makegood.store.jobs.leases import Glance, Lease
from makegood.store.jobs.progress import OrderSeen, Progress
from makegood.store.jobs.records import NewEvent

A = TypeVar("A")
T = TypeVar("T")

# Steps that follow each other at once share a read, of the order or of Redis.
_FRESH_SECONDS = 1


@dataclass
class _Read:
    order: Order
    book: Book
    at: float


class Run:
    def __init__(self, worker: Worker, lease: Lease) -> None:
        self.worker = worker
        self.settings = worker.settings
        self.config = worker.config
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

    @cached_property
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

    def save(self, event: NewEvent | None = None, **changes: Any) -> None:
        """Change the progress, and have it in Redis before the next call to an outside service."""
        self.note(**changes)
        self.lease.stage(self.progress, event)

    @property
    def glance(self) -> Glance:
        return self.lease.glance if self.lease.seconds_held < _FRESH_SECONDS else Glance()

    @contextmanager
    def spending(self, gate: str, write: Callable[[str | None], T]) -> Iterator[T]:
        """Around a call that costs money, after the write that must precede it. May raise `Shut` instead.

        The write checks the gate as well, so `admit` is asked only when the gate has failures on record.
        """
        try:
            written = write(gate)
        except Troubled:
            self.lease.flush()
        else:
            with self.worker.breakers.through(gate, known_open=True):
                yield written
            return
        with self.worker.breakers.through(gate, known_open=False):
            yield write(None)

    def checkpoint(self) -> None:
        if self.worker.draining.is_set():
            raise HandBack

    def look(self) -> tuple[Order, Book]:
        """The job's order as the shop has it now, and its book with the order's refunds merged in."""
        if self._read and self.lease.seconds_held - self._read.at < _FRESH_SECONDS and not self.dry_run:
            return self._read.order, self._read.book
        assert self.order_id
        found = self.fetch(self.order_id)
        if found is None:
            raise Escalate(Reason.ORDER_NOT_FOUND, f"the shop has no order {self.order_id}")
        if self.request.customer_id not in (None, found.customer_id):
            detail = f"order {self.order_id} is not customer {self.request.customer_id}'s"
            raise Escalate(Reason.WRONG_CUSTOMER, detail)
        return self.take_up(found)

    def fetch(self, order_id: str) -> Order | None:
        return self._ask(breakers.ORDERS, self.worker.shop.order, order_id)

    def take_up(self, order: Order) -> tuple[Order, Book]:
        """Make an order that was just fetched the job's own."""
        if self.worker.payments.separate:
            order = self._ask(breakers.REFUND_LISTS, self.worker.payments.with_refunds, order)
        return self.adopt(order)

    def adopt(self, order: Order) -> tuple[Order, Book]:
        """Like `take_up`, for an order that has the provider's refunds on it already."""
        at, books, now = self.lease.seconds_held, self.worker.books, self.lease.now()
        known = self._read.book if self._read and self._read.order.id == order.id else None
        if order.id == self.glance.unbooked_order and not (order.refunds or (known and known.version)):
            # Another job may have begun a book since. Every decision is held against the stored one.
            book = Book()
        elif self.dry_run:
            book = books.get(order.id).merging(order.refunds, now)
        else:
            book = books.update(order.id, lambda book: book.merging(order.refunds, now), known)
        self._read = _Read(order, book, at)
        self.recount(book)
        return order, book

    def look_away(self) -> None:
        """The order may change from here on, so the next look reads it again."""
        if self._read:
            self._read.at = -math.inf

    def book_has_changed(self) -> bool:
        """Whether another job has written to the book since this run took it in. It then takes it in anew."""
        if self._read is None or self.dry_run:
            return False
        book = self.worker.books.get(self._read.order.id)
        if is_new := book.version != self._read.book.version:
            self.recount(book)
        return is_new

    def delivery(self, order: Order) -> Delivery | None:
        return self._ask(breakers.DELIVERIES, self.worker.shop.delivery, order)

    def _ask(self, gate: str, read: Callable[[A], T], about: A) -> T:
        self.lease.flush()
        with self.worker.breakers.through(gate, known_open=self.glance.calm):
            return read(about)

    def recount(self, book: Book | None = None) -> None:
        """Take in the book as just written, or read it again. A reviewer is shown what this notes."""
        if self._read is None:
            return
        order = self._read.order
        self._read.book = book = book or self.worker.books.get(order.id)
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
            customer_id=order.customer_id or "",
            status=order.status,
            currency=order.currency,
            total_paid=exact(order.total_paid, order.currency),
            left=from_minor(book.left(order), order.currency),
            refunds=refunds,
            seal=book.seal(order),
        )
        self.note(order=seen, locale=self.request.locale or order.locale or self.settings.locale)
