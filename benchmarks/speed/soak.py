"""What finished jobs leave in Redis, with the inputs of their decisions, and in their worker."""

from collections.abc import Iterator

from redis import Redis

from makegood import Client
from makegood.sandbox.process import wait_until

from .gauges import megabytes
from .stage import Json, Kind, Stage, await_counted, await_done, mark_of


def measure(size: int = 600) -> Iterator[str]:
    for kind in Kind:
        with Stage() as stage, stage.redis() as redis, redis.client() as store:
            jobs = stage.jobs(kind, size)
            with stage.worker(redis) as worker, Client(redis.url) as client:
                client.submit_many(jobs)
                memory = [
                    f"{await_done(redis, count):,} jobs {megabytes(worker.pid):.1f} MB"
                    for count in (size // 10, size)
                ]
                await_counted(store, jobs)
            stage.require_paid_once(jobs)
            if store.exists(*(f"makegood:snapshot:{job['id']}" for job in jobs)) != size:
                raise SystemExit("not every job has kept the inputs of its decision")
            own_keys = _own_keys(store, jobs[-1])
            yield f"{kind}: Redis holds {_bytes_freed(store) / size / 1000:.2f} KB for a finished job"
            yield f"  its own keys, in bytes: {own_keys}"
            yield f"  the worker after {', after '.join(memory)}"


def _bytes_freed(store: Redis) -> int:
    """By deleting every key, indexes too. Growth would also count buffers that come and go."""
    wait_until(lambda: store.info("clients")["connected_clients"] == 1, what="the other clients to leave")
    before = _bytes_used(store)
    store.execute_command("FLUSHALL", "SYNC")  # type: ignore[no-untyped-call]
    return before - _bytes_used(store)


def _bytes_used(store: Redis) -> int:
    memory = store.info("memory")
    return int(memory["used_memory"] - memory["mem_clients_normal"] - memory["mem_aof_buffer"])


def _own_keys(store: Redis, job: Json) -> str:
    keys = sorted(map(str, store.keys(f"*{mark_of(job)}*")))
    return ", ".join(f"{key.split(':')[1]} {store.memory_usage(key, samples=0):,}" for key in keys)
