import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from makegood.domain.errors import ActionRefused, InvalidInput
from makegood.domain.lessons import MOST_ON, MOST_PER_JOB, lesson_for
from makegood.operations.reports.report import report
from makegood.operations.review import lessons
from makegood.sandbox.faults import Status
from makegood.sandbox.model import Mistake
from support.console import console, log_in, press
from support.orders import dinner, missing, words


def run(world, name, *mistakes, customer=None, **job):
    world.shop.add(dinner(name, customer_id=customer or f"c-{name}"))
    world.model.plan(name, *mistakes)
    return world.run(missing(name, name, **job))


def review(world, name, edit):
    draft = run(world, name).escalation.draft
    world.review(name).send(edit(draft))
    world.drive(name)


def test_the_report_counts_what_each_round_cost_and_gained(world, makegood):
    run(world, "A-1")
    world.model.fail("writer", Status(529))
    run(world, "A-2", Mistake.WRONG_AMOUNT)
    run(world, "A-3", Mistake.RUDE, Mistake.WRONG_AMOUNT)
    run(world, "A-4", Mistake.WRONG_AMOUNT, Mistake.WRONG_AMOUNT, Mistake.RUDE)
    world.configure(review_percent=100, review="messages")
    review(world, "A-5", lambda draft: draft)
    review(world, "A-6", lambda draft: f"Hello. {draft}")

    found = report(world.service, datetime.now(UTC) - timedelta(days=1))
    assert [(one.drafts, one.passed) for one in found.rounds] == [(6, 3), (3, 1), (2, 1)]
    assert sum(one.cost_usd for one in found.rounds) == world.model.billed_usd()
    assert found.rounds[2].cost_usd == sum(
        row.cost_usd for name in ("A-3", "A-4") for row in world.story(name).ledger[-2:]
    )
    assert (found.later_drafts_worse, found.later_drafts) == (1, 5)
    assert found.commonest_findings == {"amount": 4, "judge.tone": 2}
    assert (found.judge_passes_changed, found.judge_passes_reviewed) == (1, 2)
    assert re.search(r"2 +1 of 3 \(33%\) +4 of 6 \(67%\)", makegood("report")[1])


def test_a_recurring_finding_proposes_a_lesson_that_only_a_person_turns_on(world, makegood):
    for n in range(3):
        run(world, f"A-{n}", Mistake.WRONG_AMOUNT, message="My private words.")
    [proposal] = map(json.loads, makegood("lessons", "list", "--json")[1].splitlines())
    assert [proposal[key] for key in ("status", "language", "reason", "jobs")] == [
        "proposed",
        "en",
        "missing_items",
        3,
    ]
    run(world, "B-1")
    assert "lessons" not in world.prompts("writer")[-1]

    lesson_id = makegood("lessons", "on", proposal["id"], "--by", "support")[1].split(":")[0]
    world.run(words("The pad thai was missing."))
    assert (world.prompts("writer")[-1]["lessons"], world.story().lessons) == (
        [lesson_for("amount")],
        (lesson_id,),
    )
    assert [role for role in ("investigator", "judge") if "lessons" in world.prompts(role)[-1]] == []

    makegood("lessons", "withdraw", lesson_id)
    run(world, "B-2", Mistake.WRONG_AMOUNT)
    assert world.story("B-2").lessons == ()
    assert [lesson.status for lesson in lessons.every_lesson(world.service)] == ["withdrawn"]


def test_one_customer_cannot_propose_a_lesson(world):
    for n in range(3):
        run(world, f"A-{n}", Mistake.WRONG_AMOUNT, customer="the same")

    assert lessons.every_lesson(world.service) == []


def test_reviewers_edits_propose_a_lesson_without_their_text(world):
    world.configure(review_percent=100, review="messages")
    for n in range(3):
        review(world, f"A-{n}", lambda draft: f"Dear private person, {draft}")

    [proposal] = lessons.every_lesson(world.service)
    assert (proposal.source, proposal.text, len(proposal.examples)) == ("reviewers.rewritten", None, 3)
    with pytest.raises(ActionRefused, match="needs your words"):
        lessons.turn_on(world.service, proposal.id, "support")
    lessons.turn_on(world.service, proposal.id, "support", "Open with a greeting.")
    assert [(one.status, one.text) for one in lessons.every_lesson(world.service)] == [
        ("on", "Open with a greeting.")
    ]


def test_a_lesson_reaches_only_its_language_and_reason(world):
    lessons.add(world.service, "Be formal.", "support", language="zh-TW", reason="damaged")

    used = [
        bool(world.story(run(world, f"A-{n}", locale=locale, reason=reason).id).lessons)
        for n, (locale, reason) in enumerate(
            [("zh-CN", "damaged"), ("en", "damaged"), ("zh-CN", "wrong_items")]
        )
    ]
    assert used == [True, False, False]


def test_lessons_are_few(world):
    for n in range(MOST_ON):
        lessons.add(world.service, f"Be kind{'!' * n}", "support", language=None, reason=None)

    with pytest.raises(ActionRefused, match="withdraw one first"):
        lessons.add(world.service, "One more.", "support", language=None, reason=None)
    assert len(world.story(world.run(missing()).id).lessons) == MOST_PER_JOB


@pytest.mark.parametrize(
    "text", ["Mention order A-1002.", "Write to someone@example.com.", "Offer ๕ baht.", "Two\nlines", " "]
)
def test_a_lesson_holds_no_particulars(world, text):
    with pytest.raises(InvalidInput, match="general advice"):
        lessons.add(world.service, text, "support", language=None, reason=None)


def test_a_reviewer_turns_a_lesson_on_and_withdraws_it_in_the_console(world):
    for n in range(3):
        run(world, f"A-{n}", Mistake.RUDE)
    with console(world) as client:
        assert client.get("/lessons").status_code == 303
        log_in(client)
        page = client.get("/lessons")
        [proposal] = lessons.every_lesson(world.service)
        assert press(client, page, proposal.id, {"csrf": ""}).status_code == 403

        page = press(client, client.get("/lessons"), proposal.id, text="Be <b>kind</b>.")
        [lesson] = world.service.lessons.applicable("en", ["missing_items"])
        assert (lesson.by, "Be &lt;b&gt;kind" in page.text) == ("support", True)
        press(client, page, f"{lesson.id}:withdraw")
    assert world.service.lessons.applicable("en", ["missing_items"]) == []
