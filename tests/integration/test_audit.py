import csv
import io
import json

import pytest

from makegood.sandbox.faults import Drop
from support.orders import dinner, missing


@pytest.fixture
def exported(world, makegood):
    world.configure(writer="template")

    def rows(*flags):
        code, out, errors = makegood("audit", *flags)
        assert code == 0, errors
        return list(csv.DictReader(io.StringIO(out.removeprefix("\ufeff"))))

    return rows


def test_each_refund_is_one_row_however_many_jobs_speak_of_it(world, exported):
    refund = world.run(missing("=job")).refund
    world.run(missing("second ticket"))
    world.run(missing("dry", items=[{"id": "tom-yum"}], dry_run=True))
    world.run({"id": "told again", "order_id": "A-1002", "refund_id": refund.id})

    [row] = exported()
    times = [row.pop(name) for name in ("accepted_at", "sent_at", "confirmed_at")]
    assert all(time.endswith("+00:00") for time in times)
    assert row == {
        "job_id": "'=job",
        "order_id": "A-1002",
        "customer_id": "c-A-1002",
        "amount": "120.00",
        "currency": "THB",
        "money_moved": "yes",
        "reference": world.sends()[0].key,
        "refund_id": refund.id,
        "reason": "missing_items",
        "policy_version": world.story("=job").decision.policy_version,
        "approved_by": "",
        "producer": "local",
        "batch": "",
        "approved_at": "",
    }


def test_the_approver_is_named_though_another_reviewer_sent_the_reply(world, makegood, exported):
    world.configure(review_percent=100)
    world.run(missing())
    makegood("escalations", "approve", "job", "--amount", "100", "--by", "approver")
    draft = world.drive().escalation.draft
    world.review().send(draft)
    world.drive()

    assert [(row["amount"], row["approved_by"]) for row in exported()] == [("100.00", "approver")]


def test_a_refund_in_doubt_is_listed_as_such(world, exported):
    world.shop.fail("refund", Drop())
    world.submit(missing())
    world.once()

    assert [(row["money_moved"], row["refund_id"], row["confirmed_at"]) for row in exported()] == [
        ("unknown", "", "")
    ]


def test_periods_that_meet_share_no_refund_and_miss_none(world, makegood, exported):
    world.shop.add(dinner("B-1"))
    world.run(missing("first"))
    world.run(missing("second", "B-1"))
    border = json.loads(makegood("audit", "--json")[1].splitlines()[1])["sent_at"]

    assert [row["job_id"] for row in exported("--since", "2020-01-01", "--until", border)] == ["first"]
    assert [row["job_id"] for row in exported("--since", border)] == ["second"]


@pytest.mark.parametrize("flags", [("--since", "March"), ("--since", "2026-03-01", "--until", "2026-03-01")])
def test_a_period_that_makes_no_sense_is_a_wrong_call(makegood, flags):
    assert makegood("audit", *flags)[:2] == (2, "")


def test_the_events_say_who_paused_resumed_and_reviewed(world, makegood, exported):
    makegood("pause", "--payouts", "--by", "day shift")
    makegood("resume", "--by", "night shift")
    world.run(missing(order_id="nowhere"))
    world.review().close("=SUM(A1)")

    told = [(row["job_id"], row["type"], row["by"], row["detail"]) for row in exported("--events")]
    assert told[:3] == [
        ("", "paused", "day shift", "pause-payouts"),
        ("", "resumed", "night shift", "pause-payouts"),
        ("job", "accepted", "local", ""),
    ]
    assert told[-1] == ("job", "closed", "reviewer", "'=SUM(A1)")
    assert exported("--events", "--until", "2020-01-01") == []


def test_a_job_that_was_paid_twice_has_two_rows_and_a_vanished_refund_is_unknown(world, makegood, exported):
    world.shop.add(dinner("B-1"))
    world.run(missing())
    world.run(missing("vanished", "B-1"))
    world.shop.add_refund("A-1002", "120.00", reference=world.sends()[0].key)
    world.shop.add(dinner("B-1"))
    makegood("reconcile")

    assert [(row["job_id"], row["money_moved"]) for row in exported()] == [
        ("job", "yes"),
        ("job", "yes"),
        ("vanished", "unknown"),
    ]
    makegood("erase", "--customer", "c-A-1002", "--yes")
    assert world.get().escalation.reason == "mismatch"
