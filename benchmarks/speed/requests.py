"""What a job sends to the model in each wording when its first draft passes, and how soon it starts."""

import time
from collections.abc import Iterator
from statistics import median

from makegood import Client

from .stage import Json, Kind, Stage, await_done

_WORDINGS = ("approved", "mixed", "free")


def measure(size: int = 20) -> Iterator[str]:
    waits: list[float] = []
    with Stage() as stage, stage.redis() as redis, Client(redis.url) as client:
        for wording in _WORDINGS:
            with stage.worker(redis, wording=wording):
                for kind in Kind:
                    jobs = stage.jobs(kind, size)
                    for job in jobs:
                        submitted = time.monotonic()
                        client.submit(job)
                        await_done(redis, len(waits) + 1)
                        waits.append(_first_call_after(stage, submitted) - submitted)
                    stage.require_paid_once(jobs)
                    yield from _report(f"{wording}, {kind}", stage, jobs)
    yield f"submit to first outside call, on an idle worker: median {1000 * median(waits):.1f} ms"


def _first_call_after(stage: Stage, moment: float) -> float:
    times = [one.time for one in stage.model.requests] + [one.time for one in stage.shop.requests]
    return min(at for at in times if at > moment)


def _report(title: str, stage: Stage, jobs: list[Json]) -> Iterator[str]:
    calls = stage.model.calls
    sent = sum(call.size for call in calls) // len(jobs)
    yield f"{title}: {len(calls) / len(jobs):g} calls, {sent:,} bytes a job"
    for call in calls:
        if call.order_id == jobs[-1]["order_id"]:
            yield f"  {call.role:13}{call.size:6,} bytes, max_tokens {call.request['max_tokens']}"
