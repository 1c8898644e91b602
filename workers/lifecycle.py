"""What a worker does as it starts and stops."""

from typing import Any

from celery import bootsteps, signals

from makegood.gateways.broker import Broker
from makegood.job.preflight import check_models
from makegood.job.runtime import Runtime
from makegood.settings.environment import WorkerSettings

from . import logs
from .keeper import Keeper

signals.setup_logging.connect(logs.configure)


class Lifecycle(bootsteps.StartStopStep):  # type: ignore[misc]
    """Checks the settings before any message is taken, then starts the heartbeat and the sweeper."""

    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        self._runtime = Runtime(WorkerSettings.read())
        check_models(self._runtime.settings, self._runtime.config)
        worker.app.runtime = self._runtime
        signals.worker_shutting_down.connect(self._drain)

    def create(self, worker: Any) -> None:
        # Started here, since Celery does not reach later steps until it has reached Redis.
        Keeper(self._runtime, Broker(self._runtime.settings)).start()

    def _drain(self, **_: Any) -> None:
        self._runtime.draining.set()
