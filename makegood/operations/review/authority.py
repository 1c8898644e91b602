"""Whether a decision is within its reviewer's role.

An agent's limit is for a whole order: all that agents have approved on it, or let the policy pay, counts.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from makegood.domain.errors import NeedsLead
from makegood.domain.money import show
from makegood.domain.progress import OrderSeen
from makegood.domain.roles import Charge, Role
from makegood.operations.service import Service
from makegood.store.jobs.records import Record
from makegood.store.review.roles import NewCharge


def require_lead(service: Service, reviewer: str, to: str) -> None:
    if not service.roles.of(reviewer).is_lead:
        raise NeedsLead(f"only a lead can {to}")


@dataclass(frozen=True)
class Ruled:
    """`beyond` says why a sum is more than the reviewer may decide. Otherwise, `charge` goes with it."""

    beyond: str | None = None
    charge: NewCharge | None = None


class Authority:
    def __init__(self, service: Service, reviewer: str) -> None:
        self._service, self._reviewer = service, reviewer
        # The approvals and retries of a preview, by their book's key and their job.
        self._supposed: dict[str, dict[str, Decimal]] = {}

    @cached_property
    def role(self) -> Role:
        return self._service.roles.of(self._reviewer)

    def suppose(self, job_id: str, order: OrderSeen, amount: Decimal) -> None:
        self._supposed.setdefault(order.book, {})[job_id] = amount

    def room(self, order: OrderSeen) -> Decimal | None:
        """The most that they may decide on the order. None for a lead."""
        if (limit := self.role.limit(order.currency)) is None:
            return None
        return max(Decimal(0), limit - self._used(order, self._service.roles.charges(order.book)))

    def over(self, job_id: str, order: OrderSeen, amount: Decimal, *, lapsing: bool) -> Ruled:
        charges, currency = self._service.roles.charges(order.book), order.currency
        if (limit := self.role.limit(currency)) is None or not amount:
            # It counts for nothing, but takes the place of what an agent decided for this job before.
            if not (lapsing and any(charge.job_id == job_id for charge in charges)):
                return Ruled()
            amount = Decimal(0)
        elif amount > limit:
            own = f"your limit of {show(limit, currency)}"
            return Ruled(f"it is above {own}" if limit else f"you have no limit in {currency}")
        elif (used := self._used(order, charges)) + amount > limit:
            return Ruled(
                f"with the {show(used, currency)} that agents have decided on this order, "
                f"it is above your limit of {show(limit, currency)}"
            )
        charge = Charge(job_id=job_id, amount=amount, lapsing=lapsing)
        return Ruled(charge=NewCharge(order.book, len(charges), charge))

    def require(self, job_id: str, order: OrderSeen, amount: Decimal, to: str) -> NewCharge | None:
        """For a decision that cannot wait for a lead as an approval does. Raises `NeedsLead`."""
        ruled = self.over(job_id, order, amount, lapsing=False)
        if ruled.beyond:
            raise NeedsLead(f"only a lead can {to}, since {ruled.beyond}")
        return ruled.charge

    def _used(self, order: OrderSeen, charges: list[Charge]) -> Decimal:
        latest = {charge.job_id: charge.amount for charge in charges if charge.lapsing}
        standing = {
            record.id: _still_counting(record, latest[record.id])
            for record in self._service.jobs.many(list(latest))
        } | self._supposed.get(order.book, {})
        return sum((*standing.values(), *(one.amount for one in charges if not one.lapsing)), Decimal(0))


def _still_counting(record: Record, charged: Decimal) -> Decimal:
    if not record.readable:
        return charged
    if intent := record.progress.intent:
        # A retry is charged the most that it may pay. An intent that is not sent yet may still grow to that.
        return min(charged, intent.amount) if intent.may_have_paid else charged
    return Decimal(0) if record.status.at_rest else charged
