"""The client."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from makegood.client.direct import OverRedis
from makegood.domain.errors import ConfigError, InvalidInput, JobConflict
from makegood.domain.jobs import MAX_JOBS_AT_ONCE, Job, JobRequest, Receipt, conflict_over, read_request
from makegood.operations.intake.polling import Polling
from makegood.operations.intake.submit import read_each
from makegood.settings.environment import Environment, Token, WebUrl

if TYPE_CHECKING:
    from makegood.client.remote import OverHttp

Submission = JobRequest | Mapping[str, Any]
# Half of what the HTTP API takes in one request.
_PART_BYTES = 5_000_000


class ApiSettings(Environment):
    api_url: WebUrl | None = None
    api_key: Token | None = None


class Client:
    """Sends jobs and reads their results. One client can be shared among threads.

    `url` is the HTTP API's, with an `api_key`, or that of the workers' Redis. The defaults are
    `MAKEGOOD_API_URL` with `MAKEGOOD_API_KEY`, or else `MAKEGOOD_REDIS_URL`.

    Any call may raise `StoreUnavailable`, after which it is safe to repeat, or `AccessDenied`.
    """

    def __init__(self, url: str | None = None, *, api_key: str | None = None) -> None:
        over_http = url is None or url.startswith(("http:", "https:"))
        api = ApiSettings.read(api_url=url if over_http else None, api_key=api_key)
        self._way: OverRedis | OverHttp
        if over_http and api.api_url:
            from makegood.client import remote

            self._way = remote.OverHttp(api.api_url, api.api_key)
        elif api_key:
            raise ConfigError("an api_key is for the HTTP API; pass its URL, or set MAKEGOOD_API_URL")
        else:
            self._way = OverRedis(url)

    def submit(self, job: Submission) -> Job:
        """Return once the job is stored. Sending the same job again returns it as it stands.

        Raises `InvalidInput` or `JobConflict`.
        """
        return self._way.submit(read_request(job))

    def submit_many(self, jobs: Iterable[Submission], *, batch: str | None = None) -> list[Job]:
        """Submit any number of jobs. With a `batch` name, they run in the bulk lane, behind live jobs.

        They go in parts of up to 1,000, so after an error some may be stored; sending all again is safe.
        `JobConflict` is raised last, when every other job is stored.
        """
        receipts: list[Receipt] = []
        for part in _parts(read_each(read_request, jobs)):
            try:
                receipts += self._way.submit_all(part, batch)
            except InvalidInput as error:
                raise InvalidInput(*(_moved(problem, len(receipts)) for problem in error.args)) from None
        if conflicts := [receipt.id for receipt in receipts if receipt.job is None]:
            raise JobConflict(conflict_over(conflicts))
        return [receipt.job for receipt in receipts if receipt.job]

    def get(self, id: str) -> Job:
        """Raises `JobNotFound`."""
        return self._way.get(id)

    def wait(self, id: str, timeout: float | None = None) -> Job:
        """Return once the job is done, cancelled or escalated. Raises `WaitTimeout` after `timeout` s."""
        return Polling(timeout).until_at_rest(self.get, id)

    def cancel(self, id: str) -> Job:
        """Takes no money back: see the job's `money_moved`. Raises `ActionRefused` if the job is done."""
        return self._way.cancel(id)

    def close(self) -> None:
        self._way.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _parts(requests: list[JobRequest]) -> Iterator[list[JobRequest]]:
    part: list[JobRequest] = []
    size = 0
    for request in requests:
        part.append(request)
        size += len(request.model_dump_json().encode())
        if len(part) == MAX_JOBS_AT_ONCE or size > _PART_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part


def _moved(problem: str, by: int) -> str:
    """A job's place in its part becomes its place in the caller's list."""
    return re.sub(r"^jobs\[(\d+)]", lambda place: f"jobs[{int(place[1]) + by}]", problem)
