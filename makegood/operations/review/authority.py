"""Whether a decision is within its reviewer's role.

An agent's limit is for a whole order: all that agents have approved on it counts, in any job.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from makegood.domain.errors import NeedsLead
from makegood.domain.money import show
from makegood.domain.progress import OrderSeen
from makegood.domain.roles import Charge, Role
from makegood.operations.service import Service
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
        # The approvals of a preview, by their book's key and their job.
        self._supposed: dict[str, dict[str, Decimal]] = {}

    @cached_property
    def role(self) -> Role:
        return self._service.roles.of(self._reviewer)

    def suppose(self, job_id: str, order: OrderSeen, amount: Decimal) -> None:
        self._supposed.setdefault(order.book, {})[job_id] = amount

    def over(self, job_id: str, order: OrderSeen, amount: Decimal, *, approval: bool) -> Ruled:
        charges, currency = self._service.roles.charges(order.book), order.currency
        if (limit := self.role.limit(currency)) is None:
            # A lead's approval takes the place of any that an agent gave this job before.
            if not (approval and any(charge.job_id == job_id for charge in charges)):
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
        charge = Charge(job_id=job_id, amount=amount, lapsing=approval)
        return Ruled(charge=NewCharge(order.book, len(charges), charge))

    def require(self, job_id: str, order: OrderSeen, amount: Decimal, to: str) -> NewCharge | None:
        """For a decision that cannot wait for a lead as an approval does. Raises `NeedsLead`."""
        ruled = self.over(job_id, order, amount, approval=False)
        if ruled.beyond:
            raise NeedsLead(f"only a lead can {to}, since {ruled.beyond}")
        return ruled.charge

    def _used(self, order: OrderSeen, charges: list[Charge]) -> Decimal:
        approved = {charge.job_id: charge.amount for charge in charges if charge.lapsing}
        standing = {
            record.id: approved[record.id]
            for record in self._service.jobs.many(list(approved))
            if not (record.readable and record.status.at_rest) or record.progress.intent
        } | self._supposed.get(order.book, {})
        return sum((*standing.values(), *(one.amount for one in charges if not one.lapsing)), Decimal(0))
