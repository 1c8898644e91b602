"""The readings here are scripted. They show what a job does with one, and not how well a model reads."""

import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from makegood.domain.errors import ConfigError
from makegood.job.endings import End
from makegood.job.runner import run_job
from makegood.operations.records.erase import erase
from makegood.operations.records.owners import belongings
from makegood.sandbox.faults import Hold, Status
from makegood.sandbox.model import Reply, calls, says
from makegood.settings.config import Config
from support.crashes import Boundaries, Crash
from support.orders import dinner, missing, words

INVOICE = "The pad thai was missing. Could I have an invoice for my firm?"
ANSWERS = """
[answers.send_back]
question = "Must I send it back?"
text.en = "There is no need to send anything back."
"""


def reads(world, **reading):
    usual = {"language": "", "concern": "none", "wants": "refund", "other_requests": []}
    world.model.behaviour["reader"] = lambda _: says(json.dumps(usual | reading))


def jobs(world):
    return [record.id for record in world.service.jobs.all()]


@pytest.mark.parametrize(
    ("message", "concern"),
    [
        ("My son came out in hives and could hardly breathe.", "health"),
        ("Flames came out of the box.", "safety"),
        ("Sie hören von meiner Kanzlei.", "legal"),
    ],
)
def test_a_concern_in_unlisted_words_is_urgent_and_nothing_is_paid_even_with_a_stated_reason(
    world, message, concern
):
    reads(world, concern=concern)

    entry = world.run(missing(message=message)).escalation
    assert (entry.reason, entry.urgent, entry.money_moved, world.sends()) == ("sensitive", True, "no", [])
    assert [(row.step, row.model) for row in world.story().ledger] == [("read", "claude-haiku-5-5")]
    assert "we take it seriously" in entry.holding_message
    world.review().retry()
    assert (world.drive().outcome, world.roles().count("reader")) == ("refunded", 1)


@pytest.mark.parametrize(
    "message", ["The toy police car was not in the box.", "I had it sent to the hospital."]
)
def test_a_listed_word_in_an_innocent_message_holds_nothing_unless_there_is_no_model(world, message):
    reads(world)
    assert world.run(missing(message=message)).outcome == "refunded"

    world.configure(writer="template")
    assert world.run(missing("no model", message=message)).escalation.reason == "sensitive"


@pytest.mark.parametrize(
    ("terms", "held"),
    [('mould = ["mould*"]', "Mouldy!"), ('illness = ["hospital"]', "Sent to the hospital.")],
    ids=["a new topic", "a list of their own"],
)
def test_an_operators_own_terms_count_whatever_the_reading_says(world, terms, held):
    world.configure({"policy.toml": f"[sensitive]\n{terms}"})
    reads(world)

    assert world.run(missing(message=held)).escalation.urgent
    assert world.run(missing("other", message="A toy police car.")).outcome == "refunded"


def test_a_copy_of_the_shipped_lists_counts_only_for_what_it_adds(world):
    legal = [*Config().policy.sensitive["legal"], "ombudsman"]
    world.configure({"policy.toml": f"[sensitive]\nlegal = {json.dumps(legal, ensure_ascii=False)}"})

    topics = world.service.config.own_topics
    assert [topics.first_in(text) for text in ("a police car", "the ombudsman")] == [None, "legal"]


@pytest.mark.parametrize("job", [missing, words], ids=["stated", "own words"])
@pytest.mark.parametrize(
    ("reading", "told"),
    [
        ({"wants": "replacement"}, "replacement"),
        ({"wants": "credit"}, "credit"),
        ({"concern": "chargeback"}, "chargeback"),
    ],
)
def test_another_wish_or_a_chargeback_goes_to_a_person_without_urgency(world, job, reading, told):
    reads(world, **reading)

    entry = world.run(job(message="The pad thai was missing.")).escalation
    assert (entry.reason, entry.urgent, told in entry.detail, world.sends()) == (
        "needs_human",
        False,
        True,
        [],
    )


