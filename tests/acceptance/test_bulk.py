import csv
import io
import json
import re

import pytest

from makegood.domain.jobs import Status
from makegood.operations.intake import staging
from makegood.sandbox import faults
from makegood.sandbox.faults import Hold
from makegood.sandbox.process import wait_until
from makegood.store.jobs.job_store import JobStore
from support.orders import missing, single

SHEET = """Refunds for the outage

Order ID;Reason;Amount;Currency;Message
007;goodwill;6,95;EUR;Sory
@8;goodwill;10,05;EUR;
007;Goodwill;6,95;EUR;The same again
A-1002;late;;;
"""

pytestmark = pytest.mark.real


@pytest.fixture
def sheet(world):
    world.configure(writer="template")
    for order_id in ("007", "@8"):
        world.shop.add(single(order_id, "50.00", "EUR"))

    def write(text=SHEET):
        (path := world.folder / "outage.csv").write_text(text, "utf-8")
        return path

    return write


def late_orders(count):
    return "order_id,reason\n" + "".join(f"O-{n},late\n" for n in range(count))


def finish(world):
    return [world.drive(record.id) for record in world.service.jobs.all()]


def test_a_preview_counts_rows_and_sums_and_submits_nothing(world, makegood, sheet):
    code, out, err = makegood("enqueue", sheet(), "--preview")

    assert (code, out, list(world.service.jobs.all())) == (0, "", [])
    for line in (
        "Rows +4",
        "New +2 goodwill, 1 late",
        "row 6 repeats row 4",
        "Stated sums +17.00 EUR",
        r"at most \$0.75",
    ):
        assert re.search(line, err)


def test_a_sheet_sent_twice_and_then_corrected_pays_once(world, makegood, sheet):
    assert makegood("enqueue", sheet(), "--batch", "outage")[:2] == (0, "outage: 3 queued\n")
    finish(world)

    for text in (SHEET, SHEET.replace("Sory", "Sorry").replace("6,95", "6,950")):
        code, _, err = makegood("enqueue", sheet(text), "--decimal", ",")
        assert (code, len(re.findall(r"row \d was submitted on \d{4}-\d\d-\d\d", err))) == (0, 3)
    assert (len(finish(world)), [str(amount) for amount in world.paid()]) == (3, ["6.95", "10.05"])


def test_bad_rows_stop_the_import_unless_they_are_skipped(world, makegood, sheet):
    path = sheet(SHEET + "1.2E+11;late;;;\n")
    code, _, err = makegood("enqueue", path)
    assert (code, bool(re.search("row 8.*Order ID", err)), list(world.service.jobs.all())) == (1, True, [])

    assert makegood("enqueue", path, "--skip-bad")[0] == 0
    assert world.service.jobs.counts()[Status.QUEUED] == 3


def test_an_import_that_was_cut_short_goes_on_in_the_same_batch(world, makegood, sheet, monkeypatch):
    path, add, parts = sheet(late_orders(25)), JobStore.add, iter(range(9))
    monkeypatch.setattr(staging, "_CHUNK", 10)

    def interrupted(*arguments, **options):
        if next(parts) == 1:
            raise KeyboardInterrupt
        return add(*arguments, **options)

    monkeypatch.setattr(JobStore, "add", interrupted)
    assert "Stopped after 10 of 25" in makegood("enqueue", path)[2]
    assert "15 new, 10 submitted before" in makegood("enqueue", path)[2]
    assert [batch.total for batch in world.service.batches.all()] == [25]


def test_results_are_exported_in_order_with_no_formula(world, makegood, sheet):
    makegood("enqueue", sheet(), "--batch", "outage")
    finish(world)

    rows = list(
        csv.DictReader(io.StringIO(makegood("batches", "export", "outage")[1].removeprefix("\ufeff")))
    )
    assert [(row["order_id"], row["status"], row["amount"], row["escalation"]) for row in rows] == [
        ("007", "done", "6.95", ""),
        ("'@8", "done", "10.05", ""),
        ("A-1002", "escalated", "", "needs_approval"),
    ]
    assert makegood("batches", "show", "outage", "--watch")[1] == "outage: 1 escalated, 2 done\n"


def test_a_cancelled_batch_pays_no_more_and_can_be_sent_again_on_purpose(world, makegood, sheet):
    makegood("enqueue", sheet(), "--batch", "outage")
    world.drive(next(world.service.jobs.all()).id)

    assert "2 cancelled. 1 were done" in makegood("batches", "cancel", "outage")[1]
    assert "2 were cancelled; --redo-cancelled" in makegood("enqueue", sheet())[2]
    assert [job.status for job in finish(world)] == ["done", "cancelled", "cancelled"]

    makegood("enqueue", sheet(), "--redo-cancelled", "--batch", "again")
    finish(world)
    totals = [
        sum(json.loads(line)["jobs"].values())
        for line in makegood("batches", "list", "--json")[1].splitlines()
    ]
    assert (totals, [str(amount) for amount in world.paid()]) == ([1, 2], ["6.95", "10.05"])


def test_a_live_job_takes_the_next_free_slot_ahead_of_a_batch(world, makegood, sheet):
    makegood("enqueue", sheet(late_orders(1000)))
    world.shop.fail("order", hold := Hold())
    world.worker("--concurrency=1")
    wait_until(hold.reached.is_set)
    world.submit(missing())
    hold.release()

    assert world.wait().outcome == "refunded"
    assert [request.order_id for request in world.shop.requests].index("A-1002") <= 2


def test_two_complaints_of_one_customer_with_no_order_are_not_taken_for_one(makegood, sheet):
    code, _, err = makegood("enqueue", sheet("customer_id,message\nc-1,No soup.\nc-1,Another never came.\n"))

    assert (code, "row 3: id:" in err) == (1, True)


def test_a_job_sent_again_after_its_cancellation_uses_no_key_that_was_refused(world, makegood, sheet):
    path = sheet("order_id,reason,amount,currency\n007,goodwill,5,EUR\n")
    world.shop.fail("refund", faults.Status(422))
    makegood("enqueue", path, "--batch", "outage")
    finish(world)
    makegood("batches", "cancel", "outage")

    makegood("enqueue", path, "--redo-cancelled")
    assert (finish(world)[0].outcome, len({send.key for send in world.sends()})) == ("refunded", 2)
