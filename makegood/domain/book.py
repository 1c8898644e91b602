"""An order's book: every refund that was paid on it, or is being paid."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

from pydantic import AwareDatetime, Field

from makegood.domain.base import Frozen, changed, digest
from makegood.domain.money import Amount
from makegood.domain.orders import Claim, Order, ShopRefund
from makegood.domain.statuses import RefundStatus

_OURS = "mg_"


class EntryStatus(StrEnum):
    INTENDED = "intended"
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class Entry(Frozen):
    """A refund. It is `intended` from the moment a job saves its intent until a read shows it."""

    amount: Amount
    status: EntryStatus
    reference: str | None = None
    refund_id: str | None = None
    claims: tuple[Claim, ...] | None = None
    # Known only for our own: the order's id as it was spelt, and what went back to each of its payments.
    order_id: str | None = None
    split: dict[str, Amount] = Field(default_factory=dict)
    # None if the shop did not say.
    currency: str | None = None
    noted_at: AwareDatetime

    @property
    def name(self) -> str:
        """Stays the same from intent to payment."""
        return (self.refund_id if self.made_elsewhere else self.reference) or ""

    @property
    def made_elsewhere(self) -> bool:
        return not (self.reference or "").startswith(_OURS)

    @property
    def is_open(self) -> bool:
        return self.status in (EntryStatus.INTENDED, EntryStatus.PENDING)

    @property
    def state(self) -> str:
        """What a reviewer's decision rests on."""
        return f"{self.name} {self.amount.normalize():f}{' open' * self.is_open}"


def reference_stem(job_id: str, order_id: str) -> str:
    """What all of a job's references start with. It needs no stored state, so it outlives Redis."""
    return f"{_OURS}{digest(job_id, order_id)}_"