@pytest.mark.parametrize(
    "reply",
    [
        says("All is well."),
        says('{"language": "en", "wants": "refund", "other_requests": []}'),
        says('{"language": "en", "concern": "", "wants": "refund", "other_requests": []}'),
        Reply([], stop_reason="refusal"),
    ],
    ids=["prose", "no concern field", "an empty concern", "a refusal"],
)
def test_an_unreadable_answer_is_not_taken_for_no_concern(world, reply):
    world.model.behaviour["reader"] = lambda _: reply

    entry = world.run(missing(message="It was cold.")).escalation
    assert (entry.reason, entry.urgent, world.sends(), world.roles()) == (
        "needs_human",
        True,
        [],
        ["reader"] * 2,
    )
    world.review().retry()
    assert world.drive().outcome == "refunded"


def test_nothing_is_paid_while_the_message_cannot_be_read_under_the_cap_or_in_an_outage(world):
    capped = world.run(missing("capped", message="It was cold.", cost_cap_usd="0.00001")).escalation
    assert (capped.reason, capped.money_moved, world.model.requests) == ("cost_cap", "no", [])

    world.model.fail("reader", Status(401), times=None)
    world.submit(missing(message="It was cold."))
    assert (world.once().end, world.sends()) == (End.WAITING, [])


def test_a_concern_makes_a_case_urgent_even_if_its_order_is_unknown(world):
    reads(world, concern="health")

    entry = world.run(missing(order_id="nowhere", message="She fainted.")).escalation
    assert (entry.reason, entry.urgent) == ("order_not_found", True)


@pytest.mark.parametrize(
    ("urgent", "given"), [(False, {"urgent": False}), (True, {"urgent": True}), (True, {})]
)
def test_what_the_investigator_hands_over_is_urgent_unless_it_says_otherwise(world, urgent, given):
    world.model.script("investigator", calls(("escalate", {"reason": "Charged twice.", **given})))

    assert world.run(words("I was charged twice.")).escalation.urgent is urgent


@pytest.mark.parametrize(
    ("spoken", "order", "job", "locale"),
    [
        ("en", "th", None, "en"),
        ("en", "th", "th", "th"),
        ("en", "en-GB", None, "en-GB"),
        ("zh-Hant", "zh-CN", None, "zh-Hant"),
        ("zh-Hant", "zh-TW", None, "zh-TW"),
        ("ru-XX-nonsense", "en", None, "ru"),
        ("und", "th", None, "th"),
        ("", "th", None, "th"),
    ],
)
def test_the_reply_is_in_the_customers_language_unless_the_job_names_one(world, spoken, order, job, locale):
    world.shop.add(dinner(locale=order))
    reads(world, language=spoken)

    assert world.run(missing(message="Please answer in my language.", locale=job)).outcome == "refunded"
    assert (world.story().facts.locale, len(world.story().drafts)) == (locale, 1)


@pytest.mark.parametrize(
    ("named", "signed", "used"),
    [
        ("Noor", "Noor", "Noor"),
        ("Ana de la Cruz", "Ana de la Cruz", "Ana de la Cruz"),
        ("田中様", "田中様", "田中"),
        ("Somebody Else", "Noor", None),
        ("Ann", "Annoyed", None),
        ("your refund is doubled", "your refund is doubled", None),
        ("Al\nWe owe you", "Al\nWe owe you", None),
    ],
)
def test_a_name_is_used_only_if_the_message_has_it_as_one(world, named, signed, used):
    reads(world, name=named)

    world.run(missing(message=f"One dish short. {signed}"))
    assert world.story().facts.customer_name == used


@pytest.mark.parametrize("job", [missing, words], ids=["stated", "own words"])
def test_another_request_opens_a_follow_up_and_the_refund_goes_on(world, job):
    paid = world.run(job(message=INVOICE, metadata={"ticket": 7}))
    assert (paid.outcome, world.story().facts.passed_on) == ("refunded", True)
    asked = len(world.model.calls)

    follow_up = world.drive("job.follow-up")
    entry = follow_up.escalation
    assert (follow_up.follow_up_of, follow_up.metadata, follow_up.producer) == ("job", {"ticket": 7}, "local")
    assert (entry.urgent, entry.actions) == (False, ("approve", "send", "close"))
    assert "“Could I have an invoice for my firm”" in entry.detail
    world.review(follow_up.id).send("We have sent you the invoice for order A-1002.")
    assert (world.drive(follow_up.id).outcome, world.paid(), len(world.model.calls)) == (
        "answered",
        [120],
        asked,
    )
    assert jobs(world) == ["job", "job.follow-up"]


