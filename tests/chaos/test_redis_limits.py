"""A Redis that is full, read-only, too old, a cluster, or closed to all but the deployment's keys."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import pytest

from makegood.domain.errors import StoreUnavailable
from makegood.job.runner import run_job
from makegood.job.worker import Worker
from makegood.operations.doctor.redis import check_redis
from makegood.sandbox.faults import Hold
from makegood.sandbox.process import free_port, wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.store.redis import connection
from support.orders import dinner, missing
from support.web import KEYS, serving
from support.world import World

IN_MEMORY = ["--appendonly", "no"]
PRODUCER = {"Authorization": f"Bearer {KEYS['shop']}"}
FULL, ROOMY = ("CONFIG", "SET", "maxmemory", "1"), ("CONFIG", "SET", "maxmemory", "0")
SHORT_OF_REPLICAS, CONTENT = (("CONFIG", "SET", "min-replicas-to-write", count) for count in "10")


@pytest.fixture
def server(request, tmp_path):
    with LocalRedis(tmp_path / "redis", options=[*IN_MEMORY, *getattr(request, "param", ())]) as server:
        yield server


@pytest.fixture
def admin(server):
    with server.client() as client:
        yield client.execute_command


@pytest.fixture
def world(server, tmp_path):
    with closing(World(server.url, tmp_path)) as world:
        world.shop.add(dinner())
        yield world


def needs_redis_7(admin):
    if admin("INFO")["redis_version"].startswith("6."):
        pytest.skip("Redis 6 does not hold scripts to min-replicas-to-write")


def doctors_failures(world):
    checks = check_redis(world.service.settings, world.service.connection)
    return " | ".join(f"{check.detail} -> {check.mend}" for check in checks if check.health == "failure")


@pytest.mark.parametrize("fault", ["is full", "read-only replica", "too few replicas"])
def test_a_redis_that_takes_no_writes_shows_everywhere(world, admin, makegood, tmp_path, fault):
    if fault == "too few replicas":
        needs_redis_7(admin)
    with LocalRedis(tmp_path / "master", options=IN_MEMORY) as master:
        replica = ("REPLICAOF", "127.0.0.1", master.port)
        commands = {"is full": FULL, "read-only replica": replica, "too few replicas": SHORT_OF_REPLICAS}
        with serving(world, metrics_token="token-of-the-scraper") as url:
            assert httpx2.get(f"{url}/readyz").status_code == 200
            admin(*commands[fault])
            ready = httpx2.get(f"{url}/readyz")
            posted = httpx2.post(f"{url}/v1/jobs", json=missing(), headers=PRODUCER)
            metrics = httpx2.get(f"{url}/metrics", headers={"Authorization": "Bearer token-of-the-scraper"})

        assert [(one.status_code, "no writes" in one.text) for one in (ready, posted)] == [(503, True)] * 2
        assert {"makegood_redis_up 1.0", "makegood_redis_writable 0.0"} <= set(metrics.text.splitlines())
        assert fault in " ".join(makegood("status")[1].split())
        assert fault in doctors_failures(world)


def test_a_full_redis_starts_no_job_and_still_takes_a_pause(world, admin, makegood):
    world.submit(missing())
    admin(*FULL)
    impatient = Worker(world.runtime.settings, world.runtime.config, redis_patience=0)
    with closing(impatient.connection):
        assert "is full" in run_job(impatient, "job").summary
    assert world.events() == ["accepted"]
    assert makegood("pause", "--payouts")[0] == 0

    admin(*ROOMY)
    world.once()
    assert ("payouts are paused" in world.get().waiting_for, world.sends()) == (True, [])
    makegood("resume")
    assert (world.drive().outcome, world.paid()) == ("refunded", [120])


def test_a_job_in_hand_outlasts_a_full_redis(world, admin):
    world.shop.fail("refund", hold := Hold())
    world.submit(missing())
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run_job, world.runtime, "job")
        wait_until(hold.reached.is_set)
        admin(*FULL)
        hold.release()
        wait_until(lambda: world.runtime.connection._no_refunds_until, what="a write to be refused")
        admin(*ROOMY)

    assert (result.result().end, world.paid(), len(world.sends())) == ("DONE", [120], 1)


def test_a_pause_waits_for_a_read_only_redis_and_gets_in_before_a_refund(world, admin, makegood, monkeypatch):
    """The refund's last write is the one that waits, so it has the shortest way to go."""
    needs_redis_7(admin)
    run, about_to_send, told = world.runtime.connection.run, [], []

    def refused_at_sending(script, **given):
        if script == "sending" and not about_to_send:
            about_to_send.append(admin(*SHORT_OF_REPLICAS))
        return run(script, **given)

    monkeypatch.setattr(world.runtime.connection, "run", refused_at_sending)
    monkeypatch.setattr("makegood.cli.brakes.say", lambda line: told.append(line) or admin(*CONTENT))
    # The pause is slow to come back, as on a busy machine.
    monkeypatch.setattr("makegood.cli.brakes._RETRY_SECONDS", 0.5)
    monkeypatch.setattr(connection, "_HEAD_START_SECONDS", 3)
    world.submit(missing())
    with ThreadPoolExecutor() as pool:
        pool.submit(run_job, world.runtime, "job")
        wait_until(lambda: about_to_send)
        assert makegood("pause", "--payouts")[0] == 0

    assert "No refund is sent" in told[0]
    assert ("payouts are paused" in world.get().waiting_for, world.sends()) == (True, [])


