"""Webhooks waiting to be delivered. The script that ends a job puts them here."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from makegood.store.jobs.records import Record, milliseconds, pairs
from makegood.store.redis.connection import Connection


@dataclass(frozen=True)
class Webhook:
    """`record` is the job as it was when the event happened."""

    id: str
    record: Record
    attempts: int
    error: str | None

    @property
    def job_id(self) -> str:
        return self.record.id

    @property
    def type(self) -> str:
        return f"job.{self.record.status}"


def _delivery(delivery_id: str, fields: Mapping[str, str]) -> Webhook:
    record = Record(fields["job"], pairs(json.loads(fields["record"])))
    return Webhook(delivery_id, record, int(fields.get("attempts", 0)), fields.get("error"))


class Outbox:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def take(self, limit: int, lease_seconds: float) -> list[Webhook]:
        answer = self._connection.run("take_deliveries", limit=limit, lease_ms=milliseconds(lease_seconds))
        return [_delivery(delivery_id, pairs(flat)) for delivery_id, flat in answer[1]]

    def delivered(self, delivery: Webhook) -> None:
        self._connection.run("end_delivery", delivery=delivery.id)

    def failed(self, delivery: Webhook, error: str, retry_in: float | None) -> None:
        """With no `retry_in`, it is given up."""
        delay_ms = None if retry_in is None else milliseconds(retry_in)
        self._connection.run("end_delivery", delivery=delivery.id, error=error, delay_ms=delay_ms)

    def resend(self, delivery_id: str) -> bool:
        return delivery_id.isprintable() and self._connection.run("resend", delivery=delivery_id)[0] == "ok"

    def all(self, *, given_up: bool) -> Iterator[Webhook]:
        key = self._connection.key
        with self._connection.commands() as redis:
            for delivery_id in redis.zrange(key("outbox_failed" if given_up else "outbox"), 0, -1):
                if fields := redis.hgetall(key("delivery", delivery_id)):
                    yield _delivery(delivery_id, fields)

    def pending_or_given_up(self) -> Iterator[Webhook]:
        key = self._connection.key
        with self._connection.commands() as redis:
            # In one command, since a webhook may pass from either to the other.
            for delivery_id in redis.zunion([key("outbox"), key("outbox_failed")]):
                if fields := redis.hgetall(key("delivery", delivery_id)):
                    yield _delivery(delivery_id, fields)

    def counts(self) -> tuple[int, int]:
        """How many are pending, and how many were given up."""
        with self._connection.commands() as redis:
            return redis.zcard(self._connection.key("outbox")), redis.zcard(
                self._connection.key("outbox_failed")
            )
