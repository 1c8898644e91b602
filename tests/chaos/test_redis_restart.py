"""One worker, from before Redis starts until after it was killed, was slow to load and was demoted."""

import os
import signal
from contextlib import closing
from types import SimpleNamespace

import pytest

from makegood.domain.errors import StoreUnavailable
from makegood.sandbox.faults import Hold
from makegood.sandbox.process import LOOPBACK, wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.store.redis.connection import Connection
from support.deployments import deployment, endings, hand_in
from support.orders import missing

PAID_ONCE = {("refunded", 120)}

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder, temp = tmp_path_factory.mktemp("restart"), tmp_path_factory.mktemp("temp")
    server = LocalRedis(folder)
    with deployment(server.url, folder) as world:
        worker = world.start("worker", "--concurrency=4", TMPDIR=str(temp))
        wait_until(lambda: "Cannot connect" in worker.output(), timeout=60, what="the worker to miss Redis")
        with server:
            yield SimpleNamespace(world=world, server=server, worker=worker, temp=temp)


def test_a_worker_started_before_redis_works_once_redis_is_up(running):
    assert endings(running.world, hand_in(running.world, "early", 1)) == PAID_ONCE


def test_a_busy_worker_outlives_a_killed_redis_and_buys_no_reply_again(running):
    world = running.world
    world.shop.fail("refund", paid := Hold())
    world.model.fail("writer", written := Hold())
    calls_before = len(world.model.calls)
    ids = hand_in(world, "busy", 12)
    wait_until(lambda: paid.reached.is_set() and written.reached.is_set())

    running.server.kill()
    paid.release()
    written.release()
    wait_until(lambda: "Connection to broker lost" in running.worker.output())
    running.server.start()

    assert endings(world, ids) == PAID_ONCE
    assert world.roles()[calls_before:].count("writer") == len(ids)
    assert running.worker.running


def test_work_goes_on_after_redis_was_a_replica_for_a_while(running):
    world, worker = running.world, running.worker
    world.shop.fail("refund", hold := Hold())
    ids = hand_in(world, "before", 1)
    wait_until(hold.reached.is_set)

    with running.server.client() as redis, LocalRedis(world.folder / "other") as other:
        # With a wrong login it never syncs, and so keeps its data.
        redis.config_set("masterauth", "wrong")
        redis.replicaof(LOOPBACK, other.port)
        hold.release()
        with pytest.raises(StoreUnavailable, match="is a read-only replica"):
            world.submit({"id": "refused", "order_id": "none", "reason": "cancelled"})
        wait_until(lambda: "ReadOnlyError" in worker.output())
        redis.replicaof("NO", "ONE")

    assert endings(world, ids + hand_in(world, "after", 2)) == PAID_ONCE
    assert world.events(ids[0]).count("started") == 1


def test_a_worker_stopped_with_messages_in_hand_dumps_none_in_the_temp_folder(running):
    world = running.world
    world.shop.fail("refund", hold := Hold(), times=4)
    hand_in(world, "last", 6)
    wait_until(hold.reached.is_set)
    running.worker.signal(signal.SIGTERM)
    hold.release()

    assert (running.worker.wait(), list(running.temp.iterdir())) == (0, [])


def test_a_patient_connection_waits_for_redis_to_load(tmp_path):
    slow = [
        "--appendonly",
        "no",
        "--key-load-delay",
        "3000",
        "--loading-process-events-interval-bytes",
        "1024",
    ]
    with LocalRedis(tmp_path, options=slow) as server, deployment(server.url, tmp_path) as world:
        with server.client() as redis:
            redis.mset({f"filler:{number}": os.urandom(600).hex() for number in range(500)})
            redis.save()
        server.kill()
        server.start(wait=False)
        wait_until(lambda: "Loading RDB" in server.process.output())

        with pytest.raises(StoreUnavailable, match="still loading"):
            world.service.jobs.counts()
        patient = Connection(world.service.settings, patience=30)
        with patient.commands() as redis:
            assert redis.dbsize() == 500
        patient.close()


def test_patience_outlasts_a_server_that_dies_again_just_as_it_is_reconnected_to(world, monkeypatch):
    def closed(_):
        raise ConnectionError("Connection closed by server.")

    with closing(Connection(world.service.settings, patience=30)) as patient, patient.commands() as redis:
        monkeypatch.setattr("redis.Connection.can_read", closed)
        assert redis.ping()


def test_a_producer_goes_on_after_the_server_has_closed_its_idle_connections(tmp_path):
    with LocalRedis(tmp_path) as server, deployment(server.url, tmp_path) as world:
        world.submit(missing("before"))
        with server.client() as redis:
            assert redis.client_kill_filter(_type="normal", skipme=True) >= 2

        assert world.submit(missing("after")).id == "after"
        assert world.get("before").status == "queued"
