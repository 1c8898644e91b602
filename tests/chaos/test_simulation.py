"""A short run of the simulation. docs/simulation.md has the long one."""

import subprocess
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from benchmarks.simulation import undo
from benchmarks.simulation.deployment import deployed
from benchmarks.simulation.entitlement import USUAL
from benchmarks.simulation.evidence import Attempt, Reading, Run
from benchmarks.simulation.history import History
from benchmarks.simulation.limits import Limit
from benchmarks.simulation.oracle import Breach, Oracle
from benchmarks.simulation.search import search, story
from benchmarks.simulation.shop import Claim, Line, Refund

# Where a search from seed 1 first finds each. A change to makegood can move that, so the search goes on.
FOUND = {
    "one-book": (88, "nothing twice"),
    "read-again": (3963, "warranted"),
    "decide-again": (3, "warranted"),
    "currency": (212, "warranted"),
    "vanished": (460, "warranted"),
    "shown-refund": (77, "message"),
    "read-after-refusal": (27, "money_moved"),
    "no-resend": (92, "nothing twice"),
    "live-worker": (136, "dry run"),
    "same-dry-job": (67, "same job"),
}


@pytest.fixture(scope="module")
def deployment():
    with deployed() as deployment:
        yield deployment


def test_every_promise_holds_in_a_short_run(deployment):
    tally = search(deployment, count(1), jobs=250)

    assert not tally.failures, "\n".join([*tally.failures[0].story, str(tally.failures[0].seed)])
    assert tally.endings["refunded"] > 50
    assert len(tally.faults) > 25


def test_the_rest_of_an_order_may_be_paid_when_only_the_book_knows_of_the_earlier_refund(deployment):
    assert not search(deployment, [9375, 9804, 13958], jobs=100).failures


@pytest.mark.parametrize(("references", "by_hand"), [(False, 12), (False, 4), (True, 12)])
def test_only_a_lost_sends_twin_in_a_shop_with_no_references_excuses_a_second_send(
    deployment, references, by_hand
):
    history = History(deployment, 1)
    history.shop.traits = replace(history.shop.traits, keeps_references=references)
    tea = Claim("damaged", {"tea": 1})
    ticket = replace(history.tickets[0], claim=tea, dry_run=False)
    oracle = Oracle(history.scheduler, history.shop, [ticket], "live")
    order = history.shop.orders[ticket.order]
    order = replace(order, status="delivered", currency="USD", lines={"tea": Line(1, 12)}, refunds=())
    asked = Refund("", 12, "USD", "succeeded", tea, "key")
    run = Run(ticket, USUAL, Reading(order, 0), Attempt(None, None, knows_references=references))
    oracle.sent(run, asked)

    run.reading = Reading(replace(order, refunds=(Refund("re_1", by_hand, "USD", "succeeded", tea),)), 0)
    if by_hand == asked.amount and not references:
        oracle.sent(run, asked)
        assert oracle.excused == {Limit.TWIN: 1}
    else:
        with pytest.raises(Breach, match="0 is owed"):
            oracle.sent(run, asked)


def test_an_order_that_changes_while_its_lookalike_is_asked_about_is_read_again(deployment):
    assert not search(deployment, [8258, 16354], jobs=100).failures


@pytest.mark.parametrize("seed", [2309, 19791, 24027])
def test_a_refund_that_a_wipe_lost_is_found_by_a_refresh_or_a_decline(deployment, seed):
    history = History(deployment, seed)
    history.play()

    assert any("that it had no record of" in line for line in story(history))


@pytest.mark.real
def test_a_seed_replays_exactly_in_another_process_whatever_ran_before_it(deployment):
    histories = [History(deployment, seed) for seed in range(1, 9)]
    for history in histories:
        history.play()
    busiest = max(histories, key=lambda history: history.dice.struck.total())

    command = [sys.executable, "-m", "benchmarks.simulation", "--story", "--seed", str(busiest.seed)]
    replay = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, encoding="utf-8")
    assert replay.stdout.splitlines() == [*story(busiest), "Every promise held."]
    assert busiest.dice.struck.total() >= 10


@pytest.mark.timeout(600)
@pytest.mark.parametrize("fix", undo.FIXES)
@pytest.mark.real
def test_with_a_fix_undone_the_simulation_finds_the_fault(deployment, fix):
    seed, promise = FOUND[fix]
    with undo.undone(fix):
        [failure] = search(deployment, count(seed), jobs=10_000).failures

    assert failure.promise == promise
    assert not search(deployment, [failure.seed], jobs=1).failures


def test_undoing_a_fix_that_is_no_longer_there_is_an_error(monkeypatch):
    monkeypatch.setitem(undo.FIXES, "gone", undo.Edit("acquire", "no such words", ""))

    with pytest.raises(LookupError, match="no longer has"), undo.undone("gone"):
        pass
