import pytest

from makegood.domain.errors import InvalidInput


def test_named_columns_give_the_jobs_of_the_usual_headers(jobs):
    named = ["order_id=beleg", "amount=Auszahlung (EUR)", "reason=Wieso", "note=Total"]
    sheet = "Mai\nBeleg;Auszahlung (EUR);Wieso;Total;Amount\nA-1;6,95;goodwill;30;9\n"

    (job,) = jobs(sheet, columns=named)

    assert job.id == jobs("Order,Amount\nA-1,6.95 EUR\n", reason="goodwill")[0].id
    assert job.metadata == {"Total": "30", "Amount": "9"}


def test_a_column_named_as_a_note_is_no_field(jobs):
    (job,) = jobs("ID,Order\n1,A-1\n", reason="late", columns=["note=id"])

    assert (job.id[:5], job.metadata) == ("bulk-", {"ID": "1"})


@pytest.mark.parametrize(
    ("columns", "told"),
    [
        (["Order"], "FIELD=HEADER"),
        (["colour=Order"], "with one of id, order_id"),
        (["amount=A", "amount=B"], "a second time"),
        (["amount=A", "note=a"], "a second time"),
        (["amount=Payout"], 'no header is "payout"'),
    ],
)
def test_a_wrong_column_option_is_refused(read, columns, told):
    with pytest.raises(InvalidInput, match=told):
        read("Order,Reason\nA-1,late\n", columns=columns)


@pytest.mark.parametrize(
    "header", ["Units returned", "Returned", "Pcs", "No. of items", "How many?", "Anzahl", "Stück", "件数"]
)
def test_a_column_that_may_be_the_quantity_stops_the_rows_that_it_would_change(read, jobs, header):
    sheet = f"Order,SKU,{header}\nA-1,mug,1\nA-2,mug,3\nA-3,mug x3,3\n"

    assert [bool(row.problem) for row in read(sheet, reason="returned")] == [False, True, False]
    for meant, units in (("quantity", 3), ("note", 1)):
        assert jobs(sheet, reason="returned", columns=[f"{meant}={header}"])[1].items[0].quantity == units


def test_what_was_returned_is_not_overruled_by_what_was_bought(problem):
    assert "might be the quantity" in problem("Order,SKU,Qty,Qty returned\nA-1,mug,3,1\n", reason="returned")


def test_any_other_small_number_beside_an_item_is_pointed_out(read):
    notes = read("Order,SKU,Zurück\nA-1,mug,3\n", reason="returned").notes

    assert notes[-1] == """If "Zurück" is the quantity, add --column 'quantity=Zurück'."""


@pytest.mark.parametrize(
    ("header", "cells", "item"),
    [
        ("SKU", "BOOT 42", ("BOOT 42", 1)),
        ("Item,Qty", "BOOT 42,2", ("BOOT 42", 2)),
        ("SKU", "BOOT 42 x 2", ("BOOT 42", 2)),
        ("SKU", "BOOT 42 x18", ("BOOT 42", 18)),
        ("SKU", "Print 8 x 10", ("Print 8 x 10", 1)),
        ("SKU,Qty", "Print 8 x 10,2", ("Print 8 x 10", 2)),
    ],
)
def test_a_code_may_end_in_a_number_or_a_size(jobs, header, cells, item):
    (job,) = jobs(f"Order,{header}\nA-1,{cells}\n", reason="damaged")

    assert [(one.id, one.quantity) for one in job.items] == [item]


def test_all_the_problems_of_a_row_are_told_at_once(problem):
    told = problem(
        "Order,Amount,Dry run,Language,Ticket URL\n#REF!,five,maybe,Thai,desk\n", reason="goodwill"
    )

    assert [part.split('"')[0] for part in told.split('column "')[1:]] == [
        "Order",
        "Dry run",
        "Amount",
        "Language",
        "Ticket URL",
    ]
