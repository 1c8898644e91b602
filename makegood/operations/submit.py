"""Accepting jobs."""

from makegood.domain.claims import malformed
from makegood.domain.errors import InvalidInput
from makegood.domain.jobs import Job, JobRequest, read_request
from makegood.operations.service import Service

# The command line and the Python client share a name, so a job sent by both is the same job.
LOCAL_PRODUCER = "local"


def validate(service: Service, job: object) -> JobRequest:
    request = read_request(job)
    if request.reason and not request.refund_id:
        offered = service.config.policy.offered
        known_only_to_workers = request.reason not in offered and service.jobs.reason_is_announced(
            request.reason
        )
        if not known_only_to_workers and (problem := malformed(request.claims, offered)):
            raise InvalidInput(problem)
    return request


def submit(service: Service, request: JobRequest, producer: str = LOCAL_PRODUCER) -> tuple[Job, bool]:
    """Store a validated job and wake a worker. Returns the job, and whether it is new."""
    record, new = service.jobs.add(request, producer)
    if new:
        service.broker.wake([request.id])
    return record.report(), new
