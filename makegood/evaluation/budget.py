"""An evaluation's way to the model: under one spending cap, and given up for all once the model is out."""

import threading
import time
from decimal import Decimal

from makegood.domain.cost import Prices, picodollars, usd
from makegood.domain.errors import MakegoodError
from makegood.gateways.errors import TIMED_OUT, ServiceError
from makegood.gateways.models.claude import Answer, Model, Request
from makegood.job.calls import HandBack
from makegood.loop.backoff import backoff

_TRIES = 5
_TIMEOUTS = 2
_LONGEST_WAIT_SECONDS = 60
# This many requests refused, and none answered, says that the set-up is wrong and not that the model is poor.
_REFUSALS = 5


class CutOff(HandBack):
    """The call was not made. A job that meets this stops where it stands, as if its worker were stopping."""


class Budget:
    """Each call's worst case is set aside first, as in a job's ledger.

    The fleet's daily budget would not do: every trial has books of its own, and a day ends at midnight.
    """

    def __init__(self, cap_usd: Decimal) -> None:
        self.cap_usd = cap_usd
        self._cap = picodollars(cap_usd)
        self._spent = self._reserved = self._refusals = 0
        self._answered = False
        self._changed = threading.Condition()
        self._failure: str | None = None

    @property
    def spent_usd(self) -> Decimal:
        return usd(self._spent)

    def reserve(self, cost: int) -> None:
        with self._changed:
            # Calls in flight will cost far less than their worst case, so they are waited for.
            self._changed.wait_for(
                lambda: (
                    self._failure
                    or self._spent + cost > self._cap
                    or self._spent + self._reserved + cost <= self._cap
                )
            )
            if self._failure or self._spent + cost > self._cap:
                raise CutOff
            self._reserved += cost

    def settle(self, reserved: int, cost: int, *, answered: bool) -> None:
        with self._changed:
            self._reserved -= reserved
            self._spent += cost
            self._answered |= answered
            self._changed.notify_all()

    def refused(self, why: str) -> None:
        with self._changed:
            self._refusals += 1
            if self._refusals >= _REFUSALS and not self._answered:
                self.give_up(why)

    def give_up(self, why: str) -> None:
        with self._changed:
            self._failure = self._failure or why
            self._changed.notify_all()

    def pause(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._failure, seconds)

    def raise_if_given_up(self) -> None:
        if self._failure:
            raise MakegoodError(f"the evaluation stopped after spending ${self.spent_usd:f}: {self._failure}")


class Tab:
    """One trial's `Model`. `waited` is the time lost to the cap and to retries, which is not the job's."""

    def __init__(self, model: Model, budget: Budget, prices: Prices, retry_base_seconds: float) -> None:
        self._model = model
        self._budget = budget
        self._prices = prices
        self._retry_base_seconds = retry_base_seconds
        self.waited = 0.0

    def call(self, request: Request) -> Answer:
        bound = self._prices.worst_case(request.model, request.most_prompt_tokens(), request.max_tokens)
        began, tries = time.monotonic(), 0
        while True:
            self._budget.reserve(bound)
            sent, cost, answer = time.monotonic(), bound, None
            try:
                answer = self._model.call(request)
                cost = self._prices.cost(request.model, answer.usage)
            except ServiceError as error:
                failure, cost = error, bound if error.unknown else 0
            finally:
                self._budget.settle(bound, cost, answered=answer is not None)
            if answer is not None:
                self.waited += sent - began
                return answer
            tries += 1
            self._recover(failure, request.model, tries)

    def _recover(self, error: ServiceError, model: str, tries: int) -> None:
        why = f"{model}: the {error}" + (f" ({error.explanation})" if error.explanation else "")
        if error.final:
            self._budget.refused(why)
            raise error
        account = error.fleet_wide and error.status not in (None, 429)
        most = _TIMEOUTS if error.cause == TIMED_OUT else _TRIES
        if account or tries >= most or error.retry_after > _LONGEST_WAIT_SECONDS:
            advice = "lower --concurrency" if error.status == 429 else "`makegood doctor` checks the model"
            self._budget.give_up(f"{why}; {advice}")
            raise CutOff
        base, ceiling = self._retry_base_seconds, _LONGEST_WAIT_SECONDS
        self._budget.pause(backoff(tries, base=base, ceiling=ceiling, retry_after=error.retry_after))
