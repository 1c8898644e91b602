"""What workers say of themselves, for those who do not share their settings."""

import json
from collections.abc import Iterable

from makegood.domain.base import Frozen
from makegood.domain.money import Amount
from makegood.store.jobs.records import Moment, milliseconds, stored
from makegood.store.redis.connection import Connection

MIXED_FLEET = (
    "some workers pay and some only make dry runs; the live ones take every job that is not a dry run"
)


class Limits(Frozen):
    """`cost_cap_usd` is zero where no model is used."""

    cost_cap_usd: Amount
    daily_budget_usd: Amount | None = None
    daily_payout_limit: dict[str, Amount]
    approval_above: dict[str, Amount] | None = None
    dry_run: bool = False


class WorkerSeen(Frozen):
    name: str
    jobs: int
    seen_at: Moment
    dry_run: bool = False


def is_mixed(workers: Iterable[WorkerSeen]) -> bool:
    return len({worker.dry_run for worker in workers}) > 1


class Fleet:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._seen_a_reference = False

    def report_in(
        self,
        worker: str,
        jobs: int,
        limits: Limits,
        *,
        webhooks: bool,
        lease_seconds: float,
        mail: bool = False,
    ) -> None:
        self._connection.run(
            "report_in",
            worker=worker,
            jobs=jobs,
            limits=stored(limits),
            webhooks=webhooks,
            mail=mail,
            dry_run=limits.dry_run,
            gone_after_ms=milliseconds(lease_seconds),
        )

    def limits(self) -> Limits | None:
        """Those of the worker that reported last, if any ever has."""
        with self._connection.commands() as redis:
            text = redis.hget(self._connection.key("fleet"), "limits")
        return Limits.model_validate_json(text, extra="ignore") if text else None

    def shop_keeps_references(self) -> bool:
        """Whether any worker has seen it keep one."""
        with self._connection.commands() as redis:
            return bool(redis.hexists(self._connection.key("fleet"), "references"))

    def note_reference_kept(self) -> None:
        if not self._seen_a_reference:
            with self._connection.commands() as redis:
                redis.hset(self._connection.key("fleet"), "references", 1)
            self._seen_a_reference = True

    def workers(self) -> list[WorkerSeen]:
        with self._connection.commands() as redis:
            seen, now = redis.hgetall(self._connection.key("workers")), redis.time()[0] * 1000
        rows = sorted((name, json.loads(text)) for name, text in seen.items())
        return [
            WorkerSeen(name=name, jobs=row["jobs"], seen_at=row["seen_at"], dry_run=row.get("dry_run", False))
            for name, row in rows
            if row["gone_at"] > now
        ]
