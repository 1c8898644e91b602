"""Whether claims make sense: on their own, and on a given order."""

from collections import Counter
from collections.abc import Mapping, Sequence

from makegood.domain.lines import Key, LineIndex
from makegood.domain.orders import Claim, Order
from makegood.domain.policy import ItemsRule, LatenessRule, Rule


def malformed(claims: Sequence[Claim], rules: Mapping[str, Rule]) -> str | None:
    """What is wrong with the claims, whatever the order."""
    if not claims:
        return "claims: give at least one"
    for claim in claims:
        if (rule := rules.get(claim.reason)) is None:
            return f"reason: must be one of {', '.join(rules)}"
        if isinstance(rule, ItemsRule) and not claim.items:
            return f"items: {claim.reason} needs the items that it concerns"
        if not isinstance(rule, ItemsRule) and claim.items:
            return f"items: {claim.reason} concerns the whole order and takes no items"
    if sum(isinstance(rules[claim.reason], LatenessRule) for claim in claims) > 1:
        return "claims: lateness can be claimed only once"
    return None


def misfit(claims: Sequence[Claim], order: Order) -> str | None:
    """Why the claimed units cannot be this order's."""
    index, used = LineIndex(order), Counter[Key]()
    # A name that fits fewer lines takes its units first.
    for name, quantity in sorted(claimed_units(claims).items(), key=lambda one: len(index.meant_by(one[0]))):
        if not (ordered := index.ordered(name)):
            return f"items: {name} is not on the order"
        units = index.free_units(name, quantity, used)
        if units.total() < quantity:
            claimed = quantity + sum(used[key] for key in index.meant_by(name))
            weighed = "; a weighed line is claimed whole, as one" * bool(
                index.weighed & {*index.meant_by(name)}
            )
            return f"items: {claimed} of {name} claimed, but {ordered} ordered{weighed}"
        used.update(units)
    return None


def claimed_units(claims: Sequence[Claim]) -> Counter[str]:
    units: Counter[str] = Counter()
    for claim in claims:
        for item in claim.items:
            units[item.id] += item.quantity
    return units
