"""Finds an order's lines by the names that claims and parcels give them."""

from collections import Counter, defaultdict

from makegood.domain.orders import Order, OrderLine

# A line's id and sku. Lines that share both cannot be told apart, and count as one item.
Key = tuple[str, str]


def key_of(line: OrderLine) -> Key:
    return line.id, line.sku or ""


class LineIndex:
    def __init__(self, order: Order) -> None:
        self.units: Counter[Key] = Counter()
        self.weighed: set[Key] = set()
        for line in order.items:
            if line.units and any(key := key_of(line)):
                self.units[key] += line.units
                if line.units != line.quantity:
                    self.weighed.add(key)
        by_id, by_sku = defaultdict(list), defaultdict(list)
        for key in sorted(self.units):
            by_id[key[0]].append(key)
            by_sku[key[1]].append(key)
        self._keys = by_sku | by_id

    def meant_by(self, name: str) -> list[Key]:
        """The items with this id, or else with this sku."""
        return self._keys.get(name, [])

    def ordered(self, name: str) -> int:
        return sum(self.units[key] for key in self.meant_by(name))

    def booked_name(self, name: str) -> str:
        """The name that a refund records: the id, wherever that means the same lines."""
        keys = self.meant_by(name)
        return keys[0][0] if keys and keys[0][0] and self.meant_by(keys[0][0]) == keys else name

    def name_for(self, key: Key) -> str:
        """Its id, unless only its sku tells it from other lines."""
        names = [name for name in key if name]
        return next((name for name in names if self.meant_by(name) == [key]), names[0])

    def free_units(self, name: str, count: int, used: Counter[Key]) -> Counter[Key]:
        """Up to `count` units of that name, among those that are not used yet."""
        found: Counter[Key] = Counter()
        for key in self.meant_by(name):
            if (some := min(count, self.units[key] - used[key])) > 0:
                found[key] = some
                count -= some
        return found
