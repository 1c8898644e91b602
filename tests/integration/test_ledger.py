from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import pytest

from makegood.domain.cost import Usage
from makegood.job.endings import End
from makegood.job.runner import run_job
from makegood.loop.stop import Stopped
from makegood.sandbox.faults import Garbage, Hold, LoseReply, Status
from makegood.sandbox.model import Mistake, Reply
from makegood.sandbox.process import wait_until
from makegood.store.money.ledger import Reservation
from support.orders import missing, words


@pytest.mark.parametrize("region", [None, "us"])
def test_the_ledger_equals_the_model_servers_own_bill(world, region):
    world.model.inference_geo = region
    world.model.plan("A-1002", Mistake.WRONG_AMOUNT, Mistake.RUDE)
    world.model.fail("writer", Status(529))

    job = world.run(words("The pad thai was missing."))
    rows = world.story().ledger
    assert job.cost_usd == world.model.billed_usd() == sum(row.cost_usd for row in rows) > 0
    assert [row.cost_usd for row in rows if row.state == "settled"] == [
        call.cost_usd for call in world.model.calls
    ]
    assert [(row.step, row.cost_usd) for row in rows if row.state == "unbilled"] == [("write", 0)]


def test_a_call_that_does_not_fit_is_not_made(world):
    job = world.run(missing(cost_cap_usd="0.001"))

    assert (job.escalation.reason, job.escalation.money_moved) == ("cost_cap", "yes")
    assert (job.cost_usd, world.model.requests) == (0, [])
    assert job.escalation.draft == job.escalation.template is not None


def test_a_cap_of_nothing_buys_nothing(world):
    assert world.run(words("Late!", cost_cap_usd=0)).escalation.reason == "cost_cap"
    assert world.model.requests == []


def test_a_job_can_lower_the_cap_but_not_raise_it(world):
    world.configure(cost_cap_usd="0.001")

    assert world.run(missing(cost_cap_usd="5")).escalation.reason == "cost_cap"


@pytest.mark.parametrize("max_output_tokens", [4000, 100], ids=["within the bound", "beyond it"])
def test_calls_of_four_cents_stay_under_a_cap_of_five(world, max_output_tokens):
    world.configure(max_output_tokens=min(max_output_tokens, 3000), cost_cap_usd="0.05")
    dear = {"input_tokens": 5000, "output_tokens": 3000}
    world.model.behaviour["writer"] = lambda _: Reply([{"type": "text", "text": "Wrong: $1."}], usage=dear)

    job = world.run(missing())
    assert job.escalation.reason == "cost_cap"
    assert job.cost_usd == world.model.billed_usd() == Decimal("0.04")


@pytest.mark.parametrize(
    "fault", [LoseReply(), Garbage(), Garbage(b'"text"'), Garbage(b'{"usage": null}')], ids=repr
)
def test_an_unknown_outcome_keeps_its_reservation(world, fault):
    world.model.fail("writer", fault)

    job = world.run(missing())
    lost = world.story().ledger[0]
    assert (job.outcome, lost.state, lost.usage) == ("refunded", "estimated", None)
    assert lost.cost_usd > world.model.calls[0].cost_usd


def test_lost_replies_cannot_carry_a_job_past_its_cap(world):
    world.model.fail("writer", LoseReply(), times=None)

    job = world.run(missing(cost_cap_usd="0.06"))
    assert job.escalation.reason == "cost_cap"
    assert 0 < world.model.billed_usd() <= job.cost_usd <= Decimal("0.06")


def test_a_late_reply_corrects_its_estimate_though_its_worker_is_fenced(world):
    world.configure(lease_seconds=0.05)
    world.model.fail("writer", hold := Hold())
    world.submit(missing())
    with ThreadPoolExecutor() as pool:
        frozen = pool.submit(run_job, world.runtime, "job")
        wait_until(hold.reached.is_set)
        assert world.drive().cost_usd > world.model.billed_usd()
        hold.release()

    assert frozen.result().end is End.INTERRUPTED
    assert world.get().cost_usd == world.model.billed_usd()


def test_the_cap_holds_to_the_picodollar_at_its_largest(world):
    world.submit(missing())
    lease, ledger, cap = world.runtime.leases.acquire("job"), world.runtime.ledger, 10**15

    def fits(attempt, cost):
        call = Reservation(
            attempt=attempt, step="write", model="m", cost=cost, tokens=1, cap=cap, token_cap=9
        )
        with suppress(Stopped):
            return bool(ledger.reserve(lease, call))
        return False

    assert [fits(*call) for call in (("a", cap - 1), ("b", 2), ("c", 1), ("d", 1))] == [
        True,
        False,
        True,
        False,
    ]
    for _ in range(2):
        ledger.settle(lease, "a", Usage(input=3), cap - 7)
        lease.write("save")
    assert (lease.spent, world.service.jobs.get("job").count("tokens")) == (cap - 6, 4)


@pytest.mark.parametrize(
    ("setting", "reason"), [({"token_cap": 100}, "token_cap"), ({"max_run_seconds": 0.0001}, "time_limit")]
)
def test_tokens_and_time_are_budgets_too(world, setting, reason):
    world.configure(**setting)

    assert world.run(missing()).escalation.reason == reason
    assert world.model.requests == []
