"""Tells a service's outage from a job's own fault, so that only the second uses up the job's retries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from makegood.domain.cost import Prices
from makegood.gateways.errors import TIMED_OUT, ServiceError, Upstream
from makegood.gateways.models.claude import BadRequest, Model, probe_request
from makegood.gateways.shops.connected import ConnectedShop
from makegood.store.fleet.gates import PAYMENTS, Gate, Gates, Passage, Shut
from makegood.store.money.ledger import Ledger

# One gate per route, since one can be down while the others answer.
ORDERS = "shop-orders"
DELIVERIES = "shop-deliveries"
REFUND_LISTS = "provider-refunds"
_MODEL = "model-"

_FAILURES_BEFORE_A_PROBE = 3


def model_gate(model: str) -> str:
    return _MODEL + model


def is_throttled(error: ServiceError) -> bool:
    """The service told this call to wait. That may be about one order, such as a lock on it."""
    return error.status == 429 and not error.fleet_wide


def most_strikes(error: ServiceError) -> int:
    """How often one job's failures may count towards tripping the gate. After that, they are its own.

    A gate with no probe has only its jobs to tell it that an outage has come back.
    """
    return 3 if error.gate in (PAYMENTS, REFUND_LISTS) and not is_throttled(error) else 1


class Breakers:
    def __init__(
        self, gates: Gates, ledger: Ledger, prices: Prices, shop: ConnectedShop, model: Model | None
    ) -> None:
        self._gates = gates
        self._ledger = ledger
        self._prices = prices
        self._shop = shop
        self._model = model

    def gate(self, name: str) -> Gate:
        return self._gates.named(name)

    def passage_after_probe(self, gate: str) -> Passage:
        """Raises `Shut` if the probe fails. If none could be made, the job's own call is the trial."""
        if not self._probe(gate):
            return Passage.PROBE
        self._gates.succeeded(gate, Passage.PROBE)
        return Passage.OPEN

    @contextmanager
    def watching(self, gate: str, passage: Passage) -> Iterator[None]:
        """Around a call that was let through the gate."""
        try:
            yield
        except ServiceError as error:
            error.gate, error.on_trial = gate, passage is Passage.TRIAL
            if error.final and error.status != 403 and not isinstance(error, BadRequest):
                # A considered refusal comes from a service that works.
                self._gates.succeeded(gate, passage)
            raise
        self._gates.succeeded(gate, passage)

    def blame(self, error: ServiceError, *, first: bool, last: bool) -> None:
        """Raise `Shut` if the failure was the service's. A `first` one counts towards tripping the gate."""
        if error.gate is None:
            return
        if isinstance(error, BadRequest):
            self._probe(error.gate, structured=error.structured)
            self._gates.succeeded(error.gate, Passage.TRIAL if error.on_trial else Passage.OPEN)
            return
        if error.final:
            # A 403 may be about one order, or about our token.
            suspect = error.status == 403
        else:
            failures = self._failed(error.gate, error, trip=error.fleet_wide, first=first)
            suspect = last or error.cause == TIMED_OUT or failures >= _FAILURES_BEFORE_A_PROBE
        if suspect:
            self._probe(error.gate)

    def refuses_all(self, error: ServiceError) -> bool:
        """Whether this is one of several jobs in a row to be refused, which shuts the gate."""
        assert error.gate
        try:
            self._failed(error.gate, error, trip=False, first=True)
        except Shut:
            return True
        return False

    def _failed(
        self, gate: str, error: ServiceError, *, trip: bool, first: bool = False, probed: bool = False
    ) -> int:
        # A model call that fails may be billed, so no job is asked to risk one. A refused call is free.
        by_probe = probed or (error.service is Upstream.MODEL and not error.fleet_wide)
        trial_by = Passage.PROBE if by_probe else Passage.TRIAL
        return self._gates.failed(
            gate, str(error), trip=trip, first=first, trial_by=trial_by, retry_after=error.retry_after
        )

    def _probe(self, gate: str, *, structured: bool = False) -> bool:
        """Make a call that is no job's, and raise `Shut` if it fails. False if none could be made."""
        probes: dict[str, Callable[[], None]] = {
            ORDERS: self._shop.probe_orders,
            DELIVERIES: self._shop.probe_deliveries,
        }
        try:
            if gate.startswith(_MODEL):
                return self._probe_model(gate.removeprefix(_MODEL), structured=structured)
            if gate not in probes:
                return False
            probes[gate]()
        except BadRequest as error:
            # Nothing of a job's was in it, so the account is at fault. Jobs make the trials, which are free.
            cause = "answered 400: it refuses the account's calls, and `makegood doctor` shows why"
            self._failed(gate, replace(error, cause=cause, fleet_wide=True), trip=True)
        except ServiceError as error:
            if not error.final or error.status == 403:
                self._failed(gate, error, trip=True, probed=True)
        return True

    def _probe_model(self, name: str, *, structured: bool) -> bool:
        """The fleet's budget pays for it."""
        if self._model is None or not self._prices.has(name):
            return False
        request = probe_request(name, structured=structured)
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
