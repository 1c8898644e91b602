"""What a job has found out and done so far. A resumed job needs nothing else."""

from dataclasses import dataclass
from typing import Self

from pydantic import AwareDatetime, Field

from makegood.domain.base import Frozen, changed
from makegood.domain.book import Book, Entry, EntryStatus
from makegood.domain.decisions import Approval, Decision
from makegood.domain.drafts import Draft
from makegood.domain.escalations import Action, MoneyMoved, Reason
from makegood.domain.facts import Facts, OrderChoice, Outcome, Question
from makegood.domain.jobs import Preview, Refund
from makegood.domain.money import Amount, from_minor, nearest_minor, show
from makegood.domain.orders import Claim, Order
from makegood.domain.readings import Reading
from makegood.domain.states import Move, Step, step_after
from makegood.domain.statuses import RefundStatus
from makegood.domain.transcripts import Transcript


class OrderSeen(Frozen):
    """The order as the job last read it, which is what a reviewer decides on."""

    id: str
    number: str | None = None
    # The key of its book: the first spelling of its id that makegood met.
    book: str
    customer_id: str | None = None
    # Stands for a guest who left an address.
    guest: str | None = None
    status: str
    currency: str
    total_paid: Amount
    left: Amount
    refunds: tuple[Refund, ...] = ()
    # Refunds of ours that the shop has not shown. They hold their share of the order all the same.
    attempts: tuple[Refund, ...] = ()
    seal: str
    # The states of its book's entries.
    booked: tuple[str, ...] | None = None

    @classmethod
    def of(cls, order: Order, book: Book) -> Self:
        standing = book.standing(order)
        attempts = [entry for entry in standing.live if entry.status is EntryStatus.INTENDED]
        return cls(
            id=order.id,
            number=order.number,
            book=book.key,
            customer_id=order.customer_id,
            guest=None if order.customer_id else order.customer_key,
            status=order.status,
            currency=order.currency,
            total_paid=order.total_paid,
            left=from_minor(standing.left(order), order.currency),
            refunds=tuple(_as_refund(entry, order) for entry in standing.without(*attempts).live),
            attempts=tuple(_as_refund(entry, order) for entry in attempts),
            seal=book.seal(order),
            booked=tuple(entry.state for entry in book.live),
        )

    def brought_up_to(self, book: Book) -> Self:
        """With the refunds that its book holds now. For showing only: decisions rest on the read."""
        if self.booked is None or not book.version or set(self.booked) == {e.state for e in book.live}:
            return self
        # One that was booked and not shown had vanished from the order.
        shown = {refund.id for refund in (*self.refunds, *self.attempts)}
        entries = [e for e in book.live if e.state not in self.booked or shown & {e.refund_id, e.name}]
        taken = sum(nearest_minor(entry.amount, self.currency) for entry in entries)
        attempts = [entry for entry in entries if entry.status is EntryStatus.INTENDED]
        return changed(
            self,
            left=from_minor(max(0, nearest_minor(self.total_paid, self.currency) - taken), self.currency),
            refunds=tuple(_as_refund(entry, self) for entry in entries if entry not in attempts),
            attempts=tuple(_as_refund(entry, self) for entry in attempts),
        )

    @property
    def name(self) -> str:
        """What its customer calls it."""
        return self.number or self.id

    @property
    def customer_key(self) -> str | None:
        return self.customer_id or self.guest


def _as_refund(entry: Entry, order: Order | OrderSeen) -> Refund:
    currency = entry.currency or order.currency
    return Refund(
        id=entry.refund_id or entry.name,
        amount=from_minor(nearest_minor(entry.amount, currency), currency),
        currency=currency,
        status=RefundStatus.PENDING if entry.is_open else RefundStatus.SUCCEEDED,
    )


