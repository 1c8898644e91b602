"""95% intervals. Repeats of a scenario are not independent, so each takes its values grouped by scenario."""

import math
import random
from collections.abc import Sequence
from fractions import Fraction
from statistics import fmean, pvariance

from makegood.domain.base import Frozen

_Z = 1.959964
_RESAMPLES = 1000


class Estimate(Frozen):
    value: float
    low: float
    high: float


def rate(groups: Sequence[Sequence[float]]) -> Estimate | None:
    """Wilson's interval, at the number of independent runs that these are worth.

    That is one a scenario where its repeats always agree, and never more than there were runs.
    """
    groups = [group for group in groups if group]
    if not groups:
        return None
    means = [fmean(group) for group in groups]
    share, spread, worth = fmean(means), pvariance(means), float(len(means))
    if spread > 0:
        worth = min(share * (1 - share) * len(means) / spread, sum(map(len, groups)))
    centre = (share + _Z**2 / (2 * worth)) / (1 + _Z**2 / worth)
    reach = _Z * math.sqrt(share * (1 - share) / worth + _Z**2 / (4 * worth**2)) / (1 + _Z**2 / worth)
    return Estimate(value=share, low=round(max(0, centre - reach), 4), high=round(min(1, centre + reach), 4))


def pass_hat(groups: Sequence[Sequence[bool]], k: int) -> Estimate | None:
    """τ-bench's pass^k: the chance that k runs of one scenario all succeed."""
    return rate([[math.comb(sum(runs), k) / math.comb(len(runs), k)] for runs in groups if len(runs) >= k])


def mean(groups: Sequence[Sequence[int]]) -> tuple[Fraction, Fraction, Fraction] | None:
    """The mean and its bounds, by a seeded bootstrap over whole scenarios. Exact, so it serves for money."""
    totals = [(sum(group), len(group)) for group in groups if group]
    if not totals:
        return None

    def of(sample: list[tuple[int, int]]) -> Fraction:
        return Fraction(*map(sum, zip(*sample, strict=True)))

    draw = random.Random(0)
    means = sorted(of(draw.choices(totals, k=len(totals))) for _ in range(_RESAMPLES))
    return of(totals), means[_RESAMPLES // 40], means[-1 - _RESAMPLES // 40]


def estimate(groups: Sequence[Sequence[int]], per: int = 1) -> Estimate | None:
    if (found := mean(groups)) is None:
        return None
    value, low, high = (round(float(each / per), 4) for each in found)
    return Estimate(value=value, low=low, high=high)


def difference(ours: Sequence[Sequence[bool]], theirs: Sequence[Sequence[bool]]) -> Estimate | None:
    """How much more often ours succeed, paired by scenario.

    As Bonett and Price do, add a scenario won and one lost, so that a few ties do not read as certainty.
    """
    gaps = [fmean(one) - fmean(other) for one, other in zip(ours, theirs, strict=True) if one and other]
    if not gaps:
        return None
    padded = [*gaps, 1, -1]
    centre, reach, value = fmean(padded), _Z * math.sqrt(pvariance(padded) / len(padded)), fmean(gaps)
    low, high = max(-1, min(value, centre - reach)), min(1, max(value, centre + reach))
    return Estimate(value=round(value, 4), low=round(low, 4), high=round(high, 4))
