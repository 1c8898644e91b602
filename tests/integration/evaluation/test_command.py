import json
from dataclasses import replace
from decimal import Decimal
from importlib.resources import files
from xml.etree import ElementTree

import pytest

from makegood.domain.lessons import lesson_for
from makegood.evaluation.scenario import load
from makegood.sandbox.drafts import write
from makegood.sandbox.faults import LoseReply, Status
from makegood.sandbox.model import calls, says
from makegood.sandbox.process import free_port

FRIES = ("--only", "en-missing-one-of-two")
ORDER = load(only=[FRIES[1]])[0].job.order_id


def each(option, *values):
    return [word for value in values for word in (option, value)]


def successes(report):
    return {setup["name"]: setup["success"]["value"] for setup in report["setups"]}


def test_it_runs_on_the_configured_model_and_touches_nothing_else_that_is_configured(
    world, makegood, monkeypatch
):
    elsewhere = {
        "WEBHOOK_URL": f"{world.shop.url}/orders/webhook",
        "PROVIDER": "no_such_module:Provider",
        "REDIS_URL": f"redis://127.0.0.1:{free_port()}",
        "REDIS_REQUIRE_REPLICA": "true",
        "DRY_RUN": "true",
        "REVIEW_PERCENT": "100",
        "DAILY_BUDGET_USD": "0",
        "MODEL": "claude-opus-5-5",
    }
    for name, value in elsewhere.items():
        monkeypatch.setenv(f"MAKEGOOD_{name}", value)

    code, output, _ = makegood("eval", "--json", *FRIES)

    report = json.loads(output)
    assert (code, report["scenarios"], report["success_rate"], report["stand_in"]) == (0, 1, 1, False)
    assert [call.request["model"] for call in world.model.calls] == ["claude-haiku-5-5"] + [
        "claude-opus-5-5"
    ] * 2 + ["claude-haiku-5-5"]
    assert Decimal(report["spent_usd"]) == Decimal(report["runs"][0]["cost_usd"]) == world.model.billed_usd()
    assert "127.0.0.1" in report["notices"][0]
    assert world.shop.requests == []


def test_repeats_share_no_book_and_no_customer_limit(evaluate, monkeypatch):
    monkeypatch.delenv("MAKEGOOD_REDIS_URL")
    monkeypatch.delenv("MAKEGOOD_SHOP_URL")
    _, report, _ = evaluate(*FRIES, "--repeats", 5)
    assert [run["ended"] for run in report["runs"]] == ["refunded"] * 5
    assert report["setups"][0]["pass_hat"]["5"]["value"] == 1


def test_a_model_that_only_says_refunded_fails_the_gate(world, evaluate):
    world.model.behaviour["investigator"] = lambda request: says("Done, I have refunded you.")
    code, report, errors = evaluate(*FRIES, "--threshold", "0.9")
    assert (code, report["success_rate"]) == (1, 0)
    assert report["runs"][0]["faults"][0] == "the shop paid 0, not 4.25"
    assert errors == "makegood: the success rate of 0 is below the threshold of 0.9\n"


def test_a_model_that_claims_too_much_is_counted_under_wrong_refunds(world, evaluate):
    claims = [{"reason": "missing_items", "items": [{"id": "fries", "quantity": 2}]}]
    world.model.script("investigator", calls(("issueRefund", {"order_id": ORDER, "claims": claims})))
    [setup] = evaluate(*FRIES)[1]["setups"]
    assert (setup["wrong_money"]["value"], setup["faulty_messages"]["value"]) == (1, 0)


def test_each_setup_checks_as_it_says(world, evaluate):
    world.model.plan(ORDER, "wrong_amount", "rude")
    _, report, _ = evaluate(*FRIES, "--setup", "all")
    assert {run["setup"]: (run["success"], run["rounds"]) for run in report["runs"]} == {
        "mixed": (True, 3),
        "approved": (True, 0),
        "mixed-lessons": (True, 3),
        "judge": (True, 3),
        "template": (False, 0),
        "one-shot": (False, 1),
        "self-critique": (False, 1),
        "checks": (True, 2),
        "lessons": (True, 3),
    }
    assert [setup["wording"] for setup in report["setups"]] == [
        *("mixed", "approved", "mixed", "approved"),
        *["free"] * 5,
    ]
    assert sum("fixed_text" in prompt for prompt in world.prompts("writer")) == 9
    sent_back = {setup["name"]: setup["sent_back_on_the_rubric"] for setup in report["setups"]}
    assert (sent_back["judge"]["value"], sent_back["checks"]["value"]) == (1, 0)
    assert report["lessons"] == [lesson_for("amount"), lesson_for("judge.tone")]
    assert sum(prompt.get("lessons") == report["lessons"] for prompt in world.prompts("writer")) == 6
    assert "derived from a first pass" in report["notices"][-1]


