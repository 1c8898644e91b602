import json

import pytest

import makegood
from makegood.domain.errors import ConfigError
from makegood.job.webhooks import deliver
from makegood.operations.intake.cancel import cancel
from makegood.sandbox.process import wait_until
from makegood.store.fleet.workers import Limits
from support.orders import dinner, missing
from support.web import Receiver


@pytest.fixture
def receiver(world):
    with Receiver() as receiver:
        world.configure(writer="template", **receiver.settings)
        limits = Limits(cost_cap_usd=0, daily_payout_limit={})
        world.runtime.fleet.report_in("worker", 0, limits, webhooks=True, lease_seconds=10)
        yield receiver


def empty_the_outbox(world):
    def empty():
        for delivery in world.runtime.outbox.take(10, 60):
            deliver(world.runtime, delivery)
        return world.service.outbox.counts()[0] == 0

    wait_until(empty, what="an empty outbox")


def test_a_finished_job_is_announced_with_a_signature(world, receiver):
    job = world.run(missing(metadata={"note": "ค่ะ"})).model_dump(mode="json")
    empty_the_outbox(world)

    assert [body for _, body in receiver.events] == [
        {"type": "job.done", "timestamp": job["updated_at"], "data": job}
    ]
    assert world.events()[-1] == "webhook_delivered"


def test_each_event_shows_the_job_as_it_was_then_whoever_caused_it(world, receiver):
    for job_id in ("closed", "cancelled"):
        world.run(missing(job_id, "nowhere"))
    world.review("closed").close()
    cancel(world.service, "cancelled", "operator")
    empty_the_outbox(world)

    assert len(dict(receiver.events)) == 4
    assert {(body["data"]["id"], body["type"], body["data"]["status"]) for _, body in receiver.events} == {
        ("closed", "job.escalated", "escalated"),
        ("closed", "job.done", "done"),
        ("cancelled", "job.escalated", "escalated"),
        ("cancelled", "job.cancelled", "cancelled"),
    }


@pytest.mark.parametrize(
    ("locale", "sample"), [("en", "looking into"), ("th", "ตรวจสอบ"), ("zh-CN", "核实"), ("ru", "сотрудник")]
)
def test_an_escalation_carries_a_checked_holding_message(world, receiver, locale, sample):
    world.shop.add(dinner(locale=locale))
    world.run(missing(message="My lawyer will call."))
    empty_the_outbox(world)

    text = receiver.events[0][1]["data"]["escalation"]["holding_message"]
    assert sample in text
    assert makegood.check(text, {"order_id": "A-1002", "locale": locale, "outcome": "answered"}).passed


def test_only_a_2xx_is_success_and_every_attempt_is_the_same_event(world, receiver):
    receiver.answers += [500, 307, 410]
    world.run(missing())
    empty_the_outbox(world)

    assert receiver.events == [receiver.events[0]] * 4


def test_a_webhook_whose_worker_died_is_delivered_by_another(world, receiver):
    world.run(missing())
    [taken] = world.runtime.outbox.take(10, 0.01)
    empty_the_outbox(world)

    assert [delivery_id for delivery_id, _ in receiver.events] == [taken.id]


def test_the_default_attempts_last_for_days(world, receiver, monkeypatch):
    world.configure(retry_base_seconds=1)
    receiver.answers += [503] * 99
    world.run(missing())
    delays, failed = [], world.runtime.outbox.failed
    monkeypatch.setattr(
        world.runtime.outbox,
        "failed",
        lambda one, error, delay: (delays.append(delay), failed(one, error, delay and 0)),
    )
    empty_the_outbox(world)

    assert (delays[0] <= 1, delays[-1]) == (True, None)
    assert 2 < sum(delays[:-1]) / 86400 < 4.1


def test_a_delivery_that_was_given_up_is_listed_and_can_be_sent_again(world, receiver, makegood):
    world.configure(webhook_attempts=2)
    receiver.answers += [500, 500]
    world.run(missing())
    empty_the_outbox(world)
    assert json.loads(makegood("webhooks", "list", "--json")[1].splitlines()[-1]) == {
        "id": receiver.events[0][0],
        "type": "job.done",
        "job_id": "job",
        "attempts": 2,
        "error": "receiver answered 500",
    }
    assert "receiver answered 500" in makegood("webhooks", "list")[1]

    assert makegood("webhooks", "resend", "--all")[1] == "1 will be sent again.\n"
    empty_the_outbox(world)
    assert (receiver.events, world.service.outbox.counts()) == ([receiver.events[0]] * 3, (0, 0))


def test_a_receiver_that_hangs_holds_up_no_refund(world, receiver):
    world.configure(webhook_timeout_seconds=100)
    receiver.awake.clear()
    world.worker("--concurrency=1")
    for n in range(12):
        world.shop.add(dinner(f"O-{n}"))
        assert world.wait(world.submit(missing(f"job-{n}", f"O-{n}")).id).outcome == "refunded"
    wait_until(lambda: receiver.events)

    receiver.awake.set()
    wait_until(lambda: len(dict(receiver.events)) == 12)


def test_with_no_webhook_set_nothing_piles_up(world):
    world.run(missing())

    assert world.service.outbox.counts() == (0, 0)


@pytest.mark.parametrize("secret", [None, "whsec_c2hvcnQ=", "not base64!"])
def test_a_webhook_needs_a_real_secret(world, secret):
    world.configure(webhook_url="http://127.0.0.1:1/hook", webhook_secret=secret)

    with pytest.raises(ConfigError, match="MAKEGOOD_WEBHOOK_SECRET"):
        world.new_runtime()


@pytest.mark.parametrize("webhooks", [True, False])
def test_a_cancellation_before_any_worker_ran_is_kept_only_if_there_is_a_receiver(world, webhooks):
    world.submit(missing())
    cancel(world.service, "job", "operator")
    limits = Limits(cost_cap_usd=0, daily_payout_limit={})
    world.service.fleet.report_in("first", 0, limits, webhooks=webhooks, lease_seconds=10)

    assert world.service.outbox.counts() == (webhooks, 0)
