"""The doctor's view of one order under the policy: what each item is worth, and what is in doubt."""

from collections.abc import Iterator
from datetime import UTC, datetime

from makegood.domain.bill import Bill
from makegood.domain.book import Book
from makegood.domain.decisions import Situation
from makegood.domain.deliveries import Delivery
from makegood.domain.orders import Order
from makegood.domain.policy import ItemsRule, Policy
from makegood.domain.rules import doubts
from makegood.domain.rules.parts import Worksheet
from makegood.domain.rules.split import split_refund
from makegood.domain.statuses import UNKNOWN_WORD
from makegood.operations.doctor.checks import Area, Check

ORDER = Area("order")
_CORRECT = "Correct the shop's record; docs/connectors.md explains each field."


def check_prices(order: Order) -> Iterator[Check]:
    """As paid, before any fee that a reason keeps."""
    bill = Bill(order)
    for key, item in bill.items.items():
        line, paid = f"{item.units} × {item.name} ({', '.join(filter(None, key))})", bill.show(item.paid)
        if key not in bill.index.units or item.paid < 0:
            yield ORDER.ok(f"{item.name or 'a line with no id'} counts as {paid}, and cannot be claimed")
        elif prices := bill.price_range([key]):
            least, most = map(bill.show, prices)
            detail = f"{line} would be refunded at {paid}; as they cost from {least} to {most}"
            yield ORDER.warning(f"{detail}, a claim on some goes to a person", "Give each line its own id.")
        else:
            each = f" ({bill.show(bill.shares({key: 1}, {}).paid)} for one)" if item.units > 1 else ""
            yield ORDER.ok(f"{line} would be refunded at {paid}{each}")
    if bill.delivery:
        yield ORDER.ok(f"the delivery would be refunded at {bill.show(bill.delivery)}")


def check_doubts(order: Order, delivery: Delivery | None, policy: Policy) -> Iterator[Check]:
    now = datetime.now(UTC)
    book = Book().merging(order.refunds, now)
    situation = Situation(order=order, delivery=delivery, book=book, claims=(), accepted_at=now, now=now)
    sheet = Worksheet(situation, policy)

    unreadable = [*order.faults, *(delivery.faults if delivery else ())]
    for fault in unreadable:
        yield ORDER.failure(f"{fault}, so claims go to a person", _CORRECT)
    of_sums = list(doubts.sum_doubts(sheet))
    for doubt in (
        *doubts.order_doubts(sheet),
        *doubts.unknown_refunds(sheet).values(),
        *doubts.currency_doubts(sheet),
        *of_sums,
        *doubts.parcel_doubts(sheet),
        *sheet.tracking.time_doubts,
        split_refund(0, sheet).doubt,
    ):
        if doubt and doubt not in unreadable:
            yield ORDER.warning(f"{doubt}; claims that depend on this go to a person", _mend(doubt))
    if order.items and sheet.bill.surplus and not of_sums:
        detail = f"total_paid is {sheet.bill.show(sheet.bill.surplus)} more than its parts, taken as a tip"
        yield ORDER.warning(detail, "Have the shop send tip; if it is tax, items are refunded without it.")

    rules = [rule for rule in policy.offered.values() if isinstance(rule, ItemsRule)]
    parcels, stages = sheet.tracking.parcels, sheet.stages
    arrived = parcels and all(parcel.arrived for parcel in parcels) and not sheet.tracking.itemised
    if arrived and rules and stages.is_known and not any(r.covers(s) for r in rules for s in stages.of_order):
        detail = f"it has arrived, but its status is {order.status}, so claims on its items are declined"
        yield ORDER.warning(detail, "Map the word in [statuses.order], or add it to order_states.")


def _mend(doubt: str) -> str:
    if UNKNOWN_WORD in doubt:
        return "Say what the word means under [statuses] in policy.toml."
    if "refund_to" in doubt:
        return "List the methods to refund as refund_to in policy.toml."
    return "Settle the dispute first." if doubt.startswith("dispute") else _CORRECT