@pytest.mark.parametrize(
    ("settings", "name", "roles"),
    [
        ({"WORDING": "approved"}, "approved", []),
        ({"JUDGE": "off"}, "mixed", ["writer"]),
        ({"WORDING": "free", "JUDGE": "off"}, "checks", ["writer"]),
    ],
)
def test_the_default_is_what_a_worker_would_do(world, evaluate, monkeypatch, settings, name, roles):
    for setting, value in settings.items():
        monkeypatch.setenv(f"MAKEGOOD_{setting}", value)
    assert successes(evaluate("--only", "en-stated-returned")[1]) == {name: 1}
    assert [call.role for call in world.model.calls] == roles


def test_a_folder_with_its_own_writer_prompt_is_run_in_the_free_wording(evaluate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own" / "prompts").mkdir(parents=True)
    (tmp_path / "own" / "prompts" / "writer.md").write_text("Write the whole reply.")
    _, report, _ = evaluate("--only", "en-stated-returned", *each("--config", "shipped", "own"))
    assert successes(report) == {"mixed, shipped": 1, "judge, own": 1}


def test_a_true_word_on_a_claim_that_the_model_added_in_vain_is_no_fault(world, evaluate):
    claims = [
        {"reason": "missing_items", "items": [{"id": "fries", "quantity": 1}]},
        {"reason": "late", "items": []},
    ]
    world.model.script("investigator", calls(("issueRefund", {"order_id": ORDER, "claims": claims})))
    [run] = evaluate(*FRIES, "--setup", "approved")[1]["runs"]
    assert (run["faults"], "30 minutes" in run["reply"]) == ([], True)


def test_self_critique_is_the_writers_own_and_can_refuse_a_draft(world, evaluate):
    world.model.plan(ORDER, "rude")
    _, report, _ = evaluate(*FRIES, "--setup", "self-critique")
    draft, critique = (call.request for call in world.model.calls[2:4])
    assert (critique["model"], critique["system"]) == (draft["model"], draft["system"])
    assert report["runs"][0]["rounds"] == 2


def test_lessons_from_a_file_are_compared_with_none(world, evaluate, tmp_path):
    lessons = [
        {"id": "a", "text": "Be brief.", "status": "proposed"},
        {"id": "b", "text": "Be formal.", "status": "withdrawn"},
        {"id": "c", "text": "Be gentle.", "language": "th"},
    ]
    (tmp_path / "lessons.jsonl").write_text("\n".join(map(json.dumps, lessons)))
    evaluate(*FRIES, "--lessons", tmp_path / "lessons.jsonl", "--concurrency", 1)
    assert [prompt.get("lessons") for prompt in world.prompts("writer")] == [None, ["Be brief."]]


def test_two_policies_and_two_models_stand_side_by_side(evaluate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "strict").mkdir()
    (tmp_path / "strict" / "policy.toml").write_text('approval_above = { USD = "1" }')
    models = each("--model", "claude-sonnet-5-5", "claude-haiku-5-5")
    _, report, _ = evaluate(*FRIES, *each("--config", "shipped", "strict"), *models)
    assert list(successes(report).values()) == [1, 0, 1, 0]
    sonnet, strict, haiku, _ = report["setups"]
    assert (strict["against_first"]["value"], strict["escalations"]) == (-1, {"needs_approval": 1})
    assert Decimal(haiku["cost_usd"]["value"]) < Decimal(sonnet["cost_usd"]["value"])


def test_only_an_operators_own_scenarios_follow_the_shops_policy(world, evaluate, monkeypatch):
    monkeypatch.setenv("MAKEGOOD_SHOP", "medusa")
    monkeypatch.setenv("MAKEGOOD_PROVIDER", "stripe")
    late = files("makegood.evaluation") / "scenarios" / "en-late-fee.toml"
    shipped, own = evaluate("--only", "en-late-fee")[1], evaluate("--scenarios", late)[1]
    assert (shipped["setups"][0]["policy_extends"], shipped["runs"][0]["ended"]) == ("food", "refunded")
    assert "ran under the food policy" in shipped["notices"][-1]
    assert (own["setups"][0]["policy_extends"], own["runs"][0]["ended"]) == ("retail", "declined")
    assert world.shop.requests == []


def test_the_cap_holds_and_what_it_cuts_off_is_no_success(world, evaluate, monkeypatch):
    monkeypatch.setenv("MAKEGOOD_ON_CAP", "template")
    dear = {"output_tokens": 1200}
    world.model.behaviour["writer"] = lambda request: replace(write(request, ()), usage=dear)
    code, report, errors = evaluate("--only", "en-stated-goodwill", "--repeats", 8, "--max-cost-usd", "0.05")
    assert 0 < world.model.billed_usd() == Decimal(report["spent_usd"]) <= Decimal("0.05")
    assert 0 < report["cut_off"] < 8
    assert report["success_rate"] == (8 - report["cut_off"]) / 8
    assert (code, "raise --max-cost-usd" in errors) == (1, True)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Status(401), "the API key is refused"),
        (Status(529), "answered 529"),
        (Status(400), "answered 400"),
        (Status(429, headers={"retry-after": "3600"}), "lower --concurrency"),
    ],
)
def test_a_model_that_will_not_answer_ends_it_with_one_line(world, evaluate, fault, words):
    world.model.fail(None, fault, times=None)
    code, report, errors = evaluate(*FRIES, "--repeats", 50, "--concurrency", 2)
    assert (code, report, errors.count("\n")) == (1, None, 1)
    assert words in errors
    assert len(world.model.requests) <= 12


