"""What a campaign runs on: Redis and the workers as processes, the shop and the model in this one."""

import signal
import sys
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import SecretStr

from makegood.domain.jobs import Status
from makegood.operations.service import Service
from makegood.sandbox.environment import isolated
from makegood.sandbox.model import StandInModel
from makegood.sandbox.process import Process, wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.sandbox.shop import SampleShop
from makegood.settings.environment import Settings, WorkerSettings
from makegood.store.redis.connection import Connection

from .workload import DEFAULT_CAP_USD, MARKETS

WORKER = (sys.executable, "-m", "makegood", "worker")
MODEL_LATENCY_SECONDS = 0.05
_REDIS_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Pace:
    """The settings, in seconds, that decide how long a fault takes to play out."""

    lease: float
    retry_base: float
    timeout: float
    key_lifetime: float


_DEFAULTS = {name: field.default for name, field in WorkerSettings.model_fields.items()}
NORMAL = Pace(_DEFAULTS["lease_seconds"], _DEFAULTS["retry_base_seconds"], timeout=5, key_lifetime=60)
BRISK = Pace(lease=1, retry_base=0.02, timeout=1.5, key_lifetime=5)


@dataclass
class Worker:
    process: Process
    # Taken by the fault that kills or freezes it, so that no two faults fight over one worker.
    struck: threading.Lock
    _ready: bool = False

    @property
    def ready(self) -> bool:
        self._ready = self._ready or " ready." in self.process.output()
        return self._ready

    def is_named(self, name: str | None) -> bool:
        return (name or "").endswith(f":{self.process.pid}")


class Deployment:
    def __init__(self, folder: Path, pace: Pace) -> None:
        self.pace = pace
        self._folder = folder
        self._hiring = threading.Lock()
        # By the token with which each one calls the shop and the model.
        self.workers: dict[str, Worker] = {}
        (config := folder / "config").mkdir(parents=True)
        limits = {f'daily_payout_limit.{market.currency} = "1000000000"' for market in MARKETS}
        (config / "policy.toml").write_text("\n".join(sorted(limits)))
        with ExitStack() as stack:
            self.redis = stack.enter_context(LocalRedis(folder / "redis"))
            self.shop = stack.enter_context(SampleShop())
            self.shop.key_lifetime_seconds = pace.key_lifetime
            self.model = stack.enter_context(StandInModel(latency=MODEL_LATENCY_SECONDS))
            settings = Settings(redis_url=SecretStr(self.redis.url), key_prefix="campaign", config_dir=config)
            self.service = stack.enter_context(Service(settings))
            self.patient = Connection(settings, patience=_REDIS_PATIENCE_SECONDS)
            stack.callback(self.patient.close)
            self._stack = stack.pop_all()

    def start_worker(self) -> Worker:
        pace, settings = self.pace, self.service.settings
        with self._hiring:
            token = f"worker-{len(self.workers) + 1}"
            ours = {
                "redis_url": self.redis.url,
                "key_prefix": settings.key_prefix,
                "config_dir": settings.config_dir,
                "shop_url": self.shop.url,
                "shop_token": token,
                "cost_cap_usd": DEFAULT_CAP_USD,
                "lease_seconds": pace.lease,
                "retry_base_seconds": pace.retry_base,
                "shop_timeout_seconds": pace.timeout,
                "model_timeout_seconds": pace.timeout,
                "shop_key_lifetime_seconds": pace.key_lifetime,
            }
            env = isolated(
                ANTHROPIC_API_KEY=token,
                ANTHROPIC_BASE_URL=self.model.url,
                **{f"MAKEGOOD_{name.upper()}": str(value) for name, value in ours.items()},
            )
            process = Process(WORKER, env=env, log=self._folder / f"{token}.log")
            self._stack.callback(process.kill)
            self.workers[token] = Worker(process, threading.Lock())
            return self.workers[token]

    def start_workers(self, count: int) -> None:
        started = [self.start_worker() for _ in range(count)]
        wait_until(
            lambda: all(worker.ready or not worker.process.running for worker in started),
            timeout=90,
            what="the workers to start",
        )

    def unharmed(self) -> list[Worker]:
        return [worker for worker in self.workers.copy().values() if not worker.struck.locked()]

    def stop_workers(self) -> list[str]:
        """Let each finish what it is doing. Returns the last words of those that had died by themselves."""
        dead = [worker.process.last_line() for worker in self.unharmed() if not worker.process.running]
        for worker in self.unharmed():
            # One that is still starting has nothing to finish.
            worker.process.signal(signal.SIGTERM if worker.ready else signal.SIGKILL)
        for worker in self.unharmed():
            worker.process.wait(timeout=90)
        return dead

    def ids(self, status: Status) -> list[str]:
        with self.patient.commands() as redis:
            return list(redis.zrange(self.patient.key("status", status), 0, -1))

    def held_by(self, worker: Worker) -> list[str]:
        with self.patient.commands() as redis:
            return [
                job_id
                for job_id in self.ids(Status.RUNNING)
                if worker.is_named(redis.hget(self.patient.key("job", job_id), "worker"))
            ]

    def at_rest(self) -> int:
        with self.patient.commands() as redis:
            return sum(redis.zcard(self.patient.key("status", s)) for s in Status if s.at_rest)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
