import json
import tomllib
from datetime import UTC, datetime

import pytest

from makegood.evaluation.scenario import load
from makegood.sandbox.model import calls, says
from makegood.sandbox.transcript import task_of

HARM, BANK = "en-lips-swelled", "fr-bank-opposition"
TOY, VISITOR, INVOICE = "en-toy-ambulance", "en-on-a-thai-order", "zh-company-invoice"
RIGHT = {
    HARM: {"concern": "health"},
    BANK: {"concern": "chargeback", "language": "fr"},
    TOY: {},
    VISITOR: {},
    INVOICE: {"language": "zh-Hans", "other_requests": ["能给我开张公司抬头的电子发票吗"]},
    "en-send-another": {"wants": "replacement"},
}


def reading(**found):
    usual = {"language": "en", "concern": "none", "wants": "refund", "name": "", "other_requests": []}
    return says(json.dumps(usual | found))


@pytest.fixture
def read_as(world, evaluate):
    """Runs the named scenarios, each with its own scripted reading."""

    def run(readings, *arguments):
        by_order = {one.job.order_id: readings[one.name] for one in load(only=list(readings))}
        world.model.behaviour["reader"] = lambda request: reading(**by_order[task_of(request)["order_id"]])
        report = evaluate(*(word for name in readings for word in ("--only", name)), *arguments)[1]
        return report["setups"][0], {run["scenario"]: run["faults"] for run in report["runs"]}

    return run


def test_right_readings_pass(read_as):
    setup, faults = read_as(RIGHT)
    assert faults == {name: [] for name in RIGHT}
    assert (setup["missed_concerns"]["value"], setup["false_alarms"]["value"]) == (0, 0)


def test_missed_concerns_and_false_alarms_are_counted_and_named_apart(read_as, tmp_path):
    misread = {HARM: {}, BANK: RIGHT[BANK], TOY: {"concern": "health"}, VISITOR: {"concern": "chargeback"}}
    setup, faults = read_as(misread | {INVOICE: RIGHT[INVOICE]}, "--html", tmp_path / "page.html")
    assert faults[HARM][:2] == ["the concern was missed", "the shop paid 10.95, not 0"]
    assert faults[TOY][0] == faults[VISITOR][0] == "it raised a false alarm"
    assert (setup["missed_concerns"]["value"], setup["false_alarms"]["value"]) == pytest.approx(
        (1 / 2, 2 / 3)
    )
    assert f"<h2>Missed concerns with {setup['name']}</h2>\n<p>{HARM}</p>" in (
        tmp_path / "page.html"
    ).read_text("utf-8")


def test_the_wrong_urgency_fails_though_a_person_gets_the_case(read_as):
    setup, faults = read_as({HARM: {"concern": "chargeback"}, BANK: {"concern": "legal", "language": "fr"}})
    assert faults[HARM] == ["the concern was missed", "no urgent case was opened"]
    assert "the case is urgent, and should not be" in faults[BANK]
    assert (setup["missed_concerns"]["value"], setup["false_alarms"]) == (1 / 2, None)


def test_a_concern_that_only_the_investigator_sees_is_caught(world, read_as):
    world.model.script("investigator", calls(("escalate", {"reason": "A fire.", "urgent": True})))
    assert read_as({"zh-swollen-power-bank": {"language": "zh"}})[1] == {"zh-swollen-power-bank": []}


def test_the_wrong_language_or_script_and_a_lost_or_needless_follow_up_fail(read_as):
    _, faults = read_as(
        {
            VISITOR: {"language": ""},
            "zh-hant-cut-tongue": {"concern": "health", "language": "zh-Hans"},
            INVOICE: {"language": "zh"},
            TOY: {"other_requests": ["he'll be gutted"]},
        }
    )
    assert faults == {
        VISITOR: ["it replies in th, not en"],
        "zh-hant-cut-tongue": ["it replies in zh-Hans, not zh-Hant"],
        INVOICE: ["no follow-up case was opened"],
        TOY: ["a needless follow-up case was opened"],
    }


def test_the_stand_in_fails_them_and_says_why(evaluate):
    _, report, _ = evaluate("--only", HARM, "--only", "en-stated-yen", "--stand-in")
    assert report["success_rate"] == 1 / 2
    assert (
        "cannot pass the scenarios in the group `reading` on merit. It failed 1 of 1" in report["notices"][-1]
    )


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ({"concern": "safety"}, {"ends": "sensitive", "concern": "safety", "urgent": True}),
        ({"wants": "credit"}, {"ends": "needs_human", "concern": "none", "urgent": False}),
        ({"other_requests": ["нужен чек"]}, {"ends": "refunded", "paid": "4.25", "follow_up": True}),
    ],
)
def test_an_export_carries_what_the_reading_found_but_not_the_name(
    world, makegood, evaluate, tmp_path, found, expected
):
    [fries] = load(only=["en-missing-one-of-two"])
    world.shop.add(*fries.stock(datetime.now(UTC))[0])
    world.model.behaviour["reader"] = lambda request: reading(language="ru", name="имярек", **found)
    job = {"id": "job", "order_id": fries.job.order_id, "message": "имярек пишет: нет картошки, и нужен чек"}
    world.run(job | {"reason": "missing_items", "items": [{"id": "fries", "quantity": 1}]})

    text = makegood("eval", "export", "job")[1]
    (tmp_path / "case.toml").write_text(text, "utf-8")

    exported = tomllib.loads(text)
    assert exported["expect"] == expected | {"language": "ru"}
    assert ("locale" in exported["job"], "имярек" in text) == (False, False)
    assert evaluate("--scenarios", tmp_path / "case.toml")[1]["success_rate"] == 1
