"""The first release's own code, taken from git, runs beside this one's on one Redis."""

import io
import json
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from makegood.sandbox.faults import Hold
from makegood.sandbox.process import Process, wait_until
from support.orders import TOM_YUM, dinner, line, missing
from support.web import KEYS, serving

RELEASE = "70e6ad0"
PRODUCER = """
import json, sys, makegood
options, jobs = json.loads(sys.argv[1])
with makegood.Client(**options) as client:
    for job in jobs:
        try:
            client.submit(job)
            job = client.wait(job["id"], timeout=60)
            print(job.escalation.reason if job.escalation else job.outcome)
        except makegood.MakegoodError as error:
            print(type(error).__name__)
"""

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = ["git", "archive", RELEASE, "makegood", "config", "tasks", "workers"]
    taken = subprocess.run(archive, cwd=Path(__file__).parents[2], capture_output=True)
    if taken.returncode:
        pytest.skip(f"this checkout lacks the commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(taken.stdout)) as files:
        files.extractall(folder, filter="data")
    for name in ("config", "tasks", "workers"):
        (folder / name).rename(folder / "makegood" / name)
    return folder


@pytest.fixture
def old(world, release):
    """Runs Python on the first release. `-P` keeps this checkout off its path."""
    world.configure(writer="template", retry_ceiling_seconds=0.01)
    return [sys.executable, "-P"], world.env(PYTHONPATH=str(release))


def produce(old, *jobs, **options):
    python, env = old
    command = [*python, "-c", PRODUCER, json.dumps([options, jobs])]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout.split()


def formats(world):
    return {record.id: record.fields["format"] for record in world.service.jobs.all()}


def test_producers_first_and_then_workers_one_by_one_loses_nothing(world, old):
    python, env = old
    for name in ("paid", "new producer", "in flight", "pending"):
        world.shop.add(dinner(name))
    world.shop.add(dinner("dear", items=[line("pad-thai", "4000.00")], total_paid="4030.00"))
    with Process([*python, "-m", "makegood", "worker"], env=env, log=world.folder / "old.log") as old_worker:
        assert produce(old, missing("paid", "paid"), missing("dear", "dear")) == [
            "refunded",
            "needs_approval",
        ]

        # The producers and the console are upgraded. The old worker runs their jobs, but not their decisions.
        world.submit(missing("new producer", "new producer"))
        assert world.wait("new producer").outcome == "refunded"
        assert set(formats(world).values()) == {"1"}
        world.review("dear").approve()
        wait_until(
            lambda: "newer format" in old_worker.output(), what="the old worker to pass the approval over"
        )

        world.shop.new_status = "pending"
        world.submit(missing("pending", "pending"))
        wait_until(lambda: world.get("pending").waiting_for, what="the pending refund")
        world.shop.new_status = "succeeded"
        world.shop.fail("refund", hold := Hold(after=False), order_id="in flight")
        world.submit(missing("in flight", "in flight"))
        wait_until(hold.reached.is_set)

        # A new worker joins, and meets the old one's payment in the book.
        world.submit(missing("second ticket", "in flight"))
        world.submit(missing("other dish", "paid", items=TOM_YUM))
        world.worker()
        old_worker.signal(signal.SIGTERM)
        hold.release()
        wait_until(lambda: not old_worker.running, what="the old worker to stop")
    world.shop.set_status("pending", world.shop.refunds("pending")[0]["id"], "succeeded")

    assert {job_id: world.wait(job_id).outcome for job_id in formats(world)} == dict.fromkeys(
        ("paid", "dear", "new producer", "pending", "in flight", "other dish"), "refunded"
    ) | {"second ticket": "already_refunded"}
    assert sorted(world.paid()) == [120] * 5 + [4000]
    assert (formats(world)["paid"], formats(world)["dear"], formats(world)["pending"]) == ("1", "2", "2")


def test_an_old_producer_loses_no_job_to_new_workers_and_reads_them_all_over_http(world, old):
    world.shop.add(dinner("unclear", total_paid="170.00"))
    world.shop.add(dinner("guest", customer_id=None))
    world.worker()

    assert produce(old, missing()) == ["NewerFormat"]
    assert (world.wait().outcome, world.paid()) == ("refunded", [120])
    with serving(world) as url:
        jobs = missing("guest", "guest"), missing("unclear", "unclear")
        assert produce(old, *jobs, url=url, api_key=KEYS["shop"]) == ["refunded", "needs_human"]
