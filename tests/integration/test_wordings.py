"""Whole jobs in each wording, and what their messages say."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from structlog.testing import capture_logs

from makegood.domain.errors import ConfigError
from makegood.domain.escalations import Action
from makegood.domain.jobs import fingerprint, read_request
from makegood.job import preflight
from makegood.sandbox.faults import Status
from makegood.sandbox.model import Mistake, calls, says
from makegood.settings.config import Config
from makegood.settings.files import ConfigFiles
from support.orders import PAD_THAI, TOM_YUM, delivered, dinner, line, missing, on_its_way, single, words

KIND = "Sitting down to half a dinner is no fun."
RETURNS = """[answers.keep]
question = "Send it back?"
text.en = "Keep it, or see www.shop.example/bin in 7 days."
"""


def failing(name, feedback):
    def judge(request):
        asked = request["output_config"]["format"]["schema"]["properties"]
        refused = name in asked and "freezer" in request["messages"][0]["content"]
        verdict = {each: {"passed": not (refused and each == name), "feedback": feedback} for each in asked}
        return says(json.dumps(verdict))

    return judge


def read_as(world, **reading):
    usual = {"language": "en", "concern": "none", "wants": "refund", "other_requests": []}
    world.model.script("reader", says(json.dumps(usual | reading)))


def test_by_default_the_writer_adds_a_sentence_to_the_catalogues_text(world):
    world.model.script("writer", says(KIND))

    assert world.run(missing()).reply == (
        f"Thank you for getting in touch. We are sorry that part of your order was missing. {KIND}\n\n"
        "We have refunded THB 120.00 for order A-1002.\n\n"
        "Here is what the refund covers:\n1 × Pad Thai: THB 120.00\n\n"
        "The refund goes back to the card you paid with. "
        "The money should reach you within 3-5 business days.\n\n"
        "If there is anything else we can do, just reply to this message."
    )
    assert [draft.text for draft in world.story().drafts] == [world.get().reply]
    [judged] = world.prompts("judge")
    assert (judged["draft"], judged["added"]) == (world.get().reply, [KIND])


@pytest.mark.parametrize(
    ("mistake", "check"),
    [
        (Mistake.WRONG_AMOUNT, "amount"),
        (Mistake.WRONG_CURRENCY, "currency"),
        (Mistake.WRONG_ORDER_ID, "order_id"),
        (Mistake.WRONG_ARRIVAL, "arrival"),
        (Mistake.RUDE, "judge.tone"),
    ],
)
def test_a_mistake_in_the_added_sentence_costs_a_round(world, mistake, check):
    world.model.plan("A-1002", mistake)

    job = world.run(missing())
    first, second = world.story().drafts
    assert check in {finding.check for finding in first.findings}
    assert all(first.text[slice(*f.span)] == f.found for f in first.findings if f.span)
    assert job.reply == second.text
    assert "Thank you" not in world.prompts("writer")[1]["earlier_drafts"][0]["text"]


def test_the_judge_is_asked_of_each_added_sentence_and_its_feedback_reaches_the_writer(world):
    world.model.script("writer", says(f"{KIND} Our freezer broke."), says(KIND))
    world.model.behaviour["judge"] = failing("added_sentence_2", "Give no cause.")

    assert "freezer" not in world.run(missing()).reply
    assert world.prompts("writer")[1]["earlier_drafts"][0]["findings"] == ["Give no cause."]


def test_every_criterion_is_asked_of_the_added_sentences_in_the_operators_own_words(world):
    rubric = 'criteria.tone.question = "Is it formal?"\ncriteria.brand.question = "Is it calm?"'
    world.configure({"rubric.toml": rubric, "prompts/judge.md": "Be strict."})
    world.run(missing())

    prompt = "".join(block["text"] for block in world.model.calls[-1].request["system"])
    asked = [row for row in prompt.splitlines() if row.startswith("- ")]
    assert (len(asked), [row for row in asked if "added" not in row.partition(": ")[2]]) == (7, [])
    assert all(own in prompt for own in ("Be strict.", "Is it formal?", "Is it calm?"))


def test_at_the_cap_a_reviewer_can_send_the_catalogues_text_but_not_a_refused_draft(world):
    world.configure(max_rounds=1)
    world.model.plan("A-1002", Mistake.RUDE)

    entry = world.run(missing()).escalation
    assert [finding.check for finding in world.review().check(Action.SEND, entry.draft)] == ["judge.tone"]
    world.review().send(entry.template)
    assert world.drive().reply == entry.template


def test_a_reviewer_who_sends_a_passing_draft_meets_no_finding(world):
    world.configure(review_percent=100, review="messages")

    draft = world.run(missing()).escalation.draft
    world.review().send(draft)
    assert world.drive().reply == draft


@pytest.mark.parametrize(
    ("setting", "job"), [({"wording": "approved"}, {}), ({"wording": "free"}, {"wording": "approved"})]
)
def test_the_approved_wording_calls_no_writer_or_judge(world, setting, job):
    world.configure(**setting)

    reply = world.run(words("The pad thai was missing.", **job)).reply
    assert reply == world.service.config.verifier.template(world.story().facts)
    assert world.roles() == ["reader", "investigator"]


def test_only_a_job_with_a_wording_is_kept_from_old_workers(world):
    world.submit(missing("plain"))
    world.submit(missing("own", wording="approved"))

    assert [world.service.jobs.get(name).fields["format"] for name in ("plain", "own")] == ["1", "2"]
    assert fingerprint(read_request(missing(wording=None))) == fingerprint(read_request(missing()))


def test_an_operators_own_writer_prompt_keeps_the_free_wording_but_a_mere_copy_does_not(world):
    shipped = ConfigFiles().text("prompts/writer.md")
    world.configure({"prompts/writer.md": shipped.replace("\n", "\r\n")})
    assert Config().usual_wording == world.service.config.usual_wording == "mixed"

    world.configure({"prompts/writer.md": f"{shipped} Sign as Acme."})
    world.run(missing())
    assert "Sign as Acme." in str(world.model.calls[0].request["system"])


def test_whole_drafts_that_were_paid_for_are_finished_after_a_change_to_mixed(world):
    world.configure(wording="free")
    world.model.fail("judge", Status(529))
    world.submit(missing())
    world.once()
    world.configure(wording="mixed")

    assert (world.drive().outcome, world.roles()) == ("refunded", ["writer", "judge"])


def test_a_draft_is_not_sent_once_its_fixed_text_has_been_reworded(world):
    world.model.fail("judge", Status(529))
    world.submit(missing())
    world.once()
    world.configure({"languages/en.toml": 'templates.closing = "Goodbye."'})

    assert world.drive().reply.endswith("Goodbye.")


def test_a_language_with_no_catalogue_is_written_freely(world):
    world.model.script("writer", says(own := "Vi har återbetalat 120,00 THB för A-1002, inom 3-5 dagar."))

    assert world.run(missing(locale="sv")).reply == own


@pytest.mark.parametrize("setting", [{"wording": "approved"}, {"writer": "template"}])
@pytest.mark.parametrize(("configured", "sample"), [("ru", "заказ"), ("fi", "We have refunded")])
def test_with_no_writer_it_falls_back_to_the_configured_language(world, setting, configured, sample):
    world.configure(locale=configured, **setting)

    assert sample in world.run(missing(locale="sv")).reply


def test_a_reviewer_can_send_the_fallback_when_the_writer_could_not_be_paid_for(world):
    entry = world.run(missing(locale="sv", cost_cap_usd="0")).escalation
    world.review().send(entry.template)

    assert "We have refunded" in world.drive().reply


@pytest.mark.parametrize("most", [1200, 450, 160])
def test_a_long_order_gets_a_message_within_the_limit(world, most):
    world.configure({"messages.toml": f"max_characters = {most}"})
    items = [line(f"n{n}", "1.00", name=f"Stoneware {'deep ' * 15}bowl {chr(65 + n)}") for n in range(20)]
    world.shop.add(single("A-1002", "20.00", items=items))

    reply = world.run(missing(items=[{"id": item["id"]} for item in items])).reply
    assert ("$20.00" in reply, len(reply) <= most) == (True, True)
    assert ("Other items: $18.00" in reply) == (most == 1200)


def test_rules_that_no_approved_message_could_keep_are_refused_at_start_up(world):
    world.configure({"messages.toml": 'banned = ["cannot offer"]'}, wording="approved")

    with pytest.raises(ConfigError, match="cannot offer"):
        preflight.check(world.runtime.settings)


def test_a_catalogue_message_that_breaks_the_operators_rules_is_left_to_the_writer(world):
    world.configure({"messages.toml": 'banned = ["have refunded"]'})
    world.model.script("writer", says(own := "We paid THB 120.00 back for A-1002. Allow 3-5 business days."))

    assert world.run(missing()).reply == own
    entry = world.run(missing("other", items=TOM_YUM, wording="approved")).escalation
    assert (entry.reason, entry.findings[0].check, "THB 120.00" in entry.draft) == (
        "no_template",
        "banned",
        True,
    )


@pytest.mark.parametrize("wording", ["mixed", "approved", "free"])
def test_the_name_the_answers_and_what_was_passed_on_are_in_every_wording(world, wording):
    world.configure({"answers.toml": RETURNS}, wording=wording)
    read_as(world, name="Dana", answers=["keep"], other_requests=["I need an invoice"])
    if wording == "free":
        world.model.script("writer", says("We refunded THB 120.00 for A-1002. Allow 3-5 business days."))

    reply = world.run(missing(message="Send it back? I need an invoice. Dana")).reply
    assert reply.startswith("Hi Dana,\n")
    assert reply.count("Keep it, or see www.shop.example/bin in 7 days. We have passed the rest") == 1


def test_a_holding_message_greets_by_name(world):
    read_as(world, name="Dana", wants="replacement")

    assert world.run(words("A new one, please. Dana")).escalation.holding_message.startswith("Hi Dana,")


def test_the_lines_show_the_discount(world):
    carafe = [line("pad-thai", "24.90", name="Carafe")]
    world.shop.add(single("A-1002", "22.41", "EUR", items=carafe, discount="2.49"))

    receipt = "1 × Carafe: €24.90\nLess the discount you received: -€2.49\nTotal: €22.41"
    assert receipt in world.run(missing(message="Please refund the 24,90 €.")).reply


@pytest.mark.parametrize("wording", ["mixed", "free"])
def test_a_delay_that_is_not_refunded_is_said_beside_a_refund_and_passes(world, wording):
    world.configure(wording=wording)
    world.shop.add(dinner(), delivered(15))
    claims = [{"reason": "late", "items": []}, {"reason": "missing_items", "items": PAD_THAI}]
    world.model.script("investigator", calls(("issueRefund", {"order_id": "A-1002", "claims": claims})))
    said = "We are not able to offer a refund for the delay."
    if wording == "free":
        said = "We can't refund the 15-minute delay."
        world.model.script(
            "writer", says(f"We refunded THB 120.00 for A-1002. Allow 3-5 business days. {said}")
        )

    reply = world.run(words("Late, and no pad thai.")).reply
    assert (said in reply, world.paid(), len(world.story().drafts)) == (True, [120], 1)
    assert wording == "free" or "a delay of 15 minutes. Refunds start at a delay of 30 minutes." in reply


def test_a_reviewers_own_sum_has_no_receipt(world):
    world.configure(review_percent=100, review="payouts")
    world.run(missing())
    world.review().approve(Decimal(100))

    reply = world.drive().reply
    assert ("set this amount" in reply, "120" in reply) == (True, False)


@pytest.mark.parametrize(
    ("delivery", "said"),
    [
        ({"status": "in_transit", "promised_at": "{soon}T23:30:00Z"}, "It is due by {next}, 6:30 AM."),
        ({"status": "in_transit", "promised_at": "{soon}"}, "It is due by {day}. If"),
        (on_its_way(20), "we have no new date for it yet."),
        ({"status": "in_transit"}, "on its way to you. If"),
        ({"status": "failed", "promised_at": "{soon}"}, "did not succeed. If"),
        (delivered(0), "The delivery was recorded on"),
        ({"status": "delivered", "delivered_at": "1970-01-01T00:00:00Z"}, "as delivered. If"),
    ],
)
def test_a_question_is_answered_with_the_records_time_in_the_shops_zone(world, delivery, said):
    soon = datetime.now(UTC).date() + timedelta(days=2)
    day, after = (f"{one:%B} {one.day}, {one.year}" for one in (soon, soon + timedelta(days=1)))
    world.configure(shop_timezone="Asia/Bangkok")
    world.shop.add(dinner(status="shipped"), {k: v and v.format(soon=soon) for k, v in delivery.items()})
    world.model.script("investigator", says("Nothing to refund."))

    assert said.format(day=day, next=after) in world.run(words("Where is my order?")).reply


@pytest.mark.parametrize(
    ("created_at", "said"),
    [("2020-03-01T20:00:00Z", True), (None, False), ("soon", False), ("2199-01-01T00:00:00Z", False)],
)
def test_anothers_refund_is_dated_by_the_shop_and_never_by_when_we_saw_it(world, created_at, said):
    world.configure(shop_timezone="Asia/Bangkok")
    world.shop.add_refund("A-1002", "120.00", id="re_old", created_at=created_at)

    reply = world.run(words("Where is my refund?")).reply
    assert ("It was issued on March 2, 2020." in reply, "issued" in reply) == (said, said)


def test_our_own_earlier_refund_is_named_with_its_item_and_day(world):
    world.run(missing("first"))

    assert "That earlier refund is for 1 × Pad Thai. It was issued on" in world.run(missing()).reply
    both = world.run(missing("both", items=PAD_THAI + TOM_YUM)).reply
    assert ("1 × Tom Yum: THB 120.00" in both, "is for 1 × Pad Thai." in both) == (True, True)


@pytest.mark.parametrize(("closing", "warned"), [("Warm wishes.", False), ("Take 10% off next time.", True)])
def test_a_worker_warns_at_its_start_if_a_rewording_would_leave_everything_to_the_writer(
    world, closing, warned
):
    world.configure({"languages/en.toml": f'[templates]\nclosing = "{closing}"'})

    with capture_logs() as logged:
        preflight.check(world.runtime.settings)
    assert any("makegood sentences" in line["event"] for line in logged) is warned
