"""The state of the whole deployment, at a glance. It reads counters and indexes, never the jobs."""

from pydantic import AwareDatetime

from makegood.domain.base import Frozen
from makegood.domain.errors import StoreUnavailable
from makegood.domain.jobs import Status
from makegood.domain.money import Amount
from makegood.operations.reports.mail import MailState, mail_state
from makegood.operations.service import Service
from makegood.store.fleet.gates import BUDGET, RETRY_AFTER, Pause, ShutGate
from makegood.store.fleet.workers import WorkerSeen, is_mixed
from makegood.store.money.days import Day, last_days
from makegood.store.review.alerts import Alerts

DAYS = 14


class Overview(Frozen):
    """The limits are those of the worker that reported last. `days` ends with today."""

    jobs: dict[Status, int]
    oldest_escalation: AwareDatetime | None
    workers: tuple[WorkerSeen, ...]
    dry_run: bool
    shut: tuple[ShutGate, ...]
    webhooks_pending: int
    webhooks_given_up: int
    mail: MailState
    alerts_waiting: int
    today: Day
    days: tuple[Day, ...]
    daily_payout_limit: dict[str, Amount]
    daily_budget_usd: Amount | None
    # Why Redis takes no writes, so that no job is accepted or run.
    redis_fault: str | None = None

    @property
    def pauses(self) -> tuple[ShutGate, ...]:
        return tuple(gate for gate in self.shut if gate.name in list(Pause))

    @property
    def budget(self) -> ShutGate | None:
        """Present while jobs wait for tomorrow's model budget."""
        return next((gate for gate in self.shut if gate.name == BUDGET), None)

    @property
    def told_to_wait(self) -> ShutGate | None:
        """Present while jobs sit out a service's Retry-After, each its own. `until` is the last one's."""
        return next((gate for gate in self.shut if gate.name == RETRY_AFTER), None)

    @property
    def mixed(self) -> bool:
        return is_mixed(self.workers)

    @property
    def breakers(self) -> tuple[ShutGate, ...]:
        return tuple(gate for gate in self.shut if gate.name not in (*Pause, BUDGET, RETRY_AFTER))

    @property
    def currencies(self) -> list[str]:
        return sorted({currency for day in self.days for currency in day.payouts})


def overview(service: Service) -> Overview:
    days = last_days(service.connection, DAYS)
    fleet = service.fleet.limits()
    limits = fleet.daily_payout_limit if fleet else service.config.policy.daily_payout_limit
    workers = tuple(service.fleet.workers())
    pending, given_up = service.outbox.counts()
    return Overview(
        jobs=service.jobs.counts(),
        oldest_escalation=service.jobs.oldest_escalation(),
        workers=workers,
        dry_run=all(worker.dry_run for worker in workers) if workers else bool(fleet and fleet.dry_run),
        shut=tuple(service.gates.shut()),
        webhooks_pending=pending,
        webhooks_given_up=given_up,
        mail=mail_state(service),
        alerts_waiting=Alerts(service.connection).waiting(),
        today=days[-1],
        days=tuple(days),
        daily_payout_limit={code: limits[code] for day in days for code in day.payouts if code in limits},
        daily_budget_usd=fleet.daily_budget_usd if fleet else None,
        redis_fault=_redis_fault(service),
    )


def _redis_fault(service: Service) -> str | None:
    try:
        service.connection.require_writes()
    except StoreUnavailable as error:
        return str(error)
    return None
