"""Ids for rows that have none. A change here would let a file that is sent again be paid again."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from makegood.domain.base import digest


def derive_id(job: Mapping[str, Any]) -> str:
    """An id from what the job claims. Its wording, its locale and `dry_run` play no part."""
    claim: list[object]
    if job.get("order_id") is None:
        claim = ["customer", job.get("customer_id")]
    else:
        # A shop may find the order under either spelling, and a spreadsheet drops zeros on saving.
        claim = ["order", job["order_id"].casefold().lstrip("#0")]
    if job.get("refund_id"):
        claim += ["refund", job["refund_id"]]
    elif job.get("reason"):
        items = sorted((item["id"], item["quantity"]) for item in job.get("items", ()))
        amount = f"{Decimal(job['amount']).normalize():f}" if job.get("amount") else None
        claim += ["claim", job["reason"], items, amount, job.get("currency")]
    return f"bulk-{digest(*claim)}"
