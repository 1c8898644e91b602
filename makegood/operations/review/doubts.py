"""Whether a case rests on a doubt, or only waits for a limit or a review."""

import re

from makegood.domain.decisions import Ruling
from makegood.domain.escalations import Reason
from makegood.operations.review import changes
from makegood.store.jobs.records import Record

# `needs_approval` is also the reason for doubts, such as a lost parcel that the shop shows as delivered.
# Only the stored detail tells them apart, so whatever is not listed here counts as a doubt.
_A_LIMIT = re.compile(
    r"[\d.,]+ [A-Z]{3} is above the limit of [\d.,]+ [A-Z]{3}"
    r"|the policy lists no approval limit for [A-Z]{3}"
    r"|the customer has had \d+ or more refunds in \d+ days"
    r"|the policy would pay this, but the reviewer who let the job go on agreed to [^;]+"
)


def doubt_about(record: Record) -> str | None:
    """Why somebody must read this case before they approve it, since an approval clears every doubt."""
    progress = record.progress
    if history := progress.case:
        if history.decision:
            return f"it came back after {history.decision.by}'s decision"
        if changes.between(history.order, progress.order):
            return "its order has changed while it waited"
    return None if _only_waits(record) else "it rests on a doubt, and not only on a limit or a review"


def _only_waits(record: Record) -> bool:
    entry, decision = record.escalation, record.progress.decision
    assert entry
    if entry.reason is Reason.NEEDS_APPROVAL:
        return bool(_A_LIMIT.fullmatch(entry.detail))
    # The policy names the daily limit before it looks for duplicates, so it must have got as far as paying.
    would_pay = decision is not None and decision.ruling is Ruling.PAY
    return would_pay and entry.reason in (Reason.REVIEW, Reason.OVER_DAILY_LIMIT)