@pytest.mark.parametrize(
    ("server", "told"),
    [
        # Redis 6.0 lacks this command.
        (["--rename-command", "ZMSCORE", ""], "older than 6.2"),
        (["--cluster-enabled", "yes", "--cluster-port", str(free_port())], "cluster mode off"),
    ],
    indirect=["server"],
)
def test_an_unfit_redis_is_refused_by_all_and_takes_no_job(world, admin, makegood, told):
    if "cluster" in told:
        admin("CLUSTER", "ADDSLOTS", *range(16384))
    with pytest.raises(StoreUnavailable, match=told):
        world.submit(missing())

    for command in (["serve", "--port", free_port()], ["worker", "--ping"], ["status"]):
        code, _, errors = makegood(*command)
        assert (code, told in errors, errors.count("\n")) == (1, True, 1)
    assert (told in doctors_failures(world), admin("DBSIZE")) == (True, 0)


def limited_to(world, admin, *rules):
    admin("ACL", "SETUSER", "app", "on", ">secret", "resetchannels", *rules, "+@all", "-@dangerous")
    return {"MAKEGOOD_REDIS_URL": world.shared["redis_url"].replace("//", "//app:secret@")}


@pytest.mark.real
def test_a_user_limited_to_the_key_prefix_can_work_and_be_pinged(world, admin, makegood, monkeypatch):
    login = limited_to(world, admin, f"~{world.shared['key_prefix']}*", "&*")
    world.worker(MAKEGOOD_WRITER="template", **login)
    world.submit(missing())
    monkeypatch.setenv(*next(iter(login.items())))

    assert world.wait().outcome == "refunded"
    assert makegood("worker", "--ping")[::2] == (0, "")
    assert [entry["object"] for entry in admin("ACL LOG") if entry["reason"] != "command"] == []


@pytest.mark.real
def test_a_worker_refuses_to_start_for_a_user_with_no_channels(world, admin):
    done = world.cli("worker", **limited_to(world, admin, "~*"))

    assert (done.returncode, "use channels" in done.stderr, done.stderr.count("\n")) == (1, True, 1)


@pytest.mark.real
def test_a_worker_that_starts_on_a_full_redis_works_once_there_is_room(world, admin):
    world.submit(missing())
    admin(*FULL)
    worker = world.start("worker", MAKEGOOD_WRITER="template")
    wait_until(lambda: "is full" in worker.output(), timeout=90, what="the worker to name the fault")
    assert world.events() == ["accepted"]

    admin(*ROOMY)
    assert (world.wait().outcome, world.paid()) == ("refunded", [120])


@pytest.mark.parametrize(("rules", "lacks"), [(["~{}*"], "channels"), (["~{}:*", "&*"], "the key")])
def test_a_user_who_lacks_a_right_is_told_which(world, admin, makegood, monkeypatch, rules, lacks):
    prefix = world.shared["key_prefix"]
    login = limited_to(world, admin, *(rule.format(prefix) for rule in rules))
    monkeypatch.setenv(*next(iter(login.items())))

    code, _, errors = makegood("worker", "--ping")
    assert (code, f"use {lacks}" in errors, f"~{prefix}* &*" in errors) == (1, True, True)
