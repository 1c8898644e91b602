"""Jobs that makegood opens itself, to bring a matter of another job's to a person."""

from makegood.domain.base import digest
from makegood.domain.escalations import MoneyMoved
from makegood.domain.jobs import JobRequest
from makegood.domain.progress import CaseHistory, Progress

_LONGEST_STEM = 160
_SAME = {
    *("order_id", "customer_id", "email", "message", "attachments", "reply_by"),
    *("wording", "ticket_url", "metadata"),
}
# In place of a message, for a job that had only a stated reason.
_NO_MESSAGE = "-"


def following(request: JobRequest, progress: Progress, suffix: str) -> JobRequest:
    """It states no reason, so it can pay only what a reviewer approves."""
    same = request.model_dump(include=_SAME) | ({"order_id": progress.order.id} if progress.order else {})
    same["message"] = ((request.message or "").strip() and request.message) or _NO_MESSAGE
    same["thread"] = request.conversation
    return JobRequest(id=f"{request.id[:_LONGEST_STEM]}.{suffix}", locale=progress.locale, **same)


def reopening(
    request: JobRequest, progress: Progress, *, by: str, why: str, case: CaseHistory | None = None
) -> tuple[JobRequest, Progress]:
    """The first job keeps its one reply and its one refund. Claims that it did not pay are open again."""
    unpaid = progress.money_moved is MoneyMoved.NO and not progress.refund
    start = Progress(
        reading=progress.reading,
        cleared=True,
        follow_up_of=request.id,
        reopened_for=f"{by} reopened job {request.id}: {why}",
        claims=progress.claims if unpaid else (),
        inferred=progress.inferred,
        reply_to=progress.reply_to,
        case=case,
    )
    return following(request, progress, f"reopened.{digest(request.id, why)[:12]}"), start
