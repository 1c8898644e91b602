"""A job's view of its order."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from makegood.domain.book import Book
from makegood.domain.deliveries import Delivery
from makegood.domain.escalations import Reason
from makegood.domain.jobs import JobRequest
from makegood.domain.orders import Order, none_if_guest
from makegood.domain.progress import NeedsPerson, OrderSeen
from makegood.domain.readings import reply_locale
from makegood.domain.spellings import is_same_order
from makegood.gateways.errors import ServiceError, unless_refused
from makegood.job import breakers
from makegood.job.calls import Calls
from makegood.job.state import JobState
from makegood.job.thread import ThreadView
from makegood.job.worker import Worker
from makegood.store.money.books import BookChanged


@dataclass(frozen=True)
class Read:
    """The order at one moment, and its book with the order's refunds merged in.

    A step may hand it to the next. Nobody keeps one across a wait, a payment or a call to a model.
    """

    order: Order
    book: Book
    # Asks the shop the first time, since many steps do without.
    delivery: Callable[[], Delivery | None]


class OrderView:
    def __init__(self, worker: Worker, job: JobState, thread: ThreadView, calls: Calls) -> None:
        self._worker = worker
        self._job = job
        self._thread = thread
        self._calls = calls
        # Only ever shown to a reviewer. Nothing is decided on it.
        self.last_seen: Order | None = None
        # Whether two ids that are spelt alike are one order's, as the current read has found out.
        self._same: dict[tuple[str, str], bool] = {}

    def read(self, name: str | None = None) -> Read:
        """The job's own order, as the shop has it now. `name` is for a job that has none yet."""
        return self._current(self._own(name))

    def switch_to(self, name: str) -> Read | None:
        """Make this order of the customer's the job's own.

        None for another's order and for none at all, so that nobody can learn which ids exist.
        """
        try:
            order = self.fetch(name)
        except ServiceError as error:
            if not error.final or error.status == 403:
                raise
            return None
        return self._current(order) if order and _is_own(order, self._thread.claimant) else None

    def fetch(self, name: str) -> Order | None:
        return self._calls.read(breakers.ORDERS, partial(self._worker.shop.order, name))

    def _current(self, order: Order) -> Read:
        """Of an order that was just fetched."""
        self._same.clear()
        read, asked = self._take_up(order), 0
        # Another job may have read the order after we did, and booked a refund that is newer than our read.
        overtaken = bool(read.book.vanished(read.order))
        # And the order may have changed while we asked about other spellings.
        while len(self._same) > asked or overtaken:
            asked, overtaken = len(self._same), False
            read = self._take_up(self._own())
        return read

    def _take_up(self, order: Order) -> Read:
        worker, shop = self._worker, self._worker.shop
        if worker.payments.separate:
            order = self._calls.read(breakers.REFUND_LISTS, partial(worker.payments.with_refunds, order))
        book = self._merged_book(order)
        self.note(order, book)
        self._job.note(order_read_at=self._job.lease.now())
        delivery = partial(shop.delivery, order)
        if shop.delivery_is_separate:
            delivery = partial(self._calls.read, breakers.DELIVERIES, delivery)
        return Read(order, book, cache(delivery))

    def note(self, order: Order, book: Book) -> None:
        """This is what a reviewer will be shown."""
        usual = order.locale or self._worker.settings.locale
        locale = self._job.request.locale or reply_locale(self._job.progress.reading, usual)
        self.last_seen = order
        reply_to = order.email if self._job.request.reply_by else None
        self._job.note(order=OrderSeen.of(order, book), locale=locale, reply_to=reply_to)

    def require_current(self, read: Read) -> None:
        """Raises `BookChanged` if another job has written to the book since."""
        if not self._job.dry_run and self._worker.books.get(read.book.key).version != read.book.version:
            raise BookChanged

    def customers_orders(self) -> list[Order] | None:
        """Newest first. None if the shop cannot say."""
        claimant, shop = self._thread.claimant, self._worker.shop
        customer_id = claimant.customer_id if none_if_guest(claimant.customer_id) else None
        if not (customer_id or claimant.email):
            return None
        ask = partial(shop.orders, customer_id=customer_id, email=None if customer_id else claimant.email)
        try:
            orders = self._calls.read(breakers.ORDERS, ask)
        except ServiceError as error:
            # A shop that predates the list may answer it with anything, and its jobs must go on as they did.
            if not error.final and (claimant.thread or claimant.email):
                raise
            return None
        return None if orders is None else [order for order in orders if _is_own(order, claimant)]

    def _own(self, name: str | None = None) -> Order:
        claimant, seen = self._thread.claimant, self._job.progress.order
        name = seen.id if seen else name or self._job.request.order_id
        assert name
        if (order := self.fetch(name)) is None:
            raise NeedsPerson(Reason.ORDER_NOT_FOUND, f"the shop has no order {name}")
        if not order.may_be_claimed_by(claimant.customer_id):
            raise NeedsPerson(Reason.WRONG_CUSTOMER, f"order {name} is not customer {claimant.customer_id}'s")
        if claimant.email and not order.has_address(claimant.email):
            raise NeedsPerson(
                Reason.WRONG_CUSTOMER, f"order {name} does not have the address {claimant.email}"
            )
        return order

    def _book_of(self, order: Order) -> Book:
        """A shop may find one order under several spellings of its id, and echo the one asked for."""
        progress, books = self._job.progress, self._worker.books
        if progress.intent and progress.order:
            return books.get(progress.order.book)
        own, lookalikes = books.with_lookalikes(order.id)
        for key in () if own.version > 0 else lookalikes:
            if (pair := (order.id, key)) not in self._same:
                other = self.fetch(key)
                self._same[pair] = bool(
                    other and is_same_order(order, other, partial(unless_refused, self.fetch))
                )
            if self._same[pair]:
                return books.get(key)
        return own

    def _merged_book(self, order: Order) -> Book:
        while True:
            book = self._book_of(order)
            merged = book.merging(order.refunds, self._job.lease.now())
            # A lost race means that another job got on, so this loop ends.
            with suppress(BookChanged):
                return merged if self._job.dry_run else self._worker.books.merge(book, merged)


def _is_own(order: Order, claimant: JobRequest) -> bool:
    """Stricter than for an order that a producer names: here the customer's words may have led to it."""
    customer_id = claimant.customer_id if none_if_guest(claimant.customer_id) else None
    fits = (not customer_id or order.belongs_to(customer_id)) and (
        not claimant.email or order.has_address(claimant.email)
    )
    return fits and bool(customer_id or claimant.email)
