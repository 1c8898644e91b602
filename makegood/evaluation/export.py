"""Turns a real job into a scenario. It only reads: the job and its book, the order and its delivery."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from makegood.domain.book import Book, Entry, reference_stem
from makegood.domain.deliveries import Delivery, Parcel
from makegood.domain.errors import ActionRefused, MakegoodError
from makegood.domain.escalations import Reason
from makegood.domain.facts import Outcome
from makegood.domain.jobs import Status
from makegood.domain.orders import Claim, ClaimedItem, Customer, Order, OrderLine, PartPayment
from makegood.domain.readings import Concern, Wish
from makegood.domain.statuses import DeliveryStatus, RefundStatus
from makegood.evaluation.scenario import read_scenario, relative
from makegood.evaluation.scenario_text import as_toml
from makegood.evaluation.scrubbing import scrub
from makegood.gateways.errors import ServiceError
from makegood.gateways.shops.connected import ConnectedShop
from makegood.operations.service import Service
from makegood.sandbox.server import Json
from makegood.store.jobs.records import Event, Record
from makegood.store.money.books import Books

WARNING = (
    "Read this before you share it: patterns cannot find every name or address in free text.\n"
    "[expect] holds what the job did, which may not be what it should have done."
)
_ORDER, _CUSTOMER = "A-1001", "c-1"
_SUMS = {
    "discount",
    "tax",
    "tax_included",
    "delivery_fee",
    "delivery_discount",
    "delivery_tax",
    "tip",
    "total_paid",
}
# In metadata, "late" or "2" is no personal detail, and the message needs such words.
_A_TAG = re.compile(r"[a-z_]*|[0-9]{1,3}|.")
# Escalations that the case itself calls for, and that a trial, which has no reviewer, should end in.
_RIGHTLY = {
    Reason.NEEDS_APPROVAL,
    Reason.POSSIBLE_DUPLICATE,
    Reason.EXCEEDS_BALANCE,
    Reason.OVER_DAILY_LIMIT,
    Reason.UNCLEAR_RECORD,
    Reason.SENSITIVE,
    Reason.NEEDS_HUMAN,
    Reason.ORDER_NOT_FOUND,
    Reason.WRONG_CUSTOMER,
    Reason.INVALID_CLAIM,
}


class _Aliases(dict[str, str]):
    """Numbered stand-ins for ids of one kind."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def __missing__(self, real: str) -> str:
        return self.setdefault(real, f"{self._prefix}{len(self) + 1}")


