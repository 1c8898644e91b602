import json
import re
import signal
import subprocess
import sys

import pytest

from makegood.sandbox.model import Mistake
from makegood.sandbox.process import free_port
from support.orders import TOM_YUM, dinner, goodwill, missing, single, words


@pytest.fixture
def file_of(world):
    def write(*rows):
        (path := world.folder / "jobs.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return path

    return write


def test_jobs_from_standard_input_are_stored_when_the_command_returns(world):
    stdin = '{"id": "job", "order_id": "007", "reason": "goodwill", "amount": 145.05, "currency": "EUR"}'

    assert world.cli("enqueue", "-", stdin=stdin).stdout == "job\tqueued\n"
    assert (str(world.story().request.amount), world.story().order_id) == ("145.05", "007")


def test_sending_a_file_again_is_safe_and_a_changed_job_is_a_conflict(makegood, file_of):
    makegood("enqueue", file_of(missing("a"), missing("b")))
    assert makegood("enqueue", file_of(missing("a"), missing("b")))[::2] == (
        0,
        "0 new, 2 submitted before.\n",
    )

    code, out, err = makegood("enqueue", file_of(missing("a", reason="damaged"), missing("c")))
    assert (code, out, "job a exists with other content" in err) == (1, "", True)
    assert makegood("enqueue", "--skip-bad", file_of(missing("a", reason="damaged"), missing("c")))[:2] == (
        0,
        "c\tqueued\n",
    )
    assert [json.loads(line)["id"] for line in makegood("jobs", "list", "--json")[1].splitlines()] == [
        "a",
        "b",
        "c",
    ]


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (missing("b", reason="lte"), "line 2: reason: must be one of late"),
        (missing("b", items=[]), "line 2: items: missing_items needs"),
        (missing("b", reason="cancelled"), "line 2: items: cancelled concerns the whole order"),
        (missing("a", reason="damaged"), "line 2: id: a is used earlier"),
    ],
)
def test_one_bad_job_stops_the_whole_file(makegood, file_of, bad, told):
    code, _, err = makegood("enqueue", file_of(missing("a"), bad))

    assert (code, told in err, "Nothing was submitted" in err) == (1, True, True)
    assert makegood("jobs", "list", "--json")[1] == ""


def test_a_reason_that_only_the_workers_policy_knows_is_accepted(world, makegood, file_of):
    world.service.jobs.announce_reasons(["changed_mind"])

    assert makegood("enqueue", file_of(missing(reason="changed_mind")))[0] == 0


def test_waiting_for_an_unknown_order_ends_in_one_line_and_a_failure(world, makegood, file_of):
    world.run(job := missing(order_id="Z-9"))

    code, _, err = makegood("enqueue", "--wait", file_of(job))
    assert (code, err.splitlines()[-1]) == (
        1,
        "makegood: job job escalated, order_not_found: the shop has no order Z-9",
    )


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["enqueue", "nowhere.json"], "nowhere.json: No such file"),
        (["jobs", "show", "nobody"], "no job has the id 'nobody'"),
        (["escalations", "approve", "nobody"], "no job has the id"),
    ],
)
def test_bad_input_gets_one_line(makegood, arguments, told):
    code, out, err = makegood(*arguments)

    assert (code, out, err.count("\n"), told in err) == (1, "", 1, True)


@pytest.mark.parametrize(
    "arguments", [["escalations", "send", "job"], ["escalations", "approve", "job", "--amount=ten"]]
)
def test_a_wrong_call_exits_with_2(makegood, arguments):
    assert makegood(*arguments)[0] == 2


@pytest.mark.parametrize("command", ["enqueue", "jobs", "escalations"])
def test_redis_down_gets_one_line_without_the_password(makegood, file_of, monkeypatch, command):
    monkeypatch.setenv("MAKEGOOD_REDIS_URL", f"redis://:hunter2@127.0.0.1:{free_port()}/0")

    code, out, err = makegood(command, file_of(missing()) if command == "enqueue" else "list")
    assert (code, out) == (1, "")
    assert re.fullmatch(r"makegood: Redis at 127\.0\.0\.1:\d+ does not answer; [^\n]*\n", err)


@pytest.mark.parametrize(
    ("variables", "told"),
    [
        ({"MAKEGOOD_REDIS_URL": ""}, "MAKEGOOD_REDIS_URL is not set"),
        ({"ANTHROPIC_API_KEY": ""}, "ANTHROPIC_API_KEY is not set"),
        ({"MAKEGOOD_MODEL": "claude-new"}, "claude-new has no price"),
    ],
)
def test_a_worker_with_bad_settings_says_so_in_one_line(world, variables, told):
    ended = world.cli("worker", **variables)

    assert (ended.returncode, ended.stdout, ended.stderr.count("\n"), told in ended.stderr) == (
        1,
        "",
        1,
        True,
    )


def test_ctrl_c_while_the_command_loads_prints_no_traceback():
    program = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, on: event == "import" and on[0] == "pydantic" and signal.raise_signal(2))
runpy.run_module("makegood")
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert (ended.returncode, ended.stderr) == (-signal.SIGINT, "")


