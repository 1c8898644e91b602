"""Whether a reviewer's approval can be paid. The worker asks this, and so does whoever forecasts it."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from makegood.domain.base import changed
from makegood.domain.book import Book, Entry
from makegood.domain.decisions import Approval
from makegood.domain.escalations import Reason
from makegood.domain.money import show
from makegood.domain.orders import Claim, Order
from makegood.domain.policy import ItemsRule, LatenessRule, Policy, StatedRule
from makegood.domain.statuses import REFUNDED_WORDS, plain_word


def stands(approval: Approval, order: Order, book: Book, policy: Policy) -> bool:
    """The order is as the reviewer saw it, but for refunds of our own that are for something else."""
    if approval.seal == book.seal(order):
        return True
    if voided_by(approval, book, policy) or not (later := unseen(approval, book)):
        return False
    # Our refund may have changed the order's status, which says nothing new.
    if approval.order_status and plain_word(order.status) in REFUNDED_WORDS:
        order = changed(order, status=approval.order_status)
    return approval.seal == book.without(*later).seal(order)


def unseen(approval: Approval, book: Book) -> list[Entry]:
    """The refunds that are new or different since the order was read for the reviewer."""
    return [] if approval.saw is None else [entry for entry in book.live if entry.state not in approval.saw]


def voided_by(approval: Approval, book: Book, policy: Policy) -> str | None:
    """As much as the book can tell with no read of the order."""
    if not set(approval.saw or ()) <= {entry.state for entry in book.live}:
        return "a refund on the order has changed since it was read"
    for entry in unseen(approval, book):
        if entry.made_elsewhere or may_be_the_same(approval, entry, policy):
            return (
                f"refund {entry.refund_id or entry.name} came after the order was read, and may be for this"
            )
    return None


def may_be_the_same(approval: Approval, other: Approval | Entry, policy: Policy) -> bool:
    ours, theirs = (_subjects(one.claims or (), one.amount, policy) for one in (approval, other))
    # Either of these may hold the delivery fee.
    fee_twice = any(
        LatenessRule in subjects and _may_take_the_delivery(one.claims or (), policy)
        for subjects, one in ((ours, other), (theirs, approval))
    )
    return not (ours and theirs) or bool(ours & theirs) or fee_twice


def _may_take_the_delivery(claims: Sequence[Claim], policy: Policy) -> bool:
    rules = (policy.reasons.get(claim.reason) for claim in claims)
    return any(isinstance(rule, ItemsRule) and rule.delivery_fee_with_last_item for rule in rules)


def _subjects(claims: Sequence[Claim], amount: Decimal, policy: Policy) -> set[object]:
    """What a refund is for. Empty if it could be anything on the order."""
    subjects: set[object] = set()
    for claim in claims:
        named: Iterable[object]
        match policy.reasons.get(claim.reason):
            case ItemsRule() if claim.items:
                named = (item.id.casefold() for item in claim.items)
            case LatenessRule():
                named = [LatenessRule]
            case StatedRule():
                named = [amount]
            case _:
                return set()
        subjects.update(named)
    return subjects


def over_a_limit(
    amount: Decimal, currency: str, left: Decimal, daily_limit: Decimal | None
) -> tuple[Reason, str] | None:
    """The limits that no approval clears."""
    owed = show(amount, currency)
    if amount > left:
        return Reason.EXCEEDS_BALANCE, f"{owed} is owed, but only {show(left, currency)} is left on the order"
    if daily_limit is not None and amount > daily_limit:
        limit = show(daily_limit, currency)
        return Reason.OVER_DAILY_LIMIT, f"{owed} is more than the daily payout limit of {limit}"
    return None
