"""Turns claims into a decision: pay, wait, decline, already refunded, or ask a person."""

from collections.abc import Iterable

from makegood.domain.approvals import over_a_limit, stands
from makegood.domain.base import changed
from makegood.domain.book import Entry
from makegood.domain.claims import malformed, misfit
from makegood.domain.decisions import Approval, Decision, Grounds, ReckoningRow, Ruling, Situation
from makegood.domain.escalations import Reason
from makegood.domain.facts import Ground, LineKind, ReceiptLine
from makegood.domain.money import from_minor, show
from makegood.domain.orders import Claim
from makegood.domain.policy import Policy, UndeliveredRule
from makegood.domain.rules.breakdown import REVIEWED, break_down
from makegood.domain.rules.doubts import currency_doubts, named, order_doubts, sum_doubts, unknown_refunds
from makegood.domain.rules.parts import Part, Worksheet
from makegood.domain.rules.reckoning import reckon
from makegood.domain.rules.split import split_refund

# What a reviewer's own sum is booked as. No rule knows it, so any later claim is a possible duplicate.
_UNSPECIFIED = (Claim(reason=REVIEWED),)
_VOID = "the approval is void: the order or its refunds changed after the reviewer saw them"
_REFUNDED_SINCE = "what is claimed has been refunded"
_MOST_DETAILS = 20


def decide(situation: Situation, policy: Policy) -> Decision:
    sheet, approval = Worksheet(situation, policy), situation.approval
    # A refund for a lost parcel names its items. As a claim, the parcels say which those are.
    claims = tuple(
        Claim(reason=claim.reason) if isinstance(policy.reasons.get(claim.reason), UndeliveredRule) else claim
        for claim in situation.claims
    )
    problem = _invalid(claims, sheet)
    parts = [] if problem else reckon(claims, sheet)
    if approval and stands(approval, situation.order, situation.book, policy):
        return _approved(approval, parts, sheet)

    decision = _refused(problem, sheet) if problem else _ruled(parts, sheet)
    if approval is None or decision.ruling is Ruling.WAIT:
        return decision
    if decision.ruling is Ruling.ALREADY_REFUNDED:
        if not approval.own_sum:
            return decision
        # A reviewer's own sum may be meant on top of that refund.
        decision = changed(decision, reason=Reason.POSSIBLE_DUPLICATE, detail=_REFUNDED_SINCE, settled_by=())
    decision = changed(decision, declined_for=None)
    return _escalate(decision, decision.reason or Reason.NEEDS_APPROVAL, [_VOID, decision.detail])


def _invalid(claims: tuple[Claim, ...], sheet: Worksheet) -> str | None:
    situation, policy = sheet.situation, sheet.policy
    if situation.stated_currency not in (None, sheet.order.currency):
        return f"currency: the order was paid in {sheet.order.currency}, not {situation.stated_currency}"
    if situation.approval and not claims:
        return None
    rules = (
        policy.reasons if situation.approval else policy.inferable if situation.inferred else policy.offered
    )
    return malformed(claims, rules) or misfit(claims, sheet.order)


def _refused(problem: str, sheet: Worksheet) -> Decision:
    """A claim that does not fit an unreadable order may be no fault of the claim's."""
    if sheet.order.faults:
        return _escalate(_blank(sheet), Reason.UNCLEAR_RECORD, order_doubts(sheet))
    return _escalate(_blank(sheet), Reason.INVALID_CLAIM, [problem, *order_doubts(sheet)])