class Intent(Frozen):
    """A refund that this job means to make. `reference` is also its idempotency key.

    Until it may have been sent it is only a plan. From then on, its amount and currency are frozen.
    """

    reference: str
    amount: Amount
    currency: str
    claims: tuple[Claim, ...]
    split: dict[str, Amount] = Field(default_factory=dict)
    saved_at: AwareDatetime
    # Whose limit on refunds it was counted against. None for a refund that was only found on the order.
    counted_for: str | None = None
    # The book's other entries when it was saved. Any others came later, and the decision did not see them.
    saw: tuple[str, ...] = ()
    # Set before a send, and cleared only if that send surely did nothing.
    first_sent_at: AwareDatetime | None = None
    refund_id: str | None = None
    # An unlabelled refund of the same sum that appeared during a send whose reply was lost.
    twin: str | None = None
    # Whether the last read of the order showed it.
    shown: bool = False
    # A reviewer's word: that it was not paid, or that it is the refund with this id.
    written_off: bool = False
    paid_as: str | None = None
    # The shop named the refund and never listed it, and a reviewer has seen it at the provider.
    vouched: bool = False

    @property
    def may_have_paid(self) -> bool:
        return self.first_sent_at is not None or self.refund_id is not None

    def entry(self, order: Order) -> Entry:
        return Entry(
            amount=self.amount,
            currency=self.currency,
            status=EntryStatus.INTENDED,
            reference=self.reference,
            claims=self.claims,
            split=self.split,
            order_id=order.id,
            noted_at=self.saved_at,
        )

    def named_in(self, book: Book) -> Book:
        """The book, with this intent's entry tied to `refund_id`, unless that refund is another's."""
        known = book.by_refund_id(self.refund_id)
        if known and known.name != self.reference and (known.name in self.saw or not known.made_elsewhere):
            detail = f"{self.refund_id} was named as this job's refund, but is another"
            raise NeedsPerson(Reason.UNVERIFIED, detail)
        book = book.naming(self.reference, self.refund_id) if self.refund_id else book
        return book.vouching(self.reference) if self.vouched else book


@dataclass
class NeedsPerson(Exception):
    """Raised below a step, where no transition can be returned. The job is escalated."""

    reason: Reason
    detail: str


class ReviewersEnding(Frozen):
    """How a reviewer wants the job to end: in their own text, or else the template's."""

    by: str
    text: str | None = None
    seal: str | None = None
    # The case was urgent, and so is any answer to a question.
    urgent: bool = False


class Held(Frozen):
    """An escalation that is due, saved with the change that calls for it so that no crash can skip it."""

    reason: Reason
    detail: str


class LastDecision(Frozen):
    action: Action
    by: str
    amount: Amount | None = None
    currency: str | None = None
    text: str | None = None
    # It was to end the job with no refund.
    pays_nothing: bool = False


class CaseHistory(Frozen):
    """What a case keeps while a worker has it, in case it comes back."""

    since: AwareDatetime
    urgent: bool = False
    # A retry or a refresh leaves this standing.
    decision: LastDecision | None = None
    # The order as the last reviewer saw it.
    order: OrderSeen | None = None
    # Set if the worker is only to read the order, and give the case back as it was.
    refresh: Held | None = None
    # Why it could not.
    unread: str | None = None
    # The most that the reviewer who let the job go on was told that the policy could pay on `order`.
    may_pay: Amount | None = None

    def bars(self, decision: Decision, book: Book) -> str | None:
        """Why the policy must not pay this without an approval."""
        if self.decision and self.decision.pays_nothing:
            return f"{self.decision.by} had decided to pay nothing, so only an approval can pay this"
        if self.may_pay is None or not decision.amount:
            return None
        same = self.order and (self.order.book, self.order.currency) == (book.key, decision.currency)
        if not (same and self.may_pay):
            return "the policy would pay this, but the reviewer who let the job go on agreed to no sum"
        if decision.amount > self.may_pay:
            most = show(self.may_pay, decision.currency)
            return (
                f"the policy would pay this, but the reviewer who let the job go on agreed to {most} at most"
            )
        return None


