"""What else a case's customer has claimed, and what they were refunded."""

from collections import defaultdict
from decimal import Decimal

from pydantic import AwareDatetime, ValidationError

from makegood.domain.base import Frozen
from makegood.domain.escalations import MoneyMoved
from makegood.domain.facts import Outcome
from makegood.domain.jobs import Status
from makegood.domain.money import Amount
from makegood.domain.orders import guest_key, none_if_guest
from makegood.operations.service import Service
from makegood.store.jobs.records import Record

MOST = 30


class OtherClaim(Frozen):
    """`paid` is what that job itself refunded."""

    job_id: str
    at: AwareDatetime
    order: str | None
    reasons: tuple[str, ...]
    status: Status
    outcome: Outcome | None
    money_moved: MoneyMoved
    paid: Amount | None
    currency: str | None


class CustomerHistory(Frozen):
    """Their latest other jobs, newest first, and what those paid. They have `older` ones besides."""

    claims: tuple[OtherClaim, ...]
    refunded: dict[str, Amount]
    older: int


def history(service: Service, record: Record) -> CustomerHistory | None:
    """None if nobody knows who the customer is."""
    if not (customer := _customer(record)):
        return None
    ids = [job_id for job_id, _ in reversed(service.jobs.about("customer", customer)) if job_id != record.id]
    claims = list(filter(None, map(_claim, service.jobs.many(ids[:MOST]))))
    refunded: dict[str, Decimal] = defaultdict(Decimal)
    # Several jobs may tell of one refund that was made elsewhere.
    for claim in {refund: claim for claim, refund in claims}.values():
        if claim.paid and claim.currency:
            refunded[claim.currency] += claim.paid
    return CustomerHistory(
        claims=tuple(claim for claim, _ in claims), refunded=refunded, older=max(0, len(ids) - MOST)
    )


def _customer(record: Record) -> str | None:
    request, order = record.request, record.progress.order
    if order:
        return order.customer_key
    if request.customer_id and none_if_guest(request.customer_id):
        return request.customer_id
    return guest_key(request.email) if request.email else None


def _claim(record: Record) -> tuple[OtherClaim, object] | None:
    """With what tells its refund from any other."""
    if not record.readable or record.dry_run:
        return None
    try:
        job, progress = record.report(), record.progress
    except ValidationError:
        return None
    if job.joined or progress.only_thanks:
        return None
    refund = job.refund if job.money_moved is MoneyMoved.YES else None
    claim = OtherClaim(
        job_id=job.id,
        at=job.accepted_at,
        order=progress.order.name if progress.order else job.order_id,
        reasons=tuple(dict.fromkeys(one.reason for one in progress.claims or record.request.claims)),
        status=job.status,
        outcome=job.outcome,
        money_moved=job.money_moved,
        paid=refund.amount if refund else None,
        currency=refund.currency if refund else None,
    )
    return claim, (claim.order, refund.id) if refund else job.id
