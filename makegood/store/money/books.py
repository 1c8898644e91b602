"""Orders' books in Redis. Every write names the version that it read, and fails if that is stale."""

import secrets
from collections.abc import Callable
from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter

from makegood.domain.base import changed
from makegood.domain.book import Book, Entry, EntryStatus
from makegood.domain.errors import NewerFormat
from makegood.domain.money import to_minor
from makegood.domain.orders import Order
from makegood.domain.policy import Policy
from makegood.store.jobs.leases import Lease
from makegood.store.jobs.progress import Intent, OrderSeen, Progress
from makegood.store.jobs.records import EPOCH, FORMAT, NewEvent, event
from makegood.store.redis.connection import Connection

CUSTOMER_DAYS = 30
_ENTRIES = TypeAdapter(tuple[Entry, ...])

Change = Callable[[Book], Book]


class Objection(StrEnum):
    STALE = "stale"
    CUSTOMER_LIMIT = "customer_limit"
    DAILY_LIMIT = "daily_limit"


class BookChanged(Exception):
    """Nothing was written."""


class Books:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._seen_a_reference = False

    def get(self, order_id: str) -> Book:
        with self._connection.commands() as redis:
            format_, version, entries = redis.hmget(
                self._connection.key("book", order_id), "format", "version", "entries"
            )
        if int(format_ or 0) > FORMAT:
            raise NewerFormat("the order's book")
        return Book(version=int(version or 0), entries=_ENTRIES.validate_json(entries or "[]"))

    def update(self, order_id: str, change: Change, known: Book | None = None) -> Book:
        """`known` is the book as last seen, which saves a read unless it has changed since."""
        book, _ = self._update(
            order_id, change, known, lambda fields: self._connection.run("merge_book", **fields)[0]
        )
        return book

    def update_and_save(
        self, lease: Lease, progress: Progress, event: NewEvent, order_id: str, change: Change, known: Book
    ) -> Book:
        """Like `update`. `progress` is saved in the same step, or staged if the book needs no change."""
        book, written = self._update(
            order_id, change, known, lambda fields: lease.write("merge_book", progress, event=event, **fields)
        )
        if not written:
            lease.stage(progress, event)
        return book

    def _update(
        self, order_id: str, change: Change, known: Book | None, write: Callable[[dict[str, Any]], str]
    ) -> tuple[Book, bool]:
        """The book, and whether it had to be written."""
        # A lost race means that another writer got on, so this loop ends.
        while True:
            before = known or self.get(order_id)
            if (after := change(before)) != before:
                after = _revised(after)
                if write(_written(order_id, before, after)) == "ok":
                    return after, True
            elif known is None:
                return before, False
            known = None

    def shop_keeps_references(self) -> bool:
        with self._connection.commands() as redis:
            return bool(redis.hexists(self._connection.key("fleet"), "references"))

    def note_reference_kept(self) -> None:
        if not self._seen_a_reference:
            with self._connection.commands() as redis:
                redis.hset(self._connection.key("fleet"), "references", 1)
            self._seen_a_reference = True

    def was_escalated(self, order_id: str, mark: str) -> bool:
        """Whether a person has already been given this difference from the provider's records."""
        with self._connection.commands() as redis:
            return bool(redis.hexists(self._connection.key("book", order_id), f"escalated:{mark}"))

    def note_escalated(self, order_id: str, mark: str) -> None:
        with self._connection.commands() as redis:
            redis.hset(self._connection.key("book", order_id), f"escalated:{mark}", 1)

    def intend(
        self, lease: Lease, progress: Progress, order: Order, book: Book, policy: Policy
    ) -> Book | Objection:
        """Save `progress` with its intent, and the intent's entry in the book, or neither.

        Returns the new book, or why not.
        """
        intent = progress.intent
        assert intent
        entry = Entry(
            amount=intent.amount,
            status=EntryStatus.INTENDED,
            reference=intent.reference,
            claims=intent.claims,
            noted_at=intent.saved_at,
        )
        daily_limit = policy.daily_payout_limit.get(order.currency)
        after = _revised(book.adding(entry))
        answer = lease.write(
            "intend",
            progress,
            event=event(
                "intent",
                f"{intent.amount:f} {intent.currency} under {intent.reference}",
                progress.approval.by if progress.approval else None,
            ),
            total_paid=str(order.minor(order.total_paid)),
            committed=str(sum(order.minor(other.amount) for other in book.live)),
            daily_limit=None if daily_limit is None else str(order.minor(daily_limit)),
            customer_limit=None if progress.approval else policy.max_refunds_per_customer,
            customer_days=CUSTOMER_DAYS,
            **_counted(intent, order.customer_id or ""),
            **_written(order.id, book, after),
        )
        return after if answer == "ok" else Objection(answer)

    def note_sending(
        self, lease: Lease, progress: Progress, order: Order, book: Book, gate: str | None
    ) -> None:
        """Raises `BookChanged`, `Shut` while payouts are paused, and `Troubled` if that gate is."""
        assert progress.intent
        sent = event("refund_sent", progress.intent.reference)
        seen = str(book.version)
        if lease.write("sending", progress, event=sent, order=order.id, version=seen, gate=gate) != "ok":
            raise BookChanged

    def withdraw(self, lease: Lease, progress: Progress, order: OrderSeen, intent: Intent, why: str) -> None:
        """Save `progress`, and free the intent's share.

        What a read has shown stays in the book, unless a reviewer has written it off.
        """
        answer = None
        while answer != "ok":
            book = self.get(order.id)
            own = [entry for entry in book.live if entry.reference == intent.reference]
            unseen = [entry for entry in own if entry.status is EntryStatus.INTENDED or intent.written_off]
            answer = lease.write(
                "withdraw",
                progress,
                event=event("intent_withdrawn", why),
                **_counted(intent, order.customer_id),
                **_written(order.id, book, _revised(book.without(*unseen))),
            )


def _day(when: datetime) -> int:
    return (when - EPOCH).days


def _counted(intent: Intent, customer_id: str) -> dict[str, Any]:
    return {
        "reference": intent.reference,
        "customer": customer_id,
        "currency": intent.currency,
        "amount": str(to_minor(intent.amount, intent.currency)),
        "day": _day(intent.saved_at),
    }


def _revised(book: Book) -> Book:
    # Random, since a counter could roll back in a failover and then name two different books.
    return changed(book, version=1 + secrets.randbits(48))


def _written(order_id: str, before: Book, after: Book) -> dict[str, Any]:
    return {
        "order": order_id,
        "version": str(before.version),
        "next_version": str(after.version),
        "entries": _ENTRIES.dump_json(after.entries, exclude_defaults=True).decode(),
    }
