"""The client's way to the jobs through the HTTP API."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import SecretStr, ValidationError

from makegood.domain import errors
from makegood.domain.base import path_segment
from makegood.domain.escalations import Action, Reason
from makegood.domain.jobs import Job, JobRequest, Receipt
from makegood.gateways import tracing
from makegood.gateways.clients import HttpClient
from makegood.gateways.errors import CallFailed

_TIMEOUT_SECONDS = 30
# The answer to a batch holds a thousand jobs.
_LARGEST_REPLY_BYTES = 100_000_000
_ERRORS = {
    401: errors.AccessDenied,
    404: errors.JobNotFound,
    413: errors.InvalidInput,
    422: errors.InvalidInput,
}


class OverHttp:
    def __init__(self, url: str, api_key: SecretStr | None) -> None:
        if api_key is None:
            raise errors.ConfigError("the HTTP API needs a key; pass api_key, or set MAKEGOOD_API_KEY")
        headers = {"Authorization": f"Bearer {api_key.get_secret_value()}"}
        self._http = HttpClient(
            _TIMEOUT_SECONDS, largest_reply=_LARGEST_REPLY_BYTES, base_url=url, headers=headers
        )

    def submit(self, job: JobRequest) -> Job:
        return _job(self._call("POST", "v1/jobs", _plain(job), conflict=errors.JobConflict))

    def submit_all(self, jobs: Sequence[JobRequest], batch: str | None) -> list[Receipt]:
        answer = self._call("POST", "v1/batches", {"name": batch, "jobs": [_plain(job) for job in jobs]})
        return [
            Receipt(id=one["id"], result=one["result"], job=one["job"] and _job(one["job"]))
            for one in answer["results"]
        ]

    def get(self, job_id: str) -> Job:
        return _job(self._call("GET", f"v1/jobs/{path_segment(job_id)}"))

    def cancel(self, job_id: str) -> Job:
        return _job(self._call("POST", f"v1/jobs/{path_segment(job_id)}/cancel"))

    def close(self) -> None:
        self._http.close()

    def _call(
        self,
        method: str,
        path: str,
        body: object = None,
        conflict: type[errors.MakegoodError] = errors.ActionRefused,
    ) -> Any:
        where = f"the API at {self._http.base_url.netloc.decode()}"
        try:
            response = self._http.request(method, path, json=body, headers=tracing.headers())
        except CallFailed as error:
            raise errors.StoreUnavailable(f"{where} does not answer ({error})") from None
        try:
            answer = json.loads(response.content)
            if response.is_success:
                return answer
            problems = [": ".join(filter(None, (one["field"], one["detail"]))) for one in answer["errors"]]
            detail = answer["detail"]
        except (ValueError, KeyError, TypeError):
            raise errors.StoreUnavailable(
                f"{where} gave a {response.status_code} that is not makegood's"
            ) from None
        kind = (_ERRORS | {409: conflict}).get(response.status_code, errors.StoreUnavailable)
        raise kind(*(problems or [detail]))


def _plain(job: JobRequest) -> dict[str, Any]:
    return job.model_dump(mode="json", exclude_defaults=True)


def _job(answer: Any) -> Job:
    """A newer server may report more fields, reasons and actions than this release knows."""
    if escalation := answer.get("escalation"):
        _read_reason(escalation, "reason")
        escalation["actions"] = [action for action in escalation["actions"] if action in list(Action)]
    if preview := answer.get("preview"):
        _read_reason(preview, "escalation")
    try:
        return Job.model_validate(answer, extra="ignore")
    except ValidationError:
        raise errors.NewerFormat(f"job {answer.get('id')}") from None


def _read_reason(part: dict[str, Any], field: str) -> None:
    """Whatever a new reason is, it calls for a person. Its name is kept in the detail."""
    if (reason := part.get(field)) and reason not in list(Reason):
        part.update({field: Reason.NEEDS_HUMAN, "detail": f"{reason}: {part['detail']}"})
