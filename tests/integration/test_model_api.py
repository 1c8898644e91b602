"""What a real account does on its first day: workspaces, cut replies, refusals and request ids."""

from decimal import Decimal

import pytest

from makegood.job.runner import run_job
from makegood.operations.reports.overview import overview
from makegood.sandbox.faults import Garbage, Status
from makegood.sandbox.model import Reply, calls, says
from makegood.sandbox.transcript import output_format
from support.orders import dinner, missing, words

ON_HOLD = {
    "error": {
        "type": "invalid_request_error",
        "message": "This organization cannot make calls.",
        "details": {"error_code": "organization_on_hold"},
    }
}


def thinks(world, role, tokens):
    """The role thinks for this long before each usual reply."""
    usual = world.model._reply

    def reply(seen):
        answer = usual(seen)
        if seen.role != role:
            return answer
        thought = {"type": "thinking", "thinking": "hmm " * tokens}
        return Reply([thought, *answer.content], answer.stop_reason)

    world.model._reply = reply


def rooms(world, role):
    return [asked.request["max_tokens"] for asked in world.model.requests if asked.role == role]


def test_a_key_that_spans_workspaces_works_once_one_is_named(world, monkeypatch):
    world.model.workspace = "wrkspc_1"
    world.submit(missing())
    world.once()
    assert (world.get().status, world.model.calls) == ("waiting", [])

    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    world.configure()
    assert world.drive().outcome == "refunded"


@pytest.mark.parametrize("role", ["investigator", "writer", "judge"])
def test_a_reply_cut_at_max_tokens_is_asked_for_again_with_more_room(world, role):
    thinks(world, role, 3000)

    job = world.run(words("The pad thai was missing."))
    assert (job.outcome, world.paid(), len(world.story().drafts)) == ("refunded", [120], 1)
    first, second = rooms(world, role)[-2:]
    assert first < 3000 < second == 8000
    assert job.cost_usd == world.model.billed_usd()


def test_the_second_try_gets_all_the_room_that_the_cap_leaves(world):
    thinks(world, "writer", 3000)

    job = world.run(missing(cost_cap_usd="0.08"))
    assert (job.outcome, job.reply is not None) == ("refunded", True)
    assert 3000 < rooms(world, "writer")[1] < 8000


@pytest.mark.parametrize(
    ("settings", "reason", "tries", "said"),
    [
        ({}, "token_cap", 2, "again with room for 8000"),
        ({"max_output_tokens": 600}, "token_cap", 1, "MAKEGOOD_MAX_OUTPUT_TOKENS"),
        ({"cost_cap_usd": "0.03"}, "cost_cap", 1, "the cap is $0.03"),
        ({"token_cap": 12_000}, "token_cap", 1, "12000 tokens"),
        ({"daily_budget_usd": "0.06"}, "cost_cap", 1, "today's model budget"),
    ],
    ids=["still cut", "the operator's limit", "the cost cap", "the token cap", "the daily budget"],
)
def test_a_reply_that_cannot_be_had_whole_escalates_and_names_max_tokens(
    world, settings, reason, tries, said
):
    world.configure(**settings)
    thinks(world, "writer", 20_000)

    job = world.run(missing())
    assert (job.escalation.reason, len(rooms(world, "writer"))) == (reason, tries)
    assert "cut at max_tokens" in job.escalation.detail
    assert said in job.escalation.detail
    assert job.cost_usd == world.model.billed_usd() <= Decimal(settings.get("cost_cap_usd", "0.25"))


def test_a_reply_that_stays_cut_can_end_with_the_template(world):
    world.configure(on_cap="template")
    world.model.behaviour["writer"] = lambda _: says("Dear", "max_tokens")

    assert (world.run(missing()).status, "template_used" in world.events()) == ("done", True)


