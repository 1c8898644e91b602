"""What in an order's record calls for a person. Each doubt names its field and its figures."""

from collections.abc import Iterator

from makegood.domain.book import Entry
from makegood.domain.money import show_unrounded
from makegood.domain.rules.parts import Worksheet
from makegood.domain.statuses import REFUNDED_WORDS, UNKNOWN_WORD, OrderStatus, RefundStatus, plain_word


def named(entry: Entry, sheet: Worksheet) -> str:
    amount = show_unrounded(entry.amount, entry.currency or sheet.order.currency)
    return f"refund {entry.refund_id or entry.name} of {amount}"


def order_doubts(sheet: Worksheet) -> Iterator[str]:
    """Those that stop every claim."""
    order, word = sheet.order, plain_word(sheet.order.status)
    yield from order.faults
    if not sheet.stages.is_known and not any(fault.startswith("status:") for fault in order.faults):
        yield f'status: "{order.status}" {UNKNOWN_WORD}'
    if word in REFUNDED_WORDS:
        if not sheet.history.entries:
            yield f'status: the order is "{order.status}", but no refund is on record'
        elif word == "refunded" and sheet.left:
            yield f'status: the order is "{order.status}", but {sheet.bill.show(sheet.left)} of it is not'
    given_back = sum(order.minor(payment.refunded) for payment in order.payments if payment.refunded)
    listed = sum(order.minor(one.amount) for one in order.refunds if one.status is not RefundStatus.FAILED)
    # A read may lack a refund of our own, which the book remembers.
    if given_back > max(listed, sheet.bill.total - sheet.left) + sheet.bill.step:
        back, in_all = map(sheet.bill.show, (given_back, listed))
        yield f"payments: {back} went back to them, but the refunds add up to {in_all}"
    if order.dispute and order.dispute.is_live:
        yield f'dispute.status: it is "{order.dispute.status}", so the bank may return the money as well'


def unknown_refunds(sheet: Worksheet) -> dict[str, str]:
    """By the refund's id. The book has them as pending, but nobody can tell that they will end."""
    booked = {entry.refund_id for entry in sheet.history.entries}
    return {
        refund.id: f"refunds: {refund.id} of {show_unrounded(refund.amount, sheet.order.currency)} is "
        f'"{refund.status_word}", which {UNKNOWN_WORD}'
        for refund in sheet.order.refunds
        if refund.status is RefundStatus.UNKNOWN and refund.id in booked
    }


def currency_doubts(sheet: Worksheet) -> Iterator[str]:
    ours = sheet.order.currency
    shown = {refund.id: refund.currency for refund in sheet.order.refunds}
    for entry in sheet.history.entries:
        for currency in sorted({entry.currency or ours, shown.get(entry.refund_id or "") or ours} - {ours}):
            amount = show_unrounded(entry.amount, currency)
            yield f"refunds: {entry.refund_id or entry.name} is of {amount}, but the order is in {ours}"


def sum_doubts(sheet: Worksheet) -> Iterator[str]:
    """Those that stop a claim whose sum comes from the order's figures."""
    bill = sheet.bill
    parts = bill.total - bill.surplus
    if not sheet.order.items or 0 <= bill.surplus * 100 <= parts * sheet.policy.unlisted_tip_percent:
        return
    figures = {"items": parts - bill.delivery - bill.tip, "delivery": bill.delivery, "tip": bill.tip}
    listed = ", ".join(f"{name} {bill.show(minor)}" for name, minor in figures.items() if minor)
    yield (
        f"total_paid: it is {bill.show(bill.total)}, but the parts add up to {bill.show(parts)}"
        + (f" ({listed}, with discounts and tax)" if listed else "")
    )


def parcel_doubts(sheet: Worksheet) -> Iterator[str]:
    """Those that stop a claim which goes parcel by parcel."""
    yield from sheet.tracking.status_doubts()
    yield from sheet.tracking.content_doubts
    if sheet.stages.status is OrderStatus.PARTIALLY_SHIPPED and not sheet.tracking.itemised:
        yield f'delivery.parcels: the order is "{sheet.order.status}", but nothing says which items were sent'
