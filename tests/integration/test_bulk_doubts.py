"""A bulk approval takes the cases that only wait for a limit or a review, and leaves out every doubt."""

import pytest

from makegood.operations.review.bulk import Bulk, perform_all
from support.console import console, costly, log_in, press, words_on
from support.orders import TOM_YUM, dinner, goodwill, missing, single

STRICT = {"policy.toml": 'approval_above = { THB = "50" }'}


def approve_in_bulk(world, job_id="job"):
    bulk = Bulk(action="approve", cases=[{"id": job_id, "revision": world.story(job_id).revision}])
    return perform_all(world.service, "reviewer", bulk).results[0].refused


def test_a_possible_duplicate_is_left_out_and_every_row_says_why_it_waits(world):
    world.shop.add_refund("A-1002", "120.00")
    entry = world.run(missing("twice")).escalation
    costly(world, "large")
    ticks = {"case": [f"{world.story(job_id).revision}:{job_id}" for job_id in ("twice", "large")]}
    with console(world) as client:
        log_in(client)
        preview = press(client, client.get("/"), "approve", ticks)
        press(client, preview, "approve")
    twice, _, large = words_on(preview).partition(" twice ")[2].partition(" large ")
    assert entry.reason == "possible_duplicate"
    assert twice.startswith("This may have been refunded before.")
    assert twice.endswith("open the case. Left out")
    assert "approval. 150.00 USD is above the limit of 100.00 USD. 150.00 USD Ready" in large
    assert (world.get("twice").status, world.drive("large").outcome) == ("escalated", "refunded")


def test_a_void_approval_is_not_renewed_in_bulk_even_after_a_refresh(world):
    world.configure(STRICT)
    world.run(missing())
    world.review().approve()
    world.shop.add_refund("A-1002", "120.00", claims=[{"reason": "missing_items", "items": TOM_YUM}])
    entry = world.drive().escalation
    assert (entry.reason, "void" in entry.detail) == ("needs_approval", True)
    for _ in range(2):
        assert "came back" in approve_in_bulk(world)
        world.review().refresh()
        world.drive()
    world.review().approve()
    assert world.drive().outcome == "refunded"


def test_a_case_whose_order_has_changed_is_left_out(world):
    world.configure(STRICT)
    world.run(missing())
    world.shop.add_refund("A-1002", "120.00", claims=[{"reason": "missing_items", "items": TOM_YUM}])
    world.review().refresh()
    assert world.drive().escalation.reason == "needs_approval"
    assert "order has changed" in approve_in_bulk(world)


@pytest.mark.parametrize("limit", ["50", "5000"])
def test_a_doubt_that_is_filed_as_needing_approval_is_left_out(world, limit):
    world.configure({"policy.toml": f'approval_above = {{ THB = "{limit}" }}'})
    entry = world.run({"id": "job", "order_id": "A-1002", "reason": "not_delivered"}).escalation
    assert (entry.reason, "was delivered" in entry.detail) == ("needs_approval", True)
    assert "doubt" in approve_in_bulk(world)


def test_a_duplicate_behind_a_daily_limit_that_was_raised_is_left_out(world):
    world.configure({"policy.toml": 'daily_payout_limit = { THB = "100" }'})
    world.shop.add_refund("A-1002", "120.00")
    assert world.run(missing()).escalation.reason == "over_daily_limit"
    world.configure({"policy.toml": 'daily_payout_limit = { THB = "1000" }'})
    assert "doubt" in approve_in_bulk(world)


@pytest.mark.parametrize(
    ("policy", "settings"),
    [
        ('approval_above = { THB = "50" }', {}),
        ("max_refunds_per_customer = 1", {}),
        ("", {"review_percent": 100}),
    ],
)
def test_a_case_that_only_waits_for_a_limit_or_a_review_is_paid(world, policy, settings):
    world.shop.add(dinner("earlier", customer_id="c-A-1002"))
    world.run(missing("earlier", "earlier"))
    world.configure({"policy.toml": policy}, **settings)
    world.run(missing())
    assert approve_in_bulk(world) is None
    world.drive()
    assert world.paid("A-1002") == [120]


def test_a_case_in_a_currency_with_no_approval_limit_is_paid(world):
    world.shop.add(single("K-1", "500.00", "KES"))
    job = world.run(goodwill("job", "K-1", "20.00") | {"currency": "KES"})
    assert "no approval limit" in job.escalation.detail
    assert (approve_in_bulk(world), world.drive().outcome) == (None, "refunded")
