"""What a worker process shares among its jobs."""

import os
import socket
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from makegood.domain.cost import picodollars
from makegood.gateways.channels import alerts
from makegood.gateways.channels.mail.smtp import Smtp
from makegood.gateways.channels.webhooks import Receiver
from makegood.gateways.models.claude import Model
from makegood.gateways.models.sdk import Claude
from makegood.gateways.payments.provider import Payments
from makegood.gateways.shops.connected import ConnectedShop
from makegood.job.breakers import Breakers
from makegood.loop.refining import Checker
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings
from makegood.store.fleet.gates import Gates
from makegood.store.fleet.workers import Fleet
from makegood.store.jobs.broker import Broker
from makegood.store.jobs.job_store import JobStore
from makegood.store.jobs.leases import Leases
from makegood.store.jobs.outbox import Outbox
from makegood.store.jobs.sweeper import Sweeper
from makegood.store.mail.letters import Letters
from makegood.store.money.books import Books
from makegood.store.money.ledger import Ledger
from makegood.store.redis.connection import Connection
from makegood.store.review.alerts import Alerts
from makegood.store.review.lessons import Lessons

if TYPE_CHECKING:
    from makegood.job.context import Context

# Long enough to outlast a restart of Redis, so that a reply that was paid for still gets saved.
_REDIS_PATIENCE_SECONDS = 30


class Worker:
    """Building one connects to nothing. `preflight.check` gives the config, once it has found no fault."""

    def __init__(
        self, settings: WorkerSettings, config: Config, redis_patience: float = _REDIS_PATIENCE_SECONDS
    ) -> None:
        self.settings = settings
        self.config = config
        self.connection = Connection(settings, patience=redis_patience)
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.leases = Leases(
            self.connection,
            worker=self.name,
            seconds=settings.lease_seconds,
            webhooks=settings.webhook_url is not None,
        )
        self.sweeper = Sweeper(self.connection, settings.lease_seconds)
        self.broker = Broker(self.connection)
        self.jobs = JobStore(self.connection)
        self.fleet = Fleet(self.connection)
        self.lessons = Lessons(self.connection)
        self.outbox = Outbox(self.connection)
        url = settings.webhook_url
        self.receiver = (
            Receiver(url, settings.webhook_secret, settings.webhook_timeout_seconds) if url else None
        )
        self.letters = Letters(self.connection)
        self.smtp = Smtp(settings.smtp, settings) if settings.smtp else None
        self.alerts = Alerts(self.connection)
        self.alert_targets = alerts.targets(settings)
        self.books = Books(self.connection)
        budget = None if settings.daily_budget_usd is None else picodollars(settings.daily_budget_usd)
        self.ledger = Ledger(self.connection, budget, recheck_seconds=10 * settings.retry_base_seconds)
        self.shop = ConnectedShop(settings, config.policy)
        self.payments = Payments(settings, self.shop)
        self.model: Model | None = None
        if settings.writer == "model" and not settings.unset_for_model:
            self.model = Claude(settings, settings.model_timeout_seconds)
        gates = Gates(self.connection, settings.retry_base_seconds)
        self.breakers = Breakers(gates, self.ledger, self.config.prices, self.shop, self.model)
        # Given the checkers that the settings call for, it returns those that a draft must pass.
        self.choose_checkers: Callable[[Context, list[Checker]], list[Checker]] = lambda ctx, usual: usual
        # Set when the process is asked to stop.
        self.draining = threading.Event()
