"""Each job's snapshot. It has a key of its own, so that it is written once and no webhook copies it."""

from collections.abc import Sequence
from dataclasses import dataclass

from makegood.domain.snapshots import Snapshot
from makegood.store.jobs.leases import Lease
from makegood.store.jobs.records import stored
from makegood.store.money.books import CUSTOMER_DAYS
from makegood.store.redis.connection import Connection


@dataclass(frozen=True)
class Kept:
    """`refunds` is how many counted against the customer's limit at that moment."""

    snapshot: Snapshot
    customer: str
    refunds: int


def stage_snapshot(lease: Lease, snapshot: Snapshot, customer: str) -> None:
    lease.stage_snapshot({"text": stored(snapshot), "customer": customer, "customer_days": CUSTOMER_DAYS})


class Snapshots:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def times(self, ids: Sequence[str]) -> dict[str, int]:
        """When each job that has one was decided, in milliseconds."""
        return {job_id: int(at) for job_id, (at,) in self._fields(ids, "at").items()}

    def of(self, ids: Sequence[str]) -> dict[str, Kept]:
        found = self._fields(ids, "text", "customer", "refunds")
        return {
            job_id: Kept(Snapshot.model_validate_json(text), customer, int(refunds))
            for job_id, (text, customer, refunds) in found.items()
        }

    def _fields(self, ids: Sequence[str], *names: str) -> dict[str, list[str]]:
        with self._connection.commands() as redis:
            pipeline = redis.pipeline(transaction=False)
            for job_id in ids:
                pipeline.hmget(self._connection.key("snapshot", job_id), names)
            answers = pipeline.execute()
        return {job_id: values for job_id, values in zip(ids, answers, strict=True) if values[0]}
