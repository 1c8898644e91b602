"""The producers' routes. A producer sees only its own jobs."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from makegood.domain.base import Frozen, changed, path_segment
from makegood.domain.jobs import MAX_JOBS_AT_ONCE, Job, JobRequest, Receipt
from makegood.operations.intake import submit
from makegood.operations.intake.cancel import cancel
from makegood.operations.intake.polling import Polling
from makegood.operations.records import listing
from makegood.web.problems import documented
from makegood.web.requests import (
    MAX_BATCH_BYTES,
    MAX_JOB_BYTES,
    Producer,
    TheService,
    body_of,
    parse_json,
    read_body,
    validated,
)

MAX_WAIT_SECONDS = 60

router = APIRouter(prefix="/v1", tags=["jobs"], responses=documented(401, 422, 503))


Traceparent = Annotated[
    str | None, Header(description="W3C trace context. One that is malformed is ignored.")
]


class BatchRequest(Frozen):
    """With a `name`, the jobs run in the bulk lane. Send further parts under the same name."""

    name: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    jobs: Annotated[list[JobRequest], Field(min_length=1, max_length=MAX_JOBS_AT_ONCE)]


class _Unchecked(BatchRequest):
    """Leaves the jobs to `submit.validate_all`, which knows the policy too."""

    jobs: Annotated[list[Any], Field(min_length=1, max_length=MAX_JOBS_AT_ONCE)]


class Receipts(Frozen):
    results: list[Receipt]


class JobQuery(listing.JobFilter):
    cursor: Annotated[int, Field(ge=0, le=2**53, description="The last page's `next_cursor`.")] = 0
    limit: Annotated[int, Field(ge=1, le=500)] = 100


async def _one_job(request: Request, _: Producer) -> bytes:
    return await read_body(request, MAX_JOB_BYTES)


async def _many_jobs(request: Request, _: Producer) -> bytes:
    return await read_body(request, MAX_BATCH_BYTES)


@router.post(
    "/jobs",
    status_code=202,
    responses={
        200: {"model": Job, "description": "The same job was submitted before."},
        **documented(409, 413),
    },
    openapi_extra=body_of(JobRequest),
)
def submit_job(
    body: Annotated[bytes, Depends(_one_job)],
    producer: Producer,
    service: TheService,
    response: Response,
    traceparent: Traceparent = None,
) -> Job:
    """Answers once the job is stored. Sending it again is safe."""
    job, new = submit.submit(
        service, submit.validate(service, parse_json(body)), producer, traceparent=traceparent
    )
    response.status_code = 202 if new else 200
    response.headers["Location"] = f"/v1/jobs/{path_segment(job.id)}"
    return job


@router.post("/batches", responses=documented(413), openapi_extra=body_of(BatchRequest))
def submit_batch(
    body: Annotated[bytes, Depends(_many_jobs)],
    producer: Producer,
    service: TheService,
    traceparent: Traceparent = None,
) -> Receipts:
    """If any job is malformed, none is stored. A conflict concerns only its own job."""
    batch = validated(_Unchecked, parse_json(body))
    requests = submit.validate_all(service, batch.jobs)
    return Receipts(
        results=submit.submit_all(service, requests, producer, batch.name, traceparent=traceparent)
    )


@router.get("/jobs")
def list_jobs(
    query: Annotated[JobQuery, Query()], producer: Producer, service: TheService
) -> listing.JobPage:
    """Oldest first. Follow `next_cursor` until it is null."""
    wanted = listing.JobFilter(**query.model_dump(exclude={"cursor", "limit"}))
    if wanted.batch is not None:
        wanted = changed(wanted, batch=submit.batch_name(wanted.batch.removeprefix(f"{producer}/"), producer))
    return listing.page(service, producer, wanted, query.cursor, query.limit)


@router.get("/jobs/{id:path}", responses=documented(404))
async def get_job(
    id: str,
    producer: Producer,
    service: TheService,
    wait: Annotated[
        float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for it to end.")
    ] = 0,
) -> Job:
    """With `wait`, answers when the job is done, cancelled or escalated, or else as it stands by then."""
    polling = Polling(wait)
    while True:
        job = (await run_in_threadpool(service.jobs.get, id, producer)).report()
        if job.status.at_rest or not polling.seconds_left:
            return job
        await asyncio.sleep(polling.next_pause())


@router.post("/jobs/{id:path}/cancel", responses=documented(404, 409))
def cancel_job(id: str, producer: Producer, service: TheService) -> Job:
    """Takes no money back: see `money_moved`. While that is unknown, a worker finds out before it cancels."""
    return cancel(service, id, by=producer, producer=producer)