def test_a_jobs_story_shows_its_steps_drafts_and_ledger(world, makegood):
    world.model.plan("A-1002", Mistake.WRONG_AMOUNT)
    job = world.run(words("[bold]Pad thai[/] missing \x1b[2J:pizza:"))

    out = makegood("jobs", "show", "job")[1]
    for part in (
        "missing_items: 1 × Pad Thai",
        "refund sent",
        "Draft 1: refused",
        "✗ amount:",
        "claude-haiku-5-5",
        *job.reply.splitlines(),
    ):
        assert part in out
    assert "[bold]Pad thai[/] missing \\u001b[2J:pizza:" in out

    story = json.loads(makegood("jobs", "show", "job", "--json")[1])
    assert story["refund"] == {
        "id": job.refund.id,
        "amount": "120.00",
        "currency": "THB",
        "status": "succeeded",
    }
    assert (len(story["drafts"]), len(story["ledger"]), story["events"][-1]["type"]) == (2, 5, "done")
    assert re.fullmatch(r"0\.\d+", story["cost_usd"])


def test_a_damaged_record_is_named_and_hides_no_other_job(world, makegood):
    for job_id in ("damaged", "sound"):
        world.submit(missing(job_id))
    with world.service.connection.commands() as redis:
        redis.hset(world.service.connection.key("job", "damaged"), "progress", "{")

    code, out, err = makegood("jobs", "list", "--json")
    assert (code, json.loads(out)["id"], "job damaged cannot be read" in err) == (0, "sound", True)
    assert makegood("jobs", "show", "damaged") == (1, "", err)


def test_the_queue_is_drained_from_the_command_line(world, makegood):
    for order_id in ("approve", "decline", "close"):
        world.shop.add(single(order_id, "500.00"))
        world.run(goodwill(order_id, order_id, "200"))
    for order_id in ("retry", "send"):
        world.shop.add(dinner(order_id))
        world.run(missing(order_id, order_id, cost_cap_usd="0"))

    queue = [json.loads(line) for line in makegood("escalations", "list", "--json")[1].splitlines()]
    assert [job["id"] for job in queue] == ["approve", "decline", "close", "retry", "send"]
    shown = makegood("escalations", "show", "send")[1].splitlines()
    assert (shown[0].split(), shown[1].split()[-1]) == (
        ["Money", "moved", "yes,", "120.00", "THB"],
        "(cost_cap)",
    )

    flags = {"approve": ["--amount", "150"], "retry": ["--cost-cap-usd", "0.2"], "send": ["--template"]}
    for action in (job["id"] for job in queue):
        assert makegood("escalations", action, action, "--by", "support", *flags.get(action, []))[0] == 0
    outcomes = [world.drive(job["id"]).outcome for job in queue]
    assert outcomes == ["refunded", "declined", "handled_elsewhere", "refunded", "refunded"]
    assert world.paid("approve") == [150]
    assert makegood("escalations", "list") == (0, "", "The queue is empty.\n")


def test_check_needs_no_service(makegood, file_of, monkeypatch):
    monkeypatch.delenv("MAKEGOOD_REDIS_URL")
    facts = {
        "order_id": "A-1002",
        "locale": "en",
        "outcome": "refunded",
        "amount": "12.50",
        "currency": "USD",
        "arrives_in_days": [3, 5],
    }
    text = "We refunded $12.50 for order A-1002. It arrives in 3-5 business days."

    code, out, _ = makegood(
        "check",
        file_of({"text": text, "facts": facts}, {"text": text.replace("12.50", "21.50"), "facts": facts}),
    )
    right, wrong = map(json.loads, out.splitlines())
    assert (code, right) == (1, {"passed": True, "findings": []})
    assert (wrong["passed"], wrong["findings"][0]["found"], wrong["findings"][0]["span"]) == (
        False,
        "$21.50",
        [12, 18],
    )
    assert "line 1: must be an object" in makegood("check", file_of({"text": text}))[2]


def test_an_operator_can_pause_see_why_jobs_wait_cancel_and_resume(world, makegood):
    world.run(missing("paid", items=TOM_YUM, cost_cap_usd="0"))
    makegood("pause", "--payouts", "--by", "operator")
    world.submit(missing())
    world.once()

    assert re.search(r"payouts are paused by operator, for \d+ s; 1 waiting", makegood("status")[1])
    assert "120.00 of 175000 THB" in makegood("status")[1]
    assert "money has already moved: 120.00 THB" in makegood("jobs", "cancel", "paid")[1]
    makegood("pause", "--by", "ops")
    assert makegood("resume", "--payouts")[1].endswith(". Jobs still wait: everything is paused by ops.\n")
    assert (makegood("resume")[1], world.drive().outcome) == ("Resumed.\n", "refunded")

    assert makegood("reconcile")[0] == 0
    world.shop.set_status("A-1002", world.get().refund.id, "failed")
    code, out, _ = makegood("reconcile")
    assert (code, "failed after it had succeeded" in out, world.get().status) == (1, True, "escalated")
