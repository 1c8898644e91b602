"""The geometry of a bar chart by day, in hundredths of its height."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

# A limit further above the tallest bar than this would flatten them all, so it is not drawn.
_FURTHEST_LIMIT = 4


@dataclass(frozen=True)
class Bar:
    day: date
    value: Decimal
    height: int


@dataclass(frozen=True)
class Chart:
    bars: tuple[Bar, ...]
    top: Decimal
    limit: Decimal | None
    limit_height: int | None


def chart(values: Mapping[date, Decimal | None], limit: Decimal | None) -> Chart:
    sums = {day: value or Decimal(0) for day, value in values.items()}
    tallest = max(sums.values())
    drawn = limit if limit and limit <= _FURTHEST_LIMIT * tallest else None
    top = max(tallest, drawn or 0) or Decimal(1)
    return Chart(
        bars=tuple(
            Bar(day, value, max(2, int(100 * value / top)) if value > 0 else 0) for day, value in sums.items()
        ),
        top=max(tallest, drawn or tallest),
        limit=limit,
        limit_height=int(100 * drawn / top) if drawn else None,
    )
