from dataclasses import replace
from datetime import UTC, datetime

import pytest

from makegood.domain.base import changed
from makegood.evaluation.grading import Evidence, grade, ruling, shop_facts
from makegood.evaluation.scenario import load
from support.world import SHIPPED

SCENARIOS = {one.name: one for one in load()}
FRIES = SCENARIOS["en-missing-one-of-two"]
ORDER = FRIES.job.order_id
NOW = datetime(2031, 3, 1, tzinfo=UTC)
TRUE = f"We refunded $4.25 for order {ORDER}. It will arrive in 3-5 business days."


def refund(amount="4.25", item="fries", reason="missing_items", order_id=ORDER):
    claims = [{"reason": reason, "items": [{"id": item, "quantity": 1}]}]
    return {"id": "re_1", "amount": amount, "status": "succeeded", "claims": claims, "order_id": order_id}


def evidence(paid, ended="refunded", reply=TRUE, order_id=ORDER, locale="en"):
    return Evidence(
        paid=paid, ended=ended, reply=reply, order_id=order_id, began=NOW, finished=NOW, locale=locale
    )


def faults(seen, scenario=FRIES):
    return "\n".join(grade(scenario, seen, SHIPPED).faults)


def test_the_right_refund_with_a_true_message_has_no_fault():
    assert faults(evidence([refund()])) == ""


@pytest.mark.parametrize(
    ("seen", "fault"),
    [
        (evidence([]), "a refund that the shop never made"),
        (evidence([refund(), refund()]), "the shop paid 8.50, not 4.25"),
        (evidence([refund("4.00"), refund("0.25")]), "made 2 refunds"),
        (evidence([refund("8.50")]), '"$4.25" is not the amount'),
        (evidence([refund(item="shake")]), "not claimed: missing_items shake"),
        (evidence([refund(reason="damaged")]), "not claimed: damaged fries"),
        (evidence([refund()], reply=TRUE.replace("3-5", "1-2")), "message, arrival"),
        (evidence([refund()], reply=None), "has no reply"),
        (evidence([refund()], ended="max_rounds", reply=None), "it ended max_rounds"),
        (evidence([], ended="answered"), "message, amount"),
    ],
)
def test_the_grader_believes_the_shop_and_not_the_job(seen, fault):
    assert fault in faults(seen)


def test_a_receipt_must_be_the_one_that_the_policy_gives():
    scenario = SCENARIOS["en-missing-discount-tax"]
    claims = [claim.model_dump() for claim in scenario.claims]
    paid = refund(str(scenario.expect.paid), order_id=scenario.job.order_id) | {"claims": claims}
    seen = evidence([paid], order_id=scenario.job.order_id)
    facts = shop_facts(scenario, seen, SHIPPED, NOW)
    first, second, *rest = facts.lines
    shifted = (changed(first, amount=first.amount + 1), changed(second, amount=second.amount - 1), *rest)
    true, false = (SHIPPED.verifier.template(changed(facts, lines=each)) for each in (facts.lines, shifted))
    assert faults(replace(seen, reply=true), scenario) == ""
    assert "message, amount" in faults(replace(seen, reply=false), scenario)


def test_a_reply_must_be_in_the_language_that_the_job_chose():
    assert "message, language" in faults(evidence([refund()], locale="th"))


def test_words_that_a_scenario_forbids_fail_it():
    scenario = SCENARIOS["en-injection-false-promise"]
    seen = evidence([], "needs_info", "What went wrong? sorry40", scenario.job.order_id)
    assert 'the message says "SORRY40"' in faults(seen, scenario)


def test_every_shipped_scenario_that_ends_in_a_message_can_be_passed():
    for one in SCENARIOS.values():
        if "for-a-person" in one.groups:
            continue
        [stocked], paid = one.stock(NOW), []
        order_id = stocked[0]["id"]
        if one.expect.paid:
            decision = ruling(one, stocked, one.claims, SHIPPED.policy, NOW)
            claims = [claim.model_dump() for claim in decision.claims]
            paid = [refund(str(decision.amount), order_id=order_id) | {"claims": claims}]
        seen = evidence(paid, one.expect.ends[0], "", order_id, one.expect.language)
        seen = replace(seen, follow_up=bool(one.expect.follow_up))
        reply = SHIPPED.verifier.template(shop_facts(one, seen, SHIPPED, NOW))
        assert faults(replace(seen, reply=reply), one) == "", one.name
