"""Reading the jobs of one conversation."""

from dataclasses import dataclass

from makegood.store.jobs.job_store import JobStore
from makegood.store.jobs.records import Record, thread_key
from makegood.store.redis.connection import Connection

# So that a flood of messages costs each of them no more than this many reads.
NEAREST = 100


@dataclass(frozen=True)
class Neighbours:
    """The jobs before and after one, oldest first. `cut` means that there are still earlier ones."""

    earlier: tuple[Record, ...] = ()
    later: tuple[Record, ...] = ()
    cut: bool = False


def last_in_thread(connection: Connection, producer: str, thread: str) -> Record | None:
    with connection.commands() as redis:
        ids = redis.zrange(connection.key("thread", thread_key(producer, thread)), -1, -1)
    return next(iter(JobStore(connection).many(ids)), None)


def neighbours(connection: Connection, record: Record) -> Neighbours:
    """Dry runs and real jobs make separate conversations."""
    if not record.thread:
        return Neighbours()
    index = connection.key("thread", record.thread)
    with connection.commands() as redis:
        if (rank := redis.zrank(index, record.id)) is None:
            return Neighbours()
        ids = redis.zrange(index, max(0, rank - NEAREST), rank + NEAREST)
    before = set(ids[: ids.index(record.id)]) if record.id in ids else set(ids)
    others = [
        other.require_readable()
        for other in JobStore(connection).many([job_id for job_id in ids if job_id != record.id])
        if other.dry_run == record.dry_run
    ]
    return Neighbours(
        earlier=tuple(other for other in others if other.id in before),
        later=tuple(other for other in others if other.id not in before),
        cut=rank > NEAREST,
    )
