import random
from fractions import Fraction

import pytest

from makegood.evaluation.statistics import difference, mean, pass_hat, rate


def test_single_runs_get_wilsons_interval():
    found = rate([[True]] * 8 + [[False]] * 2)
    assert (found.value, found.low, found.high) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)


@pytest.mark.parametrize("failures", [0, 2])
def test_repeats_that_always_agree_do_not_narrow_the_interval(failures):
    once = [[True]] * 8 + [[False]] * failures
    assert rate([runs * 20 for runs in once]) == rate(once)


def test_the_interval_holds_the_true_rate_when_scenarios_differ_in_difficulty():
    draw, held = random.Random(1), 0
    for _ in range(300):
        chances = [draw.betavariate(0.8, 0.2) for _ in range(40)]
        found = rate([[draw.random() < chance for _ in range(5)] for chance in chances])
        held += found.low <= 0.8 <= found.high
    assert 0.92 <= held / 300 <= 0.98


def test_pass_hat_k_is_the_chance_that_k_runs_all_succeed():
    runs = [[True, True, True, False], [True] * 4]
    assert [pass_hat(runs, k).value for k in (1, 2, 4)] == [0.875, 0.75, 0.5]


def test_a_mean_is_exact_and_its_bounds_ignore_identical_repeats():
    costs = [[10**17 + 1], [10**17 + 2], [10**17 + 7]]
    value, low, high = mean(costs)
    assert low < value == 10**17 + Fraction(10, 3) < high
    assert mean([each * 9 for each in costs]) == mean(costs)


def test_a_difference_is_paired_and_a_tie_is_not_certain():
    theirs = [[True]] * 30 + [[False]] * 30
    gain = difference([[True]] * 38 + [[False]] * 22, theirs)
    assert 0 < gain.low < 8 / 60 < gain.high
    tie = difference(theirs, theirs)
    assert tie.low < tie.value == 0 < tie.high
