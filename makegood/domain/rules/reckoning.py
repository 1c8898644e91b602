"""Works out what each claim is worth under its rule, row by row."""

from makegood.domain.base import changed
from makegood.domain.decisions import Grounds
from makegood.domain.facts import LineKind, UnmetClaim
from makegood.domain.orders import Claim
from makegood.domain.policy import (
    ItemsRule,
    LatenessRule,
    RemainderRule,
    Rule,
    StatedRule,
    UndeliveredRule,
)
from makegood.domain.rules.eligibility import order_allows
from makegood.domain.rules.items import came_back, reckon_items
from makegood.domain.rules.lateness import reckon_lateness
from makegood.domain.rules.parts import Part, Worksheet
from makegood.domain.rules.undelivered import reckon_remainder, reckon_undelivered

# What is lost is not also late or missing, and a delivery fee that lateness pays back is not paid again.
_KINDS_IN_TURN = ("remainder", "undelivered", "lateness", "items", "stated")


def reckon(claims: tuple[Claim, ...], sheet: Worksheet) -> list[Part]:
    """A part for each claim. A claim on all that is left takes in the others."""
    rules, parts = sheet.policy.reasons, [Part(claim) for claim in claims]
    for part in sorted(parts, key=lambda part: _KINDS_IN_TURN.index(rules[part.claim.reason].kind)):
        _reckon_claim(part, rules[part.claim.reason], sheet)
        if part.takes_all and part.owed:
            return [part]
    return parts


def _reckon_claim(part: Part, rule: Rule, sheet: Worksheet) -> None:
    match rule:
        case ItemsRule():
            reckon_items(part, rule, sheet)
        case LatenessRule():
            reckon_lateness(part, rule, sheet)
        case UndeliveredRule():
            reckon_undelivered(part, rule, sheet)
        case RemainderRule() if order_allows(part, rule, sheet):
            reckon_remainder(part, sheet, "The order is refunded in full, less any earlier refund.")
        case StatedRule() if order_allows(part, rule, sheet):
            _stated(part, sheet)
    lines = tuple(part.lines) if part.owed else ()
    part.grounds.append(
        Grounds(lines=lines, unmet=_unmet(part, rule), some_refunded_before=bool(part.settled_by))
    )
    if part.owed and sheet.situation.inferred and not _trusted(part.claim, rule, sheet):
        part.needs_approval.append(f"only the customer's words say that the reason is {part.claim.reason}")


def _unmet(part: Part, rule: Rule) -> tuple[UnmetClaim, ...]:
    """Items that were declined for the same reason go together. Any other claim is met or not as a whole."""
    if not isinstance(rule, ItemsRule):
        about = "delay" if isinstance(rule, LatenessRule) else "order"
        return () if part.owed else tuple(changed(claim, about=about) for claim in part.unmet[:1])
    alike: dict[str, list[UnmetClaim]] = {}
    for claim in part.unmet:
        alike.setdefault(claim.ground, []).append(claim)
    return tuple(
        changed(claims[-1], items=tuple(item for claim in claims for item in claim.items))
        for claims in alike.values()
    )


def _trusted(claim: Claim, rule: Rule, sheet: Worksheet) -> bool:
    return (
        rule.when_inferred != "approval"
        or all(any(word in rule.trusted_states for word in stage) for stage in sheet.stages.of_order)
        or (isinstance(rule, ItemsRule) and rule.trusted_if_returned and came_back(claim, sheet))
    )


def _stated(part: Part, sheet: Worksheet) -> None:
    part.cite("This refund is a gesture of goodwill.")
    if stated := sheet.situation.stated_amount:
        part.rows.append((f"{part.claim.reason}: as stated", sheet.order.minor(stated)))
        part.lines.append(sheet.line(LineKind.GOODWILL, sheet.order.minor(stated)))
    if part.claim.reason in sheet.history.reasons:
        part.duplicates.append("the order already has a goodwill refund")
