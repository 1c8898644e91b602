"""The connections that operations work through."""

from typing import Self

from makegood.settings.config import Config
from makegood.settings.environment import Settings
from makegood.store.fleet.gates import Gates
from makegood.store.fleet.workers import Fleet
from makegood.store.jobs.batches import Batches
from makegood.store.jobs.broker import Broker
from makegood.store.jobs.job_store import JobStore
from makegood.store.jobs.outbox import Outbox
from makegood.store.mail.bookmarks import Bookmarks
from makegood.store.mail.letters import Letters
from makegood.store.money.books import Books
from makegood.store.money.ledger import Ledger
from makegood.store.redis.connection import Connection
from makegood.store.review.lessons import Lessons
from makegood.store.review.queue import Queue
from makegood.store.review.roles import Roles


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.config = Config.of(settings)
        self.connection = Connection(settings)
        self.jobs = JobStore(self.connection)
        self.batches = Batches(self.connection)
        self.fleet = Fleet(self.connection)
        self.lessons = Lessons(self.connection)
        self.books = Books(self.connection)
        self.outbox = Outbox(self.connection)
        self.letters = Letters(self.connection)
        self.bookmarks = Bookmarks(self.connection)
        self.queue = Queue(self.connection)
        self.roles = Roles(self.connection)
        self.gates = Gates(self.connection)
        self.ledger = Ledger(self.connection)
        self.broker = Broker(self.connection)

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
