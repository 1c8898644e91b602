"""The whole system on loopback: Redis, the sample shop, a worker, the console and Flower."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import httpx2
from pydantic import SecretStr

from makegood.domain.errors import MakegoodError
from makegood.domain.escalations import Reason
from makegood.domain.jobs import Job
from makegood.operations.intake import submit
from makegood.operations.records import lookup
from makegood.operations.review.reviewers import Reviewers, new_password
from makegood.operations.service import Service
from makegood.sandbox import samples
from makegood.sandbox.environment import MAKEGOOD, isolated
from makegood.sandbox.process import LOOPBACK, Process, free_port, wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.settings.environment import Settings, WorkerSettings

_PATIENCE_SECONDS = 300
# A real deployment waits for these to be mended. A rate limit or an overload passes by itself.
_LASTING_TROUBLE = re.compile(r"model (answered 40[0-4]|unreachable|certificate|TLS)")


def play_scenes(service: Service) -> Iterator[list[Job]]:
    """Send the sample jobs, and yield them as they stand until all have ended."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    ids, sent, ended = [scene.job["id"] for scene in samples.SCENES], set[str](), set[str]()
    while len(ended) < len(ids):
        if time.monotonic() > deadline:
            raise MakegoodError(f"the demo's jobs did not end within {_PATIENCE_SECONDS} s")
        for scene in samples.SCENES:
            if scene.job["id"] not in sent and scene.after in (None, *ended):
                sent.add(submit.submit(service, submit.validate(service, scene.job))[0].id)
        time.sleep(0.1)
        jobs = [record.report() for record in service.jobs.many(ids)]
        ended = {job.id for job in jobs if job.status.at_rest}
        yield jobs


def _model_trouble(jobs: list[Job]) -> str | None:
    for job in jobs:
        if job.escalation and job.escalation.reason is Reason.MODEL_ERROR:
            return job.escalation.detail
        if job.waiting_for and _LASTING_TROUBLE.search(job.waiting_for):
            return job.waiting_for
    return None


class Demo:
    """Leaving the `with` block stops every process and removes every file."""

    reviewer = "support"
    spare_orders = samples.SPARE_ORDERS
    example_job = samples.EXAMPLE_JOB

    def __init__(self, *, use_claude: bool) -> None:
        self.use_claude = use_claude
        self.captions = {scene.job["id"]: scene.caption for scene in samples.SCENES}
        if use_claude:
            self.captions["wrong-draft"] = "Each draft is checked"
            self.captions["no-draft-ru"] = "Missing, in Russian"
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
                "ANTHROPIC_API_KEY is not set, so this uses the stand-in model: a local server with simple "
                "rules and planned mistakes. It is free, and its messages and costs say nothing about Claude."
            )
        jobs, cap = len(samples.SCENES), WorkerSettings.model_fields["cost_cap_usd"].default
        return (
            f"ANTHROPIC_API_KEY is set, so this uses Claude and bills that key: {jobs} jobs capped at ${cap} "
            f"each, ${jobs * cap} at the very most. A job that you add has the same cap. "
            "Unset the key to use the free stand-in model."
        )

    def start(self) -> None:
        enter = self._stack.enter_context
        folder = Path(enter(tempfile.TemporaryDirectory(prefix="makegood-demo-")))
        self.redis_url = enter(LocalRedis(folder)).url
        self._shop = enter(samples.stocked_shop())
        environment = isolated(
            MAKEGOOD_REDIS_URL=self.redis_url, MAKEGOOD_SHOP_URL=self._shop.url, **self._model()
        )

        flower_port = console_port = free_port()
        while console_port == flower_port:
            console_port = free_port()
        self.flower_url = f"http://{LOOPBACK}:{flower_port}"
        self.console_url = f"http://{LOOPBACK}:{console_port}"
        environment["MAKEGOOD_FLOWER_URL"] = self.flower_url
        for name, flags in (
            ("serve", [f"--port={console_port}"]),
            ("flower", [f"--port={flower_port}"]),
            ("worker", []),
        ):
            # In the user's own folder, they would load any redis.py or flowerconfig.py that lies there.
            child = Process(
                [*MAKEGOOD, name, *flags], env=environment, log=folder / f"{name}.log", cwd=folder
            )
            # Nothing of the demo is kept, so a model call is not worth waiting for.
            self._stack.callback(child.kill)
            self._children[name] = child
        self._http = enter(httpx2.Client(trust_env=False))
        # Flower shows only the jobs that run while it listens.
        wait_until(self._flower_sees_the_worker, timeout=90, what="Flower and the worker")
        # Constructed, not read, so that none of the user's own MAKEGOOD_* variables counts.
        self._service = enter(Service(Settings.model_construct(redis_url=SecretStr(self.redis_url))))
        self.password = new_password()
        Reviewers(self._service).add(self.reviewer, self.password)
        wait_until(self._console_answers, timeout=90, what="the console")

    def play(self) -> Iterator[list[Job]]:
        for jobs in play_scenes(self._service):
            self.require_alive()
            if self.use_claude and (trouble := _model_trouble(jobs)):
                raise MakegoodError(f"{trouble}; unset ANTHROPIC_API_KEY to use the stand-in model")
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
        for turn in self._service.jobs.many([f"talk-{number}" for number in (1, 2, 3)]):
            yield f"{turn.id}: “{turn.request.message}”", turn.report().reply or "(no reply)"
        paid = ", ".join(f"{refund['amount']} USD" for refund in self._shop.refunds("A-1003"))
        yield "lost-reply: every refund in the shop's own records", paid or "none"

    def require_alive(self) -> None:
        for name, process in self._children.items():
            if not process.running:
                raise MakegoodError(f"the demo's {name} stopped: {process.last_line()}")

    def _model(self) -> dict[str, str]:
        if self.use_claude:
            names = ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_WORKSPACE_ID")
            return {name: value for name in names if (value := os.environ.get(name))}
        model = self._stack.enter_context(samples.stand_in())
        return {"ANTHROPIC_API_KEY": "stand-in", "ANTHROPIC_BASE_URL": model.url}

    def _console_answers(self) -> bool:
        self.require_alive()
        try:
            return self._http.get(f"{self.console_url}/readyz").is_success
        except httpx2.HTTPError:
            return False

    def _flower_sees_the_worker(self) -> bool:
        self.require_alive()
        try:
            return bool(self._http.get(f"{self.flower_url}/workers?json=1").json()["data"])
        except httpx2.HTTPError:
            return False
