import csv
import io
import json
import time
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest

from makegood.sandbox.faults import Drop
from makegood.store.jobs.retention import Retention
from support.orders import TOM_YUM, delivered, dinner, goodwill, line, missing, single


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
        "lines": "missing_items 1 x pad-thai: 120.00",
        "net": "120.00",
        "tax": "0.00",
        "delivery": "0.00",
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


def test_the_new_columns_come_after_the_released_ones_and_ids_stay_text(world, exported):
    world.shop.add(dinner(customer_id=None, items=[line("=1+1", "240.00")]))
    world.run(missing(items=[{"id": "=1+1"}]))

    [row] = exported()

    assert " ".join(row) == (
        "job_id order_id customer_id amount currency money_moved reference refund_id reason policy_version "
        "approved_by producer batch accepted_at approved_at sent_at confirmed_at lines net tax delivery"
    )
    assert (row["customer_id"], row["lines"]) == ("", "missing_items 1 x =1+1: 240.00")


def test_the_totals_equal_the_shops_whatever_became_of_the_jobs(world, makegood, exported):
    taxed = {"tax": "20.00", "delivery_tax": "2.00", "total_paid": "290.00"}
    for name in ("trimmed", "erased", "twice", "by hand", "reviewed", "cancelled", "closed", "late"):
        world.shop.add(dinner(name, **taxed), delivered(40))
    world.shop.add(single("yen", "3300", "JPY", tax="300", tax_included=True))
    world.shop.add(single("dinar", "12.345", "KWD"))

    world.run(missing("trimmed", "trimmed"))
    time.sleep(0.005)
    assert Retention(world.service.connection, timedelta(0)).step() == 1
    world.run(missing("erased", "erased"))
    before = exported()
    makegood("erase", "--customer", "c-erased", "--yes")
    assert exported() == before

    world.run(missing("twice", "twice"))
    assert world.run(missing("twice again", "twice")).outcome == "already_refunded"
    world.run(missing("dry", "twice", items=TOM_YUM, dry_run=True))
    by_hand = world.shop.add_refund("by hand", "50.00")
    world.run({"id": "told", "order_id": "by hand", "refund_id": by_hand["id"]})
    world.run({"id": "late", "order_id": "late", "reason": "late"})
    world.run(missing("yen", "yen", items=[{"id": "thing"}]))
    world.run(goodwill("dinar", "dinar", "1.005", "KWD"))
    world.review("dinar").approve()
    world.drive("dinar")

    world.configure(review_percent=100)
    for name, amount in (("reviewed", "64.50"), ("cancelled", None), ("closed", "140.00")):
        world.run(missing(name, name))
        world.review(name).approve(amount)
        assert world.drive(name).money_moved == "yes"
    makegood("jobs", "cancel", "cancelled")
    world.review("closed").close()
    assert (world.get("cancelled").status, world.get("closed").status) == ("cancelled", "done")

    shops = Counter()
    for refund in world.shop.paid:
        shops[refund["currency"]] += Decimal(refund["amount"])
    totals = {row.pop("currency"): list(row.values()) for row in exported("--totals")}
    assert {code: Decimal(row[1]) for code, row in totals.items()} == shops
    assert sorted(row["refund_id"] for row in exported()) == sorted(one["id"] for one in world.shop.paid)
    # Refunds, amount, net, tax, delivery, not itemised, unknown. A dish is 120.00 and 9.00 of tax.
    assert totals == {
        "JPY": ["1", "3300", "3000", "300", "0", "0", "0"],
        "KWD": ["1", "1.005", "1.005", "0.000", "0.000", "0.000", "0.000"],
        "THB": ["7", "752.50", "671.00", "51.50", "30.00", "0.00", "0.00"],
    }
    assert "Paid: 752.50 THB" in makegood("audit")[2]


def test_a_sum_that_no_decision_explains_and_one_in_doubt_are_totalled_apart(world, makegood, exported):
    world.shop.add(dinner("B-1"))
    world.run(missing())
    world.shop.add_refund("A-1002", "120.00", reference=world.sends()[0].key)
    makegood("reconcile")
    world.shop.fail("refund", Drop())
    world.submit(missing("in doubt", "B-1"))
    world.once("in doubt")

    [total] = exported("--totals")

    assert [total[name] for name in ("amount", "net", "not_itemised", "unknown")] == [
        "240.00",
        *["120.00"] * 3,
    ]


@pytest.mark.parametrize(("limit", "approver"), [("50", "approver"), ("500", "")])
def test_a_refund_sent_anew_names_its_approver_and_not_who_said_it_was_not_paid(
    world, makegood, exported, limit, approver
):
    world.configure({"policy.toml": f'approval_above = {{ THB = "{limit}" }}'}, max_retries=0)
    world.shop.fail("refund", Drop())
    world.run(missing())
    if approver:
        makegood("escalations", "approve", "job", "--by", approver)
        world.drive()
    world.review().not_paid("the provider shows none")
    world.drive()

    assert [(row["money_moved"], row["approved_by"]) for row in exported()] == [("yes", approver)]
