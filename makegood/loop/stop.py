"""The one stop policy. Both loops ask it before every model call."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum


class StopReason(StrEnum):
    FINISHED = "finished"
    NEEDS_HUMAN = "needs_human"
    MODEL_ERROR = "model_error"
    MAX_STEPS = "max_steps"
    MAX_ROUNDS = "max_rounds"
    NO_PROGRESS = "no_progress"
    COST_CAP = "cost_cap"
    TOKEN_CAP = "token_cap"
    TIME_LIMIT = "time_limit"


@dataclass(frozen=True)
class Stop:
    reason: StopReason
    detail: str = ""


def at_cost_cap(spent: Decimal, next_call: Decimal, cap: Decimal) -> Stop:
    detail = f"${spent:f} is spent, the next call could cost ${next_call:f}, and the cap is ${cap:f}"
    return Stop(StopReason.COST_CAP, detail)


def at_token_cap(cap: int) -> Stop:
    return Stop(StopReason.TOKEN_CAP, f"the next call could pass the cap of {cap} tokens")


class Stopped(Exception):
    """Raised inside a model call, a maker or a checker. The loop ends with this stop."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.reason)
        self.stop = stop


@dataclass(frozen=True, kw_only=True)
class Standing:
    """Where the work stands. Each asker fills in what it knows."""

    finished: bool = False
    handover: str | None = None
    fault: str | None = None
    steps: int = 0
    rounds: int = 0
    circling: str | None = None
    spent_usd: Decimal = Decimal(0)
    next_call_usd: Decimal = Decimal(0)
    tokens: int = 0
    seconds: float = 0


@dataclass(frozen=True, kw_only=True)
class StopPolicy:
    max_steps: int = 10
    max_rounds: int = 3
    cost_cap_usd: Decimal | None = None
    max_tokens: int | None = None
    max_seconds: float | None = None

    def ask(self, now: Standing) -> Stop | None:
        """Why no further call may be made, or None to go on."""
        if now.finished:
            return Stop(StopReason.FINISHED)
        if now.handover is not None:
            return Stop(StopReason.NEEDS_HUMAN, now.handover)
        if now.fault is not None:
            return Stop(StopReason.MODEL_ERROR, now.fault)
        if now.steps >= self.max_steps:
            return Stop(StopReason.MAX_STEPS, f"no conclusion after {now.steps} turns")
        if now.rounds >= self.max_rounds:
            return Stop(StopReason.MAX_ROUNDS, f"none of {now.rounds} drafts passed")
        if now.circling is not None:
            return Stop(StopReason.NO_PROGRESS, now.circling)
        if self.cost_cap_usd is not None and now.spent_usd + now.next_call_usd > self.cost_cap_usd:
            return at_cost_cap(now.spent_usd, now.next_call_usd, self.cost_cap_usd)
        if self.max_tokens is not None and now.tokens > self.max_tokens:
            return at_token_cap(self.max_tokens)
        if self.max_seconds is not None and now.seconds >= self.max_seconds:
            return Stop(StopReason.TIME_LIMIT, f"still running after {self.max_seconds:g} seconds")
        return None

    def enforce(self, now: Standing) -> None:
        if stop := self.ask(now):
            raise Stopped(stop)
