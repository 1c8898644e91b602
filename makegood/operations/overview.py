"""The state of the whole deployment, at a glance."""

from makegood.domain.base import Frozen
from makegood.domain.jobs import Status
from makegood.domain.money import Amount
from makegood.operations.service import Service
from makegood.store.days import Day, last_days
from makegood.store.gates import ShutGate


class Overview(Frozen):
    jobs: dict[Status, int]
    shut: tuple[ShutGate, ...]
    today: Day
    daily_payout_limit: dict[str, Amount]
    daily_budget_usd: Amount | None


def overview(service: Service) -> Overview:
    [today] = last_days(service.connection, 1)
    fleet = service.fleet.limits()
    limits = fleet.daily_payout_limit if fleet else service.config.policy.daily_payout_limit
    return Overview(
        jobs=service.jobs.counts(),
        shut=tuple(service.gates.shut()),
        today=today,
        daily_payout_limit={currency: limits[currency] for currency in today.payouts if currency in limits},
        daily_budget_usd=fleet.daily_budget_usd if fleet else None,
    )
