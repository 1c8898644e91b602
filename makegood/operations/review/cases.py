"""A job as a reviewer reads it."""

from typing import Literal

from makegood.domain.orders import Claim
from makegood.operations.records import lookup
from makegood.operations.service import Service
from makegood.store.review.queue import Assignment

WebhookState = Literal["delivered", "pending", "given_up", "not_announced"]


class Case(lookup.Story):
    """`webhook` says what became of the one that carries the reply."""

    locale: str
    claims: tuple[Claim, ...]
    assignment: Assignment | None
    webhook: WebhookState | None


def read(service: Service, job_id: str) -> Case:
    story = lookup.story(service, job_id)
    progress = service.jobs.get(job_id).progress
    return Case(
        **dict(story),
        locale=progress.locale or story.request.locale or service.settings.locale,
        claims=progress.claims or story.request.claims,
        assignment=service.queue.assignments().get(job_id),
        webhook=_webhook(service, job_id) if story.reply else None,
    )


def _webhook(service: Service, job_id: str) -> WebhookState:
    state, delivery = service.queue.last_webhook(job_id)
    if state != "none":
        return "pending" if state == "pending" else "given_up"
    # Read after the outbox, so that a webhook that has just left it is found here.
    events = service.jobs.events(job_id)
    delivered = any(event.type == "webhook_delivered" and event.detail == delivery for event in events)
    return "delivered" if delivered else "not_announced"
