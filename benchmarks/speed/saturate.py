"""What one Redis can carry: a real job's commands, replayed under fresh ids until Redis has no time left."""

import itertools
import json
import re
import selectors
import socket
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import Any

import hiredis

from makegood.sandbox.process import LOOPBACK
from makegood.sandbox.redis import LocalRedis

from .recording import Command, Recording, record
from .stage import OWED, Stage, redis_setup

_CONNECTIONS = (16, 64, 256)
# Below this share of the time, Redis was waiting for the driver.
_SATURATED = 0.95
_COMPARED = 100
# As long as a real mark, so that a packed command keeps its lengths.
_MARKS = (b"%d" % number for number in itertools.count(8_000_000))
_MILLISECONDS = re.compile(r"\b\d{13}\b")
_READERS = {"hash": ("HGETALL",), "list": ("LRANGE", 0, -1), "set": ("SMEMBERS",), "zset": ("ZRANGE", 0, -1)}

# Yields a packed command, and is sent its reply.
Script = Generator[bytes, Any, None]


def measure(size: int = 2_500) -> Iterator[str]:
    with Stage() as stage, stage.redis() as redis:
        yield redis_setup(redis)
        for kind, job in record(stage, redis).items():
            commands = [job.submit, job.pop, *job.run]
            sent = sum(len(_packed(command)) for command in commands)
            yield f"{kind}: {len(commands)} commands and {sent:,} bytes a job, {size:,} jobs a line"
            results = []
            for connections in _CONNECTIONS:
                rate, busy, line = _lap(redis, job, size, connections)
                results.append((rate, busy))
                yield f"  {connections:3} connections: {line}"
            rate, busy = map(max, zip(*results, strict=True))
            verdict = "saturated" if busy >= _SATURATED else "NOT saturated, so it can carry more"
            yield f"  at most {rate:.0f} jobs/s; Redis was {verdict}"
    yield "replayed: submit, the wake-up, every step's reads and writes, Celery's events, the day's tallies"
    yield "left out: sweeps, heartbeats, retention, the console and API, webhooks, mail, replicas, a network"


def _lap(redis: LocalRedis, job: Recording, size: int, connections: int) -> tuple[float, float, str]:
    marks = list(itertools.islice(_MARKS, size))
    totals = _totals(redis)
    with redis.client() as store:
        before, started, own_cpu = store.info(), time.monotonic(), time.process_time()
        _replay(redis, job, marks, connections)
        after, seconds, own_cpu = store.info(), time.monotonic() - started, time.process_time() - own_cpu
    done, cents = (now - then for now, then in zip(_totals(redis), totals, strict=True))
    if (done, cents) != (size, size * int(OWED.replace(".", ""))):
        raise SystemExit(f"of {size} replayed jobs, {done} are done, and they booked {cents} cents")
    _require_same_records(redis, job.mark, marks[:: max(size // _COMPARED, 1)])

    def spent(*names: str) -> float:
        return float(sum(after[name] - before[name] for name in names))

    # The event loop's time counts the syncs, during which the main thread neither computes nor serves.
    busy = spent("eventloop_duration_sum") / 1e6 / seconds
    cpu = spent("used_cpu_user_main_thread", "used_cpu_sys_main_thread")
    line = (
        f"{size / seconds:.0f} jobs/s; Redis's main thread busy {busy:.0%}, on the CPU {cpu / seconds:.0%}, "
        f"{1000 * cpu / size:.2f} ms a job; {spent('aof_rewrites'):.0f} log rewrites; "
        f"the driver's CPU {own_cpu / seconds:.0%}"
    )
    return size / seconds, busy, line


def _packed(command: Command) -> bytes:
    return b"*%d\r\n" % len(command) + b"".join(b"$%d\r\n%b\r\n" % (len(one), one) for one in command)


def _script(job: Recording, marks: Iterator[bytes]) -> Script:
    """A producer and a worker's thread in one. It runs whichever job its wake-up names."""
    submit, pop, *run = (_packed(command) for command in (job.submit, job.pop, *job.run))
    for mark in marks:
        yield submit.replace(job.mark, mark)
        while not (popped := (yield pop)):
            pass
        woken = json.loads(popped[1])["headers"]["job"][-len(mark) :].encode()
        for command in run:
            yield command.replace(job.mark, woken)


def _replay(redis: LocalRedis, job: Recording, marks: list[bytes], connections: int) -> None:
    """Each connection waits for a reply before its next command, as a worker's thread does."""
    left, deadline = iter(marks), time.monotonic() + 60 + len(marks) / 10
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        for _ in range(connections):
            script = _script(job, left)
            if first := next(script, None):
                link = stack.enter_context(socket.create_connection((LOOPBACK, redis.port), timeout=60))
                selector.register(link, selectors.EVENT_READ, (link, hiredis.Reader(), script))
                link.sendall(first)
        while selector.get_map():
            if time.monotonic() > deadline:
                raise SystemExit("the replay has stalled")
            for ready, _ in selector.select(1):
                link, reader, script = ready.data
                reader.feed(link.recv(65536))
                if (reply := reader.gets()) is False:
                    continue
                if isinstance(reply, hiredis.ReplyError):
                    raise SystemExit(f"Redis refused a replayed command: {reply}")
                try:
                    link.sendall(script.send(reply))
                except StopIteration:
                    selector.unregister(link)


def _totals(redis: LocalRedis) -> tuple[int, int]:
    """The jobs that are done, and the cents that are booked."""
    with redis.client() as store:
        cents = sum(int(paid) for day in store.keys("makegood:payouts:*") for paid in store.hvals(day))
        return store.zcard("makegood:status:done"), cents


def _require_same_records(redis: LocalRedis, real: bytes, replayed: list[bytes]) -> None:
    """Every key that is named after the real job, its order or its customer, but for ids and times."""
    store: Any
    with redis.client() as store:

        def content(key: str, mark: bytes) -> str:
            key = key.replace(real.decode(), mark.decode())
            command, *span = _READERS.get(store.type(key), ("GET",))
            value = store.execute_command(command, key, *span)
            text = json.dumps(value, sort_keys=True, default=sorted)
            return _MILLISECONDS.sub("TIME", text.replace(mark.decode(), "ID"))

        for key in store.keys(f"*{real.decode()}*"):
            wanted = content(key, real)
            for mark in replayed:
                if (found := content(key, mark)) != wanted:
                    raise SystemExit(f"a replayed job ended otherwise than {key}:\n{found}\n{wanted}")
