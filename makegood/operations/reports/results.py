"""Where the money went and how jobs ended, from the days' tallies."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import accumulate

from makegood.domain.money import from_minor
from makegood.operations.reports.counting import LONGER, REPLY_SECONDS, Count, Handled, count_next
from makegood.store.money.tallies import Name, Tallies
from makegood.store.redis.connection import Connection

TOP_ITEMS = 8


@dataclass(frozen=True)
class Share:
    name: str
    amount: Decimal
    units: int = 0


@dataclass(frozen=True)
class Refunded:
    """In one currency. The reasons add up to `total`, and so do the items with the two sums after them."""

    total: Decimal
    refunds: int
    by_day: dict[date, Decimal]
    by_reason: tuple[Share, ...]
    by_item: tuple[Share, ...]
    other_items: Decimal
    no_item: Decimal


@dataclass(frozen=True)
class ReplyTimes:
    """Half of the replies took no longer than `half`, and nine in ten than `most`. None is off the scale."""

    replies: int
    half: timedelta | None
    most: timedelta | None


@dataclass(frozen=True)
class Results:
    """`behind` is how many jobs have yet to be counted."""

    days: int
    refunded: dict[str, Refunded]
    ended: int
    ended_alone: int
    reply_times: dict[Handled, ReplyTimes]
    behind: int


def results(connection: Connection) -> Results:
    # Workers keep the tallies up. This adds the jobs that have ended since.
    count_next(connection)
    tallies = Tallies(connection)
    days, whole = tallies.last_days(), Counter[Name]()
    for counts in days.values():
        whole.update(counts)
    return Results(
        days=len(days),
        refunded={code: _refunded(code, whole, days) for code in sorted(_under(whole, Count.REFUNDS))},
        ended=_under(whole, Count.ENDED).total(),
        ended_alone=whole[Count.ENDED, Handled.ALONE],
        reply_times={how: _times(found) for how in Handled if (found := _under(whole, Count.REPLIED, how))},
        behind=tallies.behind(),
    )


def _under(counts: Counter[Name], *start: str) -> Counter[str]:
    return Counter({name[-1]: count for name, count in counts.items() if name[:-1] == start})


def _refunded(code: str, whole: Counter[Name], days: Mapping[date, Counter[Name]]) -> Refunded:
    reasons, items = _under(whole, Count.PAID, code), _under(whole, Count.ITEM, code)
    top = items.most_common(TOP_ITEMS)
    return Refunded(
        total=from_minor(reasons.total(), code),
        refunds=whole[Count.REFUNDS, code],
        by_day={
            day: from_minor(sum(counts[Count.PAID, code, reason] for reason in reasons), code)
            for day, counts in days.items()
        },
        by_reason=tuple(Share(name, from_minor(minor, code)) for name, minor in reasons.most_common()),
        by_item=tuple(Share(name, from_minor(n, code), whole[Count.UNITS, code, name]) for name, n in top),
        other_items=from_minor(items.total() - sum(minor for _, minor in top), code),
        no_item=from_minor(reasons.total() - items.total(), code),
    )


def _times(replies: Counter[str]) -> ReplyTimes:
    so_far = list(accumulate(replies[str(seconds)] for seconds in REPLY_SECONDS))
    total = so_far[-1] + replies[LONGER]

    def within(percent: int) -> timedelta | None:
        bounds = (s for s, n in zip(REPLY_SECONDS, so_far, strict=True) if 100 * n >= percent * total)
        return next((timedelta(seconds=seconds) for seconds in bounds), None)

    return ReplyTimes(total, within(50), within(90))
