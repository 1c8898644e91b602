"""What every worker does besides jobs: the heartbeat, the sweeper, the outboxes and other chores."""

import threading
import time
from collections.abc import Callable
from datetime import timedelta

import structlog

from makegood.domain.errors import StoreUnavailable
from makegood.job.alerts import Alerter
from makegood.job.worker import Worker
from makegood.operations.reports.counting import count_next
from makegood.store.fleet.workers import Limits
from makegood.store.jobs.broker import Lane
from makegood.store.jobs.retention import Retention
from makegood.store.money.tallies import Tallies

from . import courier

log = structlog.get_logger("makegood")

_SWEEP_SECONDS = 0.2
_RETENTION_SECONDS = 2
_TALLY_SECONDS = 1
# Slack takes one message a second.
_ALERT_SECONDS = 1
_BEATS_PER_LEASE = 4


class Keeper:
    """Its threads end with the process: leases must be renewed for as long as any job is running."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._announced = False
        self._mail = courier.for_mail(worker)

    def start(self) -> None:
        beat = self._worker.settings.lease_seconds / _BEATS_PER_LEASE
        chores = [("heartbeat", self._beat, beat), ("sweeper", self._sweep, _SWEEP_SECONDS)]
        chores.append(("tallies", self._count, _TALLY_SECONDS))
        if self._worker.receiver:
            chores.append(("courier", courier.for_webhooks(self._worker).empty_the_outbox, _SWEEP_SECONDS))
        chores.append(("mail", self._mail.empty_the_outbox, _SWEEP_SECONDS if self._worker.smtp else beat))
        if targets := self._worker.alert_targets:
            chores.append(("alerts", self._find_alerts, _ALERT_SECONDS))
            chores += [("alert", Alerter(self._worker, target).tell, _ALERT_SECONDS) for target in targets]
        if self._worker.settings.retention_days:
            chores.append(("retention", self._trim, _RETENTION_SECONDS))
        for name, chore, seconds in chores:
            threading.Thread(target=_repeat, args=(name, chore, seconds), name=name, daemon=True).start()

    def finish(self) -> None:
        """Once the worker is draining."""
        self._mail.finish(self._worker.settings.mail_timeout_seconds)

    def _beat(self) -> None:
        settings = self._worker.settings
        # The stop policy ends a run at its next model call; this is for one that never gets there.
        longest_call = max(
            settings.model_timeout_seconds, settings.shop_timeout_seconds, settings.plugin_timeout_seconds
        )
        self._worker.leases.renew(deadline_seconds=settings.max_run_seconds + 2 * longest_call)
        self._report_in()

    def _report_in(self) -> None:
        worker, settings = self._worker, self._worker.settings
        limits = Limits(
            cost_cap_usd=settings.model_cap_usd,
            daily_budget_usd=settings.daily_budget_usd,
            daily_payout_limit=worker.config.policy.daily_payout_limit,
            approval_above=worker.config.policy.approval_above,
            dry_run=settings.dry_run,
        )
        webhooks = worker.receiver is not None
        worker.fleet.report_in(
            worker.name,
            len(worker.leases),
            limits,
            webhooks=webhooks,
            mail=worker.smtp is not None,
            lease_seconds=settings.lease_seconds,
        )

    def _sweep(self) -> None:
        worker = self._worker
        if not self._announced:
            worker.jobs.announce_reasons(worker.config.policy.offered)
            self._announced = True
        for lane, ids in zip(Lane, worker.sweeper.sweep(), strict=True):
            worker.broker.wake(ids, lane)

    def _count(self) -> None:
        if Tallies(self._worker.connection).take_turn(_TALLY_SECONDS):
            count_next(self._worker.connection)

    def _find_alerts(self) -> None:
        worker = self._worker
        worker.alerts.find([target.key for target in worker.alert_targets], worker.settings.overdue_after)

    def _trim(self) -> None:
        period = timedelta(days=self._worker.settings.retention_days)
        if jobs := Retention(self._worker.connection, period).step():
            log.info("retention trimmed old jobs", jobs=jobs)


def _repeat(name: str, chore: Callable[[], None], seconds: float) -> None:
    trouble = None
    while True:
        try:
            chore()
        except Exception as error:
            # Nothing may end this thread. One line is logged per spell of trouble.
            cause = str(error) if isinstance(error, StoreUnavailable) else type(error).__name__
            if cause != trouble:
                log.warning(f"{name} failed", cause=cause)
            trouble = cause
        else:
            trouble = None
        time.sleep(seconds)
