"""Whether a refund on an order may be for the same thing as a claim."""

from makegood.domain.claims import claimed_units
from makegood.domain.orders import Claim, Order
from makegood.domain.policy import WHOLE_ORDER, ItemsRule, LatenessRule, Policy

Claims = tuple[Claim, ...]


def is_vague(claims: Claims | None, order: Order, policy: Policy) -> bool:
    """Whether a refund with these claims could have covered anything on the order."""

    def names_nothing(claim: Claim) -> bool:
        rule = policy.reasons.get(claim.reason)
        if isinstance(rule, WHOLE_ORDER) or any(not order.units(item.id) for item in claim.items):
            return True
        return not claim.items and isinstance(rule, ItemsRule | None)

    return not claims or any(map(names_nothing, claims))


def may_overlap(one: Claims | None, other: Claims, order: Order, policy: Policy) -> bool:
    if one is None or is_vague(one, order, policy) or is_vague(other, order, policy):
        return True
    return bool(claimed_units(one) & claimed_units(other) or _kinds(one, policy) & _kinds(other, policy))


def _kinds(claims: Claims, policy: Policy) -> set[str]:
    """What the claims are about, besides items."""
    rules = [(claim.reason, policy.reasons.get(claim.reason)) for claim in claims]
    return {
        "lateness" if isinstance(rule, LatenessRule) else reason
        for reason, rule in rules
        if not isinstance(rule, ItemsRule | None)
    }
