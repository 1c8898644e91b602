"""The client's way to the jobs when it talks to Redis itself."""

from collections.abc import Sequence

from makegood.domain.jobs import Job, JobRequest, Receipt
from makegood.operations.intake import submit
from makegood.operations.intake.cancel import cancel
from makegood.operations.service import Service
from makegood.settings.environment import Settings


class OverRedis:
    def __init__(self, url: str | None) -> None:
        self._service = Service(Settings.read(redis_url=url))

    def submit(self, job: JobRequest) -> Job:
        return submit.submit(self._service, submit.validate(self._service, job))[0]

    def submit_all(self, jobs: Sequence[JobRequest], batch: str | None) -> list[Receipt]:
        return submit.submit_all(self._service, submit.validate_all(self._service, jobs), batch=batch)

    def get(self, job_id: str) -> Job:
        return self._service.jobs.get(job_id).report()

    def cancel(self, job_id: str) -> Job:
        return cancel(self._service, job_id, submit.LOCAL_PRODUCER)

    def close(self) -> None:
        self._service.close()
