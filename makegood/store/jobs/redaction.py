"""What is left of a job after retention or erasure: ids, sums, times and who decided.

Only what is named here is kept, so a field that is added to a job later is dropped by default.
"""

from typing import Any

from makegood.domain.escalations import IN_PLAIN_WORDS, Escalation
from makegood.domain.jobs import JobRequest
from makegood.domain.progress import Progress
from makegood.store.formats import FORMAT
from makegood.store.jobs.records import Record, stored

# Stands in for the customer's words, without which some requests would not be valid.
REMOVED = "[removed]"

# The fields of a job's hash that stay as they are.
FIELDS = (
    *("format", "fingerprint", "producer", "dry_run", "batch", "accepted_at", "updated_at"),
    *("status", "revision", "op", "gate", "waiting_for", "crashes", "spent", "tokens"),
    *("thread", "erased_at", "trimmed_at", "alerted_urgent", "alerted_overdue"),
)


def _only(*names: str, **nested: object) -> dict[str, Any]:
    return dict.fromkeys(names, True) | nested


_ITEMS = {"__all__": _only("id", "quantity")}
_CLAIMS = {"__all__": _only("reason", items=_ITEMS)}
_LINE = _only("reason", "amount", "item", "sku", "quantity", "delivery")
_REFUND = _only("id", "amount", "currency", "status")
_REQUEST = _only(
    *("id", "order_id", "customer_id", "reason", "amount", "currency", "refund_id"),
    *("locale", "wording", "cost_cap_usd", "dry_run", "thread"),
    items=_ITEMS,
)
_PROGRESS = _only(
    *(
        "step",
        "locale",
        "inferred",
        "question",
        "generation",
        "outcome",
        "cancelling",
        "follow_up",
        "follow_up_of",
        "joined",
        "only_thanks",
    ),
    *("furthest", "retries", "waits", "waiting_since"),
    order=_only(
        "id",
        "number",
        "book",
        "customer_id",
        "guest",
        "status",
        "currency",
        "total_paid",
        "left",
        "seal",
        "booked",
        refunds={"__all__": _REFUND},
        attempts={"__all__": _REFUND},
    ),
    claims=_CLAIMS,
    decision=_only(
        "ruling",
        "policy_version",
        "currency",
        "amount",
        "declined_for",
        "settled_by",
        "reason",
        claims=_CLAIMS,
        breakdown=_only("tax", "delivery", lines={"__all__": _LINE}),
    ),
    approval=_only("amount", "seal", "by", "saw", "order_status", "own_sum", claims=_CLAIMS),
    ending=_only("by"),
    case=_only(
        "since", "urgent", "may_pay", decision=_only("action", "by", "amount", "currency", "pays_nothing")
    ),
    intent=_only(
        *("reference", "amount", "currency", "saved_at", "saw", "split", "counted_for", "first_sent_at"),
        *("refund_id", "twin", "shown", "written_off", "paid_as", "vouched"),
        claims=_CLAIMS,
    ),
    refund=_REFUND,
    preview=_only("outcome", "amount", "currency", "escalation"),
)
_ESCALATION = _only("money_moved", "reason", "urgent", "amount", "currency", "actions", "at")


def of_request(request: JobRequest) -> JobRequest:
    """An address gives way to its digest."""
    kept = request.model_dump(include=_REQUEST) | {"customer_id": request.customer_key}
    return JobRequest(**kept, message=REMOVED if request.attachments else request.message and REMOVED)


def of_progress(progress: Progress) -> Progress:
    return Progress(**progress.model_dump(include=_PROGRESS))


def of_escalation(entry: Escalation) -> Escalation:
    return Escalation(**entry.model_dump(include=_ESCALATION), detail=IN_PLAIN_WORDS[entry.reason])


def rewritten(record: Record) -> dict[str, str]:
    """The fields of the job's hash that stay, but without their text."""
    fields = {"request": stored(of_request(record.request))}
    if "progress" in record.fields:
        fields |= {"format": str(FORMAT), "progress": stored(of_progress(record.progress))}
    if record.escalation:
        fields["escalation"] = stored(of_escalation(record.escalation))
    return fields