def test_a_model_that_takes_no_effort_is_asked_without_it_from_then_on(world):
    world.model.without_effort.add("claude-haiku-5-5")
    world.shop.add(dinner("A-2"))

    jobs = [world.run(missing()), world.run(missing("other", "A-2"))]
    assert [job.status for job in jobs] == ["done", "done"]
    assert len(world.model.requests) == len(world.model.calls) + 1
    assert {
        (call.request["model"], call.request.get("output_config", {}).get("effort"))
        for call in world.model.calls
    } == {("claude-sonnet-5-5", "low"), ("claude-haiku-5-5", None)}


@pytest.mark.parametrize("refused", [bool, output_format], ids=["every call", "structured output"])
def test_a_400_for_the_whole_account_parks_jobs_until_it_is_mended(world, refused):
    world.configure(max_retries=0, retry_base_seconds=0.001)
    world.model.chaos = lambda asked: Status(400, body=ON_HOLD) if refused(asked.request) else None
    ids = [f"job-{n}" for n in range(4)]
    for job_id in ids:
        world.shop.add(dinner(f"O-{job_id}"))
        run_job(world.runtime, world.submit(missing(job_id, f"O-{job_id}")).id)
    world.once(ids[0])

    assert {world.get(job_id).status for job_id in ids} == {"waiting"}
    [gate] = overview(world.service).shut
    assert (gate.jobs_waiting, "makegood doctor" in gate.cause) == (4, True)

    world.model.chaos = None
    assert [world.drive(job_id).status for job_id in ids] == ["done"] * 4
    assert (world.paid(), overview(world.service).shut) == ([120] * 4, ())


def test_a_400_for_one_job_escalates_it_with_the_explanation_and_holds_nobody_up(world):
    body = {"error": {"message": "messages.0: too long"}, "request_id": "req_7"}
    world.model.fail("writer", Status(400, body=body), times=None, order_id="A-1002")
    world.shop.add(dinner("A-2"))

    job = world.run(missing())
    assert job.escalation.reason == "model_error"
    assert "messages.0: too long (request req_7)" in job.escalation.detail
    assert (job.cost_usd, overview(world.service).shut) == (0, ())
    assert world.run(missing("other", "A-2")).status == "done"


def test_a_job_that_is_refused_on_its_trial_still_opens_the_breaker_for_the_others(world):
    world.model.fail(None, Status(400, body=ON_HOLD), times=2)
    world.model.fail("writer", Status(400), times=None, order_id="A-1002")

    assert world.run(missing()).escalation.reason == "model_error"
    assert ("waiting" in world.events(), overview(world.service).shut) == (True, ())


def test_the_ledger_keeps_the_request_id_of_every_call_that_was_given_one(world):
    world.model.fail("writer", Status(529, {"request-id": "req_overloaded"}))
    world.model.fail("writer", Status(200, {"request-id": "req_unreadable"}, body=b"<html>"))
    world.model.fail("judge", Status(500, {"request-id": "no id at all"}, body=b""))

    job = world.run(missing())
    rows = world.story().ledger
    written, judged = (call.request_id for call in world.model.calls)
    assert [(row.state, row.request_id) for row in rows] == [
        ("unbilled", "req_overloaded"),
        ("estimated", "req_unreadable"),
        ("settled", written),
        ("unbilled", None),
        ("settled", judged),
    ]
    assert job.cost_usd == sum(row.cost_usd for row in rows) > world.model.billed_usd()
    shown = world.cli("jobs", "show", "job").stdout
    assert all(name in shown for name in ("req_overloaded", "req_unreadable", written, judged))


def test_a_reply_that_could_not_be_replayed_is_paid_for_and_asked_for_again(world):
    world.model.script("investigator", calls(("getOrder", {"order_id": float("nan")})))

    job = world.run(words("The pad thai was missing."))
    assert (job.outcome, job.cost_usd) == ("refunded", world.model.billed_usd())


@pytest.mark.parametrize("body", [b"[" * 100_000, b"\xff", b"[]"], ids=["deep", "not text", "a list"])
@pytest.mark.parametrize("fault", [Garbage, lambda body: Status(500, body=body)], ids=["200", "500"])
def test_no_body_breaks_a_job(world, fault, body):
    world.model.fail("writer", fault(body))

    assert world.run(missing()).status == "done"
