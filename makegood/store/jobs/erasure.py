"""Taking the text out of stored jobs and webhooks. `redaction.py` says what stays."""

import json
from itertools import chain

from makegood.store.jobs import redaction
from makegood.store.jobs.outbox import Webhook
from makegood.store.jobs.records import Record
from makegood.store.redis.connection import Connection

# These say how the workers fared, not what was decided or paid.
_ROUTINE = ("started", "waiting", "retry", "handed_back", "lease_expired")


def erase_job(connection: Connection, record: Record, by: str) -> bool:
    """False if the job has changed since `record` was read. A running job is queued again."""
    return _strip(connection, record, why="erased", by=by, drop_events={})


def trim_job(connection: Connection, record: Record) -> bool:
    """Like erasing, but the ledger's rows and the routine events go too."""
    routine = dict.fromkeys(_ROUTINE, True)
    return _strip(connection, record, why="trimmed", drop_events=routine, drop_ledger=True)


def _strip(connection: Connection, record: Record, **how: object) -> bool:
    answer = connection.run(
        "strip",
        id=record.id,
        revision=record.count("revision"),
        last_op=record.fields.get("op", ""),
        keep=redaction.FIELDS,
        rewritten=redaction.rewritten(record),
        **how,
    )
    return bool(answer[0] == "ok")


def erase_delivery(connection: Connection, delivery: Webhook) -> bool:
    """The webhook is still sent, so that its receiver learns how the job ended."""
    record = delivery.record
    kept = {name: record.fields[name] for name in redaction.FIELDS if name in record.fields}
    flat = json.dumps([*chain(*(kept | redaction.rewritten(record)).items())])
    return bool(connection.run("strip_delivery", delivery=delivery.id, record=flat)[0] == "ok")
