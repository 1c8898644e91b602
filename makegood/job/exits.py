"""The ways in which a step ends a run early."""

from dataclasses import dataclass

from makegood.domain.escalations import Reason


@dataclass
class Escalate(Exception):
    """Give the job to a person. Only reviewers see `detail`, so it may quote anyone."""

    reason: Reason
    detail: str


@dataclass
class Retry(Exception):
    """Try again after a backoff, and escalate with `then` once the retries are used up.

    `cause` goes to logs and to Flower; `explanation` only to reviewers.
    """

    cause: str
    then: Reason = Reason.RETRIES_EXHAUSTED
    not_before: float = 0
    explanation: str = ""


@dataclass
class Wait(Exception):
    """Nothing has failed, so this uses up no retry. Escalate with `then` if it goes on for too long.

    With `seconds`, look again after that long; otherwise after a backoff.
    """

    cause: str
    then: Reason
    seconds: float | None = None


class HandBack(Exception):
    """The worker is stopping, and another should go on."""


class Cancel(Exception):
    """The job was cancelled, and it is now known whether its money moved."""


def explained(what: str, explanation: str) -> str:
    return f"{what}: {explanation}" if explanation else what