def export(
    service: Service, shop: ConnectedShop, job_id: str, locale: str, remove: Sequence[str] = ()
) -> str:
    """The scenario as TOML. Fields are copied by name, so whatever else the shop sends stays behind.

    `locale` is the workers' default.
    """
    record = service.jobs.get(job_id)
    if not record.status.at_rest or record.dry_run:
        raise ActionRefused(
            f"job {job_id} is {'a dry run' if record.dry_run else record.status}: it has no end"
        )
    if first := record.progress.follow_up_of:
        raise ActionRefused(f"job {job_id} is a follow-up case; export job {first}, which opened it")
    request, order_id, reading = record.request, record.report().order_id, record.progress.reading
    try:
        order = shop.order(order_id) if order_id else None
        delivery = shop.delivery(order) if order else None
    except ServiceError as error:
        raise MakegoodError(f"order {order_id} cannot be read: the {error}") from None
    if order is None and record.progress.order:
        raise MakegoodError(f"the shop no longer has order {order_id}")
    if faults := (*(order.faults if order else ()), *(delivery.faults if delivery else ())):
        raise ActionRefused(f"a scenario cannot hold what is unclear in order {order_id}: {faults[0]}")

    items, refunds = _Aliases("item-"), _Aliases("re_")
    orders = []
    if order:
        book = Books(service.connection).get(order.id).merging(order.refunds, record.report().updated_at)
        orders.append(_order(record, order, delivery, items))
        orders[0]["locale"] = order.locale or locale
        orders[0]["refunds"] = list(_earlier_refunds(record, order, book, items, refunds))
        if order.payments:
            orders[0]["payments"] = _payments(record, order, book)
    stranger = order and request.customer_id and not order.belongs_to(request.customer_id)
    job = request.model_dump(
        mode="json", include={"message", "reason", "amount", "currency", "cost_cap_usd"}, exclude_none=True
    ) | {
        "order_id": request.order_id and _ORDER,
        "customer_id": request.customer_id and ("c-2" if stranger else _CUSTOMER),
        "items": _units(request.items, items) or None,
        "refund_id": request.refund_id and refunds[request.refund_id],
        # Left out where it can be, so that the reading has to find the language again.
        "locale": request.locale if order or (reading and reading.language) else record.progress.locale,
    }
    expect = _expected(record, service.jobs.events(job_id), items)
    expect |= _read(record, expect["ends"])
    wishes = [reading.wants] if reading and reading.wants in (Wish.REPLACEMENT, Wish.CREDIT) else []

    private = [*remove, *_strings_in(request.metadata), job_id, *(_private(order) if order else ())]
    private.append(reading and reading.name)
    known = {words: "[removed]" for words in private if words}
    known |= {name: _CUSTOMER for name in (request.customer_id, order and order.customer_id) if name}
    known |= refunds | {
        name.lstrip("#"): _ORDER for name in (order_id, order and order.id, order and order.number) if name
    }
    if request.message:
        job["message"] = scrub(request.message, known)
    for line in (line for each in orders for line in each["items"]):
        line["name"] = scrub(line["name"], known)
    scenario = {"tags": ["exported", *wishes], "job": job, "expect": expect, "orders": orders}
    read_scenario("exported", scenario)
    return as_toml(scenario, WARNING)


def _order(record: Record, order: Order, delivery: Delivery | None, items: _Aliases) -> Json:
    then, seen = record.accepted_at, record.progress.order
    return {
        "id": _ORDER,
        "customer_id": _CUSTOMER,
        "status": seen.status if seen else order.status,
        "currency": order.currency,
        **({"placed_at": relative(_minutes(order.placed_at, then))} if order.placed_at else {}),
        "payment": {"method": order.payment.method},
        "items": [_line(line, items) for line in order.items],
        **order.model_dump(mode="json", include=_SUMS, exclude_defaults=True),
        "dispute": order.dispute and {"status": order.dispute.status},
        "delivery": delivery and _parcel(delivery, then, items),
    }


def _private(order: Order) -> list[str | None]:
    customer = order.customer or Customer()
    return [customer.name, customer.email, *(payment.id for payment in (order.payment, *order.payments))]


def _line(line: OrderLine, items: _Aliases) -> Json:
    names = {field: items[name] for field, name in (("id", line.id), ("sku", line.sku)) if name}
    return line.model_dump(mode="json", exclude_defaults=True) | names | {"name": line.name}


def _payments(record: Record, order: Order, book: Book) -> list[Json]:
    """As they stood before the job's own refund."""
    own = book.made_by(reference_stem(record.id, order.id))

    def refunded(payment: PartPayment) -> str | None:
        def part_of(entries: Iterable[Entry]) -> Decimal:
            return sum((entry.split.get(payment.id or "", Decimal(0)) for entry in entries), Decimal(0))

        known = part_of(book.live) if payment.refunded is None else payment.refunded
        before = known - part_of(entry for entry in book.live if entry in own)
        return f"{before:f}" if before > 0 else None

    return [
        {"id": f"pay-{n}", "method": one.method, "amount": f"{one.amount:f}", "refunded": refunded(one)}
        for n, one in enumerate(order.payments, 1)
    ]


