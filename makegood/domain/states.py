"""A job's states, and the one table of every legal move between them.

A job has a status, which says who holds it, and a step, which says what is to be done next. Python refuses
a move from the wrong step, and Redis, which is handed this table, one from the wrong status.
"""

from dataclasses import dataclass
from enum import StrEnum

from makegood.domain.jobs import Status


class Step(StrEnum):
    SCREEN = "screen"
    INVESTIGATE = "investigate"
    DECIDE = "decide"
    PAY = "pay"
    CONFIRM = "confirm"
    WRITE = "write"
    DONE = "done"

    def is_after(self, other: "Step") -> bool:
        return ANY_STEP.index(self) > ANY_STEP.index(other)


class Move(StrEnum):
    """A move that is worth a line in the audit trail goes there under this name."""

    ACCEPT = "accepted"
    ACQUIRE = "started"
    REQUEUE = "requeued"
    CANCEL = "cancelled"
    STOP_PAYING = "cancelling"

    NEED_CLAIMS = "needs_claims"
    HAVE_CLAIMS = "has_claims"
    INVESTIGATED = "investigated"
    ANSWER = "answering"
    JOIN = "joined"
    SAY_NOTHING = "no_reply_needed"
    PAID_ELSEWHERE = "paid_elsewhere"
    PAY_NOTHING = "decided"
    INTEND = "intent"
    ADOPT = "adopted"
    WITHDRAW = "intent_withdrawn"
    REFUND_ACCEPTED = "refund_accepted"
    REFUND_FOUND = "refund_found"
    CONFIRM = "confirmed"
    CONFIRM_AGAIN = "confirming_again"
    DECIDE_AGAIN = "deciding_again"
    START_OVER = "starting_over"

    FINISH = "done"
    PREVIEW = "previewed"
    BACK_OFF = "retry"
    WAIT = "waiting"
    HAND_BACK = "handed_back"
    ESCALATE = "escalated"

    APPROVE = "approved"
    RETRY = "retried"
    REFRESH = "refreshed"
    SEND = "sent"
    DECLINE = "declined"
    CLOSE = "closed"
    VOUCH_PAID = "confirmed_paid"
    VOUCH_NOT_PAID = "confirmed_not_paid"

    REOPEN = "reopened"


class Remark(StrEnum):
    """The lines of the audit trail that Python writes for something other than a move."""

    READ = "read"
    FOLLOW_UP = "follow_up"
    MESSAGE_JOINED = "message_joined"
    REFUND_SENT = "refund_sent"
    PROVIDER_REQUEST = "provider_request"
    TEMPLATE_USED = "template_used"
    NOTE = "note"
    REFERRED = "referred"
    ERASURE = "erasure"
    ROLE = "role"


@dataclass(frozen=True)
class Rule:
    """With no `to_step`, the job stays at its step. A job that is not stored yet has the status None."""

    statuses: tuple[Status | None, ...]
    to_status: Status
    steps: tuple[Step, ...]
    to_step: Step | None = None


SCREEN, INVESTIGATE, DECIDE, PAY, CONFIRM, WRITE, DONE = ANY_STEP = tuple(Step)
QUEUED, RUNNING, WAITING, ESCALATED = Status.QUEUED, Status.RUNNING, Status.WAITING, Status.ESCALATED
_OPEN = (QUEUED, RUNNING, WAITING, ESCALATED)
# A job that was reopened is at CONFIRM, whether or not it paid.
_UNDECIDED = (SCREEN, INVESTIGATE, DECIDE, CONFIRM)


def _step(*steps: Step, to: Step) -> Rule:
    return Rule((RUNNING,), RUNNING, steps, to)


def _review(*steps: Step, to: Step | None) -> Rule:
    return Rule((ESCALATED,), QUEUED, steps, to)


MOVES: dict[Move, Rule] = {
    # Producers, operators and the sweeper.
    Move.ACCEPT: Rule((None,), QUEUED, (SCREEN,)),
    Move.ACQUIRE: Rule((QUEUED,), RUNNING, ANY_STEP),
    Move.REQUEUE: Rule((QUEUED, RUNNING, WAITING), QUEUED, ANY_STEP),
    Move.CANCEL: Rule(_OPEN, Status.CANCELLED, ANY_STEP),
    Move.STOP_PAYING: Rule(_OPEN, QUEUED, (PAY, CONFIRM)),
    # A worker goes from step to step.
    Move.NEED_CLAIMS: _step(SCREEN, DECIDE, to=INVESTIGATE),
    Move.HAVE_CLAIMS: _step(SCREEN, to=DECIDE),
    Move.PAID_ELSEWHERE: _step(SCREEN, to=CONFIRM),
    Move.INVESTIGATED: _step(INVESTIGATE, to=DECIDE),
    Move.ANSWER: _step(SCREEN, INVESTIGATE, DECIDE, to=CONFIRM),
    Move.JOIN: _step(SCREEN, to=DONE),
    Move.SAY_NOTHING: _step(SCREEN, to=DONE),
    Move.PAY_NOTHING: _step(DECIDE, to=CONFIRM),
    Move.INTEND: _step(DECIDE, to=PAY),
    Move.ADOPT: _step(*_UNDECIDED, to=PAY),
    Move.WITHDRAW: _step(PAY, CONFIRM, to=DECIDE),
    Move.REFUND_ACCEPTED: _step(PAY, to=CONFIRM),
    Move.REFUND_FOUND: _step(PAY, to=CONFIRM),
    Move.CONFIRM: _step(CONFIRM, to=WRITE),
    Move.DECIDE_AGAIN: _step(CONFIRM, to=DECIDE),
    Move.START_OVER: _step(CONFIRM, to=SCREEN),
    Move.CONFIRM_AGAIN: _step(WRITE, to=CONFIRM),
    # A worker lets go of the job.
    Move.FINISH: Rule((RUNNING,), Status.DONE, (WRITE, DONE), DONE),
    Move.PREVIEW: Rule((RUNNING,), Status.DONE, ANY_STEP, DONE),
    Move.BACK_OFF: Rule((RUNNING,), WAITING, ANY_STEP),
    Move.WAIT: Rule((RUNNING,), WAITING, ANY_STEP),
    Move.HAND_BACK: Rule((RUNNING,), WAITING, ANY_STEP),
    Move.ESCALATE: Rule((RUNNING,), ESCALATED, ANY_STEP),
    # A reviewer decides.
    Move.APPROVE: _review(*_UNDECIDED, to=DECIDE),
    Move.DECLINE: _review(*_UNDECIDED, to=CONFIRM),
    Move.SEND: _review(*_UNDECIDED, WRITE, to=CONFIRM),
    Move.RETRY: _review(*ANY_STEP, to=None),
    Move.REFRESH: _review(*ANY_STEP, to=None),
    Move.VOUCH_PAID: _review(PAY, CONFIRM, to=PAY),
    Move.VOUCH_NOT_PAID: _review(PAY, CONFIRM, to=PAY),
    Move.CLOSE: Rule((ESCALATED,), Status.DONE, ANY_STEP, DONE),
    # `reconcile` has found a difference.
    Move.REOPEN: Rule((ESCALATED, Status.DONE, Status.CANCELLED), QUEUED, ANY_STEP, CONFIRM),
}


class IllegalMove(Exception):
    """A fault in makegood itself. Nothing was stored."""


def step_after(move: Move, step: Step) -> Step:
    rule = MOVES[move]
    if step not in rule.steps:
        raise IllegalMove(f"{move.name} is no legal move from the step {step}")
    return rule.to_step or step
