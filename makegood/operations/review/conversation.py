"""A job's whole thread as a reviewer reads it, and what they can do in it beyond deciding a case."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from pydantic import AwareDatetime

from makegood.domain.base import Frozen, changed
from makegood.domain.errors import ActionRefused, InvalidInput
from makegood.domain.escalations import Action
from makegood.domain.facts import Arrangement, Facts, Outcome
from makegood.domain.findings import Finding
from makegood.domain.jobs import Attachment, Status
from makegood.domain.mail import reviewers_address
from makegood.domain.money import exact, show
from makegood.domain.progress import LastDecision
from makegood.domain.states import Move, Remark
from makegood.domain.sums import read_sum
from makegood.operations.review.assignments import checked_note
from makegood.operations.review.decisions import Review
from makegood.operations.review.objections import Override
from makegood.operations.service import Service
from makegood.store.jobs.records import Record
from makegood.store.jobs.threads import neighbours


class Exchange(Frozen):
    """One job of a thread. A job that makegood opened itself has no `message` of its own.

    `photos` are the names of a mail's, by their number. `doubt` says what is wrong with that mail.
    """

    job_id: str
    status: Status
    at: AwareDatetime
    message: str | None
    attachments: tuple[Attachment, ...]
    photos: tuple[str, ...]
    other_files: tuple[str, ...]
    doubt: str | None
    joined: str | None
    reopened_for: str | None
    outcome: Outcome | None
    reply: str | None
    replied_at: AwareDatetime | None
    replied_by: str | None


def exchanges(service: Service, record: Record) -> tuple[Exchange, ...]:
    """Oldest first, the job itself among them."""
    near = neighbours(service.connection, record)
    return tuple(_exchange(one, shown=one is record) for one in (*near.earlier, record, *near.later))


def in_order_of_time(thread: Iterable[Exchange]) -> list[tuple[Exchange, bool]]:
    """Each message, and with True each reply. A case is answered after the messages that joined it."""
    said = [(one.at, one, False) for one in thread]
    said += [(one.replied_at, one, True) for _, one, _ in said if one.replied_at]
    return [(one, is_reply) for _, one, is_reply in sorted(said, key=lambda row: row[0])]


def _exchange(record: Record, *, shown: bool) -> Exchange:
    job, progress = record.report(), record.progress
    own = not progress.follow_up_of or (shown and not record.thread)
    mail = record.mail if own else None
    return Exchange(
        job_id=job.id,
        status=job.status,
        at=job.accepted_at,
        message=record.request.message if own else None,
        attachments=record.request.attachments if own else (),
        photos=tuple(photo.name for photo in mail.photos) if mail else (),
        other_files=mail.other_attachments if mail else (),
        doubt=mail.distrust if mail else None,
        joined=job.joined,
        reopened_for=progress.reopened_for,
        outcome=job.outcome,
        reply=job.reply,
        replied_at=job.updated_at if job.reply else None,
        replied_by=progress.ending.by if job.reply and progress.ending else None,
    )


def _ending_action(record: Record) -> Action | None:
    """A case about money offers no plain "send", but may end in these ways wherever it could be declined."""
    offered = record.escalation.actions if record.escalation else ()
    return next((action for action in (Action.SEND, Action.DECLINE) if action in offered), None)


def can_ask(record: Record) -> bool:
    return _why_not_ask(record) is None


def _why_not_ask(record: Record) -> str | None:
    progress = record.progress
    if not record.thread:
        return "it has no thread for the answer to come back in"
    if progress.outcome or not _ending_action(record):
        return "it has been decided"
    if record.request.reply_by and not reviewers_address(record.request, record.mail, progress):
        return "no order gives an address to mail it to; write to them yourself, and close the case"
    return None


def can_arrange(record: Record) -> bool:
    return bool(record.progress.order and _ending_action(record))


def can_reopen(record: Record) -> bool:
    return record.status in (Status.DONE, Status.CANCELLED) and not (record.dry_run or record.erased)


class Asking(Review):
    """The job ends with the question. The answer comes back as a case, with the claims and the urgency."""

    def ask(self, text: str, *, override: Override = None) -> None:
        if why := _why_not_ask(self.record):
            raise ActionRefused(f"cannot ask the customer of job {self.record.id}: {why}")
        action = _ending_action(self.record)
        assert action
        self.require(action)
        self._end(Move.SEND, Action.SEND, text, override)

    def check(self, action: Action, text: str) -> tuple[Finding, ...]:
        """A question need not name its order."""
        return tuple(one for one in super().check(action, text) if one.check != "order_id")

    def facts_for(self, action: Action) -> Facts:
        return changed(super().facts_for(Action.SEND), outcome=Outcome.NEEDS_INFO)


class Arranging(Review):
    """The job ends with word of what the reviewer has seen to. Later claims on the order need an approval."""

    _arranged: Arrangement | None = None
    _credit: Decimal | None = None

    def of(self, arranged: Arrangement | None, credit: Decimal | str | None = None) -> "Arranging":
        """Say what was arranged. From here on, `check` lets a text state it."""
        order = self.record.progress.order
        if not (order and can_arrange(self.record)):
            raise ActionRefused(f"job {self.record.id} has no order, or cannot end with a message now")
        if arranged is None:
            raise InvalidInput(f"arranged: say which it is: {', '.join(Arrangement)}")
        if credit is not None and arranged is not Arrangement.CREDIT:
            raise InvalidInput("credit: only a credit has a sum")
        try:
            given = read_sum(credit, order.currency) if isinstance(credit, str) else credit
            self._arranged, self._credit = arranged, exact(given, order.currency) if given else None
        except ValueError as error:
            raise InvalidInput(f"credit: {error}") from None
        if self._credit:
            self._charge = self._authority.require(self.record.id, order, self._credit, "record this credit")
        return self

    def arrange(self, text: str | None = None, *, override: Override = None) -> None:
        """In this text, or else the catalogue's."""
        action = _ending_action(self.record)
        assert action
        self.require(action)
        self._end(Move.SEND, Action.SEND, text, override)

    def facts_for(self, action: Action) -> Facts:
        facts, order = super().facts_for(Action.SEND), self.record.progress.order
        currency = facts.currency or (order.currency if order and self._credit else None)
        return changed(facts, arranged=self._arranged, credit=self._credit, currency=currency)

    def _commit(
        self, move: Move, detail: str | None, decided: LastDecision | None = None, /, **changes: Any
    ) -> None:
        order = self.record.progress.order
        assert order
        assert self._arranged
        # First, since it has happened whatever becomes of the message.
        self._service.books.note_choice(order.book, self._arranged, self.record.id)
        told = f"arranged a {self._arranged}" + (
            f" of {show(self._credit, order.currency)}" if self._credit else ""
        )
        super()._commit(move, "; ".join(filter(None, (told, detail))), decided, **changes)


def reopen(service: Service, job_id: str, reviewer: str, why: str | None) -> str:
    """Bring a finished job back as a new case, which pays only what is approved. Returns that case's id."""
    record = service.jobs.get(job_id)
    if not can_reopen(record):
        state = "a dry run" if record.dry_run else "erased" if record.erased else record.status
        raise ActionRefused(f"job {job_id} is {state}, and only a job that has ended can be reopened")
    if not (why := checked_note(why)):
        raise ActionRefused("say why it is reopened; the next reviewer reads that")
    opened = [
        one.detail for one in service.jobs.events(job_id) if one.type == Remark.FOLLOW_UP and one.detail
    ]
    before = [one for one in service.jobs.many(opened) if one.progress.reopened_for]
    if still_open := next((one.id for one in before if not can_reopen(one) and not one.erased), None):
        raise ActionRefused(f"job {job_id} has been reopened already, as job {still_open}")
    return service.jobs.reopen(record, by=reviewer, why=f"{why} ({len(before)} before)" if before else why)
