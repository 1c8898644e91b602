"""What a reviewer may decide. A lead may decide anything, and an agent up to a sum in each currency."""

from decimal import Decimal

from pydantic import AwareDatetime

from makegood.domain.base import Frozen
from makegood.domain.money import Amount, show
from makegood.domain.policy import Limits


class Role(Frozen):
    """With no `limits` at all, it is a lead's."""

    limits: Limits | None = None

    @property
    def is_lead(self) -> bool:
        return self.limits is None

    def limit(self, currency: str) -> Decimal | None:
        """None is no limit. An agent may approve nothing in a currency that is not named."""
        return None if self.limits is None else self.limits.get(currency, Decimal(0))

    def allows(self, amount: Decimal, currency: str) -> bool:
        return (limit := self.limit(currency)) is None or amount <= limit

    def __str__(self) -> str:
        if self.limits is None:
            return "lead"
        sums = ", ".join(show(amount, currency) for currency, amount in sorted(self.limits.items()))
        return f"agent, up to {sums}" if sums else "agent, who approves no refund"


LEAD = Role()


class Referral(Frozen):
    """An agent's approval that waits for a lead. It pays nothing."""

    by: str
    amount: Amount
    currency: str
    at: AwareDatetime


class Charge(Frozen):
    """What an agent's decision counts against agents' limits on its order.

    That of an approval or a retry is `lapsing`: it stops counting if the job comes to rest unpaid, or is
    decided anew.
    """

    job_id: str
    amount: Amount
    lapsing: bool = False
