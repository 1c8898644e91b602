import json
from decimal import Decimal
from importlib.resources import files

import pytest

import makegood as library
from makegood.evaluation import scenario

LATE = (files("makegood.evaluation") / "scenarios/en-late-fee.toml").read_text("utf-8")


@pytest.fixture
def run_scenario(evaluate):
    return library.run_scenario


def test_a_shipped_scenario_is_run_and_graded_and_nothing_is_printed(run_scenario, world, capsys):
    run = run_scenario("en-late-fee", setup="approved")

    assert (run.success, run.ended, run.paid, "$3.50" in run.reply) == (
        True,
        "refunded",
        Decimal("3.5"),
        True,
    )
    assert (run.cost_usd, capsys.readouterr().out) == (world.model.billed_usd(), "")
    assert (world.paid(), list(world.service.jobs.all())) == ([], [])


def test_a_file_that_expects_another_sum_fails_with_the_reason(run_scenario, tmp_path):
    (path := tmp_path / "mine.toml").write_text(LATE.replace('paid = "3.50"', 'paid = "9.00"'))

    run = run_scenario(path, setup="approved")

    assert (run.scenario, run.success, run.faults) == ("mine", False, ("the shop paid 3.50, not 9.00",))


def test_the_cap_holds_for_one_call(run_scenario, world):
    assert (run_scenario("en-late-fee", max_cost_usd=0).ended, world.model.calls) == ("cut_off", [])


@pytest.mark.parametrize(
    ("given", "options", "told"),
    [
        ("no-such-name", {}, "scenario: give"),
        (None, {}, "scenario: give"),
        ({"job": {}}, {}, "expect: required"),
        ("en-late-fee", {"setup": "lessons"}, "setup: must be one of"),
        ("en-late-fee", {"max_cost_usd": -1}, "max_cost_usd"),
    ],
)
def test_bad_input_is_refused(given, options, told):
    with pytest.raises(library.InvalidInput, match=told):
        library.run_scenario(given, **options)


def test_every_sample_has_a_chat_its_right_answers_and_the_whole_scenario(makegood, run_scenario):
    samples = {one["name"]: one for one in map(json.loads, makegood("eval", "samples")[1].splitlines())}

    assert samples.keys() == scenario.shipped().keys()
    for name, sample in samples.items():
        assert [message["role"] for message in sample["input"]] == ["system", "user"]
        assert json.loads(sample["input"][1]["content"]).keys() == {"request", "orders"}
        assert scenario.is_shipped(scenario.read_scenario(name, sample["scenario"]))
    assert samples["en-late-fee"]["ideal"] == ["refunded, pay 3.50 USD"]
    assert samples["en-window-closed"]["ideal"] == ["declined, pay nothing"]
    answers = {answer for sample in samples.values() for answer in sample["ideal"]}
    assert not [one for one in answers for other in answers - {one} if other.startswith(one)]
    assert run_scenario(samples["en-stated-yen"]["scenario"], setup="template").success
    assert json.loads(makegood("eval", "samples", "--items", "--only=en-late-fee")[1]) == {
        "item": samples["en-late-fee"]
    }
