"""What one job sends to the model when its first draft passes, and how soon an idle worker starts on it."""

import time
from collections.abc import Iterator
from statistics import median, quantiles

from makegood import Client

from .stage import Kind, Stage

_JOBS = 200


def measure() -> Iterator[str]:
    with Stage() as stage, stage.redis() as redis, stage.worker(redis), Client(redis.url) as client:
        for kind in Kind:
            jobs, waits = stage.jobs(kind, _JOBS), []
            for job in jobs:
                seen, submitted = len(stage.model.requests), time.monotonic()
                client.submit(job)
                client.wait(job["id"], timeout=30)
                waits.append(1000 * (stage.model.requests[seen].time - submitted))
            stage.require_paid_once(jobs)
            calls = stage.model.calls
            yield f"{kind}: {len(calls) / _JOBS:g} calls, {sum(c.size for c in calls) // _JOBS:,} bytes a job"
            for call in calls[-len(calls) // _JOBS :]:
                yield f"  {call.role:13}{call.size:6,} bytes, max_tokens {call.request['max_tokens']}"
            usual, slow = median(waits), quantiles(waits, n=20)[-1]
            yield f"  submit to first call: median {usual:.1f} ms, 95th percentile {slow:.1f} ms"
