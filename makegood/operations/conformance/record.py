"""Checks that a job could act on the order as it is read."""

from makegood.domain.money import show
from makegood.domain.orders import Order
from makegood.domain.policy import Policy
from makegood.domain.statuses import DeliveryStatus, RefundStatus
from makegood.gateways.shops.connected import ConnectedShop
from makegood.operations.doctor.checks import Area, Check


def readable(shop: ConnectedShop, order: Order, policy: Policy, area: Area) -> Check:
    faults = list(order.faults)
    if delivery := shop.delivery(order):
        faults += delivery.faults
        if any(parcel.status is DeliveryStatus.UNKNOWN for parcel in delivery.parcels or (delivery,)):
            faults.append("delivery: a status is unknown")
    if any(refund.status is RefundStatus.UNKNOWN for refund in order.refunds):
        faults.append("refunds: a status is unknown")
    if len({refund.id for refund in order.refunds}) < len(order.refunds):
        faults.append("refunds: two have the same id")
    if faults:
        return area.failure("; ".join(faults), "Map these as docs/shop.md describes them.")
    return area.ok("every field can be read, and every status is known")


def sums(order: Order, area: Area) -> Check:
    refunded = sum(refund.amount for refund in order.refunds if refund.status is not RefundStatus.FAILED)
    paid = show(order.total_paid, order.currency)
    if refunded > order.total_paid:
        return area.failure(f"its refunds exceed {paid}", "Send total_paid as it was before refunds.")
    return area.ok(f"its refunds are within {paid}")
