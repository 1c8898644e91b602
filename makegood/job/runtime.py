"""What a worker process shares among its jobs."""

import os
import socket
import threading

from makegood.domain.errors import ConfigError
from makegood.gateways.model import Model
from makegood.gateways.shop import Shop
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings
from makegood.store.books import Books
from makegood.store.connection import Connection
from makegood.store.jobs import JobStore
from makegood.store.leases import Leases
from makegood.store.ledger import Ledger

# Long enough to outlast a restart of Redis, so that a reply that was paid for still gets saved.
_REDIS_PATIENCE_SECONDS = 30


class Runtime:
    """Building one checks every setting and config file, and connects to nothing."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self.config = Config(settings.config_dir).validate()
        self.connection = Connection(settings, patience=_REDIS_PATIENCE_SECONDS)
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.leases = Leases(self.connection, worker=self.name, seconds=settings.lease_seconds)
        self.jobs = JobStore(self.connection)
        self.books = Books(self.connection)
        self.ledger = Ledger(self.connection)
        self.shop = Shop(settings.shop_url, settings.shop_token, settings.shop_timeout_seconds)
        self.model = _model(settings)
        # Set when the process is asked to stop.
        self.draining = threading.Event()


def _model(settings: WorkerSettings) -> Model | None:
    if settings.writer == "template":
        return None
    if settings.api_key is None:
        raise ConfigError("ANTHROPIC_API_KEY is not set; set it, or MAKEGOOD_WRITER=template to use no model")
    return Model(settings.api_key, settings.base_url, settings.model_timeout_seconds)
