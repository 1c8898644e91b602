import pytest

HEADER = "Order;Customer ID;Reason;Items;Amount;Refund ID;Message;Dry run;Agent\n"


def test_a_derived_id_never_changes_between_releases(read):
    (row,) = read(HEADER + "007;;goodwill;;6.95 EUR")

    assert (row.request.id, row.derived_id) == ("bulk-2e0fdee9ce6365aab8df71db5dcdb90e", True)


def test_a_rows_own_id_is_kept(read):
    rows = read("ID,Order\nt-1,A-1\n,A-2\n", reason="late")

    assert [(row.request.id[:5], row.derived_id) for row in rows] == [("t-1", False), ("bulk-", True)]


def test_the_id_follows_the_claim_and_not_its_wording(jobs):
    same_claims = [
        ["007;;goodwill;;€6,50", "#7;c-1;Goodwill;;6.5 EUR;;Sorry;yes;Support"],
        ["007;;goodwill;;65 EUR"],
        ["007;;goodwill;;6.50 USD"],
        ["008;;goodwill;;6.50 EUR"],
        ["A-1;;missing_items;mug x2, cup", "a-1;;Missing items;cup, mug, mug"],
        ["A-1;;missing_items;mug, cup"],
        ["A-1;;damaged;mug, cup"],
        ["A-1;;;;;re_1", "A-1;;late;;;re_1"],
        ["A-1;;;;;re_2"],
        ["A-1;;;;;;It was cold", "A-1;c-1;;;;;It was very cold"],
        [";A-1;;;;;It was cold", ";A-1;;;;;Where is it?"],
    ]

    ids = [{job.id for job in jobs(HEADER + "\n".join(rows))} for rows in same_claims]

    assert [len(group) for group in ids] == [1] * len(same_claims)
    assert len(set().union(*ids)) == len(same_claims)


@pytest.mark.parametrize(
    ("sheet", "first_id"),
    [
        ("Order ID,SKU,Reason\nA-1,Poster 12 x 18,damaged\n", "bulk-62dcaed632cdf352cc760ca497533201"),
        (
            "Order ID,SKU,Qty,Reason,Units returned\nA-1,mug,2,damaged,2\n",
            "bulk-eb9ae3393b0018e96acf7e0880ab7e74",
        ),
        ("Order ID,Message\nA-1,Cold\nA-1,Late\n", "bulk-a6409e4b2f95b5b804955a3466a34bb4"),
        ("Order ID,Lineitem name,Id,Reason\n#1,Hat,7001,late\n", "7001"),
        (
            "Order Number,Order Status,Order Total Amount,SKU,Reason\n81,completed,9,mug x2,damaged\n",
            "bulk-8d3456b632d00813f25719706461dee5",
        ),
    ],
    ids=range(5),
)
def test_a_sheet_keeps_the_id_that_the_first_release_gave_it(jobs, sheet, first_id):
    assert {job.id for job in jobs(sheet)} == {first_id}
