"""What the oracle notes down as a history goes on."""

from dataclasses import dataclass, field
from datetime import datetime

from makegood.domain.jobs import Job

from .entitlement import Terms
from .shop import Order, Refund
from .workload import Ticket


@dataclass(frozen=True)
class Reading:
    """An order as one read showed it. `wipes` is how often Redis had been wiped by then."""

    order: Order
    wipes: int


@dataclass
class Run:
    """One worker's go at one job."""

    ticket: Ticket
    terms: Terms
    reading: Reading | None = None
    attempt: "Attempt | None" = None
    # When it last recorded that it may pay.
    recorded_at: int = 0
    last_send: "Send | None" = None


@dataclass(frozen=True)
class Consent:
    """A reviewer's approval, and the order as they were shown it."""

    amount: int
    currency: str
    total: int
    refunds: frozenset[str]


@dataclass
class Attempt:
    """One spell in which a job may have paid. It can hold several sends, which must be alike."""

    begun_in: Run | None
    consent: Consent | None
    asked: Refund | None = None
    first_read: Order | None = None
    # Whether makegood could know, when it began, that the shop keeps references.
    knows_references: bool = False


@dataclass
class Send:
    """One request for a refund, and what its sender went by."""

    ticket: Ticket
    terms: Terms
    reading: Reading
    asked: Refund
    at: datetime
    approved: bool
    recorded_at: int
    # It reached the shop more than a timeout after it was recorded.
    delayed: bool = False
    # The refund that it made, if it made one.
    made: str | None = None
    refused: bool = False
    # It was refused, and the read that followed was too stale to show that it was paid.
    hidden: bool = False


@dataclass
class Dossier:
    """One job, as it was last reported, and what people have said of it."""

    ticket: Ticket
    report: Job | None = None
    consent: Consent | None = None
    attempt: Attempt | None = None
    written_off: set[str] = field(default_factory=set)
    # The refunds that a read has shown to this job, with its reference, since Redis last lost it.
    recognised: set[str] = field(default_factory=set)
    reviewer_ends_it: bool = False
