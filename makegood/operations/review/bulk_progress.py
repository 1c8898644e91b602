"""What has become of the cases of a bulk action since."""

from collections import defaultdict
from decimal import Decimal

from makegood.domain.base import Frozen
from makegood.domain.escalations import MoneyMoved, Reason
from makegood.domain.facts import Outcome
from makegood.domain.jobs import Status
from makegood.domain.money import Amount
from makegood.operations.review.bulk import BulkResult
from makegood.operations.service import Service


class Standing(Frozen):
    """`reason` is why the case is back in the queue."""

    status: Status
    outcome: Outcome | None
    reason: Reason | None
    waiting_for: str | None


class BulkProgress(Frozen):
    """`paid` is what the shop has confirmed of the approvals."""

    jobs: dict[str, Standing]
    paid: dict[str, Amount]


def progress_of(service: Service, outcome: BulkResult) -> BulkProgress:
    accepted = {result.id: result for result in outcome.results if not result.refused}
    jobs: dict[str, Standing] = {}
    paid: dict[str, Decimal] = defaultdict(Decimal)
    for job in (record.report() for record in service.jobs.many(list(accepted)) if record.readable):
        reason = job.escalation.reason if job.escalation else None
        jobs[job.id] = Standing(
            status=job.status, outcome=job.outcome, reason=reason, waiting_for=job.waiting_for
        )
        if accepted[job.id].amount and job.refund and job.money_moved is MoneyMoved.YES:
            paid[job.refund.currency] += job.refund.amount
    return BulkProgress(jobs=jobs, paid=paid)
