"""The cost cap that a reviewer can give a job with a retry."""

from decimal import Decimal

from makegood.domain.cost import LARGEST_CAP_USD, usd
from makegood.domain.errors import ActionRefused, InvalidInput
from makegood.domain.escalations import Reason
from makegood.domain.sums import read_sum
from makegood.operations.service import Service
from makegood.store.jobs.records import Record

# A cap in USD may be finer than a cent.
_DECIMALS = 12


def read_cap(given: Decimal | str | None) -> Decimal | None:
    try:
        return read_sum(given, "USD", places=_DECIMALS) if isinstance(given, str) else given
    except ValueError as error:
        raise InvalidInput(f"cost_cap_usd: {error}") from None


def current_cap(service: Service, record: Record) -> Decimal | None:
    """As far as it can be told without the workers' settings."""
    fleet = service.fleet.limits()
    caps = (fleet.cost_cap_usd if fleet else None, record.request.cost_cap_usd)
    return record.progress.allowance.cost_cap_usd or min(
        (cap for cap in caps if cap is not None), default=None
    )


def new_cap(service: Service, record: Record, given: Decimal | str | None) -> Decimal | None:
    """Raises `ActionRefused` for one that would stop the job again at once."""
    if (cap := read_cap(given)) is None:
        return None
    if not (spent := usd(record.count("spent"))) < cap <= LARGEST_CAP_USD:
        raise ActionRefused(
            f"the cap must be above the {spent:f} already spent, and at most {LARGEST_CAP_USD}"
        )
    stopped_by_it = record.escalation and record.escalation.reason is Reason.COST_CAP
    if stopped_by_it and (reached := current_cap(service, record)) is not None and cap <= reached:
        raise ActionRefused(f"the job stopped at a cap of {reached:f} USD, so name a higher one")
    return cap
