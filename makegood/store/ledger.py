"""The cost ledger: reserve a call's worst case, then settle what it cost. Sums are picodollars."""

import json

from makegood.domain.cost import Usage, usd
from makegood.store.connection import Connection
from makegood.store.leases import Lease, operation_id
from makegood.store.records import LedgerRow


class Ledger:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def reserve(self, lease: Lease, *, step: str, model: str, cost: int, tokens: int, cap: int) -> str | None:
        """The attempt's id, or None if it does not fit under the cap."""
        attempt = operation_id()
        answer = lease.write(
            "reserve", op=attempt, step=step, model=model, cost=str(cost), tokens=str(tokens), cap=str(cap)
        )
        return attempt if answer == "ok" else None

    def settle(self, job_id: str, attempt: str, usage: Usage | None, cost: int = 0) -> None:
        """Record what the API reported. No usage means that the call was not billed."""
        self._connection.run(
            "settle",
            id=job_id,
            attempt=attempt,
            state="settled" if usage else "unbilled",
            cost=str(cost),
            tokens=str(usage.tokens if usage else 0),
            usage=usage and usage.model_dump(exclude_none=True),
        )

    def totals(self, job_id: str) -> tuple[int, int]:
        """The job's picodollars and tokens, estimates included."""
        with self._connection.commands() as redis:
            spent, tokens = redis.hmget(self._connection.key("job", job_id), "spent", "tokens")
        return int(spent or 0), int(tokens or 0)

    def rows(self, job_id: str) -> list[LedgerRow]:
        with self._connection.commands() as redis:
            lines = redis.hvals(self._connection.key("ledger", job_id))
        rows = []
        for row in map(json.loads, lines):
            del row["tokens"]
            cost = usd(int(row.pop("cost")))
            rows.append(LedgerRow(cost_usd=cost, **row))
        return sorted(rows, key=lambda row: row.number)
