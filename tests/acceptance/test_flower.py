"""One Flower, one worker and one Redis, all with passwords, after a handful of jobs."""

import base64
import json
import re
import socket
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from redis import Redis

from makegood.cli.flower import flower
from makegood.domain.errors import ConfigError
from makegood.sandbox.environment import isolated
from makegood.sandbox.faults import Status
from makegood.sandbox.model import Mistake
from makegood.sandbox.process import free_port, wait_until
from makegood.sandbox.redis import LocalRedis
from support.orders import dinner, missing, words
from support.world import World, cli

LOGIN = ("operator", "flower-password")
REDIS_PASSWORD, API_KEY, SHOP_TOKEN, NAME = "redis-password", "sk-model-key", "shop-token", "Wilhelmina"
COMPLAINT = f"This is {NAME}. My Pad Thai was missing."
JOBS = [
    words(COMPLAINT, "paid", "A-1", metadata={"name": NAME}),
    missing("retried", "A-2", message=COMPLAINT),
    missing("capped", "A-3", message=COMPLAINT, cost_cap_usd="0.0001"),
    words(COMPLAINT, "refused", "A-4"),
]

pytestmark = pytest.mark.real


def rows(browser, search=""):
    query = {"draw": 1, "start": 0, "length": 100, "order[0][column]": 0, "search[value]": search}
    return browser.get("/tasks/datatable", params=query).raise_for_status().json()["data"]


def ended(browser):
    """Each job's last result. A spare wake-up adds a row that says "the job is done"."""
    results = ((row["args"], row["result"] or "") for row in rows(browser))
    return {job_id: result for job_id, result in results if result.startswith(("DONE", "ESCALATED"))}


def opened(message):
    """A Celery message as text, with its body decoded."""
    return message.decode() + base64.b64decode(json.loads(message)["body"]).decode()


def stage(world):
    world.configure(shop_token=SHOP_TOKEN)
    world.shop.token = SHOP_TOKEN
    for job in JOBS:
        world.shop.add(dinner(job["order_id"]))
    world.model.plan("A-1", Mistake.WRONG_AMOUNT)
    # Services quote what they were sent in their errors.
    world.shop.fail("refund", Status(503, body={"error": f"{NAME} {SHOP_TOKEN}"}), times=2, order_id="A-2")
    quoting = {"type": "error", "error": {"type": "invalid_request_error", "message": COMPLAINT + API_KEY}}
    world.model.fail(None, Status(400, body=quoting), order_id="A-4")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("flower"), free_port()
    with (
        LocalRedis(folder, options=["--requirepass", REDIS_PASSWORD]) as server,
        Redis("127.0.0.1", server.port, password=REDIS_PASSWORD, protocol=2) as redis,
        redis.pubsub() as channels,
        closing(World(server.url.replace("//", f"//:{REDIS_PASSWORD}@"), folder)) as world,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", auth=LOGIN, timeout=30) as browser,
    ):
        stage(world)
        flower = world.start("flower", f"--port={port}", FLOWER_BASIC_AUTH=":".join(LOGIN))
        wait_until(redis.pubsub_numpat, timeout=60, what="Flower to listen for events")
        channels.psubscribe("*")
        # Before any worker runs, so that the messages can be read.
        for job in JOBS:
            world.submit(job)
        lanes = world.service.broker.lanes
        messages = [message for lane in lanes for message in redis.lrange(lane, 0, -1)]
        broker_tab = browser.get("/broker").text

        worker = world.worker(ANTHROPIC_API_KEY=API_KEY)
        wait_until(lambda: len(ended(browser)) == len(JOBS), timeout=60, what="the jobs to end in Flower")
        published = iter(channels.get_message, None)
        yield SimpleNamespace(
            world=world,
            browser=browser,
            port=port,
            worker=worker,
            flower=flower,
            broker_tab=broker_tab,
            messages=[opened(message) for message in messages],
            events=[opened(event["data"]) for event in published if event["type"] == "pmessage"],
        )


@pytest.mark.parametrize(
    ("search", "job_id"),
    [("DONE refunded paid", "paid"), ("RETRY 2/6", "retried"), ("ESCALATED cost_cap", "capped")],
)
def test_a_search_finds_the_row_with_the_jobs_id_and_cost(running, search, job_id):
    (row,) = rows(running.browser, search)
    assert row["args"] == job_id
    assert re.fullmatch(rf"{' '.join(search.split()[:2])} .* cost=\$[0-9.]+", row["result"])


