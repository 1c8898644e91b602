"""Two reads of one order need not agree."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from makegood.domain.book import reference_stem
from makegood.job.endings import End
from makegood.job.reconcile import reconcile
from support.orders import TOM_YUM, dinner, line, missing


@pytest.fixture(autouse=True)
def _no_model(world):
    world.configure(writer="template")


def test_our_own_refund_that_staff_voided_is_never_announced_and_a_person_can_pay(world):
    world.run(missing("earlier"))
    world.shop.add(dinner())

    entry = world.run(missing()).escalation
    assert (entry.reason, "no longer shows it" in entry.detail) == ("possible_duplicate", True)
    world.review().approve(Decimal(120))
    assert (world.drive().outcome, world.paid()) == ("refunded", [120, 120])


@pytest.mark.parametrize("as_pending", [False, True])
def test_a_stale_read_that_does_not_show_our_refund_as_paid_only_delays_the_answer(world, as_pending):
    world.run(missing("earlier"))
    refunds = world.shop.refunds("A-1002")
    world.shop.add(dinner(refunds=[one | {"status": "pending"} for one in refunds if as_pending]))
    world.submit(missing())
    assert world.once().end is End.RETRY
    world.shop.add(dinner(refunds=refunds))

    assert (world.drive().outcome, world.paid()) == ("already_refunded", [120])


def test_an_undated_order_that_reads_differently_under_another_spelling_is_not_paid_twice(world):
    world.shop.add(dinner("K-7", customer_id="c"))
    world.run(missing("earlier", "K-7"))
    # As a stale read would show it: before the refund, and before a dish was struck off.
    before = [*dinner()["items"], line("tea", "20.00")]
    for echoed in ("k-7", "#k-7"):
        world.shop.add(dinner(echoed, customer_id="c", items=before, total_paid="290.00"))

    assert world.run(missing(order_id="k-7")).escalation.reason == "possible_duplicate"
    assert world.paid() == [120]


def test_a_job_that_reconcile_reopens_keeps_the_references_of_its_own_spelling(world):
    def show_under_both_spellings(refunds):
        for name in ("K-7", "k-7"):
            world.shop.add(dinner(name, customer_id="c", refunds=refunds))

    show_under_both_spellings([])
    world.run(missing("earlier", "K-7", items=TOM_YUM))
    show_under_both_spellings(world.shop.refunds("K-7"))
    world.run(missing(order_id="k-7"))
    earlier, own = world.shop.refunds("k-7")
    show_under_both_spellings([earlier, own | {"status": "failed"}])

    reconcile(world.runtime, datetime.now(UTC) - timedelta(days=1))
    assert world.get().escalation.reason == "refund_failed"
    world.review().retry()

    assert world.drive().outcome == "refunded"
    assert [send.key for send in world.sends()[1:]] == [reference_stem("job", "k-7") + n for n in "01"]
