import json
import socket

import httpx2
import pytest

from makegood.operations.intake.cancel import cancel
from makegood.sandbox.process import wait_until
from support.orders import missing, words
from support.traces import ended_days_ago, keys_holding
from support.web import API_KEYS, KEYS

MARK = "Zebulon"

pytestmark = pytest.mark.real


def lines(process):
    return [json.loads(line) for line in process.output().splitlines()]


def corrupt(world, job_id, field):
    """The error that comes of reading this quotes the value."""
    with world.service.connection.commands() as redis:
        redis.hset(world.service.connection.key("job", job_id), field, MARK)


def test_a_workers_lines_carry_the_job_id_even_celerys_own_and_it_trims_old_jobs(world):
    world.submit(words(MARK, "old"))
    ended_days_ago(world, 91, cancel(world.service, "old", "operator").id)
    world.submit(missing("good", message=MARK))
    world.submit(missing("broken", "nowhere"))
    corrupt(world, "broken", "spent")
    worker = world.worker(MAKEGOOD_WRITER="template")
    wait_until(lambda: all(word in worker.output() for word in ("DONE", "ValueError", "retention trimmed")))

    [done] = [line for line in lines(worker) if line["event"].startswith("DONE")]
    [failed] = [line for line in lines(worker) if line["event"].startswith("Task")]
    assert (done["job_id"], failed["job_id"], failed["error"]) == ("good", "broken", "ValueError")
    assert MARK not in worker.output()
    assert "job:old" not in keys_holding(world, MARK)


def test_the_server_logs_where_a_request_failed_as_json_without_what_the_error_quotes(world):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = world.start("serve", "--port", port, MAKEGOOD_API_KEYS=API_KEYS)
    wait_until(lambda: "Serving at" in server.output(), timeout=60)
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=30) as api:
        api.headers["Authorization"] = f"Bearer {KEYS['shop']}"
        api.post("/v1/jobs", json=words(MARK))
        corrupt(world, "job", "spent")
        assert api.get("/v1/jobs/job").status_code == 500
    wait_until(lambda: "ValueError" in server.output())

    failed = lines(server)[-1]
    assert (failed["level"], "records.py" in failed["frames"][-1]) == ("error", True)
    assert (MARK in server.output(), KEYS["shop"] in server.output()) == (False, False)
