"""What the policy saw when it decided a job, kept so that another policy can be tried on the same."""

from dataclasses import replace
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from makegood.domain.base import Frozen, changed
from makegood.domain.book import Book, EntryStatus
from makegood.domain.decisions import Decision, Ruling, Situation
from makegood.domain.deliveries import Delivery, Parcel
from makegood.domain.dialect import Dialect
from makegood.domain.escalations import Reason
from makegood.domain.holdbacks import Holdback, holdback
from makegood.domain.money import Amount, exact
from makegood.domain.policy import Policy
from makegood.domain.statuses import RefundStatus

_SITUATION = TypeAdapter(Situation)
# Whose order it is, and what else no rule reads. The refunds' claims are in the book.
_NOT_KEPT: dict[str, Any] = {
    "order": {
        **dict.fromkeys(("customer", "customer_id", "number", "locale", "delivery"), True),
        "refunds": {"__all__": {"claims", "created_at", "status_reason", "request_id"}},
    },
    "book": {"version"},
}


class Verdict(Frozen):
    """A decision in short. For a case that goes to a person, `amount` is what an approval would pay."""

    ruling: Ruling
    reason: Reason | None = None
    amount: Amount | None = None
    # Then the ruling is to wait, for the customer's answer.
    asks_for_photo: bool = False
    why: str

    @classmethod
    def of(cls, decision: Decision, book: Book, policy: Policy, *, lacks_photo: bool) -> Self:
        amount = decision.amount and exact(decision.amount, decision.currency)
        match holdback(decision, book, policy, lacks_photo=lacks_photo):
            case Holdback.OVERRULED:
                why = "a reviewer settled a claim on this order in another way"
                return cls(ruling=Ruling.ESCALATE, reason=Reason.POSSIBLE_DUPLICATE, amount=amount, why=why)
            case Holdback.PHOTO:
                why = "the sum is above the reason's photo_above, and the customer sent no photo"
                return cls(ruling=Ruling.WAIT, amount=amount, asks_for_photo=True, why=why)
        rows = "; ".join(
            row.text if row.amount is None else f"{row.text} ({row.amount:f})" for row in decision.reckoning
        )
        return cls(
            ruling=decision.ruling,
            reason=decision.reason,
            amount=amount,
            why=decision.detail or rows or " ".join(decision.grounds.rules),
        )

    @property
    def is_yet_to_come(self) -> bool:
        return self.ruling is Ruling.WAIT and not self.asks_for_photo

    def is_like(self, other: "Verdict") -> bool:
        return (self.ruling, self.reason, self.amount) == (other.ruling, other.reason, other.amount)


class Snapshot(Frozen):
    """`seen` is a `Situation` in the shop's own words, since a policy also says what those mean."""

    seen: dict[str, Any]
    zone: str
    # The deciding policy's words for refunds. None if a provider listed them, whose words no policy maps.
    refund_words: dict[str, RefundStatus] | None = None
    # None where the limit is not asked: in a dry run, and in a job drawn for review.
    customer_limit: int | None = None
    lacks_photo: bool = False
    policy_version: str
    verdict: Verdict

    @classmethod
    def of(
        cls,
        situation: Situation,
        decision: Decision,
        policy: Policy,
        *,
        zone: ZoneInfo,
        refunds_are_the_shops: bool,
        limited: bool,
        lacks_photo: bool,
    ) -> Self:
        seen = _SITUATION.dump_python(situation, mode="json", exclude=_NOT_KEPT, exclude_defaults=True)
        for refund, kept in zip(situation.order.refunds, seen["order"]["refunds"], strict=True):
            kept["status"] = refund.status_word
        if delivery := situation.delivery:
            _put_back_words(delivery, seen["delivery"])
        return cls(
            seen=seen,
            zone=zone.key,
            refund_words=policy.statuses.refund if refunds_are_the_shops else None,
            customer_limit=policy.max_refunds_per_customer if limited else None,
            policy_version=policy.version,
            lacks_photo=lacks_photo,
            verdict=Verdict.of(decision, situation.book, policy, lacks_photo=lacks_photo),
        )

    def read_by(self, policy: Policy) -> Situation:
        """The situation, as a worker with this policy would have understood it."""
        dialect = policy.dialect(ZoneInfo(self.zone))
        if self.refund_words is None:
            dialect = replace(dialect, refund_words={})
        order, delivery = dialect.order(self.seen["order"]), self.seen["delivery"]
        situation = _SITUATION.validate_python(
            self.seen | {"order": order, "delivery": delivery and dialect.delivery(delivery)}
        )
        return replace(situation, book=self._rebooked(situation))

    def _rebooked(self, situation: Situation) -> Book:
        """The book, with the refunds whose status has a new meaning."""
        then = Dialect(refund_words=self.refund_words or {})
        pairs = zip(situation.order.refunds, self.seen["order"]["refunds"], strict=True)
        anew = [refund for refund, kept in pairs if refund.status is not then.refund(kept).status]
        ids = {refund.id for refund in anew}
        # From pending, a book takes any status at its word.
        entries = tuple(
            changed(entry, status=EntryStatus.PENDING) if entry.refund_id in ids else entry
            for entry in situation.book.entries
        )
        return changed(situation.book, entries=entries).merging(anew, situation.now)


def _put_back_words(parcel: Parcel, kept: dict[str, Any]) -> None:
    kept["status"] = parcel.status_word
    if parcel.only_day_delivered and parcel.delivered_at:
        kept["delivered_at"] = parcel.delivered_at.date().isoformat()
    if isinstance(parcel, Delivery):
        for part, its in zip(parcel.parcels, kept.get("parcels", ()), strict=True):
            _put_back_words(part, its)
