"""The whole system on loopback: Redis, the sample shop, a worker and Flower."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import httpx2

from makegood.domain.errors import MakegoodError
from makegood.domain.jobs import Job
from makegood.operations import lookup, submit
from makegood.operations.service import Service
from makegood.sandbox import samples
from makegood.sandbox.environment import MAKEGOOD, isolated
from makegood.sandbox.faults import LoseReply, Status
from makegood.sandbox.model import Mistake, StandInModel
from makegood.sandbox.process import Process, free_port, wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.sandbox.shop import SampleShop
from makegood.settings.environment import Settings, WorkerSettings

_PATIENCE_SECONDS = 300


class Demo:
    """Leaving the `with` block stops every process and removes every file."""

    spare_orders = samples.SPARE_ORDERS
    example_job = samples.EXAMPLE_JOB

    def __init__(self, *, use_claude: bool) -> None:
        self.use_claude = use_claude
        self.captions = {scene.job["id"]: scene.caption for scene in samples.SCENES}
        if use_claude:
            self.captions["wrong-draft"] = "Each draft is checked"
        self._stack = ExitStack()
        self._children: dict[str, Process] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def about_the_model(self) -> str:
        if not self.use_claude:
            return (
                "ANTHROPIC_API_KEY is not set, so this uses the stand-in model: a local server with simple rules "
                "and planned mistakes. It is free, and its messages and costs say nothing about Claude."
            )
        jobs, cap = len(samples.SCENES), WorkerSettings.model_fields["cost_cap_usd"].default
        return (
            f"ANTHROPIC_API_KEY is set, so this uses Claude and bills that key: {jobs} jobs capped at ${cap} "
            f"each, ${jobs * cap} at the very most. Unset it to use the free stand-in model."
        )

    def start(self) -> None:
        enter = self._stack.enter_context
        folder = Path(enter(tempfile.TemporaryDirectory(prefix="makegood-demo-")))
        self.redis_url = enter(LocalRedis(folder)).url
        self._shop = enter(SampleShop())
        samples.stock(self._shop)
        self._shop.fail("refund", LoseReply(), order_id="A-1003")
        self._shop.fail("refund", Status(503), times=2, order_id="A-1004")
        environment = isolated(
            MAKEGOOD_REDIS_URL=self.redis_url, MAKEGOOD_SHOP_URL=self._shop.url, **self._model()
        )

        port = free_port()
        self.flower_url = f"http://127.0.0.1:{port}"
        for name, flags in (("flower", [f"--port={port}"]), ("worker", [])):
            process = Process([*MAKEGOOD, name, *flags], env=environment, log=folder / f"{name}.log")
            self._children[name] = enter(process)
        # Flower shows only the jobs that run while it listens.
        wait_until(self._flower_sees_the_worker, timeout=90, what="Flower and the worker")
        settings = Settings.read(
            redis_url=self.redis_url, key_prefix=Settings.model_fields["key_prefix"].default
        )
        self._service = enter(Service(settings.model_copy(update={"config_dir": None})))

    def play(self) -> Iterator[list[Job]]:
        """Send the jobs, and yield them as they stand until all have ended."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        ids, sent, ended = list(self.captions), set[str](), set[str]()
        while len(ended) < len(ids):
            self.require_alive()
            if time.monotonic() > deadline:
                raise MakegoodError(f"the demo's jobs did not end within {_PATIENCE_SECONDS} s")
            for scene in samples.SCENES:
                if scene.job["id"] not in sent and scene.after in (None, *ended):
                    sent.add(submit.submit(self._service, submit.validate(self._service, scene.job))[0].id)
            time.sleep(0.1)
            jobs = [record.report() for record in self._service.jobs.many(ids)]
            ended = {job.id for job in jobs if job.status.at_rest}
            yield jobs

    def highlights(self) -> Iterator[tuple[str, str]]:
        if reply := self._service.jobs.get("late-thai").report().reply:
            yield "late-thai: the reply", reply
        for number, draft in enumerate(lookup.story(self._service, "wrong-draft").drafts, 1):
            notes = [f"✗ {finding.message}" for finding in draft.findings]
            yield (
                f"wrong-draft: draft {number}",
                "\n".join([draft.text, *(notes or [f"✓ passed {' and '.join(draft.passed_by)}"])]),
            )
        paid = ", ".join(f"{refund['amount']} USD" for refund in self._shop.refunds("A-1003"))
        yield "lost-reply: every refund in the shop's own records", paid or "none"

    def require_alive(self) -> None:
        for name, process in self._children.items():
            if not process.running:
                raise MakegoodError(f"the demo's {name} stopped: {process.last_line()}")

    def _model(self) -> dict[str, str]:
        if self.use_claude:
            return {name: os.environ.get(name, "") for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")}
        model = self._stack.enter_context(StandInModel(latency=0.3))
        model.plan("A-1002", Mistake.WRONG_AMOUNT)
        return {"ANTHROPIC_API_KEY": "stand-in", "ANTHROPIC_BASE_URL": model.url}

    def _flower_sees_the_worker(self) -> bool:
        self.require_alive()
        try:
            return bool(httpx2.get(f"{self.flower_url}/workers?json=1", trust_env=False).json()["data"])
        except httpx2.HTTPError:
            return False
