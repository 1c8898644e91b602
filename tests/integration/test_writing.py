"""The loop, in the free wording. test_wordings.py has the other two."""

import json

import pytest

from makegood.sandbox.faults import Status
from makegood.sandbox.model import Mistake, Reply, says
from support.orders import delivered, dinner, line, missing, on_its_way

RIGHT = "We have refunded 120.00 THB for order A-1002. It will reach you in 3-5 business days."
CRITERIA = ("policy", "tone", "clarity", "answers_customer", "nothing_invented")


@pytest.fixture(autouse=True)
def free(world):
    world.configure(wording="free")


def verdict(**failed):
    return says(
        json.dumps(
            {name: {"passed": name not in failed, "feedback": failed.get(name, "")} for name in CRITERIA}
        )
    )


def test_a_right_first_draft_takes_two_calls(world):
    world.model.script("writer", says(RIGHT))

    assert world.run(missing()).reply == RIGHT
    assert [(call.role, call.request["model"]) for call in world.model.calls] == [
        ("writer", "claude-sonnet-5-5"),
        ("judge", "claude-haiku-5-5"),
    ]


@pytest.mark.parametrize(
    ("mistake", "check"),
    [
        (Mistake.WRONG_AMOUNT, "amount"),
        (Mistake.WRONG_CURRENCY, "currency"),
        (Mistake.WRONG_ORDER_ID, "order_id"),
        (Mistake.WRONG_ARRIVAL, "arrival"),
    ],
)
def test_code_refuses_a_wrong_fact_and_the_judge_never_sees_it(world, mistake, check):
    world.model.plan("A-1002", mistake)

    job = world.run(missing())
    first, second = world.story().drafts
    assert check in {finding.check for finding in first.findings}
    assert (job.reply, second.passed_by) == (second.text, ("code", "judge"))
    assert world.roles() == ["writer", "writer", "judge"]


def test_the_writer_sees_every_earlier_finding_and_the_judge_none(world):
    world.model.script("writer", says(RIGHT.replace("120", "210")), says(RIGHT), says(f"Sorry. {RIGHT}"))
    world.model.script("judge", verdict(tone="Apologise."))

    assert world.run(missing(metadata={"secret": "producer's own"})).reply == f"Sorry. {RIGHT}"
    wrong_sum, curt = world.prompts("writer")[2]["earlier_drafts"]
    assert "210.00" in wrong_sum["findings"][0]
    assert "120.00" in wrong_sum["findings"][0]
    assert curt["findings"] == ["Apologise."]
    assert [set(case) for case in world.prompts("judge")] == [{"facts", "draft"}] * 2
    assert "producer's own" not in str(world.model.requests)


def test_writer_and_judge_are_told_the_reason_and_the_rule(world):
    world.shop.add(dinner(), delivered(70))
    world.run({"id": "job", "order_id": "A-1002", "reason": "late", "message": "So late!"})

    [writer], [judge] = world.prompts("writer"), world.prompts("judge")
    assert (writer["facts"], writer["customer_message"]) == (judge["facts"], judge["customer_message"])
    assert (writer["facts"]["reasons"], writer["facts"]["amount"]) == (["late"], "135.00")
    assert writer["facts"]["rules"] == ["From 60 minutes late, the refund is 50% of the order's total."]


def test_at_the_last_round_the_best_draft_is_handed_over_not_the_last(world):
    world.model.script("writer", says(RIGHT.replace("120", "1")), says(RIGHT), says("Done."))
    world.model.script("judge", verdict(tone="Apologise."))

    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved, entry.draft) == ("max_rounds", "yes", RIGHT)
    assert [(finding.check, finding.message) for finding in entry.findings] == [("judge.tone", "Apologise.")]


def test_a_repeated_draft_ends_the_loop_and_is_not_judged_again(world):
    world.model.script("writer", says(RIGHT), says(RIGHT))
    world.model.script("judge", verdict(tone="Apologise."))

    assert world.run(missing()).escalation.reason == "no_progress"
    assert world.roles() == ["writer", "judge", "writer"]


@pytest.mark.parametrize(
    "answer",
    [
        says("Looks fine to me!"),
        says("{}"),
        says(json.dumps({"tone": {"passed": True, "feedback": ""}})),
        says(json.dumps({name: {"passed": "yes", "feedback": ""} for name in CRITERIA})),
        Reply(verdict().content, "refusal"),
        Reply(verdict().content, "schema_enforcement_failed"),
        Reply([]),
    ],
    ids=range(7),
)
def test_an_unreadable_verdict_is_no_pass(world, answer):
    world.model.behaviour["judge"] = lambda _: answer

    job = world.run(missing())
    assert (job.escalation.reason, job.reply) == ("model_error", None)
    assert world.roles().count("judge") <= 2
    assert job.cost_usd == world.model.billed_usd()


@pytest.mark.parametrize("stop_reason", ["end_turn", "schema_enforcement_failed"])
def test_the_judge_is_asked_again_once_without_a_new_draft(world, stop_reason):
    world.model.script("judge", says("?", stop_reason))

    assert world.run(missing()).outcome == "refunded"
    assert world.roles() == ["writer", "judge", "judge"]


@pytest.mark.parametrize("stop_reason", ["pause_turn", "stop_sequence", "tool_use", "not_yet_invented"])
def test_text_is_accepted_only_at_the_end_of_a_turn(world, stop_reason):
    world.model.script("writer", says(RIGHT, stop_reason))

    assert world.run(missing()).reply not in (RIGHT, None)
    assert world.story().drafts[0].findings[0].check == "cut_off"


