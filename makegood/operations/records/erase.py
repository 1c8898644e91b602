"""Erasing one customer's text. What prevents a second payment stays."""

from contextlib import suppress
from enum import StrEnum

from pydantic import ValidationError

from makegood.domain.base import Frozen
from makegood.domain.errors import ActionRefused, NewerFormat
from makegood.domain.escalations import MoneyMoved, Reason
from makegood.domain.jobs import Status
from makegood.domain.orders import guest_key
from makegood.domain.states import Remark
from makegood.operations.intake.cancel import cancel
from makegood.operations.records.owners import Belongings
from makegood.operations.reports.counting import recount
from makegood.operations.service import Service
from makegood.store.jobs.audit import Trail
from makegood.store.jobs.erasure import erase_delivery, erase_job
from makegood.store.jobs.records import event

_ENDED = (Status.DONE, Status.CANCELLED)


class Fate(StrEnum):
    HAD_ENDED = "had_ended"
    CANCELLED = "cancelled"
    CANCELLED_AFTER_PAYING = "cancelled_after_paying"
    FOLLOWED_UP = "followed_up"
    UNREADABLE = "unreadable"


class Erasure(Frozen):
    """Every job was erased but the `unreadable`. Of the `unknown` ones, nobody could tell whose they are."""

    customer: str
    jobs: dict[str, Fate]
    webhooks: int
    unknown: tuple[str, ...]


def erase(service: Service, found: Belongings, by: str) -> Erasure:
    """Safe to repeat, which finishes one that was cut short."""
    # The audit trail is never erased, so it gets no address.
    named = guest_key(found.customer) if "@" in found.customer else found.customer
    detail = f"customer {named}, jobs: {len(found.jobs)}"
    Trail(service.connection).add(event(Remark.ERASURE, detail, by))
    fates = {}
    for job_id in found.jobs:
        try:
            fates[job_id] = _erase(service, job_id, by)
        except (NewerFormat, ValidationError):
            fates[job_id] = Fate.UNREADABLE

    # Last, since cancelling makes webhooks. Each goes by its own copy: its job's id may have been reused.
    webhooks = 0
    for delivery in service.outbox.pending_or_given_up():
        if found.include(delivery.record):
            try:
                delivery.record.require_readable()
                webhooks += erase_delivery(service.connection, delivery)
            except (NewerFormat, ValidationError):
                fates[delivery.record.id] = Fate.UNREADABLE
    return Erasure(customer=found.customer, jobs=fates, webhooks=webhooks, unknown=found.unknown)


def _erase(service: Service, job_id: str, by: str) -> Fate:
    stopped = False
    # A worker or a reviewer who writes in between wins, and then the job is read again.
    while True:
        record = service.jobs.get(job_id)
        # A difference from the provider is still somebody's to settle.
        disputed = record.escalation and record.escalation.reason is Reason.MISMATCH
        if record.status not in _ENDED and not (record.progress.cancelling or disputed):
            with suppress(ActionRefused):
                cancel(service, job_id, by, erasing=True)
                stopped = True
        elif erase_job(service.connection, record, by):
            break
    recount(service.connection, [job_id])
    if record.status is Status.RUNNING:
        service.broker.wake([job_id])
    if record.status not in _ENDED:
        return Fate.FOLLOWED_UP
    if not stopped:
        return Fate.HAD_ENDED
    return Fate.CANCELLED_AFTER_PAYING if record.progress.money_moved is MoneyMoved.YES else Fate.CANCELLED
