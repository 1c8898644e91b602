"""What a worker does as it starts and stops."""

from typing import Any

import structlog
from celery import bootsteps, signals

from makegood.gateways import tracing
from makegood.job import process

from . import logs
from .keeper import Keeper

log = structlog.get_logger("makegood")

signals.setup_logging.connect(logs.configure)


class Lifecycle(bootsteps.StartStopStep):  # type: ignore[misc]
    """Starts the heartbeat and the sweeper, and tells running jobs when the worker is stopping."""

    def create(self, celery_worker: Any) -> None:
        self._worker = celery_worker.app.makegood
        signals.worker_shutting_down.connect(self._drain)
        tracing.configure()
        process.tune()
        # Started here, since Celery does not reach later steps until it has reached Redis.
        self._keeper = Keeper(self._worker)
        self._keeper.start()
        signals.worker_shutdown.connect(self._finish)

    def _finish(self, **_: Any) -> None:
        self._worker.draining.set()
        self._keeper.finish()

    def _drain(self, **_: Any) -> None:
        self._worker.draining.set()
        log.info("stopping: each job is handed back once its call in flight has ended")
