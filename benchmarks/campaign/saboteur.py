"""Springs the traps. Each goes off while its request is in flight."""

import signal
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random

from makegood.domain.errors import MakegoodError
from makegood.domain.jobs import Status as JobStatus
from makegood.sandbox.faults import Delay, Fault, Garbage, Hold, LoseReply, Status
from makegood.sandbox.process import wait_until

from .deployment import MODEL_LATENCY_SECONDS, Deployment, Worker
from .outages import Outages
from .plan import Kind, Trap

_JUNK = (b"<html>Welcome to the gateway</html>", b"", b'{"id": "re_', b"[]", b"\xff\xfe\x00")
_LONGEST_BURST = 4


@dataclass(frozen=True)
class Death:
    at: datetime
    jobs: list[str]


class Saboteur:
    """`landed` counts a fault only once it has hit something. One that missed waits for the next request."""

    def __init__(self, deployment: Deployment, traps: Iterable[Trap]) -> None:
        self._deployment = deployment
        self._pace = deployment.pace
        self._laid = {(trap.place, trap.order_id): trap for trap in traps}
        self._missed: list[Trap] = []
        self._finished = False
        self._bursts: dict[str, list[Fault]] = defaultdict(list)
        self._lock = threading.Lock()
        self._redis_lock = threading.Lock()
        self._pool = ThreadPoolExecutor(max_workers=len(self._laid) + 1)
        self._under_way: list[Future[None]] = []
        self.landed: Counter[Kind] = Counter()
        self.deaths: list[Death] = []
        self._redis_is_up = True
        self.outages = Outages(lambda: self._redis_is_up and any(w.ready for w in deployment.unharmed()))

    def meet(self, place: str, order_id: str | None, caller: str) -> Fault | None:
        """Called for every request to the shop or the model."""
        with self._lock:
            if self._finished:
                return None
            if trap := self._laid.pop((place, order_id or ""), None):
                return self._spring(trap, caller)
            # Every run of a job reads its order.
            if self._missed and place == "order":
                return self._spring(self._missed.pop(0), caller)
            return self._bursts[place].pop() if self._bursts[place] else None

    def finish(self) -> None:
        """Wait for the faults that are still playing out."""
        with self._lock:
            self._finished = True
        self._pool.shutdown()
        self.outages.stop()
        for future in self._under_way:
            future.result()

    def _spring(self, trap: Trap, caller: str) -> Fault | None:
        random, worker = Random(trap.seed), self._deployment.workers[caller]
        strikes: dict[Kind, Callable[[], bool]] = {
            Kind.WORKER_KILLED: lambda: self._kill(worker),
            Kind.WORKER_FROZEN: lambda: self._freeze(worker, random),
            Kind.REDIS_KILLED: lambda: self._kill_redis(random),
            Kind.QUEUE_DELETED: self._delete_queue,
            Kind.WAKE_UPS_REPEATED: self._repeat_wake_ups,
        }
        if trap.kind not in strikes:
            self.landed[trap.kind] += 1
            return self._spoil(trap, random)
        # Half strike while the caller waits for this reply, and half somewhere in what it does next.
        hold = Hold(after=random.random() < 0.5) if random.random() < 0.5 else None
        self._begin(lambda: self._strike(trap, strikes[trap.kind], hold, random))
        return hold

    def _begin(self, work: Callable[[], None]) -> None:
        self._under_way.append(self._pool.submit(work))

    def _strike(self, trap: Trap, strike: Callable[[], bool], hold: Hold | None, random: Random) -> None:
        if hold:
            hold.reached.wait()
            threading.Timer(MODEL_LATENCY_SECONDS, hold.release).start()
        else:
            time.sleep(random.uniform(0, 2 * MODEL_LATENCY_SECONDS))
        hit = strike()
        with self._lock:
            if hit:
                self.landed[trap.kind] += 1
            else:
                self._missed.append(trap)

    def _spoil(self, trap: Trap, random: Random) -> Fault:
        done_anyway = random.random() < 0.5
        match trap.kind:
            case Kind.REPLY_LOST:
                return LoseReply()
            case Kind.REPLY_LATE:
                return Delay(self._pace.timeout * 1.2)
            case Kind.GARBAGE:
                return Garbage(random.choice(_JUNK))
            case Kind.REFUND_ARRIVES_LATE:
                hold = Hold(after=False)
                self._begin(lambda: self._release_once_overtaken(hold, trap.order_id))
                return hold
            case Kind.KEY_FORGOTTEN:
                # The job may not come back until the shop has forgotten this key.
                return Status(500, {"retry-after": str(self._pace.key_lifetime + 0.1)}, after=done_anyway)
        code = int(trap.kind.removeprefix("status_"))
        headers = {"retry-after": str(self._pace.retry_base)} if code == 429 else {}
        fault = Status(code, headers, after=code == 500 and done_anyway)
        self._bursts[trap.place] += [fault] * random.randrange(_LONGEST_BURST)
        return fault

    def _release_once_overtaken(self, hold: Hold, order_id: str) -> None:
        """The caller times out, finds no refund and sends again. Only the key can stop this one now."""
        shop = self._deployment.shop
        before = shop.refunds(order_id)
        with suppress(MakegoodError):
            wait_until(lambda: shop.refunds(order_id) != before, timeout=self._pace.key_lifetime)
        hold.release()

    def _seize(self, worker: Worker) -> list[str]:
        """Stop a worker where it stands, if it holds any job, and return those."""
        if not worker.struck.acquire(blocking=False):
            return []
        worker.process.signal(signal.SIGSTOP)
        if not (held := self._deployment.held_by(worker)):
            self._thaw(worker)
        return held

    def _thaw(self, worker: Worker) -> None:
        worker.process.signal(signal.SIGCONT)
        worker.struck.release()

    def _await_takeover(self, worker: Worker) -> None:
        deployment = self._deployment
        with suppress(MakegoodError):
            wait_until(
                lambda: not (deployment.unharmed() and deployment.held_by(worker)),
                timeout=3 * self._pace.lease,
            )

    def _kill(self, worker: Worker) -> bool:
        at = datetime.now(UTC)
        if not (held := self._seize(worker)):
            return False
        worker.process.kill()
        self.deaths.append(Death(at, held))
        # The survivors must take its jobs, so it is replaced only afterwards.
        self._await_takeover(worker)
        self._deployment.start_worker()
        return True

    def _freeze(self, worker: Worker, random: Random) -> bool:
        if not self._seize(worker):
            return False
        time.sleep(self._pace.lease)
        self._await_takeover(worker)
        # It wakes while its jobs run elsewhere, or after they have ended.
        time.sleep(random.uniform(0, self._pace.lease / 5))
        self._thaw(worker)
        return True

    def _kill_redis(self, random: Random) -> bool:
        with self._redis_lock:
            if not self._deployment.ids(JobStatus.RUNNING):
                return False
            self._redis_is_up = False
            self._deployment.redis.kill()
            time.sleep(random.uniform(0, 1.2 * self._pace.lease))
            self._deployment.redis.start()
            self._redis_is_up = True
        return True

    def _delete_queue(self) -> bool:
        with self._deployment.patient.commands() as redis:
            return bool(redis.delete(*self._deployment.service.broker.lanes))

    def _repeat_wake_ups(self) -> bool:
        deployment = self._deployment
        with self._redis_lock:
            ids = [job_id for status in JobStatus if not status.at_rest for job_id in deployment.ids(status)]
            deployment.service.broker.wake(2 * (ids + deployment.ids(JobStatus.DONE)[-10:]))
        return bool(ids)
