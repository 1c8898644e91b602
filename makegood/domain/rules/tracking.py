"""An order's parcels: what each holds, and whether the shop's record of them can be true."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from makegood.domain.deliveries import Delivery, Parcel
from makegood.domain.lines import Key, LineIndex
from makegood.domain.orders import Order
from makegood.domain.statuses import UNKNOWN_WORD, DeliveryStatus

CLOCK_SKEW = timedelta(minutes=5)
# Shops write an unset time as the year 1, 1970 or 9999.
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
_FURTHEST_PROMISE = timedelta(days=5 * 365)


@dataclass(frozen=True)
class TrackedParcel:
    """`field` is where the shop's record has it. `delivered_by` differs if only the day is known."""

    field: str
    status: DeliveryStatus
    word: str
    units: Counter[Key]
    promised_at: datetime | None
    delivered_at: datetime | None
    delivered_by: datetime | None

    @property
    def arrived(self) -> bool:
        return self.status is DeliveryStatus.DELIVERED

    def minutes_late(self, now: datetime, *, at_most: bool = False) -> int | None:
        """Whole minutes past the promised time, so far if it is on its way. None if that is unknown."""
        end = (self.delivered_by if at_most else self.delivered_at) if self.arrived else now
        if end is None or self.promised_at is None or self.status is DeliveryStatus.FAILED:
            return None
        # In UTC, since Python subtracts two times of one zone as if its clocks never changed.
        return max(0, (min(end, now).astimezone(UTC) - self.promised_at) // timedelta(minutes=1))


class Tracking:
    """`itemised` means that the order did not travel as one, so that claims go parcel by parcel."""

    def __init__(self, order: Order, delivery: Delivery | None, index: LineIndex, now: datetime) -> None:
        self._index = index
        self._packed: Counter[Key] = Counter()
        self.content_doubts: list[str] = []
        self.parcels = [self._tracked(field, parcel, delivery) for field, parcel in _listed(delivery)]
        self.unpacked = index.units - self._packed if self._packed else Counter[Key]()
        self.itemised = len(self.parcels) > 1 or bool(self.unpacked)
        if self.itemised:
            self.content_doubts += [f"{p.field}.items: none is given" for p in self.parcels if not p.units]
        self._all_delivered = delivery is not None and delivery.status is DeliveryStatus.DELIVERED
        self.delivered_by = _delivered_by(delivery) if delivery else None
        self.time_doubts = [
            *(delivery.faults if delivery else ()),
            *self._impossible_times(order, delivery, now),
        ]
        self._holding = defaultdict(list)
        for parcel in self.parcels:
            for key in parcel.units:
                self._holding[key].append(parcel)

    def holding(self, keys: Iterable[Key]) -> list[TrackedParcel]:
        if not self.itemised:
            return self.parcels
        return list({parcel.field: parcel for key in keys for parcel in self._holding[key]}.values())

    def may_have_arrived(self, parcel: TrackedParcel) -> bool:
        """Whether its status does not say that it has, but is unknown or at odds with the rest."""
        at_odds = parcel.delivered_at is not None or self._all_delivered
        return not parcel.arrived and (at_odds or parcel.status is DeliveryStatus.UNKNOWN)

    def status_doubts(self) -> Iterator[str]:
        for parcel in self.parcels:
            if parcel.status is DeliveryStatus.UNKNOWN and parcel.word:
                yield f'{parcel.field}.status: "{parcel.word}" {UNKNOWN_WORD}'
            elif parcel.delivered_at and not parcel.arrived:
                when = _shown(parcel.delivered_at)
                yield f"{parcel.field}.delivered_at: it is {when}, but the status is {parcel.word}"
            elif self._all_delivered and not parcel.arrived:
                yield f"{parcel.field}.status: it is {parcel.word}, but the delivery as a whole is delivered"

    def _tracked(self, field: str, parcel: Parcel, delivery: Delivery | None) -> TrackedParcel:
        units: Counter[Key] = Counter()
        for item in parcel.items:
            ordered = self._index.ordered(item.id)
            weighed = ordered and all(key in self._index.weighed for key in self._index.meant_by(item.id))
            count = int(item.quantity > 0) if weighed else math.ceil(item.quantity)
            found = self._index.free_units(item.id, count, self._packed)
            if found.total() < count:
                self.content_doubts.append(
                    f"{field}.items: the parcels hold more of {item.id} than the {ordered} ordered"
                )
            units.update(found)
            self._packed.update(found)
        return TrackedParcel(
            field=field,
            status=parcel.status,
            word=parcel.status_word,
            units=units,
            promised_at=parcel.promised_at or (delivery.promised_at if delivery else None),
            delivered_at=parcel.delivered_at,
            delivered_by=_delivered_by(parcel),
        )

    def _impossible_times(self, order: Order, delivery: Delivery | None, now: datetime) -> Iterator[str]:
        placed, soon = order.placed_at, now + CLOCK_SKEW
        times = [("placed_at", placed, placed, soon)]
        for parcel in self.parcels:
            promised = parcel.promised_at
            times.append((f"{parcel.field}.promised_at", promised, promised, now + _FURTHEST_PROMISE))
            times.append((f"{parcel.field}.delivered_at", parcel.delivered_at, parcel.delivered_by, soon))
        if delivery and delivery.parcels and not all(parcel.delivered_at for parcel in self.parcels):
            # It stands in for theirs when the claim window is worked out.
            times.append(("delivery.delivered_at", delivery.delivered_at, self.delivered_by, soon))
        for field, earliest, latest, limit in times:
            if earliest is None or latest is None:
                continue
            if earliest < EARLIEST:
                yield f"{field}: {_shown(earliest)} cannot be a real time"
            elif earliest > limit:
                yield f"{field}: {_shown(earliest)} lies in the future; it is now {_shown(now)}"
            elif placed and latest - placed < -CLOCK_SKEW:
                yield f"{field}: {_shown(earliest)} is before placed_at, {_shown(placed)}"


def _delivered_by(parcel: Parcel) -> datetime | None:
    rest_of_day = timedelta(days=1, microseconds=-1) if parcel.only_day_delivered else timedelta()
    return parcel.delivered_at and parcel.delivered_at + rest_of_day


def _listed(delivery: Delivery | None) -> list[tuple[str, Parcel]]:
    if delivery is None:
        return []
    parcels = [(f"delivery.parcels[{n}]", parcel) for n, parcel in enumerate(delivery.parcels)]
    return parcels or [("delivery", delivery)]


def _shown(when: datetime) -> str:
    return when.isoformat(sep=" ", timespec="minutes")
