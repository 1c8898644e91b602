import re

import pytest

from makegood.job.endings import End
from makegood.sandbox.faults import Garbage, Status
from makegood.sandbox.process import free_port
from support.orders import missing


@pytest.mark.parametrize("status", [408, 409, 500, 529])
def test_a_passing_model_error_is_retried_once_per_run(world, status):
    world.model.fail("writer", Status(status), times=2)

    assert world.run(missing()).outcome == "refunded"
    assert [result.summary[:3] for result in world.results if result.end is End.RETRY] == ["1/6", "2/6"]
    assert len(world.model.requests) == 4
    assert world.paid() == [120]


@pytest.mark.parametrize("fault", [Status(400), Status(500, {"x-should-retry": "false"})], ids=repr)
def test_a_model_error_that_a_retry_cannot_mend_escalates_at_once(world, fault):
    world.model.fail("writer", fault)

    assert world.run(missing()).escalation.reason == "model_error"
    assert [asked.order_id for asked in world.model.requests].count("A-1002") == 1


def test_the_api_can_ask_for_a_retry_whatever_the_status(world):
    world.model.fail("writer", Status(400, {"x-should-retry": "true"}))

    assert world.run(missing()).outcome == "refunded"


@pytest.mark.parametrize("service", ["shop", "model"])
def test_a_retry_never_comes_sooner_than_the_service_asked(world, service):
    server = getattr(world, service)
    server.fail(
        "order" if service == "shop" else "writer",
        Status(429, {"retry-after-ms": "300", "retry-after": "90"}),
    )

    world.run(missing())
    assert server.requests[1].time - server.requests[0].time >= 0.3


def test_delays_are_jittered_under_a_ceiling_that_doubles(world):
    world.configure(retry_base_seconds=1000, retry_ceiling_seconds=10_000)
    world.shop.fail("order", Status(500), times=None, order_id="A-1002")
    world.submit(missing())
    delays = []
    for _ in range(4):
        delays.append(float(re.search(r"in ([\d.]+)s", world.once().summary)[1]))
        with world.service.connection.commands() as redis:
            redis.zadd(world.service.connection.key("status", "waiting"), {"job": 0})

    assert all(0 <= delay < 1000 * 2**n for n, delay in enumerate(delays))
    assert max(delays) > 10


@pytest.mark.parametrize("fault", [Status(500), Garbage()], ids=repr)
def test_an_order_that_always_fails_uses_up_its_retries(world, fault):
    world.shop.fail("order", fault, times=None, order_id="A-1002")

    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved) == ("retries_exhausted", "no")
    assert len([request for request in world.shop.requests if request.order_id == "A-1002"]) == 7


def test_each_step_has_retries_of_its_own(world):
    world.configure(max_retries=2)
    world.shop.fail("order", Status(500), times=2)
    world.shop.fail("refund", Status(500), times=2)
    world.model.fail("writer", Status(500), times=2)

    assert world.run(missing()).outcome == "refunded"


def test_a_model_that_cannot_be_reached_costs_nothing(world):
    world.model.url = f"http://127.0.0.1:{free_port()}"
    world.submit(missing())

    assert world.once().summary.startswith("model unreachable")
    assert world.get().cost_usd == 0


def test_an_intent_that_the_shop_never_took_is_freed_when_its_job_escalates(world):
    world.configure(max_wait_seconds=0.001)
    world.shop.fail("refund", Status(429, {"retry-after-ms": "100"}), times=None)

    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved) == ("waited_too_long", "no")
    assert world.runtime.books.get("A-1002").entries == ()