def test_a_follow_up_does_not_wait_for_a_pending_refund_and_is_opened_once_whatever_crashes(world):
    world.configure(lease_seconds=0.001)
    world.shop.new_status = "pending"
    world.submit(missing(message=INVOICE))
    with pytest.raises(Crash), Boundaries(world).crashing(lambda passed: passed[-1] == "after submit"):
        run_job(world.runtime, "job")

    assert (world.once().end, jobs(world)) == (End.WAITING, ["job", "job.follow-up"])


def test_a_follow_up_does_not_take_over_a_producers_id(world):
    world.submit(missing("job.follow-up", "B-1"))
    world.run(missing(message=INVOICE))

    theirs, _, ours = jobs(world)
    assert (world.get(theirs).order_id, world.get(ours).follow_up_of) == ("B-1", "job")


def test_a_request_that_is_misquoted_reaches_a_person_but_neither_the_case_nor_the_reply_repeats_it(world):
    reads(world, other_requests=["close my account"])

    world.run(missing(message="One dish short."))
    assert (world.story().facts.passed_on, "account" in world.drive("job.follow-up").escalation.detail) == (
        False,
        False,
    )


def test_a_dry_run_opens_no_follow_up_and_an_erasure_leaves_no_text_in_one(world):
    world.run(missing("dry", message=INVOICE, dry_run=True))
    assert (world.story("dry").facts.passed_on, jobs(world)) == (True, ["dry"])

    world.run(missing(message=INVOICE))
    erase(world.service, belongings(world.service, "c-A-1002"), "operator")
    assert [record.id for record in world.service.jobs.all() if "invoice" in str(record.fields)] == []
    assert world.get("job.follow-up").status == "cancelled"


@pytest.mark.parametrize(("language", "answered"), [("en", True), ("ru", False)])
def test_an_approved_answer_is_given_if_there_is_one_in_the_customers_language(world, language, answered):
    world.configure({"answers.toml": ANSWERS})
    reads(world, language=language, answers=["send_back"])

    world.run(missing(message="It was spoilt. Must I send it back?"))
    facts = world.story().facts
    assert world.prompts("reader")[0]["approved_answers"] == {"send_back": "Must I send it back?"}
    assert (facts.answers, facts.passed_on) == (
        ("There is no need to send anything back.",) * answered,
        not answered,
    )
    assert ("job.follow-up" in jobs(world)) is not answered


def test_an_answer_with_no_text_is_refused_at_start_up(tmp_path):
    (tmp_path / "answers.toml").write_text('[answers.send_back]\nquestion = "Must I?"\ntext.english = "No."')

    with pytest.raises(ConfigError, match=r"answers\.toml: answers\.send_back\.text.*not a known locale"):
        Config(tmp_path).validate()


def test_a_follow_up_shows_the_order_as_the_first_job_left_it_so_that_an_approval_holds(world):
    world.submit(missing(message=INVOICE))
    world.shop.fail("refund", hold := Hold())
    with ThreadPoolExecutor() as pool:
        pool.submit(run_job, world.runtime, "job")
        assert hold.reached.wait(30)
        assert world.once("job.follow-up").end is End.WAITING
        hold.release()

    world.drive("job.follow-up")
    world.review("job.follow-up").approve(Decimal(5))
    assert (world.drive("job.follow-up").outcome, world.paid()) == ("refunded", [120, 5])


@pytest.mark.parametrize(
    ("text", "opened"), [(None, True), ("We cannot offer a refund for order A-1002.", False)]
)
def test_a_request_outlives_a_decline_unless_the_reviewer_answers_in_their_own_words(world, text, opened):
    reads(world, wants="replacement", other_requests=["Could I have an invoice"])
    assert "invoice" in world.run(missing(message=INVOICE)).escalation.detail

    world.review().decline(text)
    assert (world.drive().outcome, "job.follow-up" in jobs(world)) == ("declined", opened)


def test_a_reading_that_is_cut_short_every_time_leaves_an_urgent_case(world):
    world.model.behaviour["reader"] = lambda _: Reply([], stop_reason="max_tokens")

    entry = world.run(missing(message="It was cold.")).escalation
    assert (entry.urgent, "could not read" in entry.detail, "max_tokens" in entry.detail) == (
        True,
        True,
        True,
    )
