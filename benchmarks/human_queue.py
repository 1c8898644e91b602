"""Times the console's queue page over a long human queue: `python -m benchmarks.human_queue [ENTRIES]`."""

import random
import re
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import httpx2
from pydantic import SecretStr

from makegood.domain.escalations import Action, Escalation, MoneyMoved, Reason
from makegood.domain.jobs import JobRequest
from makegood.domain.progress import Progress
from makegood.domain.states import Move
from makegood.operations.review import assignments
from makegood.operations.review.reviewers import Reviewers, new_password
from makegood.operations.service import Service
from makegood.sandbox.environment import MAKEGOOD, isolated
from makegood.sandbox.process import Process, free_port, wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.settings.environment import Settings
from makegood.store.jobs.leases import Leases
from makegood.store.jobs.records import event

REPEATS = 20


def fill(service: Service, size: int) -> None:
    """Escalates the jobs as a worker would, without running them."""
    dice, leases = random.Random(0), Leases(service.connection, worker="benchmark", seconds=60)
    for n in range(size):
        request = JobRequest(id=f"job-{n}", order_id=f"A-{n}", customer_id=f"c-{n // 5}", reason="late")
        service.jobs.add([request], "benchmark", with_records=False)
        entry = Escalation(
            money_moved=dice.choice(list(MoneyMoved)),
            reason=dice.choice([Reason.NEEDS_APPROVAL] * 6 + [Reason.COST_CAP, Reason.SENSITIVE]),
            detail="",
            amount=Decimal("150.00"),
            currency="USD",
            actions=(Action.RETRY,),
            at=datetime.now(UTC),
        )
        progress = Progress(locale=dice.choice(["en", "th", "zh-CN", "ru"]))
        lease = leases.acquire(request.id)
        lease.release(Move.ESCALATE, progress, event(Move.ESCALATE), escalation=entry)
        leases.forget(lease)
    for n in range(0, size, max(1, size // 100)):
        assignments.take(service, f"job-{n}", "support")


def measure(client: httpx2.Client, size: int) -> None:
    queries = (
        "",
        f"page={max(1, size // 50)}",
        "reason=needs_approval&language=th&money_moved=no",
        "assigned=nobody",
        "assigned=me",
        "q=c-7",
    )
    for query in queries:
        times = []
        for _ in range(REPEATS):
            began = time.perf_counter()
            page = client.get(f"/?{query}").raise_for_status()
            times.append(time.perf_counter() - began)
        print(f"{statistics.median(times) * 1000:6.1f} ms  {page.text.count('data-row'):2} rows  /?{query}")


def main(size: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalRedis(Path(folder), options=["--appendonly", "no"]) as redis,
        Service(Settings(redis_url=SecretStr(redis.url), key_prefix="makegood")) as service,
    ):
        fill(service, size)
        password, port = new_password(), free_port()
        Reviewers(service).add("support", password)
        env = isolated(MAKEGOOD_REDIS_URL=redis.url)
        with (
            Process([*MAKEGOOD, "serve", f"--port={port}"], env=env, log=Path(folder) / "log") as server,
            httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
        ):
            wait_until(lambda: "Serving at" in server.output(), timeout=60, what="the console")
            [csrf] = re.findall('name="csrf" value="(.+?)"', client.get("/login").text)
            client.post("/login", data={"csrf": csrf, "name": "support", "password": password})
            print(f"{service.queue.size()} entries; the median of {REPEATS} loads of each page")
            measure(client, size)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000)
