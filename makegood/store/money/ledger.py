"""The cost ledger: reserve a call's worst case, then settle what it cost. Sums are picodollars."""

import json
from dataclasses import dataclass

from makegood.domain.cost import Usage, usd
from makegood.loop.stop import Stopped, at_cost_cap, at_token_cap
from makegood.store.fleet.gates import Gate, Passage
from makegood.store.jobs.leases import Lease
from makegood.store.jobs.records import LedgerRow, milliseconds
from makegood.store.redis.connection import Connection, operation_id


@dataclass(frozen=True, kw_only=True)
class Reservation:
    """The worst case of one attempt at a model call, and the caps that it must fit under."""

    attempt: str
    step: str
    model: str
    cost: int
    tokens: int
    cap: int
    token_cap: int


class Ledger:
    """`budget` is the whole fleet's, per UTC day. Once it is used up, a job looks every `recheck_seconds`."""

    def __init__(
        self, connection: Connection, budget: int | None = None, recheck_seconds: float = 10
    ) -> None:
        self._connection = connection
        self._budget = None if budget is None else str(budget)
        self._recheck_ms = milliseconds(recheck_seconds)

    def reserve(self, lease: Lease, call: Reservation, gate: Gate | None = None) -> Passage:
        """Raises `Stopped` at one of the job's caps, and `Shut` if the fleet is over budget or paused."""
        word = lease.write(
            "reserve",
            op=call.attempt,
            step=call.step,
            model=call.model,
            cost=str(call.cost),
            tokens=str(call.tokens),
            cap=str(call.cap),
            token_cap=call.token_cap,
            gate=gate,
            budget=self._budget,
            recheck_ms=self._recheck_ms,
        )
        if word == "cost_cap":
            raise Stopped(at_cost_cap(usd(lease.spent), usd(call.cost), usd(call.cap)))
        if word == "token_cap":
            raise Stopped(at_token_cap(call.token_cap))
        return Passage(word)

    def reserve_probe(self, cost: int) -> int | None:
        """The day whose budget it came from, or None if it does not fit."""
        answer = self._connection.run("probe", cost=str(cost), budget=self._budget)
        return int(answer[1]) if answer[0] == "ok" else None

    def settle_probe(self, day: int, estimate: int, cost: int) -> None:
        self._connection.run("probe", op=operation_id(), day=day, estimate=str(estimate), cost=str(cost))

    def settle(
        self, lease: Lease, attempt: str, usage: Usage | None, cost: int = 0, request_id: str | None = None
    ) -> None:
        """Stage what the API reported. No usage means that the call was not billed."""
        settlement: dict[str, object] = {
            "attempt": attempt,
            "state": "settled" if usage else "unbilled",
            "cost": str(cost),
            "tokens": str(usage.tokens if usage else 0),
        }
        if usage:
            settlement["usage"] = usage.model_dump(exclude_none=True)
        if request_id:
            settlement["request_id"] = request_id
        lease.stage_settlement(settlement)

    def keep_estimate(self, lease: Lease, attempt: str, request_id: str | None) -> None:
        """The call may have been billed, so its worst case stands."""
        if request_id:
            lease.stage_settlement({"attempt": attempt, "request_id": request_id})

    def rows(self, job_id: str) -> list[LedgerRow]:
        with self._connection.commands() as redis:
            lines = redis.hvals(self._connection.key("ledger", job_id))
        rows = []
        for row in map(json.loads, lines):
            del row["tokens"], row["day"]
            cost = usd(int(row.pop("cost")))
            rows.append(LedgerRow(cost_usd=cost, **row))
        return sorted(rows, key=lambda row: row.number)
