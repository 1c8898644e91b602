"""The same operations on a Redis with many finished jobs and on one with a tenth of them, in turns."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from statistics import median

from makegood.job import preflight
from makegood.job.runner import run_job
from makegood.job.worker import Worker
from makegood.operations.intake import submit
from makegood.operations.records import listing
from makegood.operations.reports.overview import overview
from makegood.operations.service import Service
from makegood.sandbox.redis import LocalRedis
from makegood.settings.environment import WorkerSettings

from .stage import Json, Kind, Stage, mark_of

_REPEATS = 200

# Copies the keys that are named after the one job, order or customer, and its places in the shared indexes.
_CLONE = """
local mark, first, last = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
for _, key in ipairs(KEYS) do
  local own = key:find(mark, 1, true)
  local is_index = not own and redis.call('TYPE', key).ok == 'zset'
  local head = is_index and redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')
  for n = first, last do
    if own then
      redis.call('COPY', key, (key:gsub(mark, 9000000 + n)))
    elseif head then
      redis.call('ZADD', key, head[2] + n, (head[1]:gsub(mark, 9000000 + n)))
    end
  end
end
"""


def measure(size: int = 100_000) -> Iterator[str]:
    sizes, repeats = (max(size // 10, 1), max(size, 2)), min(size // 10 + 1, _REPEATS)
    times: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    with Stage() as stage:
        stores = {size: _Store(stage, stage.enter_context(stage.redis()), size) for size in sizes}
        for _ in range(repeats):
            for stored, store in stores.items():
                jobs = stage.jobs(Kind.STATED, 1)
                for name, operation in store.operations(*jobs).items():
                    started = time.perf_counter()
                    operation()
                    times[name][stored].append(1000 * (time.perf_counter() - started))
                stage.require_paid_once(jobs)
    yield f"median ms of {repeats}, with {sizes[0]:,} and {sizes[1]:,} jobs stored"
    for name, by_size in times.items():
        few, many = (median(by_size[size]) for size in sizes)
        yield f"  {name:16}{few:7.2f}{many:7.2f}  {many / few:.2f} times"


class _Store:
    def __init__(self, stage: Stage, redis: LocalRedis, size: int) -> None:
        env = stage.env(redis.url)
        given = {
            name.removeprefix("MAKEGOOD_").lower(): env[name] for name in env if name.startswith("MAKEGOOD_")
        }
        settings = WorkerSettings.read(
            **given, **{name: env[name] for name in env if name.startswith("ANTHROPIC_")}
        )
        self._size = size
        self._service = stage.enter_context(Service(settings))
        self._runtime = Worker(settings, preflight.check(settings))
        stage.enter_context(closing(self._runtime.connection))
        [job] = stage.jobs(Kind.STATED, 1)
        for operation in self.operations(job).values():
            operation()
        with redis.client() as store:
            keys, mark = store.keys("makegood:*"), mark_of(job)
            for first in range(1, size, 1000):
                store.eval(_CLONE, len(keys), *keys, mark, first, min(first + 999, size - 1))
            store.set("makegood:sequence", size)
        if sum(self._service.jobs.counts().values()) != size:
            raise SystemExit("the store does not hold the jobs that it should")

    def operations(self, job: Json) -> dict[str, Callable[[], object]]:
        service, middle = self._service, self._size // 2
        return {
            "submit": lambda: submit.submit(service, submit.validate(service, job)),
            "sweep": self._runtime.sweeper.sweep,
            "one job's run": lambda: run_job(self._runtime, job["id"]),
            "list 100 jobs": lambda: listing.page(
                service, submit.LOCAL_PRODUCER, listing.JobFilter(), middle, 100
            ),
            "status": lambda: overview(service),
        }
