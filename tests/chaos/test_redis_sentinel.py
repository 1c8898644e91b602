"""A master, a replica and three sentinels, with passwords."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from makegood.domain.errors import StoreUnavailable
from makegood.operations.service import Service
from makegood.sandbox.faults import Hold
from makegood.sandbox.process import wait_until
from makegood.sandbox.sentinel import LocalSentinels
from makegood.settings.environment import Settings
from support.deployments import AWKWARD_PASSWORD, Flower, deployment, endings, hand_in
from support.orders import missing

SENTINEL_PASSWORD = "hunter2 of the sentinels"

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentinel")
    group = LocalSentinels(folder, password=AWKWARD_PASSWORD, sentinel_password=SENTINEL_PASSWORD)
    with deployment(group.url, folder, redis_sentinel_password=SENTINEL_PASSWORD) as world:
        world.configure(lease_seconds=2)
        with closing(Flower(world)) as flower, group:
            yield SimpleNamespace(group=group, world=world, flower=flower)


@pytest.mark.parametrize(
    ("old", "new", "sentinel_password", "told"),
    [
        ("", "", "hunter2", "refuse the login; check MAKEGOOD_REDIS_SENTINEL_PASSWORD"),
        ("", "", None, "refuse the login; check MAKEGOOD_REDIS_SENTINEL_PASSWORD"),
        ("@", "x@", SENTINEL_PASSWORD, "refused the password; check MAKEGOOD_REDIS_URL"),
        ("/makegood/", "/other/", SENTINEL_PASSWORD, "is not a master that the sentinels know"),
    ],
)
def test_a_wrong_password_or_name_gets_one_line(running, old, new, sentinel_password, told):
    url = running.group.url.replace(old, new)
    with (
        Service(Settings(redis_url=url, redis_sentinel_password=sentinel_password)) as service,
        pytest.raises(StoreUnavailable, match=told) as error,
    ):
        service.jobs.counts()
    assert "hunter2" not in str(error.value)


def test_a_failover_under_load_loses_no_job_and_pays_none_twice(running):
    group, world, flower = running.group, running.world, running.flower
    old, new = group.servers
    world.shop.fail("refund", paid := Hold())
    world.model.fail("writer", written := Hold())
    ids = hand_in(world, "before", 12)
    assert flower.waiting() == len(ids)
    worker = world.worker("--concurrency=4")
    wait_until(lambda: paid.reached.is_set() and written.reached.is_set())
    assert "hunter2" not in flower.all_it_tells()

    # The host goes, and with it the sentinel that everyone asks first.
    group.sentinels[0].kill()
    old.kill()
    paid.release()
    written.release()
    ids += hand_in(world, "during", 4)

    assert endings(world, ids) == {("refunded", 120)}
    assert (group.master(), worker.running) == (new, True)

    with new.client(AWKWARD_PASSWORD) as redis:
        wait_until(lambda: redis.pubsub_numpat() == 2, what="the worker and Flower to listen")
    (last,) = hand_in(world, "after", 1)
    wait_until(lambda: last in flower.results(), what="Flower to show a job from the new master")
    assert "hunter2" not in flower.process.output() + worker.output()


# It goes on from the failover above.
def test_a_lone_master_accepts_nothing_once_the_sentinels_cannot_vouch_for_it(running):
    """It may be on the small side of a partition, with another master on the other."""
    group, world = running.group, running.world
    for process in (group.servers[0], *group.sentinels[:2]):
        if process is not group.master():
            process.kill()

    def refusal():
        try:
            world.submit(missing())
        except StoreUnavailable as error:
            return str(error)

    assert "the sentinels do not vouch for it" in wait_until(refusal, timeout=10)
