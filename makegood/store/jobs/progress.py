"""What a job has found out and done so far. A resumed job needs nothing else."""

from enum import StrEnum

from pydantic import AwareDatetime

from makegood.domain.base import Frozen
from makegood.domain.decisions import Approval, Decision
from makegood.domain.escalations import MoneyMoved, Reason
from makegood.domain.facts import Facts, Outcome, Question
from makegood.domain.jobs import Preview, Refund
from makegood.domain.money import Amount
from makegood.domain.orders import Claim
from makegood.loop.refining import Draft
from makegood.loop.tools import Conversation


class Step(StrEnum):
    SCREEN = "screen"
    INVESTIGATE = "investigate"
    DECIDE = "decide"
    PAY = "pay"
    CONFIRM = "confirm"
    WRITE = "write"
    DONE = "done"

    def is_after(self, other: "Step") -> bool:
        return _PLACES[self] > _PLACES[other]


_PLACES = {step: place for place, step in enumerate(Step)}


class OrderSeen(Frozen):
    """The order as the job last read it, which is what a reviewer decides on."""

    id: str
    customer_id: str
    status: str
    currency: str
    total_paid: Amount
    left: Amount
    refunds: tuple[Refund, ...] = ()
    seal: str


class Intent(Frozen):
    """A refund that this job means to make. `reference` is also its idempotency key."""

    reference: str
    amount: Amount
    currency: str
    claims: tuple[Claim, ...]
    saved_at: AwareDatetime
    # The book's other entries when it was saved. Any others came later, and the decision did not see them.
    saw: tuple[str, ...] = ()
    order_status: str | None = None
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

    @property
    def may_have_paid(self) -> bool:
        return self.first_sent_at is not None or self.refund_id is not None


class Ending(Frozen):
    """How a reviewer wants the job to end: in their own text, or else the template's."""

    by: str
    text: str | None = None
    seal: str | None = None


class Held(Frozen):
    """An escalation that is due, saved with the change that calls for it so that no crash can skip it."""

    reason: Reason
    detail: str


class Allowance(Frozen):
    """What was used before a reviewer's last retry, and no longer counts. Money always counts."""

    rounds: int = 0
    tokens: int = 0
    cost_cap_usd: Amount | None = None


class Progress(Frozen):
    step: Step = Step.SCREEN
    order: OrderSeen | None = None
    locale: str | None = None
    # A person has seen the sensitive words, or what the model handed over.
    cleared: bool = False
    conversation: Conversation | None = None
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
    ending: Ending | None = None
    held: Held | None = None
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

    @property
    def current_facts(self) -> Facts | None:
        """None while the job is deciding afresh, when the old facts are kept only to compare."""
        return self.facts if self.outcome else None

    @property
    def money_moved(self) -> MoneyMoved:
        if self.outcome in (Outcome.REFUNDED, Outcome.HANDLED_ELSEWHERE) and self.refund:
            return MoneyMoved.YES
        return MoneyMoved.UNKNOWN if self.intent and self.intent.may_have_paid else MoneyMoved.NO
