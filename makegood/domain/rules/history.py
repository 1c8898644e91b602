"""What an order's earlier refunds covered, from one pass over its book."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from makegood.domain.bill import Bill, Shares
from makegood.domain.book import Book, Entry
from makegood.domain.facts import LineKind
from makegood.domain.lines import Key
from makegood.domain.money import nearest_minor
from makegood.domain.orders import Claim
from makegood.domain.policy import ItemsRule, LatenessRule, Policy, RemainderRule, Rule, UndeliveredRule

# The first release rounded an item's price, discount and tax one by one, each by up to a step.
_ROUNDINGS_PER_ITEM = 3


def item_rows(
    shares: Shares, rule: Rule | None, bill: Bill, text: str = ""
) -> list[tuple[LineKind, str, int]]:
    """What units are worth under a rule. Only an `items` rule makes that differ from what was paid."""
    terms = rule if isinstance(rule, ItemsRule) else None
    rows = [(LineKind.ITEM, text, shares.price)]
    if shares.discount and (terms is None or terms.less_discount):
        rows.append((LineKind.DISCOUNT, "less its share of the discount", -shares.discount))
    if shares.tax and (terms is None or terms.plus_tax):
        rows.append((LineKind.TAX, "plus its share of the tax", shares.tax))
    if terms and terms.fee_percent:
        fee = bill.percent_of(sum(amount for *_, amount in rows), terms.fee_percent)
        rows.append((LineKind.FEE, f"less a fee of {terms.fee_percent:f}%", -fee))
    return rows


class History:
    def __init__(self, book: Book, bill: Bill, policy: Policy) -> None:
        self._bill, self._policy = bill, policy
        self.entries = book.live
        self.units: Counter[Key] = Counter()
        self.lost_units: Counter[Key] = Counter()
        # Items that a refund may or may not have covered, since the name it gives fits several.
        self.uncertain: set[Key] = set()
        # What each refund paid for lateness, or for the delivery along with the last item.
        self.for_lateness: list[tuple[Entry, int]] = []
        self.for_delivery: list[tuple[Entry, int]] = []
        # What refunds of items alone paid beyond today's figures, where that is only rounding.
        self.rounding = 0
        # How far `for_lateness` may be off, since it is what remains of refunds that also covered items.
        self.lateness_margin = 0
        self.reasons = {claim.reason for entry in self.entries for claim in entry.claims or ()}
        self._places: defaultdict[Key, set[int]] = defaultdict(set)
        for place, entry in enumerate(self.entries):
            self._take_in(place, entry)

    def covering(self, keys: Iterable[Key]) -> list[Entry]:
        return [self.entries[n] for n in sorted({place for key in keys for place in self._places[key]})]

    def is_vague(self, claims: Sequence[Claim] | None) -> bool:
        """Whether a refund with these claims could have covered anything on the order."""

        def names_nothing(claim: Claim) -> bool:
            rule = self._policy.reasons.get(claim.reason)
            if isinstance(rule, RemainderRule):
                return True
            if claim.items:
                return not all(self._bill.index.meant_by(item.id) for item in claim.items)
            return isinstance(rule, ItemsRule | UndeliveredRule | None)

        return not claims or any(map(names_nothing, claims))

    def open_for(self, claims: Sequence[Claim]) -> list[Entry]:
        """The refunds under way that may be for the same thing as these claims."""
        anything, subjects = self.is_vague(claims), self._subjects(claims)
        return [
            entry
            for entry in self.entries
            if entry.is_open
            and (anything or self.is_vague(entry.claims) or subjects & self._subjects(entry.claims or ()))
        ]

    def _subjects(self, claims: Sequence[Claim]) -> set[Key | str]:
        subjects: set[Key | str] = set()
        for claim in claims:
            rule = self._policy.reasons.get(claim.reason)
            subjects.update(key for item in claim.items for key in self._bill.index.meant_by(item.id))
            if not isinstance(rule, ItemsRule | UndeliveredRule | None):
                subjects.add("lateness" if isinstance(rule, LatenessRule) else claim.reason)
        return subjects

    def _take_in(self, place: int, entry: Entry) -> None:
        rules = [(claim, self._policy.reasons.get(claim.reason)) for claim in entry.claims or ()]
        beyond_items = nearest_minor(entry.amount, self._bill.currency)
        margin = 0
        for claim, rule in rules:
            for item in claim.items:
                margin += _ROUNDINGS_PER_ITEM * self._bill.step
                beyond_items -= self._take_units(place, item.id, item.quantity, rule)
        if any(isinstance(rule, LatenessRule) for _, rule in rules):
            self.for_lateness.append((entry, max(0, beyond_items)))
            self.lateness_margin += margin
        elif abs(beyond_items) <= margin:
            self.rounding += beyond_items
        elif beyond_items > 0 and any(
            isinstance(rule, ItemsRule) and rule.delivery_fee_with_last_item for _, rule in rules
        ):
            self.for_delivery.append((entry, min(beyond_items, self._bill.delivery)))

    def _take_units(self, place: int, name: str, count: int, rule: Rule | None) -> int:
        """Count them as refunded, and say what they were worth."""
        index = self._bill.index
        keys, units = index.meant_by(name), index.free_units(name, count, self.units)
        worth = sum(n for *_, n in item_rows(self._bill.shares(units, self.units), rule, self._bill))
        self.units.update(units)
        if isinstance(rule, UndeliveredRule):
            self.lost_units.update(units)
        for key in keys:
            self._places[key].add(place)
        if all(self.units[key] >= index.units[key] for key in keys):
            self.uncertain.difference_update(keys)
        elif len(keys) > 1:
            self.uncertain.update(keys)
        return worth if isinstance(rule, ItemsRule | UndeliveredRule) else 0
