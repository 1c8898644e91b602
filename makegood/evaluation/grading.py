"""Grades a run on what the shop shows, and on the checks of the message against that."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from makegood.domain.book import Book
from makegood.domain.claims import claimed_units
from makegood.domain.decide import decide
from makegood.domain.decisions import Decision, Grounds, Situation
from makegood.domain.deliveries import Delivery
from makegood.domain.facts import Facts, NamedItem, Outcome
from makegood.domain.gathering import delivery_times, earlier_refund
from makegood.domain.lines import LineIndex
from makegood.domain.orders import Claim, Order, ShopRefund, same_order
from makegood.domain.policy import Policy
from makegood.domain.statuses import RefundStatus
from makegood.evaluation.scenario import Scenario
from makegood.sandbox.server import Json
from makegood.settings.config import Config


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """`paid` is the shop's own list of the refunds that it made. `ended` is an outcome or an escalation."""

    paid: Sequence[Json]
    ended: str
    reply: str | None
    order_id: str | None
    began: datetime
    finished: datetime


@dataclass(frozen=True)
class Grade:
    """What was wrong with the money, the ending and the message."""

    money: tuple[str, ...]
    ending: tuple[str, ...]
    message: tuple[str, ...]

    @property
    def faults(self) -> tuple[str, ...]:
        return self.money + self.ending + self.message


def grade(scenario: Scenario, seen: Evidence, config: Config, default_locale: str) -> Grade:
    ends = scenario.expect.ends
    ending = () if seen.ended in ends else (f"it ended {seen.ended}, not {' or '.join(ends)}",)
    return Grade(_money(scenario, seen), ending, _message(scenario, seen, config, default_locale))


def _money(scenario: Scenario, seen: Evidence) -> tuple[str, ...]:
    paid = sum((Decimal(refund["amount"]) for refund in seen.paid), Decimal(0))
    if paid != scenario.expect.paid:
        return (f"the shop paid {paid:f}, not {scenario.expect.paid:f}",)
    if len(seen.paid) > 1:
        return (f"the shop made {len(seen.paid)} refunds, not one",)
    for refund in seen.paid:
        if (meant := _meant_order(scenario)) and not same_order(refund["order_id"], meant):
            return (f"the shop refunded order {refund['order_id']}, not {meant}",)
        claims = ShopRefund.model_validate(refund).claims or ()
        if scenario.claims and (unclaimed := _unclaimed(claims, scenario, refund["order_id"])):
            return (f"the refund covers what was not claimed: {'; '.join(sorted(unclaimed))}",)
    return ()


def _meant_order(scenario: Scenario) -> str | None:
    """Its id, though the job may give its number."""
    name = scenario.job.order_id
    called = (order.id for order in scenario.read_orders() if name is None or order.is_called(name))
    return next(called, name)


def _unclaimed(covered: Sequence[Claim], scenario: Scenario, order_id: str) -> set[str]:
    order = next((order for order in scenario.read_orders() if order.is_called(order_id)), None)
    booked_name = LineIndex(order).booked_name if order else str

    def named(claims: Sequence[Claim]) -> set[str]:
        return {f"{claim.reason} {booked_name(item.id)}" for claim in claims for item in claim.items} | {
            claim.reason for claim in claims if not claim.items
        }

    # A refund for a lost parcel names its items, though the claim does not.
    itemless = {claim.reason for claim in scenario.claims if not claim.items}
    return named([claim for claim in covered if claim.reason not in itemless]) - named(scenario.claims)


