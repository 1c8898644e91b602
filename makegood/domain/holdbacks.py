"""What can stand between a refund that the rules find owed and its payment, before any limit is asked."""

from enum import Enum, auto

from makegood.domain.book import Book
from makegood.domain.decisions import Decision, Ruling
from makegood.domain.escalations import Reason
from makegood.domain.policy import Policy


class Holdback(Enum):
    # A reviewer settled a claim on the order in another way.
    OVERRULED = auto()
    PHOTO = auto()


def holdback(decision: Decision, book: Book, policy: Policy, *, lacks_photo: bool) -> Holdback | None:
    if not (decision.amount and (decision.ruling is Ruling.PAY or decision.reason is Reason.NEEDS_APPROVAL)):
        return None
    if book.reviewers_choice:
        return Holdback.OVERRULED
    if lacks_photo and policy.wants_photo(decision.claims, decision.amount, decision.currency):
        return Holdback.PHOTO
    return None
