"""A job's calls to outside services.

Each is preceded by exactly one write to Redis, made in `_guard`. It stores all that the job has staged, and
checks the lease, the pauses and the service's breaker. Before a call that costs money, it also records that.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from opentelemetry.trace import SpanKind

from makegood.domain.base import changed
from makegood.domain.book import Book
from makegood.domain.cost import HIDDEN_PROMPT_TOKENS, picodollars, usd
from makegood.domain.progress import Intent
from makegood.domain.states import Remark
from makegood.gateways import tracing
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.models.claude import Request
from makegood.gateways.models.traced import traced_call
from makegood.job.breakers import model_gate
from makegood.job.state import JobState
from makegood.job.worker import Worker
from makegood.loop.replies import Reply
from makegood.loop.stop import Standing, Stop, Stopped, StopReason
from makegood.store.fleet.gates import BUDGET, PAYMENTS, Gate, Passage, Shut
from makegood.store.jobs.leases import Change
from makegood.store.jobs.records import event
from makegood.store.money.ledger import Reservation

T = TypeVar("T")

# The room for a second try. Thinking counts towards `max_tokens`, and can run long even at low effort.
_AMPLE_TOKENS = 8000
# A larger `max_tokens` makes the request itself a few bytes longer.
_LONGER_NUMBER = 8


class HandBack(Exception):
    """The worker is stopping, and another should go on."""


class Calls:
    """Any of these raises `Shut` rather than call a service that is down or paused."""

    def __init__(self, worker: Worker, job: JobState) -> None:
        self._worker = worker
        self._job = job

    def read(self, gate: str, call: Callable[[], T]) -> T:
        with (
            self._guard(
                gate, lambda gate: Passage(self._job.lease.write("save", gate=gate, before_call=True))
            ),
            tracing.span(f"read {gate}", kind=SpanKind.CLIENT),
        ):
            return call()

    @contextmanager
    def sending(self, intent: Intent, book: Book) -> Iterator[Intent]:
        """Around a payment. Whoever takes over after a crash will know that it may have been made."""
        job = self._job
        sent = changed(intent, first_sent_at=intent.first_sent_at or job.lease.now())
        change = Change(changed(job.progress, intent=sent), event(Remark.REFUND_SENT, intent.reference))
        with self._guard(PAYMENTS, partial(self._worker.books.record_sending, job.lease, change, book)):
            job.note(intent=sent)
            with tracing.span("refund", {"makegood.refund.reference": sent.reference}, kind=SpanKind.CLIENT):
                yield sent

    def ask_model(self, step: str, request: Request) -> Reply:
        """A reply that was not cut at `max_tokens`. Raises `Stopped` where the job's limits allow none."""
        limit = self._worker.settings.max_output_tokens
        if limit and request.max_tokens > limit:
            request = replace(request, max_tokens=limit)
        reply = self._ask_in_schema(step, request)
        if reply.stop_reason != "max_tokens":
            return reply

        cut = f"the model's reply was cut at max_tokens ({request.max_tokens})"
        if limit and request.max_tokens == limit:
            raise Stopped(Stop(StopReason.TOKEN_CAP, f"{cut}, and MAKEGOOD_MAX_OUTPUT_TOKENS allows no more"))
        request = self._with_more_room(request)
        try:
            reply = self._ask_in_schema(step, request)
        except Stopped as stopped:
            detail = f"{cut}, and asking with more room was stopped: {stopped.stop.detail}"
            raise Stopped(Stop(stopped.stop.reason, detail)) from None
        except Shut as shut:
            # A job that waited would pay for the cut reply again each time it looked at the budget.
            if shut.gate != BUDGET:
                raise
            detail = f"{cut}, and more room does not fit in today's model budget"
            raise Stopped(Stop(StopReason.COST_CAP, detail)) from None
        if reply.stop_reason == "max_tokens":
            raise Stopped(Stop(StopReason.TOKEN_CAP, f"{cut}, and again with room for {request.max_tokens}"))
        return reply

    def hand_back_if_stopping(self) -> None:
        if self._worker.draining.is_set():
            raise HandBack

    @contextmanager
    def _guard(self, gate: str, write: Callable[[Gate | None], Passage]) -> Iterator[None]:
        breakers = self._worker.breakers
        if (passage := write(breakers.gate(gate))) is Passage.PROBE:
            self._job.lease.write("save")
            passage = breakers.passage_after_probe(gate)
            write(None)
        with breakers.watching(gate, passage):
            yield

    def _with_more_room(self, request: Request) -> Request:
        """What the cost cap leaves room for, but at least half as much again, which the ledger may refuse."""
        job, prices = self._job, self._worker.config.prices
        # Until the cut reply is settled, it counts at its worst case.
        job.lease.write("save")
        left = picodollars(job.cost_cap_usd) - job.lease.spent
        most = self._worker.settings.max_output_tokens or max(_AMPLE_TOKENS, 2 * request.max_tokens)
        rooms = range(min(request.max_tokens * 3 // 2 + 1, most), most + 1)
        worst_case = partial(prices.worst_case, request.model, request.most_prompt_tokens() + _LONGER_NUMBER)
        fitting = bisect_right(rooms, left, key=worst_case)
        return replace(request, max_tokens=rooms[max(fitting - 1, 0)])

    def _ask_in_schema(self, step: str, request: Request) -> Reply:
        for _ in range(2):
            reply = self._ask_model(step, request)
            if reply.stop_reason != "schema_enforcement_failed":
                return reply
        raise Stopped(Stop(StopReason.MODEL_ERROR, "the API twice failed to hold the reply to its schema"))

    def _ask_model(self, step: str, request: Request) -> Reply:
        """Its worst case is reserved first, and it is settled whatever it answers."""
        ledger, model, lease = self._worker.ledger, self._worker.model, self._job.lease
        assert model
        self.hand_back_if_stopping()
        worst, platform = self._worst_case(step, request), self._worker.settings.model_platform
        with self._guard(model_gate(request.model), partial(ledger.reserve, lease, worst)):
            try:
                answer = traced_call(model, request, platform=platform, step=step)
            except ServiceError as error:
                if error.unknown:
                    ledger.keep_estimate(lease, worst.attempt, error.request_id)
                else:
                    ledger.settle(lease, worst.attempt, usage=None, request_id=error.request_id)
                raise
        cost = self._worker.config.prices.cost(request.model, answer.usage)
        ledger.settle(lease, worst.attempt, answer.usage, cost, answer.request_id)
        if cost > worst.cost:
            detail = f"a call cost ${usd(cost):f}, more than its worst case of ${usd(worst.cost):f}"
            raise Stopped(Stop(StopReason.COST_CAP, detail))
        if answer.reply is None:
            raise ServiceError(Upstream.MODEL, "reply unreadable", request_id=answer.request_id)
        return answer.reply

    def _worst_case(self, step: str, request: Request) -> Reservation:
        job, prices = self._job, self._worker.config.prices
        unpriced = None if prices.has(request.model) else f"{request.model} no longer has a price"
        job.stop_policy.enforce(Standing(fault=unpriced, seconds=job.lease.seconds_held))
        prompt = request.most_prompt_tokens()
        return Reservation(
            attempt=job.lease.next_op(),
            step=step,
            model=request.model,
            cost=prices.worst_case(request.model, prompt, request.max_tokens),
            tokens=prompt + HIDDEN_PROMPT_TOKENS + request.max_tokens,
            cap=picodollars(job.cost_cap_usd),
            token_cap=self._worker.settings.token_cap + job.progress.allowance.tokens,
        )
