"""What a step returns: what is to happen next. Only the runner acts on it."""

from dataclasses import dataclass

from makegood.domain.escalations import Reason
from makegood.domain.progress import Intent, Progress
from makegood.domain.states import Move
from makegood.job.orders import Read


@dataclass(frozen=True)
class Advance:
    """Go to another step, and hand it `read`. With a `detail`, the move goes in the audit trail."""

    move: Move
    progress: Progress
    detail: str | None = None
    read: Read | None = None


@dataclass(frozen=True)
class Intend:
    """Enter the intent in the order's book, if the limits allow, and go on to pay it."""

    intent: Intent
    read: Read


@dataclass(frozen=True)
class Accept:
    """The intent's refund has its id. Enter that in the book, and go on to confirm it."""

    intent: Intent
    read: Read


@dataclass(frozen=True)
class Withdraw:
    """Give up an intent that surely paid nothing, and decide again."""

    why: str
    new_key: bool = False


@dataclass(frozen=True)
class Join:
    """Add the job's message to a case that a person has, and finish with no reply."""

    case: str
    urgent: bool


@dataclass(frozen=True)
class Finish:
    reply: str | None


@dataclass(frozen=True)
class Cancel:
    """The job was cancelled, and it is now known whether its money moved."""


@dataclass(frozen=True)
class Escalate:
    """Give the job to a person. Only reviewers see `detail`, so it may quote anyone."""

    reason: Reason
    detail: str
    urgent: bool = False


@dataclass(frozen=True)
class Retry:
    """Try again after a backoff, and escalate with `then` once the retries are used up.

    `cause` goes to logs and to Flower; `explanation` only to reviewers.
    """

    cause: str
    then: Reason = Reason.RETRIES_EXHAUSTED
    retry_after: float = 0
    explanation: str | None = None


@dataclass(frozen=True)
class Wait:
    """Nothing has failed, so this uses up no retry. Escalate with `then` if it goes on for too long.

    With `seconds`, look again after that long; otherwise after a backoff.
    """

    cause: str
    then: Reason = Reason.WAITED_TOO_LONG
    seconds: float | None = None
    explanation: str | None = None


# These end the run. The others lead to a step.
Ending = Finish | Cancel | Escalate | Retry | Wait
Transition = Advance | Intend | Accept | Withdraw | Join | Ending


def explained(what: str, explanation: str | None) -> str:
    return f"{what}: {explanation}" if explanation else what
