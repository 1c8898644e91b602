"""What became of the drafts of past jobs. The report and the proposals for lessons both read this."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from makegood.domain.drafts import Draft
from makegood.domain.escalations import Reason
from makegood.domain.facts import Facts
from makegood.domain.jobs import Status
from makegood.loop.refining import Drafts, best_of
from makegood.operations.service import Service
from makegood.store.jobs.records import Record


@dataclass(frozen=True)
class Written:
    """A job for which a model wrote. `sent` is the text that a reviewer sent, if one did."""

    id: str
    customer: str
    facts: Facts
    drafts: Drafts
    passed: Draft | None
    sent: str | None

    @property
    def judged(self) -> bool:
        return self.passed is not None and any(verdict.checker == "judge" for verdict in self.passed.verdicts)

    @property
    def edited_from(self) -> str | None:
        """The draft that the reviewer was shown, if they sent something else."""
        shown = best_of(self.drafts)
        return shown.text if shown and self.sent and self.sent.split() != shown.text.split() else None


def written_since(service: Service, since: datetime, most: int | None = None) -> Iterator[Written]:
    """With `most`, only the latest so many of the finished jobs, and of the escalated ones."""
    for status in (Status.DONE, Status.ESCALATED):
        for record in service.jobs.all(status, since=since, latest=most):
            if (facts := record.progress.facts) and record.progress.drafts:
                yield _written(record, facts)


def _written(record: Record, facts: Facts) -> Written:
    progress, last = record.progress, record.progress.drafts[-1]
    # A draft with no findings may only have run out of budget before the judge saw it.
    accepted = (
        any(verdict.checker == "judge" for verdict in last.verdicts)
        or (progress.reply == last.text and not progress.ending)
        or (record.escalation is not None and record.escalation.reason is Reason.REVIEW)
    )
    return Written(
        id=record.id,
        customer=(progress.order.customer_key if progress.order else record.request.customer_id) or record.id,
        facts=facts,
        drafts=progress.drafts,
        passed=last if accepted and not last.findings else None,
        sent=progress.reply if progress.ending else None,
    )
