"""Wake-ups. A Celery message carries a job's id and nothing else; the job's record is the truth.

They are written here, in version 2 of Celery's protocol, rather than by `send_task`. That lets a job and its
wake-up be stored in one step, and spares producers Celery's import and most of a submit's CPU.
"""

import json
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum
from uuid import uuid4

from makegood.domain.errors import StoreUnavailable
from makegood.store.redis.connection import Connection

RUN_JOB = "makegood.run_job"


class Lane(IntEnum):
    """The broker's priorities. A worker takes from the lowest number that has a message."""

    ORPHANED = 0
    LIVE = 1
    BULK = 2


class Broker:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._queue = queue = connection.queue
        # The keys under which kombu keeps the lanes, given the `sep` in Celery's settings.
        self.lanes = [f"{queue}:{lane}" if lane else queue for lane in Lane]

    def wake(self, job_ids: Iterable[str], lane: Lane = Lane.LIVE) -> None:
        """In the live lane, each waits for its producer's turn."""
        if not (wake_ups := [(job_id, self.wake_up(job_id, lane)) for job_id in job_ids]):
            return
        # The jobs are stored as queued, so if this fails, a sweep will wake them.
        with suppress(StoreUnavailable), self._connection.commands() as redis:
            if lane is Lane.LIVE:
                self._connection.run("wake", lane=self.lanes[lane], wake_ups=wake_ups)
            else:
                redis.lpush(self.lanes[lane], *(message for _, message in wake_ups))

    def wake_up(self, job_id: str, lane: Lane) -> str:
        task_id = str(uuid4())
        return json.dumps(
            {
                "body": b64encode(json.dumps([[job_id], {}, None]).encode()).decode(),
                "content-type": "application/json",
                "content-encoding": "utf-8",
                "headers": {
                    "lang": "py",
                    "task": RUN_JOB,
                    "id": task_id,
                    # For the sweep, which cannot read the body.
                    "job": job_id,
                    "argsrepr": repr((job_id,)),
                    "kwargsrepr": "{}",
                    "ignore_result": True,
                },
                "properties": {
                    "body_encoding": "base64",
                    "correlation_id": task_id,
                    "delivery_tag": task_id,
                    "delivery_info": {"exchange": "", "routing_key": self._queue},
                    "priority": lane,
                },
            }
        )