def test_the_cost_in_a_row_is_the_jobs_own(running):
    cost = running.world.get("paid").cost_usd
    assert ended(running.browser)["paid"] == f"DONE refunded 120.00 THB cost=${cost:f}"


def test_the_tasks_page_opens_with_the_id_and_the_result(running):
    page = running.browser.get("/tasks").text
    assert re.findall(r'<th data-column="(\w+)"', page)[:2] == ["args", "result"]


def test_the_worker_is_shown_online(running):
    (worker,) = running.browser.get("/workers?json=1").json()["data"]
    assert worker["status"]
    assert worker["hostname"].startswith(f"makegood-{running.worker.pid}@")


def test_the_broker_tab_counts_the_waiting_jobs(running):
    cells = re.sub(r"<[^>]*>", " ", running.broker_tab).split()
    assert cells[cells.index(running.world.service.settings.queue) + 1] == str(len(JOBS))


@pytest.mark.parametrize("login", [None, (LOGIN[0], "wrong"), (LOGIN[0], "")])
@pytest.mark.parametrize("path", ["/", "/tasks", "/tasks/datatable", "/broker", "/api/tasks"])
def test_no_page_opens_without_the_password(running, path, login):
    assert running.browser.get(path, auth=login).status_code == 401


@pytest.mark.parametrize(
    "path", ["task/revoke/{uuid}", "task/send-task/makegood.run_job", "worker/shutdown/{worker}"]
)
def test_even_with_the_password_nothing_can_be_changed(running, path):
    answer = running.browser.post("/api/" + path.format(**rows(running.browser)[0]), json={})
    assert (answer.status_code, answer.text) == (403, "Read only mode is enabled")


def test_no_customers_text_and_no_secret_is_in_a_message_an_event_a_page_or_a_log(running):
    tasks = rows(running.browser)
    paths = ["/", "/broker", "/metrics", "/api/tasks", f"/worker/{tasks[0]['worker']}", "/api/workers"]
    paths += [f"/task/{task['uuid']}" for task in tasks]
    places = {path: running.browser.get(path).raise_for_status().text for path in paths} | {
        "messages": "".join(running.messages),
        "events": "".join(running.events),
        "the worker's log": running.worker.output(),
        "Flower's log": running.flower.output(),
    }
    # These show that the right things were collected.
    assert '["paid"]' in places["messages"]
    assert "RETRY 2/6" in places["events"]
    assert "ESCALATED model_error" in places["the worker's log"]
    assert "broker_url" in places["/api/workers"]

    reply = running.world.get("paid").reply[:20]
    private = [NAME, "Pad Thai", reply, REDIS_PASSWORD, API_KEY, SHOP_TOKEN, LOGIN[1]]
    assert [(place, text) for place in places for text in private if text in places[place]] == []


@pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="reads Linux's table of sockets")
def test_by_default_it_listens_on_loopback_alone(running):
    table = "".join(file.read_text() for file in Path("/proc/net").glob("tcp*"))
    assert re.findall(rf"(\w+):{running.port:04X} 0+:0000 0A", table) == ["0100007F"]


# The next three give no Redis, so that nothing could listen even if the refusal failed.


def test_another_address_without_a_password_is_refused_in_one_line():
    refused = cli("flower", env=isolated(FLOWER_ADDRESS="0.0.0.0", FLOWER_BASIC_AUTH=""))
    assert refused.returncode == 1
    assert refused.stderr == (
        "makegood: Flower needs a password on 0.0.0.0; set FLOWER_BASIC_AUTH=name:password\n"
    )


@pytest.mark.parametrize("address", ["", "::", "192.0.2.1", "flower.example"])
def test_every_address_but_loopback_needs_a_password(address):
    with pytest.raises(ConfigError, match="needs a password"):
        flower(address)


@pytest.mark.parametrize("logins", ["name", "name:", ":password", "name:pass,word", "name:пароль"])
def test_a_login_that_could_not_work_is_refused(monkeypatch, logins):
    monkeypatch.setenv("FLOWER_BASIC_AUTH", logins)
    with pytest.raises(ConfigError, match="FLOWER_BASIC_AUTH: must be"):
        flower()


def test_a_port_in_use_gets_one_line(running):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = running.world.cli("flower", f"--port={port}")
    assert refused.returncode == 1
    assert refused.stderr.splitlines()[1:] == [
        f"makegood: Flower cannot listen on 127.0.0.1:{port}: Address already in use"
    ]