def _ruled(parts: list[Part], sheet: Worksheet) -> Decision:
    """The first of these that applies: doubt, waiting, already refunded, declining, limits, paying."""
    decision = _summed(parts, sheet)
    earlier = _already_refunded(decision, parts, sheet)
    awaited = _awaited(decision, parts, sheet)
    of_book = [*unknown_refunds(sheet).values(), *currency_doubts(sheet)]
    unclear = [*order_doubts(sheet), *of_book, *(doubt for part in parts for doubt in part.unclear)]
    if earlier and not (awaited or of_book or sheet.vanished) and _plainly_settled(parts, sheet):
        return earlier

    split = split_refund(sheet.order.minor(decision.amount) if decision.amount else 0, sheet)
    if split.doubt and (unclear or sheet.vanished or (decision.claims and not earlier)):
        unclear.append(split.doubt)
    duplicates, consents = _duplicates(parts, sheet), _consents(decision, parts, sheet)
    if unclear or sheet.vanished:
        gone = [f"{named(entry, sheet)} was on the order before, and is not now" for entry in sheet.vanished]
        if decision.amount and sheet.order.minor(decision.amount) > sheet.left:
            decision = _without_sum(decision)
        reason = Reason.POSSIBLE_DUPLICATE if gone else Reason.UNCLEAR_RECORD
        return _escalate(decision, reason, [*gone, *unclear, *duplicates, *consents])

    if awaited or earlier:
        return awaited or earlier or decision
    if not decision.claims:
        ground = next((part.declined_for for part in parts if part.declined_for), Ground.NOTHING_OWED)
        return changed(decision, ruling=Ruling.DECLINE, declined_for=ground)
    if over := _over_a_limit(decision, sheet):
        return over
    if duplicates or consents:
        reason = Reason.POSSIBLE_DUPLICATE if duplicates else Reason.NEEDS_APPROVAL
        return _escalate(decision, reason, [*duplicates, *consents])
    return _to_pay(decision, parts, split.parts, sheet)


def _approved(approval: Approval, parts: list[Part], sheet: Worksheet) -> Decision:
    """An approval clears every doubt. Only the balance and the daily limit still hold."""
    decision = _summed(parts, sheet)
    priced = parts if decision.amount else []
    if difference := approval.amount - (decision.amount or 0):
        # The rules no longer explain the sum, so the message must not cite them.
        decision = changed(
            decision,
            amount=approval.amount,
            claims=decision.claims or sheet.situation.claims or _UNSPECIFIED,
            reckoning=(*decision.reckoning, ReckoningRow(text=f"set by {approval.by}", amount=difference)),
            grounds=Grounds(
                rules=("Our team reviewed the claim and set the amount.",),
                minutes_late=decision.grounds.minutes_late,
                lines=(ReceiptLine(kind=LineKind.REVIEWED, amount=approval.amount),),
            ),
        )
    if held := _awaited(decision, parts, sheet) or _over_a_limit(decision, sheet):
        return held
    split = split_refund(sheet.order.minor(approval.amount), sheet)
    if split.excess:
        detail = f"the order's payments lack {sheet.bill.show(split.excess)} of that sum"
        return _escalate(decision, Reason.EXCEEDS_BALANCE, [detail, split.doubt or ""])
    return _to_pay(decision, priced, split.parts, sheet)


def _blank(sheet: Worksheet) -> Decision:
    return Decision(ruling=Ruling.PAY, policy_version=sheet.policy.version, currency=sheet.order.currency)


def _summed(parts: list[Part], sheet: Worksheet) -> Decision:
    currency, owed = sheet.order.currency, sum(part.owed for part in parts)
    decision = changed(
        _blank(sheet),
        amount=from_minor(owed, currency) if owed > 0 else None,
        claims=tuple(part.claim for part in parts if part.stands),
        grounds=Grounds.joined(grounds for part in parts for grounds in part.grounds),
        reckoning=tuple(
            ReckoningRow(text=text, amount=None if amount is None else from_minor(amount, currency))
            for part in parts
            for text, amount in part.rows
        ),
    )
    # Doubt about how the order was paid leaves its prices as they are.
    unread = any(not fault.startswith("payment:") for fault in sheet.order.faults)
    unpriced = unread or any(currency_doubts(sheet)) or any(part.unpriced for part in parts)
    return _without_sum(decision) if unpriced else decision


def _without_sum(decision: Decision) -> Decision:
    rows = tuple(row for row in decision.reckoning if row.amount is None)
    return changed(decision, amount=None, reckoning=rows)


