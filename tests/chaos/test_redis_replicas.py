"""What is done, and what is not, while no replica confirms a write."""

import signal
from contextlib import closing
from types import SimpleNamespace

import pytest

from makegood.domain.errors import StoreUnavailable
from makegood.job.runner import run_job
from makegood.job.worker import Worker
from makegood.sandbox.process import wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.sandbox.sentinel import PROMPT_SYNC, replica_of, wait_for_replica
from makegood.store.redis import errors, replicas
from makegood.store.redis.connection import Connection
from support.deployments import deployment
from support.orders import dinner, missing

IN_MEMORY = ["--appendonly", "no", *PROMPT_SYNC]
UNCONFIRMED = "has no replica that confirms the write"


@pytest.fixture
def pair(tmp_path):
    with (
        LocalRedis(tmp_path / "master", options=IN_MEMORY) as master,
        replica_of(master, tmp_path / "replica", IN_MEMORY) as replica,
        deployment(master.url, tmp_path) as world,
    ):
        wait_for_replica(master)
        world.shop.add(dinner())
        yield SimpleNamespace(master=master, replica=replica, world=world)


@pytest.fixture
def hurry(monkeypatch):
    def shorten_the_waits():
        monkeypatch.setattr(replicas, "_WAIT_MS", 20)
        monkeypatch.setattr(errors, "_PAUSE_SECONDS", 0)

    return shorten_the_waits


def run_impatiently(world):
    runtime = Worker(world.runtime.settings, world.runtime.config, redis_patience=0)
    with closing(runtime.connection):
        return run_job(runtime, "job")


def test_a_job_is_not_accepted_however_often_it_is_sent_until_the_replica_has_it(pair, hurry, monkeypatch):
    pair.replica.process.signal(signal.SIGSTOP)
    hurry()
    for _ in range(2):
        with pytest.raises(StoreUnavailable, match=UNCONFIRMED):
            pair.world.submit(missing())

    monkeypatch.undo()
    pair.replica.process.signal(signal.SIGCONT)
    pair.world.submit(missing())
    with pair.replica.client() as redis:
        assert redis.exists(pair.world.service.connection.key("job", "job"))


@pytest.mark.parametrize(("script", "paid"), [("intend", []), ("sending", []), ("reserve", [120])])
def test_no_money_is_spent_on_a_write_that_the_replica_lacks(pair, hurry, monkeypatch, script, paid):
    world, run = pair.world, Connection.run
    world.submit(missing())
    scripts = []

    def freezing(connection, name, **arguments):
        scripts.append(name)
        if name == script:
            pair.replica.process.signal(signal.SIGSTOP)
            hurry()
        return run(connection, name, **arguments)

    monkeypatch.setattr(Connection, "run", freezing)
    assert UNCONFIRMED in run_impatiently(world).summary
    assert (scripts[-1], world.paid(), world.model.calls) == (script, paid, [])


def test_a_master_whose_replica_is_gone_works_alone_and_never_waits(pair):
    pair.replica.kill()
    with pair.master.client() as redis:
        wait_until(lambda: not redis.role()[2])
        assert pair.world.run(missing()).outcome == "refunded"
        assert "cmdstat_wait" not in redis.info("commandstats")


def test_where_a_replica_is_required_jobs_stay_queued_until_there_is_one(tmp_path, hurry, monkeypatch):
    with (
        LocalRedis(tmp_path / "master", options=IN_MEMORY) as master,
        deployment(master.url, tmp_path, redis_require_replica=True) as world,
    ):
        world.shop.add(dinner())
        hurry()
        with pytest.raises(StoreUnavailable, match=UNCONFIRMED):
            world.submit(missing())
        assert UNCONFIRMED in run_impatiently(world).summary
        assert (world.get().status, world.events()) == ("queued", ["accepted"])

        monkeypatch.undo()
        with replica_of(master, tmp_path / "replica", IN_MEMORY):
            assert (world.drive().outcome, world.paid()) == ("refunded", [120])


def test_a_user_who_may_run_no_dangerous_command_can_still_work(tmp_path):
    user = ["--user", "app", "on", ">secret", "~*", "&*", "+@all", "-@dangerous"]
    with (
        LocalRedis(tmp_path, options=[*IN_MEMORY, *user]) as server,
        deployment(server.url.replace("//", "//app:secret@"), tmp_path) as world,
    ):
        world.shop.add(dinner())
        assert world.run(missing()).outcome == "refunded"


def test_a_wake_up_that_a_demoted_master_refuses_makes_the_next_one_connect_afresh(pair):
    """Behind a name that moves to the new master, only a new connection gets there."""
    broker = pair.world.service.broker
    broker.wake(["first"])
    with pair.master.client() as redis:
        before = {client["id"] for client in redis.client_list("normal")} - {str(redis.client_id())}
        redis.replicaof("127.0.0.1", pair.replica.port)
        broker.wake(["refused"])
        redis.replicaof("NO", "ONE")
        broker.wake(["second"])

        assert sum(map(redis.llen, pair.world.service.broker.lanes)) == 2
        wait_until(lambda: not before & {client["id"] for client in redis.client_list()}, timeout=5)
