"""Accepting jobs."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from opentelemetry.trace import SpanKind

from makegood.domain.claims import malformed
from makegood.domain.errors import MOST_PROBLEMS, InvalidInput, JobConflict, NewerFormat, field_of
from makegood.domain.jobs import Job, JobRequest, Receipt, conflict_over, read_request
from makegood.gateways import tracing
from makegood.operations.service import Service
from makegood.store.jobs.job_store import Admitted

# The command line and the Python client share a name, so a job sent by both is the same job.
LOCAL_PRODUCER = "local"
_RESULTS = {
    Admitted.NEW: "accepted",
    Admitted.SAME: "same",
    Admitted.CONFLICT: "conflict",
}


def validate(service: Service, job: object) -> JobRequest:
    request = read_request(job)
    if (reason := request.reason) and not request.refund_id:
        offered = service.config.policy.offered
        known_only_to_workers = reason not in offered and service.jobs.reason_is_announced(reason)
        if not known_only_to_workers and (problem := malformed(request.claims, offered)):
            raise InvalidInput(problem)
    return request


def validate_all(service: Service, jobs: Iterable[object]) -> list[JobRequest]:
    return read_each(partial(validate, service), jobs)


def read_each(read: Callable[[object], JobRequest], jobs: Iterable[object]) -> list[JobRequest]:
    """Raises `InvalidInput` with the problems of the bad jobs, each under its place in the list."""
    requests, problems = [], []
    for place, job in enumerate(jobs):
        try:
            requests.append(read(job))
        except InvalidInput as error:
            problems += [f"jobs[{place}]{'.' if field_of(one) else ': '}{one}" for one in error.args]
            if len(problems) > MOST_PROBLEMS:
                problems.append(f"jobs: those after jobs[{place}] were not read")
                break
    if problems:
        raise InvalidInput(*problems)
    return requests


def submit(
    service: Service, request: JobRequest, producer: str = LOCAL_PRODUCER, *, traceparent: str | None = None
) -> tuple[Job, bool]:
    """Store a validated job and wake a worker. Returns the job, and whether it is new."""
    [receipt] = submit_all(service, [request], producer, traceparent=traceparent)
    if receipt.job is None:
        raise JobConflict(conflict_over([request.id]))
    return receipt.job, receipt.result == "accepted"


def submit_all(
    service: Service,
    requests: Sequence[JobRequest],
    producer: str = LOCAL_PRODUCER,
    batch: str | None = None,
    *,
    traceparent: str | None = None,
) -> list[Receipt]:
    """With a `batch`, the jobs run in the bulk lane, which the sweepers feed."""
    name = None if batch is None else batch_name(batch, producer)
    with tracing.span(
        "submit jobs", {"makegood.producer": producer}, kind=SpanKind.PRODUCER, parent=traceparent
    ):
        # A batch would make one trace of thousands of jobs.
        answers = service.jobs.add(
            requests, producer, batch=name, trace=None if name else tracing.traceparent()
        )
    if newer := next((record.id for word, record in answers if word is Admitted.NEWER), None):
        # Not a conflict: a new id would make a second job of it.
        raise NewerFormat(f"job {newer}")
    return [
        Receipt(id=record.id, result=_RESULTS[word], job=record.report() if record.fields else None)
        for word, record in answers
    ]


def batch_name(name: str, producer: str = LOCAL_PRODUCER) -> str:
    """Each producer's batches are its own, whatever it calls them."""
    if not (0 < len(name) <= 100 and name.isprintable() and name == name.strip() and "/" not in name):
        raise InvalidInput("name: a batch's name is 1 to 100 printable characters, with no slash")
    return name if producer == LOCAL_PRODUCER else f"{producer}/{name}"
