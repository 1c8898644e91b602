"""The versions of stored data, and how an older record is brought up to date when it is read."""

from typing import Any

from makegood.domain.jobs import JobRequest
from makegood.domain.orders import none_if_guest

# Of a job's progress, and of a book. A format 1 book only lacks fields that are optional.
FORMAT = 2


def request_format(request: JobRequest) -> int:
    """Of a job as it is submitted. Workers of every release can start it, unless it has a newer field."""
    newer = (request.wording, request.thread, request.email, request.reply_by, request.attachments)
    return 2 if any(newer) else 1


def upgraded(progress: dict[str, Any], format_: int) -> dict[str, Any]:
    return _to_format_2(progress) if format_ == 1 else progress


def _to_format_2(progress: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept a book under each order's own id, and took every guest for one customer."""
    if not (order := progress.get("order")):
        return progress
    newer = {"order": order | {"book": order["id"], "customer_id": none_if_guest(order["customer_id"])}}
    if intent := progress.get("intent"):
        kept = {name: value for name, value in intent.items() if name != "order_status"}
        newer["intent"] = kept | {"counted_for": order["customer_id"]}
    return progress | newer
