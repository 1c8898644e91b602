"""The connections that operations work through."""

from typing import Self

from makegood.settings.config import Config
from makegood.settings.environment import Settings
from makegood.store.batches import Batches
from makegood.store.books import Books
from makegood.store.broker import Broker
from makegood.store.connection import Connection
from makegood.store.fleet import Fleet
from makegood.store.gates import Gates
from makegood.store.jobs import JobStore
from makegood.store.ledger import Ledger
from makegood.store.lessons import Lessons
from makegood.store.outbox import Outbox
from makegood.store.queue import Queue


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.config = Config(settings.config_dir)
        self.connection = Connection(settings)
        self.jobs = JobStore(self.connection)
        self.batches = Batches(self.connection)
        self.fleet = Fleet(self.connection)
        self.lessons = Lessons(self.connection)
        self.books = Books(self.connection)
        self.outbox = Outbox(self.connection)
        self.queue = Queue(self.connection)
        self.gates = Gates(self.connection)
        self.ledger = Ledger(self.connection)
        self.broker = Broker(self.connection)

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
