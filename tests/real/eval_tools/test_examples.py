"""Each example in examples/evaluation, run with the real tool. Each must show a failure as well as a pass."""

import json
import shutil

import pytest

from support.eval_tools import ROOT

pytestmark = pytest.mark.timeout(600, func_only=True)


@pytest.fixture
def scenarios(tmp_path):
    """A folder with a shipped scenario, and a twin of it that expects another sum."""
    (folder := tmp_path / "scenarios").mkdir()
    right = shutil.copy(ROOT / "makegood/evaluation/scenarios/en-late-fee.toml", folder / "right.toml")
    (folder / "wrong.toml").write_text(right.read_text().replace('paid = "3.50"', 'paid = "9.00"'))
    return folder


def test_inspect_scores_exported_scenarios(run, scenarios, tmp_path):
    code, output = run(
        "python -m makegood eval samples --scenarios scenarios > samples.jsonl\n"
        'inspect eval inspect_task.py -T samples="$PWD/samples.jsonl" -T setup=mixed --model none '
        "--display plain --log-format json"
    )

    assert code == 0, output
    (log,) = (json.loads(file.read_text()) for file in tmp_path.glob("logs/*refunds*.json"))
    assert log["status"] == "success", output
    scores = {sample["id"]: sample["scores"]["graded"] for sample in log["samples"]}
    assert {name: (score["value"], score["explanation"]) for name, score in scores.items()} == {
        "right": ("C", ""),
        "wrong": ("I", "the shop paid 3.50, not 9.00"),
    }


def test_promptfoo_compares_two_wordings(run, scenarios, tmp_path):
    with (tmp_path / "promptfooconfig.yaml").open("a") as config:
        config.write(f"  - vars: {{ scenario: {scenarios / 'wrong.toml'} }}\n")

    code, output = run("promptfoo eval --config promptfooconfig.yaml --no-cache -j 1 --output results.json")

    assert code == 100, output
    results = json.loads((tmp_path / "results.json").read_text())["results"]["results"]
    runs = [(one["response"]["metadata"], one) for one in results]
    assert sorted((ran["scenario"], ran["setup"], one["success"]) for ran, one in runs) == [
        (name, setup, name != "wrong")
        for name in ("en-late-fee", "en-stated-goodwill", "wrong")
        for setup in ("approved", "mixed")
    ]
    assert {one["error"] for one in results if not one["success"]} == {"the shop paid 3.50, not 9.00"}


def test_dspy_writes_again_until_the_checks_pass(run, chat):
    drafts = [f"We have refunded ${amount} for order A-1002." for amount in ("19.84", "12.50", "1.00")]
    chat.replies += [json.dumps({"message": draft}) for draft in drafts]

    code, output = run("python dspy_reward.py openai/scripted")

    assert (code, output.splitlines()[-1], len(chat.asked)) == (0, drafts[1], 2), output


def test_openevals_judges_the_tone_of_each_runs_message(run, chat, scenarios):
    chat.replies += [json.dumps({"reasoning": "Planned.", "score": score}) for score in (False, True)]

    code, output = run("python openevals_judge.py openai:scripted en-late-fee scenarios/wrong.toml")

    assert code == 0, output
    rows = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert [(row["success"], row["tone"]) for row in rows] == [(True, False), (False, True)]
    assert all("$3.50" in request for request in chat.asked)
