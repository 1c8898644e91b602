"""Decides past jobs again, one after another, each in the world that the new policy would have left it.

A job whose decision changes also changes what later jobs find: the refunds on its order, and its customer's
count. Nobody can tell what comes of a case for a person, or of asking for a photo. The new sum is taken to be
paid in the end where the old policy paid, and otherwise things stay as they really went.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal

from makegood.domain.base import changed
from makegood.domain.book import Entry, EntryStatus, reference_stem
from makegood.domain.decide import decide
from makegood.domain.decisions import Decision, Ruling, Situation
from makegood.domain.escalations import Reason
from makegood.domain.orders import Order
from makegood.domain.snapshots import Verdict
from makegood.domain.statuses import REFUNDED_WORDS, plain_word
from makegood.settings.config import Config
from makegood.store.jobs.records import Record
from makegood.store.money.books import CUSTOMER_DAYS
from makegood.store.money.snapshots import Kept


@dataclass(frozen=True)
class Replayed:
    """`after_others` means that an earlier job's change bore on this one."""

    situation: Situation
    before: Verdict
    after: Verdict
    after_others: bool


@dataclass(frozen=True)
class _Revision:
    """A job's refunds, by their `stem`, give way to `entry` or to nothing. The order had `status` then."""

    stem: str
    entry: Entry | None
    status: str


class Replay:
    """Give it the jobs in the order in which they were decided."""

    def __init__(self, config: Config) -> None:
        self._config, self._policy = config, config.policy
        self._revisions: defaultdict[str, list[_Revision]] = defaultdict(list)
        # For each customer: when their count would have been one more, or one less.
        self._recounts: defaultdict[str, list[tuple[datetime, int]]] = defaultdict(list)

    def next(self, record: Record, kept: Kept) -> Replayed:
        snapshot, seen = kept.snapshot, kept.snapshot.read_by(self._policy)
        revisions = self._revisions.get(seen.book.key, [])
        decision = self._decided(_revised(seen, revisions))
        since = seen.now - timedelta(days=CUSTOMER_DAYS)
        recount = sum(by for at, by in self._recounts.get(kept.customer, ()) if since <= at <= seen.now)

        limit = None if snapshot.customer_limit is None else self._policy.max_refunds_per_customer
        before = _within_limit(snapshot.verdict, kept.refunds, snapshot.customer_limit)
        verdict = Verdict.of(decision, seen.book, self._policy, lacks_photo=snapshot.lacks_photo)
        after = self._for_its_words(record) or _within_limit(verdict, kept.refunds + recount, limit)
        knock_on = bool(revisions) or bool(recount and Ruling.PAY is decision.ruling)
        left_open = after.ruling in (Ruling.ESCALATE, Ruling.WAIT)
        settled = not left_open or (before.ruling is Ruling.PAY and after.amount)
        if settled and not (record.dry_run or after.is_like(before)):
            self._revise(record, kept.customer, seen, before, decision)
        return Replayed(seen, before, after, knock_on)

    def _decided(self, situation: Situation) -> Decision:
        decision = decide(situation, self._policy)
        if decision.ruling is not Ruling.WAIT:
            return decision
        # The job would have waited for the refunds under way, which mostly succeed.
        ended = tuple(
            changed(entry, status=EntryStatus.SUCCEEDED) if entry.is_open else entry
            for entry in situation.book.entries
        )
        return decide(replace(situation, book=changed(situation.book, entries=ended)), self._policy)

    def _for_its_words(self, record: Record) -> Verdict | None:
        progress, message = record.progress, record.request.message
        if progress.cleared or not message:
            return None
        if topic := self._config.sensitive_topic(message, was_read=progress.reading is not None):
            why = f"the customer's words touch on: {topic}"
            return Verdict(ruling=Ruling.ESCALATE, reason=Reason.SENSITIVE, why=why)
        return None

    def _revise(
        self, record: Record, customer: str, seen: Situation, before: Verdict, decision: Decision
    ) -> None:
        intent, entry = record.progress.intent, None
        if before.ruling is Ruling.PAY and not intent:
            # The refund failed or was called off, which another sum would not have changed.
            return
        stem = reference_stem(record.id, seen.order.id)
        if intent and intent.counted_for:
            self._recounts[customer].append((intent.saved_at, -1))
        if decision.amount and decision.ruling in (Ruling.PAY, Ruling.ESCALATE):
            self._recounts[customer].append((seen.now, 1))
            entry = Entry(
                amount=decision.amount,
                currency=decision.currency,
                status=EntryStatus.SUCCEEDED,
                reference=f"{stem}0",
                refund_id=f"of job {record.id}",
                claims=decision.claims,
                split=decision.split,
                noted_at=seen.now,
            )
        self._revisions[seen.book.key].append(_Revision(stem, entry, seen.order.status))


def _within_limit(verdict: Verdict, refunds: int, limit: int | None) -> Verdict:
    """The check that `intend.lua` makes as a refund is booked."""
    if verdict.ruling is not Ruling.PAY or limit is None or refunds < limit:
        return verdict
    why = f"the customer has had {limit} or more refunds in {CUSTOMER_DAYS} days"
    return changed(verdict, ruling=Ruling.ESCALATE, reason=Reason.NEEDS_APPROVAL, why=why)


def _revised(situation: Situation, revisions: list[_Revision]) -> Situation:
    book, order = situation.book, situation.order
    for revision in revisions:
        real = book.made_by(revision.stem)
        book = book.without(*real)
        for entry in real:
            order = _without(order, entry)
        if revision.entry:
            book = book.adding(revision.entry)
    if revisions and plain_word(order.status) in REFUNDED_WORDS:
        # That word is the shop's answer to refunds which would have been others.
        order = changed(order, status=revisions[0].status)
    return replace(situation, book=book, order=order)


def _without(order: Order, entry: Entry) -> Order:
    """The order, had this refund never been made."""
    if (shown := order.refund(entry.refund_id, entry.reference)) is None:
        return order
    payments = order.payments
    if entry.status is not EntryStatus.FAILED:
        parts = entry.split or {payment.id or "": entry.amount for payment in payments[:1]}
        payments = tuple(
            changed(one, refunded=max(Decimal(0), one.refunded - parts.get(one.id or "", 0)))
            if one.refunded
            else one
            for one in payments
        )
    return changed(order, payments=payments, refunds=tuple(one for one in order.refunds if one is not shown))
