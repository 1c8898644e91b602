"""Finding every job of one customer, those that name only an order too."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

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
    stated: str | None
    verified: str | None


def _ids_of(customer: str) -> tuple[str, str]:
    """A guest is named by their address, and stored under a digest of it."""
    return customer, guest_key(customer)


def _names(record: Record) -> _Names:
    # Plain JSON, since this reads every job, and must read those in a newer format too.
    request = json.loads(record.fields["request"])
    seen = json.loads(record.fields.get("progress", "{}")).get("order") or {}
    return _Names(
        seen.get("id") or request.get("order_id"),
        request.get("customer_id") if none_if_guest(request.get("customer_id")) else None,
        seen.get("customer_id") or seen.get("guest"),
    )


@dataclass(frozen=True)
class Belongings:
    """`unknown` are jobs that name only an order whose customer nobody could tell."""

    customer: str
    orders: frozenset[str]
    jobs: tuple[str, ...]
    unknown: tuple[str, ...]

    def include(self, record: Record) -> bool:
        names = _names(record)
        # Whoever wrote about another's order, the words are the writer's.
        named = names.stated or names.verified
        return named in _ids_of(self.customer) if named else names.order in self.orders


def belongings(
    service: Service, customer: str, orders: Iterable[str] = (), ask_shop: AskShop | None = None
) -> Belongings:
    """Reads every job: the indexes know an order's customer only once a worker has finished a run."""
    own = _ids_of(customer)
    jobs: list[str] = []
    nameless: list[tuple[str, str, bool]] = []
    verified: dict[str, str | None] = {}
    stated: dict[str, str] = {}
    for ids in Trail(service.connection).every_job():
        for record in service.jobs.many(ids):
            names = _names(record)
            if (names.stated or names.verified) in own:
                jobs.append(record.id)
            if names.order and names.verified:
                verified[names.order] = names.verified
            elif names.order and names.stated:
                stated[names.order] = names.stated
            elif names.order:
                nameless.append((record.id, names.order, record.stripped))

    verified |= dict.fromkeys(orders, customer)
    with_text = [(job_id, order) for job_id, order, stripped in nameless if not stripped]
    for _, order in with_text:
        if ask_shop and order not in verified:
            try:
                verified[order] = ask_shop(order)
            except ServiceError as error:
                if not error.final:
                    # The shop is down, and each further order would wait for its own timeout.
                    break
    owners = stated | {order: owner for order, owner in verified.items() if owner}
    return Belongings(
        customer=customer,
        orders=frozenset(order for order, owner in owners.items() if owner in own),
        jobs=(*jobs, *(job_id for job_id, order, _ in nameless if owners.get(order) in own)),
        unknown=tuple(job_id for job_id, order in with_text if order not in owners),
    )
