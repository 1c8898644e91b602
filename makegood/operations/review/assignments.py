"""Taking a case, releasing it and noting things on it. None of these voids a page that is open."""

from makegood.domain.errors import ActionRefused
from makegood.domain.states import Remark
from makegood.operations.service import Service
from makegood.store.jobs.records import event

ASSIGNMENT_MINUTES = 30
LONGEST_NOTE = 2000


def taken_by(job_id: str, assignee: str) -> ActionRefused:
    return ActionRefused(f"job {job_id} is assigned to {assignee}; take it over first")


def take(service: Service, job_id: str, reviewer: str, *, over: bool = False) -> None:
    """Taking one's own case again extends the assignment."""
    _assign(service, job_id, reviewer, ASSIGNMENT_MINUTES * 60, over)


def release(service: Service, job_id: str, reviewer: str) -> None:
    _assign(service, job_id, reviewer, None, over=False)


def add_note(service: Service, job_id: str, reviewer: str, text: str) -> None:
    if not (note := checked_note(text)):
        raise ActionRefused("the note is empty")
    service.queue.note(service.jobs.get(job_id).id, event(Remark.NOTE, note, reviewer))


def checked_note(text: str | None) -> str | None:
    text = (text or "").strip().encode(errors="replace").decode()
    if len(text) > LONGEST_NOTE:
        raise ActionRefused(f"a note may have at most {LONGEST_NOTE} characters")
    return text or None


def _assign(service: Service, job_id: str, reviewer: str, seconds: int | None, over: bool) -> None:
    match service.queue.assign(service.jobs.get(job_id).id, reviewer, seconds, over=over):
        case ["assigned", assignee]:
            raise taken_by(job_id, assignee)
        case ["gone"]:
            raise ActionRefused(f"job {job_id} is {service.jobs.get(job_id).status}, not escalated")