def _to_pay(decision: Decision, parts: list[Part], split: dict[str, int], sheet: Worksheet) -> Decision:
    return changed(
        decision,
        split={id_: from_minor(minor, decision.currency) for id_, minor in split.items()},
        breakdown=break_down(decision, parts, sheet) if decision.amount else None,
    )


def _already_refunded(decision: Decision, parts: list[Part], sheet: Worksheet) -> Decision | None:
    if (entries := [entry for part in parts for entry in part.settled_by]) and not decision.claims:
        rule = "What is claimed has been refunded before."
    elif (entries := list(sheet.history.entries)) and not sheet.left:
        decision, rule = _blank(sheet), "Nothing is left to refund on the order."
    else:
        return None
    return changed(
        decision,
        ruling=Ruling.ALREADY_REFUNDED,
        settled_by=tuple(dict.fromkeys(entry.refund_id or entry.name for entry in entries)),
        grounds=Grounds(rules=(rule,), unmet=decision.grounds.unmet),
        reckoning=(*decision.reckoning, ReckoningRow(text=rule)),
    )


def _plainly_settled(parts: list[Part], sheet: Worksheet) -> bool:
    """Whether nothing would be owed, however the doubts about the order turned out."""
    if parts and all(part.settled_by and not part.unclear for part in parts):
        return True
    return not (sheet.left or sheet.order.faults or any(sum_doubts(sheet)))


def _awaited(decision: Decision, parts: list[Part], sheet: Worksheet) -> Decision | None:
    claims = sheet.situation.claims
    if len(parts) == len(claims):
        claims = tuple(
            claim if claim.items else part.claim for claim, part in zip(claims, parts, strict=True)
        )
    entries: Iterable[Entry] = sheet.history.open_for(claims)
    # An open refund may yet fail and free its share, so nothing is said about the balance until it ends.
    if not sheet.left or (decision.amount and sheet.order.minor(decision.amount) > sheet.left):
        entries = [*entries, *(entry for entry in sheet.history.entries if entry.is_open)]
    unknown = unknown_refunds(sheet)
    entry = next((entry for entry in entries if entry.refund_id not in unknown), None)
    if entry is None:
        return None
    return changed(_blank(sheet), ruling=Ruling.WAIT, detail=f"{named(entry, sheet)} has not ended yet")


def _over_a_limit(decision: Decision, sheet: Worksheet) -> Decision | None:
    amount, currency = decision.amount, decision.currency
    left, limit = from_minor(sheet.left, currency), sheet.policy.daily_payout_limit.get(currency)
    over = None if amount is None else over_a_limit(amount, currency, left, limit)
    return _escalate(decision, over[0], [over[1]]) if over else None


def _duplicates(parts: list[Part], sheet: Worksheet) -> list[str]:
    vague = [entry for entry in sheet.history.entries if sheet.history.is_vague(entry.claims)]
    return [
        *(doubt for part in parts for doubt in part.duplicates),
        *(f"{named(entry, sheet)} does not say what it covered" for entry in vague),
    ]


def _consents(decision: Decision, parts: list[Part], sheet: Worksheet) -> list[str]:
    currency = decision.currency
    consents = [why for part in parts if part.stands for why in part.needs_approval]
    if (limit := sheet.policy.approval_above.get(currency)) is None:
        consents.append(f"the policy lists no approval limit for {currency}")
    elif decision.amount and decision.amount > limit:
        consents.append(f"{show(decision.amount, currency)} is above the limit of {show(limit, currency)}")
    return consents


def _escalate(decision: Decision, reason: Reason, details: Iterable[str]) -> Decision:
    """The reviewer is told every reason, since an approval clears them all."""
    told = list(dict.fromkeys(filter(None, details)))
    if len(told) > _MOST_DETAILS:
        told[_MOST_DETAILS:] = [f"and {len(told) - _MOST_DETAILS} more"]
    return changed(decision, ruling=Ruling.ESCALATE, reason=reason, detail="; ".join(told))
