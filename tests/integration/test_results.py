"""The overview's figures: where the money went, and how jobs ended."""

import json
import time
from datetime import timedelta

import pytest

from makegood.operations.reports import counting
from makegood.operations.reports.results import results
from makegood.sandbox.process import wait_until
from makegood.store.jobs.job_store import JobStore
from makegood.store.money.tallies import Tallies
from support import snapshots
from support.console import console, log_in
from support.orders import PAD_THAI, TOM_YUM, delivered, dinner, goodwill, line, missing, single, words


@pytest.fixture
def figures(world):
    world.configure(writer="template")

    def read():
        # The present millisecond is never counted.
        time.sleep(0.002)
        return results(world.service.connection)

    return read


def shares(found):
    return {one.name: (str(one.amount), one.units) for one in found}


def test_refunds_are_shown_by_reason_item_and_day_and_currencies_stay_apart(world, figures):
    world.shop.add(dinner("B-1"), delivered(40))
    world.shop.add(single("C-1", "500.00"))
    world.run(missing("one"))
    world.run(missing("two", "B-1", reason="damaged", items=PAD_THAI + TOM_YUM))
    world.run({"id": "late", "order_id": "B-1", "reason": "late"})
    world.run(missing("already"))
    world.run(missing("dry", items=TOM_YUM, dry_run=True))
    world.run(goodwill("kind", "C-1", "150.00"))
    world.review("kind").approve()
    world.drive("kind")
    world.run(missing("open", "nowhere"))

    found = figures()

    baht, dollars = found.refunded.values()
    assert (list(found.refunded), baht.total, dollars.total) == (["THB", "USD"], 390, 150)
    assert baht.total + dollars.total == sum(world.paid())
    assert shares(baht.by_reason) == {
        "damaged": ("240.00", 0),
        "missing_items": ("120.00", 0),
        "late": ("30.00", 0),
    }
    assert (shares(baht.by_item), baht.no_item) == ({"Pad Thai": ("240.00", 2), "Tom Yum": ("120.00", 1)}, 30)
    assert sum(list(baht.by_day.values())[-2:]) == 390
    assert (found.ended_alone, found.ended, found.behind) == (4, 5, 0)
    assert {how: times.replies for how, times in found.reply_times.items()} == {"alone": 4, "person": 1}


def test_a_message_that_joins_a_case_does_not_count_as_ended_with_no_person(world, figures):
    world.run(words("I was sick all night", "first", thread="t"))
    assert world.run(words("Please call me", "second", thread="t")).joined == "first"

    assert figures().ended == 0


def test_a_page_view_reads_only_the_jobs_that_are_new(world, figures, monkeypatch):
    world.run(missing("first"))
    figures()
    world.run(missing("second", items=TOM_YUM))
    read, many = [], JobStore.many
    monkeypatch.setattr(JobStore, "many", lambda store, ids: read.extend(ids) or many(store, ids))

    assert figures() == figures()
    assert read == ["second"]


def test_a_backlog_is_counted_in_steps_and_says_so(world, figures):
    for n in range(3):
        world.run(missing(f"job {n}"))
        time.sleep(0.002)

    counting.count_next(world.service.connection, limit=1)

    assert Tallies(world.service.connection).behind() == 2
    assert figures().ended == 3


@pytest.mark.real
def test_a_refund_that_fails_later_is_taken_out_and_its_job_is_counted_once(world, figures, makegood):
    refund = world.run(missing()).refund
    assert figures().refunded["THB"].total == 120
    world.shop.set_status("A-1002", refund.id, "failed")

    makegood("reconcile")
    reopened = figures()
    world.review().close()
    closed = figures()

    assert (reopened.refunded, reopened.ended) == ({}, 0)
    assert (closed.refunded, closed.ended, closed.ended_alone, closed.reply_times) == ({}, 1, 0, {})


@pytest.mark.real
def test_the_time_to_reply_runs_from_acceptance(world, figures):
    for n, minutes in enumerate([0] * 4 + [3] * 4 + [50, 60 * 24 * 20]):
        world.run(missing(f"job {n}"))
        with world.service.connection.commands() as redis:
            redis.hincrby(world.service.connection.key("job", f"job {n}"), "accepted_at", -minutes * 60_000)

    times = figures().reply_times["alone"]

    assert (times.replies, times.half, times.most) == (10, timedelta(minutes=5), timedelta(hours=1))


def test_erasure_takes_an_items_name_out_of_the_tallies_and_leaves_its_sum(world, figures, makegood):
    world.shop.add(dinner(items=[line("pad-thai", "240.00", name="Cake | for Ploy")]))
    world.run(missing())
    assert shares(figures().refunded["THB"].by_item) == {"Cake | for Ploy": ("240.00", 1)}

    makegood("erase", "--customer", "c-A-1002", "--yes")

    assert "Ploy" not in json.dumps(snapshots.dump(world))
    assert shares(figures().refunded["THB"].by_item) == {"pad-thai": ("240.00", 1)}


@pytest.mark.real
def test_the_page_shows_the_figures_and_an_items_name_as_text(world, figures):
    world.shop.add(dinner(items=[line("pad-thai", "240.00", name="<i>Pad Thai")]))
    world.run(missing())
    figures()

    with console(world) as client:
        log_in(client)
        page = client.get("/overview").text

    assert all(text in page for text in ("Refunded in THB", "Missing items", "&lt;i&gt;Pad Thai", "100%"))


@pytest.mark.real
def test_workers_keep_the_tallies_with_nobody_looking(world, figures):
    world.worker()
    world.submit(missing())
    world.wait()

    wait_until(
        lambda: any(Tallies(world.service.connection).last_days().values()), what="the job to be counted"
    )

    assert figures().refunded["THB"].total == 120