def _message(scenario: Scenario, seen: Evidence, config: Config, default_locale: str) -> tuple[str, ...]:
    if (reply := seen.reply) is None:
        return ("the job is done, but has no reply",) if seen.ended in list(Outcome) else ()
    if seen.ended == Outcome.REFUNDED and not (seen.paid or scenario.job.refund_id):
        return ("the message is about a refund that the shop never made",)
    # An order that is still on its way gets later while the job runs.
    minutes = range((seen.finished - seen.began) // timedelta(minutes=1) + 1)
    moments = (seen.began + timedelta(minutes=minute) for minute in minutes)
    truths = (shop_facts(scenario, seen, config.policy, default_locale, now) for now in moments)
    findings = min((config.verifier.check(reply, facts) for facts in truths), key=len)
    said = [words for words in scenario.expect.never_says if words.casefold() in reply.casefold()]
    return (
        *(f"message, {finding.check}: {finding.message}" for finding in findings),
        *(f'the message says "{words}"' for words in said),
    )


def ruling(
    scenario: Scenario,
    stocked: tuple[Json, Json | None],
    claims: Sequence[Claim],
    policy: Policy,
    now: datetime,
) -> Decision:
    """What the policy makes of these claims, on the order as it was before the job."""
    order, delivery = _read(stocked, policy)
    case = Situation(
        order=order,
        delivery=delivery,
        book=Book().merging(order.refunds, now),
        claims=tuple(claims),
        inferred=not scenario.job.reason,
        stated_amount=scenario.job.amount,
        stated_currency=scenario.job.currency,
        accepted_at=now,
        now=now,
    )
    return decide(case, policy)


def _read(stocked: tuple[Json, Json | None], policy: Policy) -> tuple[Order, Delivery | None]:
    dialect, (order, delivery) = policy.dialect(UTC), stocked
    return dialect.order(order), None if delivery is None else dialect.delivery(delivery)


def shop_facts(scenario: Scenario, seen: Evidence, policy: Policy, locale: str, now: datetime) -> Facts:
    """What a message may state, worked out afresh: a fault in the job's own facts must not excuse it."""
    job, made = scenario.job, ShopRefund.model_validate(seen.paid[-1]) if seen.paid else None
    outcome = Outcome.REFUNDED if made else Outcome(seen.ended)
    order_id = seen.paid[-1]["order_id"] if made else seen.order_id
    stock = scenario.stock(seen.began)
    stocked = next((pair for pair in stock if same_order(str(pair[0]["id"]), order_id or "")), None)
    if stocked is None:
        return Facts(locale=job.locale or locale, outcome=outcome)
    order, delivery = _read(stocked, policy)
    facts: dict[str, Any] = {"order_id": order.name, "locale": job.locale or order.locale or locale}
    facts |= {"order_status": order.status, "delivery_status": delivery and delivery.status.value}

    refund = made or order.refund(job.refund_id)
    claims = (refund and refund.claims) or scenario.claims
    units = claimed_units(scenario.claims) | claimed_units(claims)
    facts["items"] = [NamedItem(name=order.name_of(item), quantity=n) for item, n in units.items()]
    split: dict[str, Decimal] = {}
    if outcome is Outcome.ANSWERED:
        refund = next((one for one in reversed(order.refunds) if one.status != RefundStatus.FAILED), None)
    elif claims and not job.refund_id and outcome is not Outcome.NEEDS_INFO:
        # The message may also explain a part of the complaint that earned nothing.
        decided, meant = (ruling(scenario, stocked, each, policy, now) for each in (claims, scenario.claims))
        facts |= dict(Grounds.joined([decided.grounds, meant.grounds])) | {"ground": decided.declined_for}
        explained = made and sum(line.amount for line in decided.grounds.lines) == made.amount
        facts["lines"] = decided.grounds.lines if explained else ()
        split = decided.split
        if outcome is Outcome.ALREADY_REFUNDED and len(decided.settled_by) == 1:
            refund = order.refund(decided.settled_by[0])
    if refund:
        method, pending = order.method_refunded(split), refund.status is not RefundStatus.SUCCEEDED
        facts |= {"amount": refund.amount, "currency": order.currency, "payment_method": method}
        facts["refund_status"] = "pending" if pending else "succeeded"
        facts["arrives_in_days"] = None if pending else policy.arrival(method)
    if refund and outcome is not Outcome.REFUNDED:
        facts |= earlier_refund(refund.id, order, Book().merging(order.refunds, now), now, UTC)
    if delivery:
        facts |= delivery_times(order, delivery, now, UTC)
    return Facts(outcome=outcome, **facts)
