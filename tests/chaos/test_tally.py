"""Each of the campaign's counts can rise: a true record is falsified in one way at a time."""

from decimal import Decimal
from random import Random
from types import SimpleNamespace

from benchmarks.campaign import plan, workload
from benchmarks.campaign.purchases import Till
from benchmarks.campaign.tally import Breach, Evidence, violations
from makegood.domain.base import changed
from makegood.domain.escalations import Escalation
from makegood.domain.jobs import Status
from makegood.sandbox.model import Mistake
from makegood.store.jobs.records import Event
from support.orders import dinner, words

JOB = words(f"The pad thai was missing.{workload.TICKET}job")
CASE = workload.Case(dinner(), {}, [JOB], owed=[Decimal(120)], endings=["refunded"])


def gathered(world):
    job = world.get()
    refunds = {"A-1002": [dict(refund) for refund in world.shop.paid]}
    return Evidence({"job": job}, {"job": list(world.story().events)}, refunds, {"job": job.cost_usd})


def breaches(evidence):
    return {breach for breach, _ in violations([CASE], evidence)}


def report(**changes):
    return lambda e: e.jobs.update(job=changed(e.jobs["job"], **changes))


def reword(old, new):
    return lambda e: report(reply=e.jobs["job"].reply.replace(old, new))(e)


def pay(amount):
    return lambda e: e.refunds["A-1002"].append({"id": "re_9", "amount": amount, "status": "succeeded"})


FALSEHOODS = [
    (Breach.LOST, lambda e: e.jobs.clear()),
    (Breach.LOST, report(status=Status.WAITING)),
    (Breach.PAID_TWICE, pay("120.00")),
    (Breach.NOT_OWED, pay("1.00")),
    (Breach.OVER_BALANCE, pay("150.01")),
    (Breach.OVER_CAP, lambda e: e.billed.update(job=Decimal("0.2501"))),
    (Breach.UNDER_BOOKED, report(cost_usd=Decimal(0))),
    (Breach.UNTRUE, reword("120", "130")),
    (Breach.UNTRUE, reword("1 × Pad Thai", "2 × Pad Thai")),
    (Breach.UNTRUE, reword("Thai: THB 120", "Thai: THB 130")),
    (Breach.UNTRUE, reword("THB", "EUR")),
    (Breach.UNTRUE, reword("A-1002", "A-1003")),
    (Breach.UNTRUE, reword("5 business", "7 business")),
    (Breach.UNTRUE, lambda e: e.refunds["A-1002"].clear()),
    (Breach.UNTRUE, lambda e: e.refunds["A-1002"][0].update(status="pending")),
    (Breach.BOUGHT_AGAIN, lambda e: e.purchases.saved.update(["job"])),
    (Breach.BOUGHT_AGAIN, lambda e: e.purchases.repeated.update(["job"])),
    (Breach.ENDED_TWICE, lambda e: e.events["job"].append(Event(at=0, type="done"))),
    (Breach.WRONG_ENDING, report(outcome="declined")),
    (Breach.WRONG_ENDING, report(money_moved="no")),
]


def test_the_tally_passes_a_true_record_and_catches_each_falsehood(world):
    world.run(JOB)
    assert breaches(gathered(world)) == set()

    for number, (breach, falsify) in enumerate(FALSEHOODS):
        falsify(evidence := gathered(world))
        assert breach in breaches(evidence), number


def test_a_job_that_waits_behind_a_refund_in_doubt_is_not_lost(world):
    world.run(JOB)
    done = world.get()
    waiting = changed(done, status=Status.WAITING, waiting_for="refund mg-1 has not ended yet")
    entry = Escalation(money_moved="unknown", reason="unverified", detail="", actions=(), at=done.updated_at)
    in_doubt = changed(done, id="first", status=Status.ESCALATED, escalation=entry, money_moved="unknown")

    for others, lost in (([in_doubt], False), ([], True), ([changed(in_doubt, order_id="A-1")], True)):
        evidence = gathered(world)
        evidence.jobs = {job.id: job for job in (waiting, *others)}
        assert (Breach.LOST in breaches(evidence)) is lost


def test_a_reply_that_the_jobs_record_holds_counts_as_bought_again(world):
    world.model.plan("A-1002", Mistake.RUDE)
    world.run(JOB)
    for is_holder, count in ((True, "saved"), (False, "stale")):
        world.workers = {"test-key": SimpleNamespace(is_named=lambda _, answer=is_holder: answer)}
        till = Till(world)
        for call in world.model.calls:
            till.note(call, None)
        assert till.purchases.repeated.total() == 0

        for call in world.model.calls:
            till.note(call, None)
        assert getattr(till.purchases, count) == till.purchases.repeated == {"job": 6}


def test_a_seed_fixes_the_jobs_and_the_faults():
    def dealt(seed):
        cases = workload.cases(100, random := Random(seed))
        return [(case.order, case.jobs) for case in cases], plan.traps(cases, 26, list(plan.Kind), random)

    assert dealt(1) == dealt(1) != dealt(2)
