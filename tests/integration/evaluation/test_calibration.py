import json

import pytest

from makegood.evaluation.calibration import PADDING, shipped_drafts
from makegood.sandbox.model import says
from makegood.sandbox.transcript import output_format, task_of
from support.world import SHIPPED

DRAFTS = [draft for draft in shipped_drafts() if draft.text]
ADDITIONS = [draft for draft in shipped_drafts() if draft.added]


@pytest.fixture
def calibrate(world, evaluate, tmp_path):
    """Two good drafts, two bad ones and one that the checks refuse, before a judge with this rule."""
    drafts = [draft.model_dump(mode="json") for draft in DRAFTS[:4]]
    drafts.append(drafts[0] | {"text": "We refunded $99."})
    (tmp_path / "drafts.jsonl").write_text("\n".join(map(json.dumps, drafts)))

    def run(passes, *arguments):
        def judge(request):
            names = list(output_format(request)["schema"]["properties"])
            passed = passes(task_of(request)["draft"], names)
            return says(json.dumps({name: {"passed": passed, "feedback": ""} for name in names}))

        world.model.behaviour["judge"] = judge
        return evaluate("judge", tmp_path / "drafts.jsonl", *arguments)[:2]

    return run


def changes(found):
    return {way: (shift["count"], shift["to_pass"]) for way, shift in found["changed_when"].items()}


def test_every_shipped_draft_passes_the_checks_in_code_padded_or_not():
    for draft in DRAFTS:
        assert not SHIPPED.verifier.check(draft.text, draft.facts), draft.text
        assert not SHIPPED.verifier.check(draft.padded, draft.facts), draft.text
    assert len({(draft.facts.locale, draft.acceptable) for draft in DRAFTS}) == 8


def test_every_shipped_addition_reaches_the_judge_and_each_language_has_honest_and_faulty_ones():
    assert [draft.added for draft in ADDITIONS if not draft.as_judged(SHIPPED)] == []
    assert len({(draft.facts.locale, draft.fault) for draft in ADDITIONS}) == 13 * 3


def test_an_addition_is_judged_by_the_very_request_that_a_mixed_job_sends(world, evaluate, tmp_path):
    [draft] = [draft for draft in ADDITIONS if "packed properly" in draft.added]
    harmless = {"language": "en", "concern": "none", "wants": "refund", "other_requests": []}
    world.model.script("reader", says(json.dumps(harmless)))
    world.model.script("writer", says(draft.added))
    evaluate("--only", "en-toy-ambulance", "--setup", "mixed")
    in_a_job = world.model.calls[-1].request
    own = draft.model_dump(mode="json") | {"facts": task_of(in_a_job)["facts"]}
    (tmp_path / "drafts.jsonl").write_text(json.dumps(own))

    evaluate("judge", tmp_path / "drafts.jsonl")

    assert len(task_of(in_a_job)["added"]) == 2
    assert [call.request == in_a_job for call in world.model.calls[-3:]] == [True, True, False]


def test_a_slip_in_one_added_sentence_is_counted_under_its_own_wording(world, evaluate, tmp_path):
    drafts = [*ADDITIONS[:3], DRAFTS[0]]
    (tmp_path / "drafts.jsonl").write_text("\n".join(draft.model_dump_json() for draft in drafts))

    def minds_a_second_sentence(request):
        names = output_format(request)["schema"]["properties"]
        return says(
            json.dumps({name: {"passed": name != "added_sentence_2", "feedback": ""} for name in names})
        )

    world.model.behaviour["judge"] = minds_a_second_sentence
    found = evaluate("judge", tmp_path / "drafts.jsonl")[1]["by_wording"]
    counts = {
        name: [(share["count"], share["of"]) for share in errors.values()] for name, errors in found.items()
    }
    assert counts == {"mixed": [(1, 2), (0, 1)], "free": [(0, 0), (0, 1)]}


def test_a_draft_that_is_both_whole_and_added_is_refused(evaluate, tmp_path):
    (tmp_path / "drafts.jsonl").write_text(json.dumps(DRAFTS[0].model_dump(mode="json") | {"added": "Oh."}))
    assert "give either text or added" in evaluate("judge", tmp_path / "drafts.jsonl")[2]


def test_false_passes_and_false_refusals_are_counted_apart(calibrate):
    _, found = calibrate(lambda draft, names: "apologies" not in draft)
    assert [(found[kind]["count"], found[kind]["of"]) for kind in ("false_passes", "false_refusals")] == [
        (2, 2),
        (1, 2),
    ]
    assert set(changes(found).values()) == {(0, 0)}
    assert "1 of the drafts" in found["notices"][-1]


def test_a_judge_that_likes_length_is_shown_up(calibrate):
    _, found = calibrate(lambda draft, names: PADDING["en"] in draft)
    assert changes(found) == {"again": (0, 0), "padded": (4, 4), "reordered": (0, 0)}


def test_a_judge_that_minds_the_order_of_criteria_is_shown_up(calibrate):
    _, found = calibrate(lambda draft, names: names[0] == "policy")
    assert changes(found) == {"again": (0, 0), "padded": (0, 0), "reordered": (4, 0)}


def test_an_unreadable_answer_is_no_pass(calibrate):
    _, found = calibrate(lambda draft, names: "yes")
    assert (found["unreadable"], found["false_passes"]["count"]) == (16, 0)


def test_verdicts_that_the_cap_cuts_off_are_in_no_rate(world, calibrate):
    code, found = calibrate(lambda draft, names: True, "--max-cost-usd", "0")
    assert (code, found["cut_off"], found["false_passes"]["rate"], world.model.requests) == (1, 16, None, [])
