import pytest

from makegood.domain.errors import InvalidInput

CLEAN = "order_id,reason,amount,currency\n007,goodwill,6.95,EUR\nA-2,late,,\n"


@pytest.mark.parametrize(
    "saved",
    [
        "Order ID;Reason;Amount;Currency\r\n007;Goodwill;6,95;eur\r\nA-2;LATE;;EUR\r\n",
        "ORDER NO.\tREASON\tAmount (€)\r007\tgood will\t6,95\rA-2\tLate.\t\r",
        '\ufeffsep=;\nOrder #;Reason;Refund amount\n="007";goodwill;€ 6,95\nA-2;late;-\n',
        'Refunds, May; all\n\norderId, reason, amount\n\n007 , goodwill, "6,95 EUR"\n,,\nA-2, late\n\x1a',
        "Orders\n;Order;Reason;Amount;CCY;\n;'007;goodwill;6.95;€;\n;A-2;late;N/A;;\n;Total;;6.95;;\n",
        "| Order ID | Reason | Amount |\n|---|---|---|\n| 007 | goodwill | 6.95€ |\n| A-2 | late | |\n",
        "Номер заказа;Причина;Сумма;Валюта\n007;goodwill;6,95;EUR\nA-2;late;;\nИтого:;;6,95;\n",
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("A-2", "Order ID,Reason,Amount,Currency\n\u200bA-2\xa0")
        + "Exported by Support on Monday\n",
    ],
    ids=range(9),
)
def test_a_table_gives_the_clean_files_jobs_however_it_was_saved(jobs, saved):
    first, second = jobs(saved)

    assert (first.order_id, str(first.amount), first.currency, second.reason) == (
        "007",
        "6.95",
        "EUR",
        "late",
    )
    assert [first, second] == jobs(CLEAN)


def test_the_notes_name_all_that_was_assumed_or_left_out(read):
    file = read(
        "Outage\nOrder;Amount;Agent\nA-1;6,95;Support\nTotal;6,95;\n", reason="Goodwill", currency="eur"
    )

    assert (file.kind, [row.request.metadata for row in file]) == ("table", [{"Agent": "Support"}])
    assert file.notes == (
        'Left out what stands above the header: row 1 "Outage".',
        'Left out the totals: row 4 "Total".',
        'In column "Amount", the decimal mark is a comma.',
        'Not understood, and only kept in each job\'s metadata: "Agent".',
    )


def test_ids_that_only_count_the_rows_are_pointed_out(read):
    assert "only count the rows" in read("ID,Order\n1,A-1\n2,A-2\n", reason="late").notes[0]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    rows = list(read('sep=,\nOrder,Message\nA-1,"Cold,\r\n""again"""\n\nA-2,Late\n'))

    assert [(row.place, row.request.message) for row in rows] == [
        ("row 2", 'Cold,\n"again"'),
        ("row 4", "Late"),
    ]


def test_defaults_fill_only_the_rows_that_lack_them_and_can_have_them(jobs):
    table = "Order,Reason,Amount,Refund ID,Language\nA-1,,5,,\nA-2,late,,,ZH_cn\nA-3,,,re_1,\n"

    assert [
        (j.reason, j.currency, j.locale) for j in jobs(table, reason="goodwill", currency="THB", locale="th")
    ] == [
        ("goodwill", "THB", "th"),
        ("late", None, "zh-CN"),
        (None, None, "th"),
    ]


def test_every_field_of_a_job_has_a_column(jobs):
    (job,) = jobs(
        "Job ID;Order ID;Customer ID;Reason;SKU;Qty;Cost cap (USD);Dry run?;Ticket URL;Metadata;Note;Note\n"
        't-1;A-1;c-7;Missing Items;mug;2;$0,05;TRUE;https://desk.example/1;{"n": 1};a;b\n'
    )

    assert job.model_dump(mode="json", exclude_defaults=True) == {
        "id": "t-1",
        "order_id": "A-1",
        "customer_id": "c-7",
        "reason": "missing_items",
        "items": [{"id": "mug", "quantity": 2}],
        "cost_cap_usd": "0.05",
        "dry_run": True,
        "ticket_url": "https://desk.example/1",
        "metadata": {"n": 1, "Note": "a", "Note (L)": "b"},
    }


@pytest.mark.parametrize(
    "items",
    [
        "box2 x2; tom-yum",
        "tom-yum, 2x box2",
        "box2×2\ntom-yum;",
        "box2; tom-yum (1); box2",
        '[{""id"": ""box2"", ""quantity"": 2}, ""tom-yum""]',
    ],
)
def test_items_are_read_in_the_ways_that_people_list_them(jobs, items):
    (job,) = jobs(f'Order,Items\nA-1,"{items}"\n', reason="damaged")

    assert [(item.id, item.quantity) for item in job.items] == [("box2", 2), ("tom-yum", 1)]


