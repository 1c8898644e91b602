"""Whether claims make sense: on their own, and on a given order."""

from collections import Counter
from collections.abc import Mapping, Sequence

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
    for item_id, quantity in claimed_units(claims).items():
        if not (ordered := order.units(item_id)):
            return f"items: {item_id} is not on the order"
        if quantity > ordered:
            return f"items: {quantity} of {item_id} claimed, but {ordered} ordered"
    return None


def claimed_units(claims: Sequence[Claim]) -> Counter[str]:
    units: Counter[str] = Counter()
    for claim in claims:
        for item in claim.items:
            units[item.id] += item.quantity
    return units
