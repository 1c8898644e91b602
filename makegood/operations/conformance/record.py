"""Checks that a job could act on the order as it is read. The doubts are those that a decision would have."""

from datetime import UTC, datetime

from makegood.domain.base import changed
from makegood.domain.book import Book
from makegood.domain.decisions import Situation
from makegood.domain.orders import Order
from makegood.domain.policy import Policy
from makegood.domain.rules import doubts
from makegood.domain.rules.parts import Worksheet
from makegood.domain.rules.split import split_refund
from makegood.domain.statuses import RefundStatus
from makegood.gateways.shops.connected import ConnectedShop
from makegood.operations.doctor.checks import Area, Check


def readable(shop: ConnectedShop, order: Order, policy: Policy, area: Area) -> Check:
    # A dispute stops a job, but is no fault of the connector's.
    sheet = _worksheet(shop, changed(order, dispute=None), policy)
    faults = [
        *doubts.order_doubts(sheet),
        *doubts.parcel_doubts(sheet),
        *sheet.tracking.time_doubts,
        *doubts.unknown_refunds(sheet).values(),
        *doubts.currency_doubts(sheet),
    ]
    if len({refund.id for refund in order.refunds}) < len(order.refunds):
        faults.append("refunds: two have the same id")
    if faults:
        return area.failure(
            "; ".join(faults), "Map these as docs/connectors.md says, or add the words to the policy."
        )
    return area.ok("every field can be read, and every status is known")


def sums(shop: ConnectedShop, order: Order, policy: Policy, area: Area) -> Check:
    # Which payment to refund is the policy's business, so any will do.
    methods = tuple((payment.method or "payment").casefold() for payment in order.payments)
    sheet = _worksheet(shop, order, changed(policy, refund_to=methods))
    bill = sheet.bill
    faults = [*doubts.sum_doubts(sheet), *filter(None, [split_refund(0, sheet).doubt])]
    if sum(one.amount for one in order.refunds if one.status is not RefundStatus.FAILED) > order.total_paid:
        faults.append(f"refunds: they exceed {bill.show(bill.total)}")
    if faults:
        return area.failure(
            "; ".join(faults), "Give every part, and total_paid, as it was before any refund."
        )
    if not order.items:
        return area.skipped("the order has no lines")
    if bill.surplus:
        detail = f"{bill.show(bill.surplus)} of total_paid is in no part, and is taken for a tip"
        return area.warning(detail, "If it is tax or a fee, map it, or items will be refunded without it.")
    return area.ok(f"its parts add up to {bill.show(bill.total)}")


def _worksheet(shop: ConnectedShop, order: Order, policy: Policy) -> Worksheet:
    now = datetime.now(UTC)
    book, delivery = Book().merging(order.refunds, now), shop.delivery(order)
    situation = Situation(order=order, delivery=delivery, book=book, claims=(), accepted_at=now, now=now)
    return Worksheet(situation, policy)