@pytest.mark.parametrize(
    ("header", "row", "told"),
    [
        ("Order no.", "1.2E+11", 'column "Order no.": "1.2E+11" was turned into a rounded number'),
        ("Order", '"1,23457E+11"', "rounded number"),
        ("Order", "123456789012345000", "drops digits"),
        *[("Order", date, "into a date") for date in ("1-Mar", "Mar-24", "01.мар", "3/1/2024", "2024-03-01")],
        ("Order", "1002.0", "formatted as a number"),
        ("Order", "#REF!", "spreadsheet error"),
        ("Order,Dry run", "A-1,maybe", 'column "Dry run": "maybe" is unclear; write yes or no'),
        ("Order,Language", "A-1,Thai", 'column "Language": not a known locale'),
        ("Order ID,Agent", ",Support", 'column "Order ID": required'),
        ("Order,Amount", "A-1,5", 'only a goodwill refund names an amount, and the reason is "damaged"'),
        *[
            ("Order,Items", f'A-1,"{items}"', "unclear")
            for items in ("2 mugs", "mug x1.5", "mug x1,5", "a x2 b x3")
        ],
        ("Order,Items", "A-1,mug x0", "not a quantity"),
        ("Order,Item,Qty", "A-1,mug,1.000", 'column "Qty": "1.000" is not a quantity'),
        ("Order,Item,Qty", "A-1,mug; cup,2", "does not go with the quantity column"),
        ("Order,Item,Qty", "A-1,,2", "has no item"),
        ("Order,Message", "A-1,Cold, again", "the row has 3 cells and the header 2"),
        ("Order,Amount,Note", "A-1,6,95,", '"6,95" seems split'),
        ("Order,Amount,", "A-1,6,95", '"6,95" seems split'),
    ],
)
def test_a_bad_row_is_told_by_its_column_and_cause(problem, header, row, told):
    assert told in problem(f"{header}\n{row}\n", reason="damaged")


def test_a_row_with_the_wrong_separator_is_bad_and_not_a_remark(problem):
    assert problem("Order,Reason\nA-1,late\nA-2; missing items; mug\n").startswith("row 3")


def test_ids_that_only_resemble_damaged_ones_are_kept(jobs):
    ids = [
        "12E3",
        "MAR-10",
        "112-3456789-1234567",
        "#1002",
        "123456789012345000",
        "123456789012345678",
        "TOTAL-1",
    ]

    assert [job.order_id for job in jobs("\n".join(["Order", *ids]), reason="late")] == ids


@pytest.mark.parametrize(
    "header",
    [
        "Ammount",
        "Total",
        "Amount (cents)",
        "Refund",
        "Curency",
        "Oder ID",
        "Shop order no",
        "Customer",
        "Dry-rn",
        "Test",
    ],
)
def test_a_column_that_might_be_about_money_or_an_id_stops_the_import(read, header):
    with pytest.raises(InvalidInput, match="might be meant as"):
        read(f"Order,Reason,{header}\nA-1,late,1\n")


@pytest.mark.parametrize(
    "header",
    ["Order date", "Order total", "Customer name", "Ticket ID", "Account", "Country", "No.", "Note total"],
)
def test_a_column_that_only_describes_goes_into_metadata(jobs, header):
    assert jobs(f"Order,Reason,{header}\nA-1,late,1\n")[0].metadata == {header: "1"}


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("", "holds no jobs"),
        ("A-1,late\n", r'found no header row .*row 1 has "A-1", "late"'),
        ("Order,Amount,Refund amount\n", 'columns B "Amount" and C "Refund amount" both stand for amount'),
        ("ID,Reason\n1,late\n", "no column is the order"),
        ('Order,Message\nA-1,"Cold\nA-2,Late\n', "row 2: a cell's opening quote is not closed"),
        ('Order,Message\nA-1,"Cold\nA-2,"Late"\n', "row 2: a cell's opening quote is not closed"),
        (
            "Order,Customer ID\nA-1,c-1\nCustomer ID,Order\nc-2,A-2\n",
            "row 3 starts a table with other columns",
        ),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old .xls"),
        ("<html><table>", "web page"),
        (bytes(range(256)), "not text"),
    ],
    ids=range(10),
)
def test_a_fault_of_the_whole_file_is_raised_before_any_row(read, content, told):
    with pytest.raises(InvalidInput, match=told):
        read(content)


def test_a_file_can_be_read_again_unless_it_was_changed(read, tmp_path):
    file = read(CLEAN)
    assert list(file) == list(file) != []

    (tmp_path / "jobs").write_text(CLEAN.replace("6.95", "695"))
    with pytest.raises(InvalidInput, match="was changed"):
        list(file)
