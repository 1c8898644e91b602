"""What every rule works from, and what it answers with."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

from makegood.domain.bill import Bill
from makegood.domain.book import Book, Entry
from makegood.domain.decisions import Grounds, Situation
from makegood.domain.facts import Ground, LineKind, NamedItem, ReceiptLine, UnmetClaim
from makegood.domain.lines import Key
from makegood.domain.money import from_minor
from makegood.domain.orders import Claim
from makegood.domain.policy import Policy
from makegood.domain.rules.history import History
from makegood.domain.rules.stages import Stages
from makegood.domain.rules.tracking import Tracking

HOUR, DAY = 60, 24 * 60


class Worksheet:
    """One decision's view of the order. The last three grow as its claims are worked out."""

    def __init__(self, situation: Situation, policy: Policy) -> None:
        self.situation, self.policy, self.order = situation, policy, situation.order
        self.vanished = situation.book.vanished(self.order)
        self.book: Book = situation.book.standing(self.order)
        self.left = self.book.left(self.order)
        self.bill = Bill(self.order)
        self.history = History(self.book, self.bill, policy)
        self.tracking = Tracking(self.order, situation.delivery, self.bill.index, situation.now)
        self.stages = Stages(self.order, self.tracking, self.history, policy)

        self.used = Counter(self.history.units)
        self.lost = Counter(self.history.lost_units)
        self.paid_for_lateness = sum(paid for _, paid in self.history.for_lateness)

    def line(
        self,
        kind: LineKind,
        minor: int,
        item: NamedItem | None = None,
        percent: Decimal | None = None,
        minutes: int | None = None,
    ) -> ReceiptLine:
        amount = from_minor(minor, self.order.currency)
        return ReceiptLine(kind=kind, amount=amount, item=item, percent=percent, minutes=minutes)


@dataclass
class Part:
    """One claim's share of a decision. Sums are in minor units."""

    claim: Claim
    rows: list[tuple[str, int | None]] = field(default_factory=list)
    grounds: list[Grounds] = field(default_factory=list)
    # The rows' sums as the customer is shown them, and what of the claim is declined.
    lines: list[ReceiptLine] = field(default_factory=list)
    unmet: list[UnmetClaim] = field(default_factory=list)
    # The units of each of those lines that names an item.
    priced: list[Counter[Key]] = field(default_factory=list)
    declined_for: Ground | None = None
    # The earlier refunds that leave nothing of this claim to pay.
    settled_by: list[Entry] = field(default_factory=list)
    # It is for all that is left of the order.
    takes_all: bool = False
    # Why a person must look: the record is unclear, it may be a duplicate, or its word alone is not enough.
    unclear: list[str] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)
    needs_approval: list[str] = field(default_factory=list)
    # What is unclear is the sum itself, so none is offered.
    unpriced: bool = False

    @property
    def owed(self) -> int:
        return sum(amount or 0 for _, amount in self.rows)

    @property
    def stands(self) -> bool:
        """Whether a refund would cover the claim, though a person may have to name the sum."""
        if self.owed or self.settled_by or self.declined_for:
            return self.owed > 0
        return bool(self.unclear or self.duplicates or self.needs_approval)

    def cite(self, rule: str, *durations_minutes: int) -> None:
        self.grounds.append(Grounds(rules=(rule,), durations_minutes=durations_minutes))

    def decline(self, ground: Ground, rule: str, *durations_minutes: int) -> None:
        self.declined_for = self.declined_for or ground
        self.unmet.append(UnmetClaim(ground=ground, limit_minutes=next(iter(durations_minutes), None)))
        self.cite(rule, *durations_minutes)
        self.rows.append((f"{self.claim.reason}: {rule}", None))

    def cannot_price(self, *doubts: str) -> None:
        self.unclear += doubts
        self.unpriced = self.unpriced or bool(doubts)


def in_words(minutes: int, *, unit: int = 1) -> str:
    """A stretch of time in whole days if it is that, and otherwise in minutes or hours."""
    size, name = (DAY, "day") if minutes and not minutes % DAY else (unit, "hour" if unit > 1 else "minute")
    return f"{minutes // size} {name}{'' if minutes == size else 's'}"
