"""One deployment for one test: a key prefix of its own on a real Redis, a shop and a model."""

import json
import subprocess
from contextlib import ExitStack
from decimal import Decimal
from uuid import uuid4

from makegood.domain.jobs import Status
from makegood.job.runner import run_job
from makegood.job.worker import Worker
from makegood.operations.intake import submit
from makegood.operations.intake.polling import Polling
from makegood.operations.records import lookup
from makegood.operations.review.decisions import Review
from makegood.operations.service import Service
from makegood.sandbox.environment import MAKEGOOD, isolated
from makegood.sandbox.model import StandInModel
from makegood.sandbox.process import Process, wait_until
from makegood.sandbox.shop import SampleShop
from makegood.settings.config import Config
from makegood.settings.environment import Settings, WorkerSettings

SHIPPED = Config()


def cli(*arguments, env=None, stdin=None):
    """Run `makegood` in a process of its own."""
    return subprocess.run(
        [*MAKEGOOD, *map(str, arguments)],
        env=env or isolated(),
        input=stdin or "",
        capture_output=True,
        encoding="utf-8",
        timeout=90,
    )


class World:
    """Jobs run on real workers (`worker`, `wait`), or in this process (`run`, `drive`), which is quicker."""

    def __init__(self, redis_url, folder):
        self._stack = ExitStack()
        self.folder = folder
        self.config_dir = folder / "config"
        self.config_dir.mkdir()
        self.shop = self._stack.enter_context(SampleShop())
        self.model = self._stack.enter_context(StandInModel())
        self.shared = {
            "redis_url": redis_url,
            "key_prefix": f"t{uuid4().hex[:8]}",
            "config_dir": self.config_dir,
        }
        self.settings = {"shop_url": self.shop.url, "retry_base_seconds": 0.002}
        self.service = self._stack.enter_context(Service(Settings(**self.shared)))
        self.service.config = self._config()
        self.results = []
        self._runtime = None

    def close(self):
        self.shop.heal()
        self.model.heal()
        self._stack.close()

    def configure(self, files=None, **settings):
        """Change settings, or lay config files over the shipped ones, for workers that start from now on."""
        for name, text in (files or {}).items():
            (self.config_dir / name).parent.mkdir(exist_ok=True)
            (self.config_dir / name).write_text(text, "utf-8")
        self.settings |= settings
        self.service.config = self._config()
        self._runtime = None

    def env(self, **variables):
        ours = {
            f"MAKEGOOD_{name.upper()}": str(value) for name, value in (self.shared | self.settings).items()
        }
        return isolated(**ours | self._anthropic() | variables)

    def cli(self, *arguments, stdin=None, **variables):
        return cli(*arguments, env=self.env(**variables), stdin=stdin)

    def start(self, *arguments, **variables):
        log = self.folder / f"{arguments[0]}-{uuid4().hex[:6]}.log"
        process = Process([*MAKEGOOD, *map(str, arguments)], env=self.env(**variables), log=log)
        self._stack.callback(process.kill)
        return process

    def worker(self, *arguments, **variables):
        process = self.start("worker", *arguments, **variables)
        wait_until(lambda: " ready." in process.output() or not process.running, timeout=60, what="a worker")
        assert process.running, process.output()
        return process

    def new_runtime(self):
        runtime = Worker(WorkerSettings(**self.shared, **self.settings, **self._anthropic()), self._config())
        self._stack.callback(runtime.connection.close)
        return runtime

    @property
    def runtime(self):
        self._runtime = self._runtime or self.new_runtime()
        return self._runtime

    def submit(self, job):
        return submit.submit(self.service, submit.validate(self.service, job))[0]

    def get(self, job_id="job"):
        return self.service.jobs.get(job_id).report()

    def story(self, job_id="job"):
        return lookup.story(self.service, job_id)

    def events(self, job_id="job"):
        return [event.type for event in self.service.jobs.events(job_id)]

    def wait(self, job_id="job", timeout=60):
        return Polling(timeout).until_at_rest(self.get, job_id)

    def review(self, job_id="job"):
        return Review(self.service, job_id, "reviewer")

    def sweep(self):
        return [job_id for lane in self.runtime.sweeper.sweep() for job_id in lane]

    def once(self, job_id="job"):
        """One run of the job, as soon as it is due."""

        def due():
            self.sweep()
            return self.get(job_id).status is Status.QUEUED

        wait_until(due, what=f"{job_id} to be due")
        self.results.append(run_job(self.runtime, job_id))
        return self.results[-1]

    def drive(self, job_id="job"):
        for _ in range(100):
            if (job := self.get(job_id)).status.at_rest:
                return job
            self.once(job_id)
        raise AssertionError(f"{job_id} does not end: {self.results[-1]}")

    def run(self, job):
        return self.drive(self.submit(job).id)

    def paid(self, order_id=None):
        """The amounts that the shop itself says it paid."""
        return [
            Decimal(refund["amount"]) for refund in self.shop.paid if order_id in (None, refund["order_id"])
        ]

    def sends(self):
        return [request for request in self.shop.requests if request.route == "refund"]

    def roles(self):
        return [call.role for call in self.model.calls]

    def prompts(self, role):
        """The case that each request of this role opened with."""
        requests = [asked.request for asked in self.model.requests if asked.role == role]
        return [json.loads(request["messages"][0]["content"]) for request in requests]

    def wipe(self, keys="*"):
        with self.service.connection.commands() as redis:
            for key in redis.scan_iter(f"{self.shared['key_prefix']}{keys}"):
                redis.delete(key)

    def _config(self):
        in_use = {name: value for name, value in self.settings.items() if name in ("shop", "provider")}
        config = Config(self.config_dir, **in_use)
        if not any((self.config_dir / name).exists() for name in ("messages.toml", "languages")):
            # Loading the languages would be most of a test's time.
            config.verifier = SHIPPED.verifier
        return config

    def _anthropic(self):
        return {"ANTHROPIC_API_KEY": "test-key", "ANTHROPIC_BASE_URL": self.model.url}
