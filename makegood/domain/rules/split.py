"""Which of an order's several payments a refund goes back to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from makegood.domain.orders import PartPayment
from makegood.domain.rules.parts import Worksheet


@dataclass(frozen=True)
class Split:
    """`parts` are by the payment's id. With a `doubt`, they are what an approval would send."""

    parts: dict[str, int] = field(default_factory=dict)
    doubt: str | None = None
    # What no payment has room for.
    excess: int = 0


def split_refund(amount: int, sheet: Worksheet) -> Split:
    order, bill, methods = sheet.order, sheet.bill, sheet.policy.refund_to
    payments = [payment for payment in order.payments if payment.amount]
    in_all = order.minor(sum((payment.amount for payment in payments), Decimal(0)))
    doubt = None
    if payments and abs(in_all - bill.total) > bill.step:
        doubt = f"payments: they add up to {bill.show(in_all)}, but total_paid is {bill.show(bill.total)}"
    if len(payments) < 2:
        return Split(doubt=doubt)
    by_id = {payment.id: payment for payment in payments if payment.id}
    if len(by_id) < len(payments):
        return Split(doubt="payments: there are several, and not each has an id of its own")

    preferred = [id_ for method in methods for id_, one in by_id.items() if _method(one) == method]
    room, unplaced = _room(by_id, sheet)
    sure = {id_: max(0, left - unplaced) for id_, left in room.items()}
    parts: Counter[str] = Counter()
    _fill(parts, amount, preferred, sure)
    if doubt is None and not (preferred and parts.total() == amount):
        paid = " and ".join(f"{bill.show(order.minor(one.amount))} by {_method(one)}" for one in payments)
        why = "the policy's refund_to does not say which to refund"
        if preferred:
            why = f"those in the policy's refund_to have only {bill.show(parts.total())} surely left"
        doubt = f"payments: the order was paid {paid}, and {why}"
    if doubt is None:
        return Split(dict(parts))

    in_turn = list(dict.fromkeys([*preferred, *by_id]))
    _fill(parts, amount, in_turn, sure)
    _fill(parts, amount, in_turn, room)
    turns = ", then ".join(f"{_method(by_id[id_])} {id_} (up to {bill.show(room[id_])})" for id_ in in_turn)
    return Split(dict(parts), f"{doubt}; an approval refunds {turns}", amount - parts.total())


def _method(payment: PartPayment) -> str:
    return (payment.method or "payment").casefold()


def _room(payments: dict[str, PartPayment], sheet: Worksheet) -> tuple[dict[str, int], int]:
    """The most that each has left; and how much was refunded that may have come off any of them."""
    order, shown = sheet.order, {refund.id for refund in sheet.order.refunds}
    booked: Counter[str] = Counter()
    not_shown_yet: Counter[str] = Counter()
    for entry in sheet.history.entries:
        for id_, part in entry.split.items():
            booked[id_] += order.minor(part)
            not_shown_yet[id_] += 0 if entry.refund_id in shown else order.minor(part)
    gone = {
        id_: max(booked[id_], not_shown_yet[id_] + (order.minor(one.refunded) if one.refunded else 0))
        for id_, one in payments.items()
    }
    room = {id_: max(0, order.minor(one.amount) - gone[id_]) for id_, one in payments.items()}
    return room, max(0, sheet.bill.total - sheet.left - sum(gone.values()))


def _fill(parts: Counter[str], amount: int, ids: Sequence[str], room: dict[str, int]) -> None:
    for id_ in ids:
        if (more := min(amount - parts.total(), room[id_] - parts[id_])) > 0:
            parts[id_] += more
