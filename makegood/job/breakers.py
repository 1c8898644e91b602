"""Tells a service's outage from a job's own fault, so that only the second uses up the job's retries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from makegood.domain.cost import Prices
from makegood.gateways.errors import TIMED_OUT, ServiceError, Upstream
from makegood.gateways.models.claude import Model, Request, asking
from makegood.gateways.shops.connected import ConnectedShop
from makegood.store.fleet.gates import Gates, Passage
from makegood.store.money.ledger import Ledger

# One gate per route, since one can be down while the others answer.
ORDERS = "shop-orders"
DELIVERIES = "shop-deliveries"
REFUND_LISTS = "provider-refunds"
READS = (ORDERS, DELIVERIES, REFUND_LISTS)
PAYMENTS = "payments"
_MODEL = "model-"

_FAILURES_BEFORE_A_PROBE = 3


def model_gate(model: str) -> str:
    return _MODEL + model


def most_strikes(gate: str | None) -> int:
    """How often one job's failures may count towards tripping the gate. After that, they are its own.

    A gate with no probe has only its jobs to tell it that an outage has come back.
    """
    return 3 if gate in (PAYMENTS, REFUND_LISTS) else 1


class Breakers:
    def __init__(
        self, gates: Gates, ledger: Ledger, prices: Prices, shop: ConnectedShop, model: Model | None
    ) -> None:
        self._gates = gates
        self._ledger = ledger
        self._prices = prices
        self._shop = shop
        self._model = model

    @contextmanager
    def through(self, gate: str, *, known_open: bool) -> Iterator[None]:
        """Around a call to an outside service. Raises `Shut` instead of letting it be made."""
        passage = Passage.OPEN if known_open else self._gates.admit(gate)
        if passage is Passage.PROBE and self._probe(gate):
            self._gates.succeeded(gate, passage)
            passage = Passage.OPEN
        try:
            yield
        except ServiceError as error:
            error.gate, error.on_trial = gate, passage is Passage.TRIAL
            if error.final and error.status != 403:
                # A considered refusal comes from a service that works.
                self._gates.succeeded(gate, passage)
            raise
        self._gates.succeeded(gate, passage)

    def blame(self, error: ServiceError, *, first: bool, last: bool) -> None:
        """Raise `Shut` if the failure was the service's. A `first` one counts towards tripping the gate."""
        if error.gate is None:
            return
        if error.final:
            # A 403 may be about one order, or about our token.
            suspect = error.status == 403
        else:
            failures = self._failed(error.gate, error, trip=error.fleet_wide, first=first)
            suspect = last or error.cause == TIMED_OUT or failures >= _FAILURES_BEFORE_A_PROBE
        if suspect:
            self._probe(error.gate)

    def count_refusal(self, error: ServiceError) -> None:
        """Raise `Shut` if this is one of several jobs in a row to be refused."""
        assert error.gate
        self._failed(error.gate, error, trip=False, first=True)

    def _failed(
        self, gate: str, error: ServiceError, *, trip: bool, first: bool = False, probed: bool = False
    ) -> int:
        # A model call that fails may be billed, so no job is asked to risk one. A refused call is free.
        by_probe = probed or (error.service is Upstream.MODEL and not error.fleet_wide)
        trial_by = Passage.PROBE if by_probe else Passage.TRIAL
        return self._gates.failed(
            gate, str(error), trip=trip, first=first, trial_by=trial_by, retry_after=error.retry_after
        )

    def _probe(self, gate: str) -> bool:
        """Make a call that is no job's, and raise `Shut` if it fails. False if none could be made."""
        probes: dict[str, Callable[[], None]] = {
            ORDERS: self._shop.probe_orders,
            DELIVERIES: self._shop.probe_deliveries,
        }
        try:
            if gate.startswith(_MODEL):
                return self._probe_model(gate.removeprefix(_MODEL))
            if gate not in probes:
                return False
            probes[gate]()
        except ServiceError as error:
            if not error.final or error.status == 403:
                self._failed(gate, error, trip=True, probed=True)
        return True

    def _probe_model(self, name: str) -> bool:
        """The fleet's budget pays for it."""
        assert self._model
        request = Request(model=name, system="Reply OK.", messages=asking("Hello"), max_tokens=1)
        estimate = self._prices.worst_case(name, request.most_prompt_tokens(), request.max_tokens)
        if (day := self._ledger.reserve_probe(estimate)) is None:
            return False
        try:
            cost = self._prices.cost(name, self._model.call(request).usage)
        except ServiceError as error:
            self._ledger.settle_probe(day, estimate, estimate if error.unknown else 0)
            raise
        self._ledger.settle_probe(day, estimate, cost)
        return True
