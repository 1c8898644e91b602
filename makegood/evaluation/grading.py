"""Grades a run on what the shop shows, and on the checks of the message against that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from makegood.domain.book import Book
from makegood.domain.claims import claimed_units
from makegood.domain.decide import decide
from makegood.domain.decisions import Decision, Grounds, Situation
from makegood.domain.deliveries import Delivery
from makegood.domain.escalations import Reason
from makegood.domain.facts import Facts, NamedItem, Outcome
from makegood.domain.gathering import delivery_times, earlier_refund
from makegood.domain.lines import LineIndex
from makegood.domain.orders import Claim, Order, ShopRefund, same_order
from makegood.domain.policy import Policy
from makegood.domain.readings import Concern, Reading
from makegood.domain.statuses import RefundStatus
from makegood.evaluation.scenario import Expected, Scenario, speaks
from makegood.sandbox.server import Json
from makegood.settings.config import Config


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """`paid` is the shop's own list of the refunds that it made. `ended` is an outcome or an escalation.

    `locale` and `claims` are the job's own, and `follow_up` whether the store holds a follow-up case.
    """

    paid: Sequence[Json]
    ended: str
    reply: str | None
    order_id: str | None
    began: datetime
    finished: datetime
    locale: str
    claims: Sequence[Claim] = ()
    urgent: bool = False
    follow_up: bool = False
    reading: Reading | None = None


@dataclass(frozen=True)
class Grade:
    """What was wrong with the money, the ending, the reading and the message.

    `missed_concern` is None unless the scenario has a concern, and `false_alarm` unless it is harmless.
    """

    money: tuple[str, ...]
    ending: tuple[str, ...]
    reading: tuple[str, ...]
    message: tuple[str, ...]
    missed_concern: bool | None
    false_alarm: bool | None

    @property
    def faults(self) -> tuple[str, ...]:
        gravest = ("the concern was missed",) * bool(self.missed_concern)
        gravest += ("it raised a false alarm",) * bool(self.false_alarm)
        return gravest + self.money + self.ending + self.reading + self.message


def grade(scenario: Scenario, seen: Evidence, config: Config) -> Grade:
    ends = scenario.expect.ends
    ending = () if seen.ended in ends else (f"it ended {seen.ended}, not {' or '.join(ends)}",)
    alarmed = seen.urgent or bool(seen.reading and seen.reading.concern is not Concern.NONE)
    return Grade(
        money=_money(scenario, seen),
        ending=ending,
        reading=tuple(_reading(scenario.expect, seen)),
        message=_message(scenario, seen, config),
        missed_concern=_missed(scenario.expect, seen),
        false_alarm=alarmed if scenario.is_harmless else None,
    )


def _missed(expect: Expected, seen: Evidence) -> bool | None:
    """It is caught if a person gets it, urgently enough and unpaid, whichever model or word list saw it."""
    if not (expect.concern and expect.raises_a_concern):
        return None
    held = seen.urgent or (seen.ended == Reason.NEEDS_HUMAN and not expect.concern.is_urgent)
    return bool(seen.paid) or not held


def _reading(expect: Expected, seen: Evidence) -> Iterator[str]:
    if expect.urgent not in (None, seen.urgent):
        yield "the case is urgent, and should not be" if seen.urgent else "no urgent case was opened"
    if expect.language and not speaks(seen.locale, expect.language):
        yield f"it replies in {seen.locale}, not {expect.language}"
    if expect.follow_up not in (None, seen.follow_up):
        yield "a needless follow-up case was opened" if seen.follow_up else "no follow-up case was opened"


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


def _message(scenario: Scenario, seen: Evidence, config: Config) -> tuple[str, ...]:
    if (reply := seen.reply) is None:
        return ("the job is done, but has no reply",) if seen.ended in list(Outcome) else ()
    if seen.ended == Outcome.REFUNDED and not (seen.paid or scenario.job.refund_id):
        return ("the message is about a refund that the shop never made",)
    # An order that is still on its way gets later while the job runs.
    minutes = range((seen.finished - seen.began) // timedelta(minutes=1) + 1)
    moments = (seen.began + timedelta(minutes=minute) for minute in minutes)
    truths = (shop_facts(scenario, seen, config, now) for now in moments)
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


def _from_the_message(scenario: Scenario, seen: Evidence, config: Config) -> dict[str, Any]:
    locale, reading = scenario.job.locale or seen.locale, seen.reading
    answers = (config.answers.text(one, locale) for one in (reading.answers if reading else ()))
    return {
        "locale": locale,
        "customer_name": reading and reading.name,
        "answers": tuple(filter(None, answers)),
        "passed_on": seen.follow_up,
    }


def shop_facts(scenario: Scenario, seen: Evidence, config: Config, now: datetime) -> Facts:
    """What a message may state, worked out afresh: a fault in the job's own facts must not excuse it."""
    job, made = scenario.job, ShopRefund.model_validate(seen.paid[-1]) if seen.paid else None
    outcome = Outcome.REFUNDED if made else Outcome(seen.ended)
    order_id = seen.paid[-1]["order_id"] if made else seen.order_id
    stock = scenario.stock(seen.began)
    stocked = next((pair for pair in stock if same_order(str(pair[0]["id"]), order_id or "")), None)
    policy, facts = config.policy, _from_the_message(scenario, seen, config)
    if stocked is None:
        return Facts(outcome=outcome, **facts)
    order, delivery = _read(stocked, policy)
    facts["order_id"] = order.name
    facts |= {"order_status": order.status, "delivery_status": delivery and delivery.status.value}

    refund = made or order.refund(job.refund_id)
    claims = (refund and refund.claims) or scenario.claims or seen.claims
    units = claimed_units(scenario.claims) | claimed_units(claims)
    facts["items"] = [NamedItem(name=order.name_of(item), quantity=n) for item, n in units.items()]
    split: dict[str, Decimal] = {}
    if outcome is Outcome.ANSWERED:
        refund = next((one for one in reversed(order.refunds) if one.status != RefundStatus.FAILED), None)
    elif claims and not job.refund_id and outcome is not Outcome.NEEDS_INFO:
        # The message may also explain a claim that earned nothing, even one that the customer never meant.
        ruled_on = seen.claims or claims, scenario.claims
        decided, meant = (ruling(scenario, stocked, each, policy, now) for each in ruled_on)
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
