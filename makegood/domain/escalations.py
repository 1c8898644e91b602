"""Why a job goes to a person, and what the person may do about it."""

from enum import StrEnum

from pydantic import AwareDatetime

from makegood.domain.base import Frozen
from makegood.domain.findings import Finding
from makegood.domain.money import Amount


class Reason(StrEnum):
    NEEDS_APPROVAL = "needs_approval"
    POSSIBLE_DUPLICATE = "possible_duplicate"
    EXCEEDS_BALANCE = "exceeds_balance"
    OVER_DAILY_LIMIT = "over_daily_limit"
    UNCLEAR_RECORD = "unclear_record"
    REFUND_FAILED = "refund_failed"
    UNVERIFIED = "unverified"
    MISMATCH = "mismatch"
    REVIEW = "review"
    SENSITIVE = "sensitive"
    NEEDS_HUMAN = "needs_human"
    ORDER_NOT_FOUND = "order_not_found"
    WRONG_CUSTOMER = "wrong_customer"
    INVALID_CLAIM = "invalid_claim"
    ORDER_CHANGED = "order_changed"
    COST_CAP = "cost_cap"
    TOKEN_CAP = "token_cap"
    TIME_LIMIT = "time_limit"
    MAX_STEPS = "max_steps"
    MAX_ROUNDS = "max_rounds"
    NO_PROGRESS = "no_progress"
    NO_TEMPLATE = "no_template"
    MODEL_ERROR = "model_error"
    SHOP_ERROR = "shop_error"
    RETRIES_EXHAUSTED = "retries_exhausted"
    WAITED_TOO_LONG = "waited_too_long"
    CRASHED = "crashed"
    INTERNAL_ERROR = "internal_error"


IN_PLAIN_WORDS = {
    Reason.NEEDS_APPROVAL: "The refund needs approval",
    Reason.POSSIBLE_DUPLICATE: "This may have been refunded before",
    Reason.EXCEEDS_BALANCE: "More is owed than is left on the order",
    Reason.OVER_DAILY_LIMIT: "The refund is larger than a whole day's payout limit",
    Reason.UNCLEAR_RECORD: "The shop's record leaves in doubt what is owed",
    Reason.REFUND_FAILED: "The refund was refused or failed",
    Reason.UNVERIFIED: "The refund could not be confirmed",
    Reason.MISMATCH: "The provider's records differ from ours",
    Reason.REVIEW: "The job was drawn for review",
    Reason.SENSITIVE: "The customer reports illness, danger or legal action",
    Reason.NEEDS_HUMAN: "The request needs a person",
    Reason.ORDER_NOT_FOUND: "The shop has no such order",
    Reason.WRONG_CUSTOMER: "The order belongs to another customer",
    Reason.INVALID_CLAIM: "The claim does not fit the order",
    Reason.ORDER_CHANGED: "The order changed after it was reviewed",
    Reason.COST_CAP: "The job reached its cost cap",
    Reason.TOKEN_CAP: "The job reached a limit on tokens",
    Reason.TIME_LIMIT: "The job ran for too long",
    Reason.MAX_STEPS: "The model could not work out the claim",
    Reason.MAX_ROUNDS: "No draft passed the checks",
    Reason.NO_PROGRESS: "The drafts went in circles",
    Reason.NO_TEMPLATE: "No template fits the message",
    Reason.MODEL_ERROR: "The model gave no usable answer",
    Reason.SHOP_ERROR: "The shop gave no usable answer",
    Reason.RETRIES_EXHAUSTED: "A service kept failing on this job",
    Reason.WAITED_TOO_LONG: "The job reached its age limit while waiting",
    Reason.CRASHED: "Workers kept dying on this job",
    Reason.INTERNAL_ERROR: "makegood itself failed on this job",
}


def limit_used_up(currency: str) -> str:
    """What a job waits for until tomorrow. Such jobs are counted by these words."""
    return f"today's payout limit for {currency} is used up"


class MoneyMoved(StrEnum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


class Action(StrEnum):
    APPROVE = "approve"
    RETRY = "retry"
    SEND = "send"
    DECLINE = "decline"
    CLOSE = "close"
    PAID = "paid"
    NOT_PAID = "not-paid"


class Escalation(Frozen):
    """An entry in the human queue.

    `amount` is what moved, what may have moved, or what an approval would pay.
    `draft` is the best message so far, with its `findings`; `template` is one that passes the checks.
    `urgent` marks words that a person must read, such as of illness, whatever stopped the job first.
    `holding_message` tells the customer that a person will reply, and promises nothing else.
    """

    money_moved: MoneyMoved
    reason: Reason
    detail: str
    urgent: bool = False
    amount: Amount | None = None
    currency: str | None = None
    draft: str | None = None
    findings: tuple[Finding, ...] = ()
    template: str | None = None
    holding_message: str | None = None
    actions: tuple[Action, ...]
    at: AwareDatetime