def _parcel(parcel: Parcel, then: datetime, items: _Aliases) -> Json:
    promised, delivered = parcel.promised_at, parcel.delivered_at
    unknown = parcel.status is DeliveryStatus.UNKNOWN
    shown: Json = {"status": parcel.status_word if unknown else parcel.status.value}
    if parcel.items:
        shown["items"] = [item.model_dump(mode="json") | {"id": items[item.id]} for item in parcel.items]
    if isinstance(parcel, Delivery) and parcel.parcels:
        shown["parcels"] = [_parcel(one, then, items) for one in parcel.parcels]
    if promised:
        shown["promised_at"] = relative(_minutes(promised, then))
    if delivered and then < delivered <= datetime.now(UTC):
        shown["status"] = DeliveryStatus.IN_TRANSIT.value
    elif delivered and promised:
        # Counted from the promise, so that rounding cannot move the delay across a tier.
        shown["delivered_at"] = relative(_minutes(promised, then) + _minutes(delivered, promised))
    elif delivered:
        shown["delivered_at"] = relative(_minutes(delivered, then))
    return shown


def _minutes(moment: datetime, since: datetime) -> int:
    return int((moment - since) / timedelta(minutes=1))


def _earlier_refunds(
    record: Record, order: Order, book: Book, items: _Aliases, refunds: _Aliases
) -> Iterator[Json]:
    """Those that the job saw when it last read the order, less its own."""
    seen = {refund.id: refund for refund in record.progress.order.refunds} if record.progress.order else {}
    for entry in book.without(*book.made_by(reference_stem(record.id, order.id))).entries:
        if refund := seen.get(entry.refund_id or entry.name):
            shown = order.refund(refund.id)
            unknown = shown.status_word if shown and shown.status is RefundStatus.UNKNOWN else None
            yield {
                "id": refunds[refund.id],
                "amount": f"{refund.amount:f}",
                "status": unknown or refund.status.value,
                "currency": shown.currency if shown and shown.currency != order.currency else None,
                "claims": entry.claims and _claims(entry.claims, items),
            }


def _claims(claims: Sequence[Claim], items: _Aliases) -> list[Json]:
    return [
        {"reason": claim.reason} | ({"items": _units(claim.items, items)} if claim.items else {})
        for claim in claims
    ]


def _units(claimed: Sequence[ClaimedItem], items: _Aliases) -> list[Json]:
    return [{"id": items[item.id], "quantity": item.quantity} for item in claimed]


def _expected(record: Record, events: Sequence[Event], items: _Aliases) -> Json:
    progress = record.progress
    expect: Json = {"claims": _claims(progress.claims, items)} if progress.inferred else {}
    first = next((event.detail for event in events if event.type == "escalated"), None)
    if first in _RIGHTLY:
        return {"ends": first} | expect
    if progress.outcome in (None, Outcome.HANDLED_ELSEWHERE) or record.status is Status.CANCELLED:
        raise ActionRefused(
            f"job {record.id} has no outcome that a scenario could expect ({first or record.status})"
        )
    paid = progress.intent and progress.refund
    return {"ends": str(progress.outcome), "paid": f"{paid.amount:f}" if paid else "0"} | expect


def _read(record: Record, ends: str) -> Json:
    """What the reading found, and what came of it before any reviewer acted."""
    progress, case = record.progress, record.report().escalation
    if (reading := progress.reading) is None:
        return {}
    held = ends in (Reason.SENSITIVE, Reason.NEEDS_HUMAN)
    urgent = case.urgent if case and not progress.cleared else ends == Reason.SENSITIVE or None
    return {
        # The investigator may have handed over for a concern that the reading missed.
        "concern": reading.concern
        if held and (reading.concern is not Concern.NONE or urgent is False)
        else None,
        "urgent": urgent if held else None,
        "language": progress.locale,
        "follow_up": None if held or progress.ending else progress.follow_up is not None,
    }


def _strings_in(metadata: Any) -> Iterator[str]:
    """Producers keep names and addresses there, which the customer may repeat."""
    if isinstance(metadata, dict | list):
        for value in metadata.values() if isinstance(metadata, dict) else metadata:
            yield from _strings_in(value)
    elif isinstance(metadata, str) and not _A_TAG.fullmatch(metadata):
        yield metadata