class Allowance(Frozen):
    """What was used before a reviewer's last retry, and no longer counts. Money always counts."""

    rounds: int = 0
    tokens: int = 0
    cost_cap_usd: Amount | None = None


class Progress(Frozen):
    step: Step = Step.SCREEN
    order: OrderSeen | None = None
    order_read_at: AwareDatetime | None = None
    locale: str | None = None
    reading: Reading | None = None
    # The job that took the message's other requests to a person; or, in that job, the one that it came from.
    follow_up: str | None = None
    follow_up_of: str | None = None
    # Why a reviewer or a bounce brought the job that this one follows back to a person.
    reopened_for: str | None = None
    # The case that a person had in the job's thread, to which its message was added.
    joined: str | None = None
    # The message needed no reply.
    only_thanks: bool = False
    # The customer's orders, while it is open which of them is meant.
    choices: tuple[OrderChoice, ...] = ()
    # The only address to which the job's messages may be mailed.
    reply_to: str | None = None
    # A person has seen the sensitive words, or what the model handed over.
    cleared: bool = False
    conversation: Transcript | None = None
    # The investigator said that what it handed over can wait its turn.
    routine_handover: bool = False
    claims: tuple[Claim, ...] = ()
    inferred: bool = False
    question: Question | None = None
    decision: Decision | None = None
    approval: Approval | None = None
    generation: int = 0
    intent: Intent | None = None
    outcome: Outcome | None = None
    refund: Refund | None = None
    facts: Facts | None = None
    drafts: tuple[Draft, ...] = ()
    # The ids of the lessons that the writer was given.
    lessons: tuple[str, ...] = ()
    # A reviewer's note to the writer. It steers the wording, and is never a fact.
    guidance: str | None = None
    ending: ReviewersEnding | None = None
    held: Held | None = None
    case: CaseHistory | None = None
    # Cancelled while its refund was in doubt. It sends nothing more, and ends once that is settled.
    cancelling: bool = False
    reply: str | None = None
    # What the job had replied before `reconcile` reopened it.
    earlier_reply: str | None = None
    preview: Preview | None = None
    allowance: Allowance = Allowance()
    # Retries and waits start afresh at each step that the job has not reached before.
    furthest: Step = Step.SCREEN
    retries: int = 0
    # How often a failure of this job has counted towards tripping a breaker.
    strikes: int = 0
    waits: int = 0
    waiting_since: AwareDatetime | None = None

    def after(self, move: Move) -> Self:
        """The only way to another step. Raises `IllegalMove`."""
        moved = changed(self, step=step_after(move, self.step))
        if moved.case and moved.step is Step.DONE:
            moved = changed(moved, case=None)
        return moved.afresh() if moved.step.is_after(self.furthest) else moved

    def afresh(self) -> Self:
        """With all its retries and its time to wait before it."""
        return changed(self, furthest=self.step, retries=0, strikes=0, waits=0, waiting_since=None)

    def undecided(self) -> Self:
        return changed(self, outcome=None, refund=None, facts=None, ending=None)

    def without_intent(self, *, new_key: bool) -> Self:
        return changed(self.undecided(), intent=None, generation=self.generation + new_key)

    @property
    def ended_by_reviewer(self) -> bool:
        closed = self.outcome is Outcome.HANDLED_ELSEWHERE and not (self.joined or self.only_thanks)
        return closed or self.ending is not None

    @property
    def is_side_request(self) -> bool:
        return self.follow_up_of is not None and self.reopened_for is None

    @property
    def current_facts(self) -> Facts | None:
        """None while the job is deciding afresh, when the old facts are kept only to compare."""
        return self.facts if self.outcome else None

    @property
    def money_moved(self) -> MoneyMoved:
        if self.outcome in (Outcome.REFUNDED, Outcome.HANDLED_ELSEWHERE) and self.refund:
            return MoneyMoved.YES
        return MoneyMoved.UNKNOWN if self.intent and self.intent.may_have_paid else MoneyMoved.NO
