"""Orders' books in Redis. Every write names the version that it read, and fails if that is stale."""

import secrets
from collections.abc import Callable
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter

from makegood.domain.base import changed
from makegood.domain.book import Book, Entry, EntryStatus
from makegood.domain.errors import NewerFormat
from makegood.domain.money import to_minor
from makegood.domain.orders import plain_spelling
from makegood.domain.policy import Policy
from makegood.domain.progress import Intent
from makegood.store.fleet.gates import Gate, Passage
from makegood.store.jobs.leases import Change, Lease
from makegood.store.jobs.records import EPOCH
from makegood.store.redis.connection import Connection

CUSTOMER_DAYS = 30
_ENTRIES = TypeAdapter(tuple[Entry, ...])


class Limit(StrEnum):
    CUSTOMER = "customer_limit"
    DAILY = "daily_limit"


class BookChanged(Exception):
    """Another job wrote to the book first. Nothing was written, and the step must start over."""


class Books:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, key: str) -> Book:
        return self.with_lookalikes(key)[0]

    def with_lookalikes(self, key: str) -> tuple[Book, list[str]]:
        """The book, and the keys of any others that could be other spellings of its order's id."""
        word, *found = self._connection.run("read_book", book={"key": key, "spelling": plain_spelling(key)})
        if word == "newer":
            raise NewerFormat("the order's book")
        version, entries, choice, keys = found
        book = Book(
            key=key, version=version, entries=_ENTRIES.validate_json(entries), reviewers_choice=choice or None
        )
        return book, sorted(set(keys) - {key})

    def merge(self, before: Book, after: Book) -> Book:
        """Store what a read added. Raises `BookChanged`."""
        if after == before:
            return before
        after, written = _revised(before, after)
        _unless_stale(self._connection.run("merge_book", book=written)[0])
        return after

    def intend(self, lease: Lease, change: Change, book: Book, entry: Entry, policy: Policy) -> Book | Limit:
        """Save the job's intent and its entry in the book, or neither. Raises `BookChanged`."""
        intent = change.progress.intent
        assert intent
        daily_limit = policy.daily_payout_limit.get(intent.currency)
        after, written = _revised(book, book.adding(entry))
        word = lease.write(
            "intend",
            change,
            book=written,
            daily_limit=None if daily_limit is None else str(to_minor(daily_limit, intent.currency)),
            customer_limit=None if change.progress.approval else policy.max_refunds_per_customer,
            customer_days=CUSTOMER_DAYS,
            **_counted(intent),
        )
        return after if _unless_stale(word) == "ok" else Limit(word)

    def record_sending(self, lease: Lease, change: Change, book: Book, gate: Gate | None) -> Passage:
        """Raises `BookChanged`, and `Shut` while payouts are paused."""
        return Passage(_unless_stale(lease.write("sending", change, book=_as_read(book), gate=gate)))

    def accept(self, lease: Lease, change: Change, book: Book, intent: Intent) -> Book:
        """Save the id that the intent's refund was given, in the job and in the book."""
        return self._insist(lease, "merge_book", change, book, intent.named_in)

    def withdraw(self, lease: Lease, change: Change, key: str, intent: Intent) -> Book:
        """Free the intent's share. What a read has shown stays, unless a reviewer has written it off."""

        def freed(book: Book) -> Book:
            own = (entry for entry in book.live if entry.reference == intent.reference)
            return book.without(*(e for e in own if e.status is EntryStatus.INTENDED or intent.written_off))

        return self._insist(lease, "withdraw", change, self.get(key), freed, **_counted(intent))

    def _insist(
        self, lease: Lease, script: str, change: Change, book: Book, edit: Callable[[Book], Book], **more: Any
    ) -> Book:
        """For a write that holds whatever else the book says. A lost race means that another got on."""
        while True:
            after, written = _revised(book, edit(book))
            if lease.write(script, change, book=written, **more) == "ok":
                return after
            book = self.get(book.key)

    def note_choice(self, key: str, what: str, job_id: str) -> None:
        """From here on, any refund on the order needs an approval."""
        with self._connection.commands() as redis:
            redis.hset(self._connection.key("book", key), "reviewers_choice", f"a {what} in job {job_id}")
        # A new version stops any job that decided on the book as it was, and lists the order's spelling.
        while self._connection.run("merge_book", book=_revised(book := self.get(key), book)[1])[0] == "stale":
            pass

    def was_escalated(self, key: str, difference: str) -> bool:
        """Whether a person has already been given this difference from the provider's records."""
        with self._connection.commands() as redis:
            return bool(redis.hexists(self._connection.key("book", key), f"escalated:{difference}"))

    def note_escalated(self, key: str, difference: str) -> None:
        with self._connection.commands() as redis:
            redis.hset(self._connection.key("book", key), f"escalated:{difference}", 1)


def _unless_stale(word: str) -> str:
    if word == "stale":
        raise BookChanged
    return word


def _counted(intent: Intent) -> dict[str, Any]:
    return {
        "reference": intent.reference,
        "customer": intent.counted_for,
        "currency": intent.currency,
        "amount": str(to_minor(intent.amount, intent.currency)),
        "day": (intent.saved_at - EPOCH).days,
    }


def _as_read(book: Book) -> dict[str, str]:
    return {"key": book.key, "spelling": plain_spelling(book.key), "version": str(book.version)}


def _revised(before: Book, after: Book) -> tuple[Book, dict[str, str]]:
    # Random, since a counter could roll back in a failover and then name two different books.
    after = changed(after, version=1 + secrets.randbits(48))
    entries = _ENTRIES.dump_json(after.entries, exclude_defaults=True).decode()
    return after, _as_read(before) | {"next_version": str(after.version), "entries": entries}
