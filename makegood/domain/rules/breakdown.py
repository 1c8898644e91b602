"""What a refund is made of, for the accounts: its lines, and the tax and delivery within them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate

from makegood.domain.decisions import Breakdown, Decision, RefundLine
from makegood.domain.facts import LineKind
from makegood.domain.lines import Key, key_of
from makegood.domain.money import from_minor, half_up
from makegood.domain.rules.items import delivery_paid_back
from makegood.domain.rules.parts import Part, Worksheet

# The reason of what a reviewer adds to the policy's sum.
REVIEWED = "reviewed"


@dataclass(frozen=True)
class _Piece:
    """`amount` is in minor units, and `tax_share` of it is tax."""

    reason: str
    amount: int
    tax_share: Fraction = Fraction(0)
    key: Key | None = None
    quantity: int = 0
    delivery: bool = False


def break_down(decision: Decision, parts: Sequence[Part], sheet: Worksheet) -> Breakdown:
    """`parts` are the policy's own sum. Less than that is spread over it, and more holds no tax."""
    assert decision.amount
    taxes = _Taxes(sheet)
    pieces = [
        piece
        for part in parts
        if part.owed > 0
        for piece in _fitted(_pieces(part, taxes, sheet), part.owed, part.claim.reason, sheet)
    ]
    sole = not pieces and len(decision.claims) == 1
    amount = sheet.order.minor(decision.amount)
    pieces = _fitted(pieces, amount, decision.claims[0].reason if sole else REVIEWED, sheet)

    tax = half_up(_tax_in(pieces))
    delivery = half_up(sum((p.amount * (1 - p.tax_share) for p in pieces if p.delivery), Fraction(0)))
    return Breakdown(
        lines=tuple(_line(piece, sheet) for piece in pieces),
        tax=from_minor(tax, decision.currency),
        delivery=from_minor(min(delivery, amount - tax), decision.currency),
    )


def _tax_in(pieces: Sequence[_Piece]) -> Fraction:
    return sum((piece.amount * piece.tax_share for piece in pieces), Fraction(0))


class _Taxes:
    """How much of what was paid is tax, whether it was added to the prices or included in them."""

    def __init__(self, sheet: Worksheet) -> None:
        order, bill = sheet.order, sheet.bill
        self._paid = {key: item.paid for key, item in bill.items.items() if item.paid > 0}
        self._tax: dict[Key, Fraction] = dict.fromkeys(bill.items, Fraction(0))
        minor = Fraction(order.minor(Fraction(1)))
        for line in order.items:
            self._tax[key_of(line)] += Fraction(line.tax or 0) * minor
        of_delivery = Fraction(order.delivery_tax) * minor
        # As in the bill, what neither a line nor the delivery owns is spread by price.
        unowned = Fraction(order.tax) * minor - of_delivery - sum(self._tax.values())
        bearers = {key_of(line) for line in order.items if line.tax is None} & self._paid.keys() or self._paid
        whole = sum(self._paid[key] for key in bearers)
        for key in bearers if unowned > 0 else ():
            self._tax[key] += unowned * self._paid[key] / whole
        self.of_credits = sum(tax for tax in self._tax.values() if tax < 0)
        self.of_delivery = _share(of_delivery, bill.delivery)
        self.of_order = _share(of_delivery + sum(self._tax.values()), bill.total)

    def of(self, key: Key) -> Fraction:
        return _share(self._tax[key], self._paid.get(key, 0))


def _share(tax: Fraction | int, paid: int) -> Fraction:
    return Fraction(min(max(tax, 0), paid), paid) if paid > 0 else Fraction(0)


def _pieces(part: Part, taxes: _Taxes, sheet: Worksheet) -> list[_Piece]:
    """Read off the customer's receipt, so that the accounts agree with it."""
    if part.takes_all:
        return list(_all_that_is_left(part.claim.reason, taxes, sheet))
    reason, priced = part.claim.reason, iter(part.priced)
    pieces: list[_Piece] = []
    for line in part.lines:
        amount = sheet.order.minor(line.amount)
        match line.kind:
            case LineKind.ITEM:
                pieces.append(_item(reason, amount, next(priced), taxes, sheet))
            case LineKind.DISCOUNT | LineKind.FEE:
                pieces[-1] = replace(pieces[-1], amount=pieces[-1].amount + amount)
            case LineKind.TAX:
                with_tax = pieces[-1].amount + amount
                pieces[-1] = replace(pieces[-1], amount=with_tax, tax_share=_share(amount, with_tax))
            case LineKind.DELIVERY | LineKind.LATE_DELIVERY:
                pieces.append(_Piece(reason, amount, taxes.of_delivery, delivery=True))
            case LineKind.LATE_ORDER | LineKind.LATE_PARCEL:
                pieces.append(_Piece(reason, amount, taxes.of_order))
            case LineKind.EARLIER:
                pieces = [replace(p, amount=p.amount + amount) if p.delivery else p for p in pieces]
    return pieces


def _item(reason: str, amount: int, units: Mapping[Key, int], taxes: _Taxes, sheet: Worksheet) -> _Piece:
    key = next(iter(units))
    # Tax that was added has a line of its own, if the policy gives it back.
    share = Fraction(0) if sheet.bill.items[key].tax else taxes.of(key)
    return _Piece(reason, amount, share, key, sum(units.values()))


def _all_that_is_left(reason: str, taxes: _Taxes, sheet: Worksheet) -> Iterator[_Piece]:
    bill, refunded, goods = sheet.bill, sheet.history.units, []
    for key, item in bill.items.items():
        if (left := item.units - refunded[key]) > 0:
            amount = bill.shares(Counter({key: left}), refunded).paid
            goods.append(_Piece(reason, amount, taxes.of(key), key, left))
    # A line below zero, such as a voucher, lowers the others. It lowers their tax only by its own.
    credit = sum(item.paid for item in bill.items.values() if item.paid < 0)
    lowered = _fitted(goods, max(0, sum(max(0, one.amount) for one in goods) + credit), reason, sheet)
    scale = max(Fraction(0), _tax_in(goods) + taxes.of_credits) / (_tax_in(lowered) or Fraction(1))
    yield from (replace(piece, tax_share=min(Fraction(1), piece.tax_share * scale)) for piece in lowered)
    yield _Piece(reason, bill.delivery - delivery_paid_back(sheet), taxes.of_delivery, delivery=True)
    yield _Piece(reason, bill.tip + max(0, bill.surplus))


def _fitted(pieces: list[_Piece], amount: int, reason: str, sheet: Worksheet) -> list[_Piece]:
    """Pieces that add up to `amount`: these scaled down, or with one more for the rest."""
    pieces = [piece for piece in pieces if piece.amount > 0]
    if (whole := sum(piece.amount for piece in pieces)) <= amount:
        return pieces + [_Piece(reason, amount - whole)] * (whole < amount)
    so_far = accumulate(piece.amount for piece in pieces[:-1])
    ends = [*(min(amount, sheet.bill.rounded(Fraction(amount * n, whole))) for n in so_far), amount]
    spans = zip(pieces, [0, *ends], ends, strict=False)
    return [replace(piece, amount=end - start) for piece, start, end in spans if end > start]


def _line(piece: _Piece, sheet: Worksheet) -> RefundLine:
    key = piece.key
    return RefundLine(
        reason=piece.reason,
        amount=from_minor(piece.amount, sheet.order.currency),
        item=(key[0] or None) if key else None,
        sku=(key[1] or None) if key else None,
        name=(sheet.bill.items[key].name or None) if key else None,
        quantity=piece.quantity,
        delivery=piece.delivery,
    )
