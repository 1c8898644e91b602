"""One job, while a worker holds it."""

from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

from makegood.domain.base import changed, digest
from makegood.loop.stop import StopPolicy
from makegood.settings.environment import WorkerSettings
from makegood.store.jobs.leases import Change, Lease
from makegood.store.jobs.records import NewEvent


class JobState:
    def __init__(
        self, lease: Lease, settings: WorkerSettings, thread_budget_usd: Decimal | None = None
    ) -> None:
        self.lease = lease
        self.request = lease.record.request
        self.progress = lease.record.progress
        self.dry_run = lease.record.dry_run
        self._settings = settings
        self._thread_budget_usd = thread_budget_usd
        self.note(locale=self.progress.locale or self.request.locale or settings.locale)

    def note(self, **changes: Any) -> None:
        """For what can be found out again. It is stored if a later write happens to take it along."""
        assert "step" not in changes, "only a move changes the step"
        self.progress = changed(self.progress, **changes)

    def keep(self, event: NewEvent | None = None, **changes: Any) -> None:
        """For what must not be lost. It is stored before the next call to an outside service."""
        self.note(**changes)
        self.lease.stage(Change(self.progress, event))

    @cached_property
    def stop_policy(self) -> StopPolicy:
        """Money and tokens are left to the ledger."""
        settings = self._settings
        return StopPolicy(
            max_steps=settings.max_steps, max_rounds=settings.max_rounds, max_seconds=settings.max_run_seconds
        )

    @property
    def cost_cap_usd(self) -> Decimal:
        caps = (self._settings.cost_cap_usd, self.request.cost_cap_usd, self._thread_budget_usd)
        return self.progress.allowance.cost_cap_usd or min(cap for cap in caps if cap is not None)

    def is_sampled(self, part: Literal["payouts", "messages"]) -> bool:
        """Whether a person reviews this part of the job. A job's id decides, so every worker agrees."""
        percent = self._settings.review_percent if self._settings.review in (part, "both") else 0
        return percent > 0 and not self.dry_run and int(digest("review", self.request.id), 16) % 100 < percent
