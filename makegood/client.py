"""The Python client, for services that send jobs."""

from collections.abc import Mapping
from typing import Any, Self

from makegood.domain.jobs import Job, JobRequest
from makegood.operations import lookup, submit
from makegood.operations.service import Service
from makegood.settings.environment import Settings


class Client:
    """Sends jobs and reads their results. One client can be shared among threads.

    `url` is the Redis that the workers use; the default is `MAKEGOOD_REDIS_URL`.
    """

    def __init__(self, url: str | None = None) -> None:
        self._service = Service(Settings.read(redis_url=url))

    def submit(self, job: JobRequest | Mapping[str, Any]) -> Job:
        """Return once the job is stored. Sending the same job again is safe, and returns it as it stands.

        Raises `InvalidInput`, `JobConflict` or `StoreUnavailable`.
        """
        return submit.submit(self._service, submit.validate(self._service, job))[0]

    def get(self, id: str) -> Job:
        """Raises `JobNotFound`."""
        return self._service.jobs.get(id).report()

    def wait(self, id: str, timeout: float | None = None) -> Job:
        """Return once the job is done, cancelled or escalated. Raises `WaitTimeout` after `timeout` s."""
        return lookup.wait(self._service, id, timeout)

    def close(self) -> None:
        self._service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