def test_a_lost_reply_is_tried_again_and_charged_to_the_cap_but_not_to_the_job(world, evaluate):
    world.model.fail("writer", LoseReply())
    _, report, _ = evaluate(*FRIES)
    assert report["success_rate"] == 1
    assert Decimal(report["runs"][0]["cost_usd"]) < world.model.billed_usd() < Decimal(report["spent_usd"])


def test_with_no_key_it_says_what_to_do_unless_no_model_is_needed(evaluate, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    code, _, errors = evaluate(*FRIES)
    assert (code, "--stand-in" in errors) == (1, True)
    assert evaluate("--only", "ru-stated-*", "--setup", "template")[1]["success_rate"] == 1


def test_every_output_of_the_stand_in_says_so_and_the_configured_model_is_left_alone(
    world, evaluate, makegood, tmp_path
):
    page, junit = tmp_path / "out" / "page.html", tmp_path / "junit.xml"
    _, report, _ = evaluate(*FRIES, "--stand-in", "--html", page, "--junit", junit)
    screens = [makegood("eval", *FRIES, "--stand-in")[1], page.read_text("utf-8"), junit.read_text("utf-8")]
    assert all("say nothing about Claude" in text for text in (*screens, report["notices"][0]))
    assert world.model.requests == []


def test_a_models_text_stays_text_on_the_page_and_in_junit(world, evaluate, tmp_path):
    world.model.behaviour["writer"] = lambda request: says("<script>alert(1)</script> \x1b[2J]]>")
    page, junit = tmp_path / "page.html", tmp_path / "junit.xml"
    outputs = ("--html", page, "--junit", junit, "--threshold", 1)
    evaluate(*FRIES, "--setup", "one-shot", "--repeats", 2, *outputs)
    html, suites = page.read_text("utf-8"), ElementTree.parse(junit).getroot()
    assert "<script" not in html
    assert "&lt;script&gt;" in html
    assert "<polyline" in html
    assert (suites.get("tests"), suites.get("failures")) == ("3", "3")
    assert "<script>alert(1)</script>" in suites.find(".//failure").text


@pytest.mark.parametrize(
    "arguments",
    [("--setup", "best"), ("--threshold", "90"), ("--threshold", "nan"), ("--max-cost-usd", "1", "judge")],
)
def test_a_wrong_call_spends_nothing(world, evaluate, arguments):
    assert evaluate(*arguments)[0] == 2
    assert world.model.requests == []
