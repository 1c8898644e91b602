"""How a call to an outside service fails."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import StrEnum
from typing import TypeVar

import httpx2

T = TypeVar("T")

TIMED_OUT = "timed out"
# A wait that a service asks for is honoured up to here.
_LONGEST_RETRY_AFTER = 24 * 3600


class Upstream(StrEnum):
    MODEL = "model"
    SHOP = "shop"
    RECEIVER = "receiver"
    PROVIDER = "payment provider"
    IMAP = "IMAP server"
    SMTP = "SMTP server"
    OAUTH = "OAuth server"


@dataclass
class ServiceError(Exception):
    """`cause` is a few fixed words, safe for a log. `explanation` is the service's own, for reviewers only.

    `final`: the same call would fail again. `unknown`: the call may have been carried out, and paid for.
    `fleet_wide`: no job could have caused it. The breaker that the call went through fills in the last two.
    """

    service: Upstream
    cause: str
    final: bool = False
    unknown: bool = False
    fleet_wide: bool = False
    status: int | None = None
    retry_after: float = 0
    explanation: str = ""
    request_id: str | None = None
    gate: str | None = None
    on_trial: bool = False

    def __str__(self) -> str:
        return f"{self.service} {self.cause}"


class Refused(ServiceError):
    """The refund is turned down, and asking again would not help. Reviewers see the explanation."""

    def __init__(self, explanation: str) -> None:
        super().__init__(Upstream.PROVIDER, "refused", final=True, explanation=explanation)


class Unavailable(ServiceError):
    """Nothing was paid, and no job would fare better: the service is down, or turns the account away."""

    def __init__(self, retry_after: float = 0) -> None:
        super().__init__(Upstream.PROVIDER, "unavailable", fleet_wide=True, retry_after=retry_after)


class CallFailed(httpx2.TransportError):
    """No whole reply came. An SDK hands this on as the cause of its own error."""

    def __init__(self, cause: str, *, sent: bool, explanation: str = "") -> None:
        super().__init__(f"{cause}: {explanation}" if explanation else cause)
        self.cause, self.sent, self.explanation = cause, sent, explanation


def transport_failure(service: Upstream, error: BaseException | None) -> ServiceError:
    if not isinstance(error, CallFailed):
        return ServiceError(service, "reply lost", unknown=True)
    return ServiceError(
        service, error.cause, unknown=error.sent, fleet_wide=not error.sent, explanation=error.explanation
    )


def may_be_retried(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a response asks us to wait; 0 if it does not say."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds):
            return min(max(seconds, 0), _LONGEST_RETRY_AFTER)
    try:
        until = parsedate_to_datetime(headers.get("retry-after", ""))
    except ValueError:
        return 0
    seconds = (until.replace(tzinfo=until.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)


def unless_refused(find: Callable[[str], T], name: str) -> T | None:
    """For a name that we only guessed at, a final refusal means no more than "not found"."""
    try:
        return find(name)
    except ServiceError as error:
        if not error.final:
            raise
    return None
