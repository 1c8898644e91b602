"""Sheets that lose something if they are read carelessly, from the command to the shop."""

import re
from decimal import Decimal

import pytest

from support.orders import dinner, line, outside_data, single


@pytest.fixture
def enqueue(world, makegood):
    world.configure(writer="template")

    def enqueue(text, *flags):
        (path := world.folder / "sheet.csv").write_text(text, "utf-8")
        code, _, err = makegood("enqueue", path, "--yes", *flags)
        return code, err.replace(f"makegood: {path}: ", "")

    return enqueue


def requests(world):
    return [record.request for record in world.service.jobs.all()]


def test_each_outside_sheet_ends_as_it_should(world, enqueue):
    stock = [
        line("mug", "12.00", 3),
        line("soup", "9.00"),
        line("BOOT 42", "30.00"),
        line("Poster 12 x 18", "30.00"),
    ]
    rows = outside_data("orders/spreadsheets.jsonl")
    assert rows
    for number, row in enumerate(rows):
        name, right, flags = row["name"], row["right"], row["flags"]
        # Several sheets name the same order.
        text = row["csv"].replace("A-1,", f"A-{number},")
        before = {request.id for request in requests(world)}
        code, err = enqueue(text, *flags)
        new = [request for request in requests(world) if request.id not in before]
        if code:
            assert "import stops" in right and not new, f"{name}: {err}"  # noqa: PT018
            continue
        (job,) = new
        if right.startswith("one job"):
            assert job.order_id == text.splitlines()[1].split(",")[0], name
        elif job.amount:
            assert (job.amount, job.currency) == (Decimal(right), flags[-1]), name
        else:
            world.shop.add(
                dinner(job.order_id, currency="USD", items=stock, delivery_fee="0", total_paid="105")
            )
            done = world.drive(job.id)
            ended = f"escalated {done.escalation.reason}" if done.escalation else str(done.refund.amount)
            assert ended == right.split(",")[0], name


def test_rows_with_one_claim_are_one_job_with_the_words_of_all(world, enqueue):
    code, err = enqueue(
        "Order,Message,Agent\nA-1,It was cold,a\nA-2,Late,a\nA-1,I fell ill,b\nA-1,It was cold,\n"
    )

    assert (code, "row 4 repeats row 2, which gets its words" in err) == (0, True)
    assert sorted((job.message, job.metadata["Agent"]) for job in requests(world)) == [
        ("It was cold\n\nI fell ill", "a\n\nb"),
        ("Late", "a"),
    ]


@pytest.mark.parametrize(
    ("sheet", "told"),
    [
        ("Order,Reason,SKU,Tag\nA-1,damaged,mug,1\nA-1,damaged,mug,2\n", "add up the units"),
        ("Order,Reason,Amount,Case\nA-1,goodwill,€5,1\nA-1,goodwill,€5,2\n", "add up the sums"),
        ("Order,Reason,Dry run\nA-1,late,yes\nA-1,late,no\n", "only one of them is a dry run"),
        ("Order,Reason,Customer ID\nA-1,late,c-1\nA-1,late,c-2\n", "for another customer"),
        (f"Order,Message\nA-1,{'a' * 15_000}\nA-1,{'b' * 15_000}\n", "together they are too long"),
        (
            "Name,Financial Status,Lineitem sku,Lineitem quantity,Reason\n"
            "#1,paid,mug,1,damaged\n#1,,mug,1,damaged\n",
            "add up the units",
        ),
    ],
    ids=range(6),
)
def test_a_repeat_that_may_be_meant_stops_the_import(world, enqueue, sheet, told):
    code, err = enqueue(sheet)

    assert (code, bool(re.search(f"row 3: repeats .*row 2.*{told}", err)), requests(world)) == (1, True, [])


def test_a_skipped_repeat_still_lends_its_words(world, enqueue):
    enqueue("Order,Reason,SKU,Tag,Message\nA-1,damaged,mug,1,\nA-1,damaged,mug,2,It cut me\n", "--skip-bad")

    assert [job.message for job in requests(world)] == ["It cut me"]


def test_new_words_on_a_claim_that_was_submitted_are_said_to_reach_nobody(world, enqueue):
    world.shop.add(single("A-1", "50.00"))
    sheet = "Order,Reason,Message\nA-1,late,It was slow\n"
    enqueue(sheet)

    assert "nobody will read" not in enqueue(sheet)[1]
    assert "row 2: was submitted before with other words" in enqueue(sheet + "A-1,late,I fell ill\n")[1]
    assert len(requests(world)) == 1


def test_one_run_lists_every_problem_of_the_header_and_the_rows(world, enqueue):
    rows = "A-1,goodwill,5,9,c\n1.2E+11,lat,,9,c\n" + "".join(f"B-{n},oops,,9,c\n" for n in range(30))
    code, err = enqueue("Order,Reason,Payout,Total,Customer\n" + rows, "--currency", "USD")

    assert code == 1
    assert re.fullmatch(
        r"row 1: column \"Payout\" .* --column amount=Payout if it is, or else --column note=Payout\n"
        r'row 1: column "Total" .*\nrow 1: column "Customer" .*\n'
        r"row 3: .*rounded number.*; reason: must be one of .*\n"
        r"row 4-33: reason: must be one of .*\n",
        err,
    )

    named = [f"--column={one}" for one in ("amount=Payout", "note=Total", "note=Customer")]
    assert (
        enqueue("Order,Reason,Payout,Total,Customer\n" + rows, "--currency=USD", "--skip-bad", *named)[0] == 0
    )
    assert [str(job.amount) for job in requests(world)] == ["5.00"]