def test_a_reply_cut_at_max_tokens_is_neither_a_draft_nor_a_verdict(world):
    world.model.script("writer", says("Dear customer,", "max_tokens"))
    world.model.behaviour["judge"] = lambda _: Reply(verdict().content, "max_tokens")

    job = world.run(missing())
    assert (job.escalation.reason, job.reply, world.roles().count("judge")) == ("token_cap", None, 2)
    assert ["Dear customer," in draft.text for draft in world.story().drafts] == [False]


@pytest.mark.parametrize("stop_reason", ["refusal", "model_context_window_exceeded"])
def test_a_reply_that_asking_again_cannot_mend_is_paid_for_and_escalates(world, stop_reason):
    world.model.script("writer", says(RIGHT, stop_reason))

    job = world.run(missing())
    assert (job.escalation.reason, job.cost_usd) == ("model_error", world.model.calls[0].cost_usd)


def test_an_empty_turn_is_a_refused_draft_and_thinking_is_not_text(world):
    thinking = {"type": "thinking", "thinking": "Perhaps 999 USD?", "signature": "s"}
    world.model.script("writer", Reply([]), Reply([thinking, {"type": "text", "text": RIGHT}]))

    assert world.run(missing()).reply == RIGHT
    assert world.story().drafts[0].findings[0].check == "empty"


def test_a_saved_draft_is_not_bought_again_when_the_judge_is_retried(world):
    world.model.fail("judge", Status(529), times=2)

    assert world.run(missing()).outcome == "refunded"
    assert world.roles() == ["writer", "judge"]


def test_a_new_rubric_voids_the_old_verdict(world):
    world.configure(max_rounds=1)
    world.model.plan("A-1002", Mistake.RUDE)
    assert world.run(missing()).escalation.reason == "max_rounds"

    world.configure({"rubric.toml": "criteria.tone.enabled = false"})
    world.review().retry()
    assert world.drive().outcome == "refunded"
    assert world.roles() == ["writer", "judge", "judge"]


def test_without_the_judge_code_still_checks(world):
    world.configure(judge="off")
    world.model.plan("A-1002", Mistake.WRONG_AMOUNT)

    assert world.run(missing()).outcome == "refunded"
    assert world.roles() == ["writer", "writer"]


@pytest.mark.parametrize("cap", [{"cost_cap_usd": "0.001"}, {"max_rounds": 1}])
def test_an_operator_can_let_a_capped_job_go_out_with_the_template(world, cap):
    world.configure(on_cap="template", **cap)
    world.model.plan("A-1002", Mistake.WRONG_AMOUNT)

    job = world.run(missing())
    assert job.reply == world.service.config.verifier.template(world.story().facts)
    assert "template_used" in world.events()


@pytest.mark.parametrize(
    ("job", "order", "setting", "sample"),
    [("ru", "th", "zh-CN", "заказ"), (None, "th", "zh-CN", "คืนเงิน"), (None, None, "zh-CN", "退")],
)
def test_the_language_is_the_jobs_then_the_orders_then_the_configured_one(world, job, order, setting, sample):
    world.configure(locale=setting)
    world.shop.add(dinner(locale=order))

    assert sample in world.run(missing(locale=job)).reply


def test_a_declined_claim_gets_a_checked_message_too(world):
    world.shop.add(dinner(), delivered(10))
    world.model.script("writer", says(RIGHT))

    job = world.run({"id": "job", "order_id": "A-1002", "reason": "late"})
    assert (job.outcome, job.refund, world.sends()) == ("declined", None, [])
    assert [bool(draft.findings) for draft in world.story().drafts] == [True, False]


def test_a_draft_that_names_the_orders_total_for_one_unit_fails(world):
    world.shop.add(
        dinner(currency="EUR", items=[line("pad-thai", "9.92", 2)], delivery_fee="0", total_paid="19.84")
    )
    world.model.script("writer", says(RIGHT.replace("120.00 THB", "19.84 EUR")))

    job = world.run(missing())
    assert ("9.92" in job.reply, "19.84" in job.reply, str(job.refund.amount)) == (True, False, "9.92")


def test_no_time_is_promised_for_an_unknown_payment_method(world):
    world.shop.add(dinner(payment=None))
    world.model.script("writer", says(RIGHT))

    assert "days" not in world.run(missing()).reply


def test_a_refund_that_fails_during_a_backoff_is_not_announced(world):
    world.model.fail("judge", Status(529))
    world.submit(missing())
    world.once()
    world.shop.set_status("A-1002", world.shop.paid[0]["id"], "failed")

    assert (world.drive().escalation.reason, world.get().reply) == ("refund_failed", None)


def test_a_decline_is_decided_again_before_it_is_written_later(world):
    world.shop.add(dinner(status="processed"), on_its_way(10))
    world.model.fail("judge", Status(529))
    world.submit({"id": "job", "order_id": "A-1002", "reason": "not_delivered"})
    world.once()
    world.shop.add(dinner(status="processed"), {"status": "failed"})

    assert (world.drive().outcome, world.paid()) == ("refunded", [270])


def test_going_back_to_confirm_gives_no_fresh_retries(world):
    world.model.fail("writer", Status(500), times=None, order_id="A-1002")

    assert world.run(missing()).escalation.reason == "retries_exhausted"


def test_feedback_that_the_writer_copies_into_the_message_is_refused(world):
    feedback = "The draft is curt, and would be better with a thank-you."
    world.model.script("writer", says(RIGHT), says(f"{RIGHT} {feedback}"))
    world.model.script("judge", verdict(tone=feedback))

    assert feedback not in world.run(missing()).reply
