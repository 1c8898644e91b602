"""Turns claims into a decision: pay, wait, decline, already refunded, or ask a person."""

from makegood.domain.base import changed
from makegood.domain.book import Entry
from makegood.domain.claims import malformed, misfit
from makegood.domain.decisions import Decision, Grounds, ReckoningRow, Ruling, Situation
from makegood.domain.escalations import Reason
from makegood.domain.facts import Ground
from makegood.domain.money import from_minor, show
from makegood.domain.orders import Claim
from makegood.domain.overlap import is_vague, may_overlap
from makegood.domain.policy import Policy
from makegood.domain.reckoning import Part, reckon

# What a reviewer's own sum is booked as. No rule knows it, so any later claim is a possible duplicate.
_UNSPECIFIED = (Claim(reason="reviewed"),)


def decide(situation: Situation, policy: Policy) -> Decision:
    order, book = situation.order, situation.book
    blank = Decision(ruling=Ruling.PAY, policy_version=policy.version, currency=order.currency)
    if problem := _invalid(situation, policy):
        return _escalate(blank, Reason.INVALID_CLAIM, problem)

    unsettled = [entry for entry in book.live if entry.is_open]
    for entry in unsettled:
        if may_overlap(entry.claims, situation.claims, order, policy):
            return _wait(blank, entry)

    decision = _rule(situation, policy, blank)
    # An open refund may yet fail and free its share, so nothing is said about the balance until it ends.
    if unsettled and (decision.reason is Reason.EXCEEDS_BALANCE or not book.left(order)):
        return _wait(blank, unsettled[0])
    return decision


def _invalid(situation: Situation, policy: Policy) -> str | None:
    if situation.stated_currency not in (None, situation.order.currency):
        return f"currency: the order was paid in {situation.order.currency}, not {situation.stated_currency}"
    if situation.approval and not situation.claims:
        return None
    rules = (
        policy.reasons if situation.approval else policy.inferable if situation.inferred else policy.offered
    )
    return malformed(situation.claims, rules) or misfit(situation.claims, situation.order)


def _rule(situation: Situation, policy: Policy, blank: Decision) -> Decision:
    parts = reckon(situation, policy)
    decision = _summed(blank, parts)
    settled = [entry for part in parts for entry in part.settled_by]
    if settled and not decision.claims:
        return _already_refunded(decision, settled, "What is claimed has been refunded before.")
    if situation.book.live and not situation.book.left(situation.order):
        return _already_refunded(blank, list(situation.book.live), "Nothing is left to refund on the order.")
    if situation.approval:
        return _approved(decision, parts, situation, policy)
    if not decision.claims:
        ground = next((part.declined_for for part in parts if part.declined_for), Ground.NOTHING_OWED)
        return changed(decision, ruling=Ruling.DECLINE, declined_for=ground)
    return _over_a_limit(decision, situation, policy) or _held(decision, parts, situation, policy) or decision


def _summed(blank: Decision, parts: list[Part]) -> Decision:
    currency = blank.currency
    owed = sum(part.owed for part in parts)
    return changed(
        blank,
        amount=from_minor(owed, currency) if owed else None,
        claims=tuple(part.claim for part in parts if part.owed or (part.needs_approval and not part.lines)),
        grounds=sum((part.grounds for part in parts), Grounds()),
        reckoning=tuple(
            ReckoningRow(text=text, amount=None if amount is None else from_minor(amount, currency))
            for part in parts
            for text, amount in part.lines
        ),
    )


def _approved(decision: Decision, parts: list[Part], situation: Situation, policy: Policy) -> Decision:
    assert situation.approval
    if situation.approval.seal != situation.book.seal(situation.order):
        void = "the approval is void: the order or its refunds changed after the reviewer saw them"
        held = _over_a_limit(decision, situation, policy) or _held(decision, parts, situation, policy)
        if held and held.reason:
            return _escalate(held, held.reason, f"{void}; {held.detail}")
        return _escalate(decision, Reason.NEEDS_APPROVAL, void)
    if difference := situation.approval.amount - (decision.amount or 0):
        # The rules no longer explain the sum, so the message must not cite them.
        decision = changed(
            decision,
            amount=situation.approval.amount,
            claims=decision.claims or situation.claims or _UNSPECIFIED,
            reckoning=(
                *decision.reckoning,
                ReckoningRow(text=f"set by {situation.approval.by}", amount=difference),
            ),
            grounds=Grounds(
                rules=("Our team reviewed the claim and set the amount.",),
                minutes_late=decision.grounds.minutes_late,
            ),
        )
    return _over_a_limit(decision, situation, policy) or decision


def _over_a_limit(decision: Decision, situation: Situation, policy: Policy) -> Decision | None:
    """The limits that no approval clears."""
    amount, currency = decision.amount, decision.currency
    if amount is None:
        return None
    if amount > (left := from_minor(situation.book.left(situation.order), currency)):
        detail = f"{show(amount, currency)} is owed, but only {show(left, currency)} is left on the order"
        return _escalate(decision, Reason.EXCEEDS_BALANCE, detail)
    if (limit := policy.daily_payout_limit.get(currency)) is not None and amount > limit:
        detail = f"{show(amount, currency)} is more than the daily payout limit of {show(limit, currency)}"
        return _escalate(decision, Reason.OVER_DAILY_LIMIT, detail)
    return None


def _held(decision: Decision, parts: list[Part], situation: Situation, policy: Policy) -> Decision | None:
    """The reasons to hold a refund that an approval clears. The reviewer is told all of them."""
    currency = decision.currency
    doubts = [part.doubt for part in parts if part.doubt] + [
        f"{_named(entry, currency)} does not say what it covered"
        for entry in situation.book.live
        if is_vague(entry.claims, situation.order, policy)
    ]
    consents = [part.needs_approval for part in parts if part.needs_approval]
    if (limit := policy.approval_above.get(currency)) is None:
        consents.append(f"the policy lists no approval limit for {currency}")
    elif decision.amount and decision.amount > limit:
        consents.append(f"{show(decision.amount, currency)} is above the limit of {show(limit, currency)}")
    if not (doubts or consents):
        return None
    reason = Reason.POSSIBLE_DUPLICATE if doubts else Reason.NEEDS_APPROVAL
    return _escalate(decision, reason, "; ".join(doubts + consents))


def _escalate(decision: Decision, reason: Reason, detail: str) -> Decision:
    return changed(decision, ruling=Ruling.ESCALATE, reason=reason, detail=detail)


def _named(entry: Entry, currency: str) -> str:
    return f"refund {entry.refund_id or entry.name} of {show(entry.amount, currency)}"


def _wait(blank: Decision, entry: Entry) -> Decision:
    return changed(blank, ruling=Ruling.WAIT, detail=f"{_named(entry, blank.currency)} has not ended yet")


def _already_refunded(decision: Decision, entries: list[Entry], rule: str) -> Decision:
    return changed(
        decision,
        ruling=Ruling.ALREADY_REFUNDED,
        settled_by=tuple(dict.fromkeys(entry.refund_id or entry.name for entry in entries)),
        grounds=Grounds(rules=(rule,)),
        reckoning=(*decision.reckoning, ReckoningRow(text=rule)),
    )
