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
