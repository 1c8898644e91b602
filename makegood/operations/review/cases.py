"""A job as a reviewer reads it."""

from contextlib import suppress
from typing import Literal

from pydantic import AwareDatetime

from makegood.domain.base import Frozen
from makegood.domain.errors import NewerFormat
from makegood.domain.orders import Claim
from makegood.domain.progress import LastDecision, OrderSeen
from makegood.domain.roles import Referral
from makegood.operations.records import lookup
from makegood.operations.review import changes, customers
from makegood.operations.review.conversation import Exchange, exchanges
from makegood.operations.review.holds import Hold, current
from makegood.operations.service import Service
from makegood.store.jobs.records import Record
from makegood.store.mail.letters import LetterState
from makegood.store.review.queue import Assignment

WebhookState = Literal["delivered", "pending", "given_up", "not_announced"]


class Mailing(Frozen):
    """A job's last mail to the customer. `why` is why it has failed, or why the last try did."""

    kind: Literal["reply", "holding"]
    state: LetterState
    why: str | None


class Case(lookup.Story):
    """`webhook` says what became of the one that carries the reply, and `mailing` of the last mail.

    A case that has come back has its `last_decision`, and the `order_changes` since a reviewer last saw it.
    `order_unread` says why a refresh could not read the order. `holds` is what decisions must wait for.
    Other jobs may have made or found refunds since the order was read. `order_now` then includes those
    `changes_since_read`.
    """

    locale: str
    claims: tuple[Claim, ...]
    assignment: Assignment | None
    webhook: WebhookState | None
    mailing: Mailing | None
    order_read_at: AwareDatetime | None
    order_changes: tuple[str, ...]
    order_now: OrderSeen | None
    changes_since_read: tuple[str, ...]
    order_unread: str | None
    last_decision: LastDecision | None
    holds: tuple[Hold, ...]
    conversation: tuple[Exchange, ...]
    referral: Referral | None
    customer_history: customers.CustomerHistory | None


def read(service: Service, job_id: str) -> Case:
    story = lookup.story(service, job_id)
    record = service.jobs.get(job_id)
    progress = record.progress
    before = progress.case
    order_now, changes_since_read = _since_read(service, record)
    return Case(
        **dict(story),
        locale=progress.locale or story.request.locale or service.settings.locale,
        claims=progress.claims or story.request.claims,
        assignment=service.queue.assignments().get(job_id),
        webhook=_webhook(service, job_id) if story.reply else None,
        mailing=mailing(service, job_id),
        order_read_at=progress.order_read_at,
        order_changes=changes.between(before.order, progress.order) if before and story.escalation else (),
        order_now=order_now,
        changes_since_read=changes_since_read,
        order_unread=before and before.unread,
        last_decision=before and before.decision,
        holds=tuple(current(service)) if story.escalation or not story.status.at_rest else (),
        conversation=exchanges(service, record),
        referral=service.roles.referrals([job_id]).get(job_id),
        customer_history=customers.history(service, record),
    )


def mailing(service: Service, job_id: str) -> Mailing | None:
    if (last := service.letters.last_of(job_id)) is None:
        return None
    return Mailing(
        kind="holding" if last.holding else "reply", state=last.state, why=last.stopped or last.error
    )


def _since_read(service: Service, record: Record) -> tuple[OrderSeen | None, tuple[str, ...]]:
    if (order := record.progress.order) and record.status.at_rest:
        with suppress(NewerFormat):
            return changes.since_read(order, service.books.get(order.book))
    return None, ()


def _webhook(service: Service, job_id: str) -> WebhookState:
    state, delivery = service.queue.last_webhook(job_id)
    if state != "none":
        return "pending" if state == "pending" else "given_up"
    # Read after the outbox, so that a webhook that has just left it is found here.
    events = service.jobs.events(job_id)
    delivered = any(event.type == "webhook_delivered" and event.detail == delivery for event in events)
    return "delivered" if delivered else "not_announced"
