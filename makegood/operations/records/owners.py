"""Finding every job of one customer, those that name only an order too."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from makegood.domain.orders import guest_key, none_if_guest
from makegood.gateways.errors import ServiceError
from makegood.operations.service import Service
from makegood.store.jobs.audit import Trail
from makegood.store.jobs.records import Record

# Answers with the id of an order's customer, or None if there is no such order.
AskShop = Callable[[str], str | None]


@dataclass(frozen=True)
class _Names:
    """`verified` is the order's customer as a worker saw it at the shop; `stated` is the producer's word."""

    order: str | None
    thread: str | None
    stated: str | None
    verified: str | None
    # The digests of the addresses that the job holds.
    addresses: frozenset[str]

    @property
    def writer(self) -> frozenset[str]:
        """Whoever wrote about another's order, the words are the writer's."""
        return frozenset(filter(None, (self.stated or self.verified, *self.addresses)))


def _names(record: Record) -> _Names:
    # Plain JSON, since this reads every job, and must read those in a newer format too.
    request, progress = (json.loads(record.fields.get(part, "{}")) for part in ("request", "progress"))
    seen = progress.get("order") or {}
    return _Names(
        seen.get("id") or request.get("order_id"),
        record.thread,
        request.get("customer_id") if none_if_guest(request.get("customer_id")) else None,
        seen.get("customer_id") or seen.get("guest"),
        frozenset(map(guest_key, filter(None, (request.get("email"), progress.get("reply_to"))))),
    )


@dataclass(frozen=True)
class Belongings:
    """`unknown` are jobs that name only an order whose customer nobody could tell."""

    customer: str
    ids: frozenset[str]
    orders: frozenset[str]
    threads: frozenset[str]
    jobs: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()

    def include(self, record: Record) -> bool:
        return self.has(_names(record))

    def has(self, names: _Names) -> bool:
        if names.writer:
            return not names.writer.isdisjoint(self.ids)
        return names.order in self.orders or names.thread in self.threads


def belongings(
    service: Service, customer: str, orders: Iterable[str] = (), ask_shop: AskShop | None = None
) -> Belongings:
    """Reads every job: the indexes know an order's customer only once a worker has finished a run."""
    jobs: dict[str, _Names] = {}
    # Jobs that still have text, and name only an order.
    nameless: dict[str, str] = {}
    for ids in Trail(service.connection).every_job():
        for record in service.jobs.many(ids):
            jobs[record.id] = names = _names(record)
            if names.order and not (names.writer or record.stripped):
                nameless[record.id] = names.order

    verified = {one.order: one.verified for one in jobs.values() if one.order and one.verified}
    verified |= dict.fromkeys(orders, customer)
    if ask_shop:
        verified |= _asked(ask_shop, (order for order in nameless.values() if order not in verified))
    owners = {one.order: one.stated for one in jobs.values() if one.order and one.stated} | verified

    own = _ids_of(customer, jobs.values())
    found = Belongings(
        customer=customer,
        ids=own,
        orders=frozenset(order for order, owner in owners.items() if owner in own),
        threads=frozenset(one.thread for one in jobs.values() if one.thread and one.writer & own),
    )
    return replace(
        found,
        jobs=tuple(job_id for job_id, names in jobs.items() if found.has(names)),
        unknown=tuple(j for j, order in nameless.items() if order not in owners and not found.has(jobs[j])),
    )


def _ids_of(customer: str, jobs: Iterable[_Names]) -> frozenset[str]:
    """An address is stored as its digest. A job that found its order ties an address to the customer's id."""
    named = frozenset((customer, guest_key(customer)))
    tied = ({one.verified, *one.writer} for one in jobs if one.verified)
    return named.union(*(ids for ids in tied if ids & named))


def _asked(ask_shop: AskShop, orders: Iterable[str]) -> dict[str, str]:
    owners = {}
    for order in dict.fromkeys(orders):
        try:
            if owner := ask_shop(order):
                owners[order] = owner
        except ServiceError as error:
            if not error.final:
                # The shop is down, and each further order would wait for its own timeout.
                break
    return owners
