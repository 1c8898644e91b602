"""A job's view of its thread, as it was when this run began."""

from decimal import Decimal
from itertools import accumulate

from makegood.domain.cost import usd
from makegood.domain.jobs import JobRequest, Status
from makegood.domain.threads import Thread, Turn, same_writer
from makegood.job.worker import Worker
from makegood.store.jobs.records import Record
from makegood.store.jobs.redaction import REMOVED
from makegood.store.jobs.threads import neighbours

# A model is shown this many of the latest turns, and this much of each text.
_TURNS_SHOWN, _CHARACTERS_SHOWN = 6, 2000
# A thread's cost cap, unless one is set.
_JOB_CAPS = 3


class ThreadView:
    """A job with no thread has an empty one, and Redis is not asked."""

    def __init__(self, worker: Worker, own: Record) -> None:
        self._worker = worker
        self._own = own
        self.refresh()

    def refresh(self) -> None:
        near = neighbours(self._worker.connection, self._own)
        self._too_long = near.cut
        # Who is writing. A job that names no customer is by the last one who was named.
        requests = (one.request for one in (*near.earlier, self._own))
        *writers, self.claimant = accumulate(requests, _writer_after)
        earlier = [
            one for one, by in zip(near.earlier, writers, strict=True) if same_writer(by, self.claimant)
        ]
        # The case may lie further back than what was read.
        case = next((one.progress.joined for one in reversed(earlier) if one.progress.joined), None)
        if case and all(one.id != case for one in earlier):
            earlier[:0] = self._worker.jobs.many([case])
        self.records = {one.id: one for one in (*earlier, *near.earlier, *near.later)}
        joined = (one for one in near.later if one.progress.joined == self._own.id)
        is_anothers = bool(near.earlier) and not earlier
        self.turns = Thread(tuple(map(_turn, earlier)), tuple(map(_turn, joined)), is_anothers)

    def is_held_up(self, ahead: Turn) -> bool:
        """Whether it may be long until that job has had its turn."""
        in_a_backlog = "batch" in self.records[ahead.request.id].fields and "batch" not in self._own.fields
        return ahead.status is Status.WAITING or (ahead.status is Status.QUEUED and in_a_backlog)

    @property
    def budget_usd(self) -> Decimal | None:
        """What the thread's other jobs have left of its cost cap."""
        if not self._own.thread:
            return None
        spent = usd(sum(one.count("spent") for one in self.records.values()))
        settings = self._worker.settings
        cap = settings.thread_cost_cap_usd
        cap = _JOB_CAPS * settings.cost_cap_usd if cap is None else cap
        return Decimal(0) if self._too_long else max(Decimal(0), cap - spent)

    @property
    def words(self) -> str:
        """The job's message, with any that joined its case."""
        requests = (self._own.request, *(turn.request for turn in self.turns.joined if not turn.in_doubt))
        return "\n\n".join(filter(None, (request.message for request in requests)))

    @property
    def has_attachment(self) -> bool:
        return _has_photo(self._own)

    def has_photo(self, order_id: str) -> bool:
        return self.has_attachment or self.turns.has_photo(order_id)

    def history(self) -> list[dict[str, object]]:
        """For a model: what was said before, oldest first."""
        turns = (turn for turn in self.turns.earlier if not turn.in_doubt)
        said = ({name: value for name, value in _said(turn).items() if value} for turn in turns)
        return [one for one in said if one][-_TURNS_SHOWN:]


def _writer_after(before: JobRequest, request: JobRequest) -> JobRequest:
    """In a thread that has named no customer, an order stands for them."""
    return request if request.customer_key or (request.order_id and not before.customer_key) else before


def _said(turn: Turn) -> dict[str, object]:
    progress, message = turn.progress, turn.request.message or ""
    return {
        "customer": not progress.follow_up_of and message != REMOVED and message[:_CHARACTERS_SHOWN],
        "shop": turn.outcome and (progress.reply or "")[:_CHARACTERS_SHOWN],
        "order_id": progress.order and progress.order.id,
        "claims": [claim.model_dump(mode="json") for claim in progress.claims],
        "outcome": turn.outcome,
    }


def _has_photo(record: Record) -> bool:
    return bool(record.request.attachments or (record.mail and record.mail.photos))


def _turn(record: Record) -> Turn:
    in_doubt = bool(record.mail and record.mail.distrust and not record.progress.cleared)
    return Turn(record.request, record.status, record.progress, _has_photo(record), in_doubt)