class Book(Frozen):
    """`key` is the order's id as it was first spelt. A stored book's `version` is above zero."""

    key: str = ""
    version: int = 0
    entries: tuple[Entry, ...] = ()
    # An arrangement, a decline or a sum of their own, in words for the next reviewer.
    reviewers_choice: str | None = None

    @property
    def live(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if entry.status is not EntryStatus.FAILED)

    def vanished(self, order: Order) -> tuple[Entry, ...]:
        """Refunds that an earlier read showed and this one does not. They are doubt, and never a fact.

        Our own are remembered instead, unless they were paid under another spelling of the order's id.
        """
        shown = {refund.id for refund in order.refunds}
        return tuple(
            entry
            for entry in self.live
            if entry.status is not EntryStatus.INTENDED
            and (entry.made_elsewhere or entry.order_id not in (None, order.id))
            and entry.refund_id not in shown
        )

    def standing(self, order: Order) -> "Book":
        """The book that sums are worked out from."""
        return self.without(*self.vanished(order))

    def left(self, order: Order) -> int:
        """What can still be refunded, in minor units."""
        return max(0, order.minor(order.total_paid) - sum(order.minor(entry.amount) for entry in self.live))

    def customer_of(self, order: Order) -> str:
        """Whose limit a refund counts against. A guest with no address is a customer of this order alone."""
        return order.customer_key or f"guest-of-{self.key}"

    def by_reference(self, reference: str) -> Entry | None:
        return next((e for e in (*self.live, *self.entries) if e.reference == reference), None)

    def by_refund_id(self, refund_id: str | None) -> Entry | None:
        return next((e for e in self.entries if refund_id and e.refund_id == refund_id), None)

    def has_succeeded(self, refund_id: str) -> bool:
        entry = self.by_refund_id(refund_id)
        return entry is not None and entry.status is EntryStatus.SUCCEEDED

    def made_by(self, stem: str) -> tuple[Entry, ...]:
        """The entries of one job, whatever their generation."""
        return tuple(e for e in self.entries if (e.reference or "").startswith(stem))

    def seal(self, order: Order) -> str:
        """A digest of what a reviewer decides on. A decision is void once this changes."""
        refunds = sorted((e.name, order.minor(e.amount), e.is_open) for e in self.live)
        # These count only where there are any, so that approvals of format 1 keep their digest.
        doubts = {
            "dispute": order.dispute and order.dispute.is_live and order.dispute.status,
            "faults": sorted(order.faults),
            "payments": len(order.payments) > 1 and [(p.id, order.minor(p.amount)) for p in order.payments],
            "vanished": sorted(entry.name for entry in self.vanished(order)),
        }
        present = [(name, value) for name, value in doubts.items() if value]
        return digest(order.status, order.currency, order.minor(order.total_paid), refunds, *present)

    def adding(self, entry: Entry) -> "Book":
        return changed(self, entries=(*self.entries, entry))

    def without(self, *entries: Entry | None) -> "Book":
        gone = defaultdict(list)
        for entry in filter(None, entries):
            gone[entry.refund_id, entry.reference].append(entry)
        kept = (e for e in self.entries if e not in gone.get((e.refund_id, e.reference), ()))
        return changed(self, entries=tuple(kept))

    def merging(self, refunds: Iterable[ShopRefund], now: datetime) -> "Book":
        """Take in what a read showed. Absence from a read removes nothing: the read may be stale."""
        entries = list(self.entries)
        named: dict[str, int] = {}
        unnamed: defaultdict[str | None, list[int]] = defaultdict(list)
        for place, entry in enumerate(entries):
            if entry.refund_id is None:
                unnamed[entry.reference].append(place)
            else:
                named.setdefault(entry.refund_id, place)
        for refund in refunds:
            if refund.id not in named:
                waiting = unnamed[refund.reference]
                named[refund.id] = waiting.pop(0) if waiting else len(entries)
            entry = Entry(
                amount=refund.amount,
                status=_STATUSES.get(refund.status, EntryStatus.PENDING),
                reference=refund.reference,
                refund_id=refund.id,
                claims=refund.claims,
                currency=refund.currency,
                noted_at=now,
            )
            if (place := named[refund.id]) < len(entries):
                entries[place] = _updated(entries[place], entry)
            else:
                entries.append(entry)
        return changed(self, entries=tuple(entries))

    def naming(self, reference: str, refund_id: str) -> "Book":
        """Tie an intent to a refund's id, for shops that do not keep references."""
        intended = self.by_reference(reference)
        if intended is None or intended.status is not EntryStatus.INTENDED or intended.refund_id == refund_id:
            return self
        if (twin := self.by_refund_id(refund_id)) is None:
            return self._replacing(intended, changed(intended, refund_id=refund_id))
        return self.without(twin)._replacing(intended, _updated(intended, twin))

    def vouching(self, reference: str) -> "Book":
        """Take a person's word that a refund was paid, though no read shows it."""
        entry = self.by_reference(reference)
        if entry is None or entry.status is not EntryStatus.INTENDED:
            return self
        return self._replacing(entry, changed(entry, status=EntryStatus.SUCCEEDED))

    def _replacing(self, old: Entry, new: Entry) -> "Book":
        return changed(self, entries=tuple(new if entry is old else entry for entry in self.entries))


# Any other is not known to be paid, and holds its share.
_STATUSES = {RefundStatus.SUCCEEDED: EntryStatus.SUCCEEDED, RefundStatus.FAILED: EntryStatus.FAILED}
# A read that takes a refund back a stage may be stale, and is not taken at its word. A failed refund that
# comes back to life holds its share again, but counts as paid only if the next read agrees.
_DOUBTED = {
    (EntryStatus.SUCCEEDED, EntryStatus.PENDING): EntryStatus.SUCCEEDED,
    (EntryStatus.FAILED, EntryStatus.SUCCEEDED): EntryStatus.PENDING,
}


def _updated(known: Entry, seen: Entry) -> Entry:
    return changed(
        known,
        amount=seen.amount,
        refund_id=seen.refund_id,
        currency=seen.currency or known.currency,
        status=_DOUBTED.get((known.status, seen.status), seen.status),
        reference=known.reference or seen.reference,
        claims=known.claims or seen.claims,
    )
