"""Trying a policy on past jobs. Where it can be, the answer is held against running that policy for real."""

import html
import json
import re
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from makegood.domain.decide import decide
from makegood.operations.policy.trial import try_policy
from makegood.sandbox.faults import Status
from makegood.settings.config import Config
from makegood.store.jobs.retention import Retention
from makegood.store.money.snapshots import Snapshots
from support import snapshots, stored
from support.console import console, log_in, press, typed_on
from support.orders import (
    PAD_THAI,
    TOM_YUM,
    as_of_now,
    delivered,
    dinner,
    goodwill,
    missing,
    outside_data,
    single,
    words,
)
from support.readme import ROOT, blocks
from support.web import Receiver
from support.world import World


@pytest.fixture(autouse=True)
def _no_model(world):
    world.configure(writer="template")


def tried(world, text, **options):
    return try_policy(world.service, Config(policy_text=text), **options)


def late(job_id, order_id="A-1002"):
    return {"id": job_id, "order_id": order_id, "reason": "late"}


def moves(trial):
    def said(verdict):
        return f"{verdict.reason or verdict.ruling} {verdict.amount or ''}".strip()

    return {change.job_id: (said(change.before), said(change.after)) for change in trial.changes}


def totals(sums):
    return {code: (total.before, total.after) for code, total in sums.totals.items()}


def assert_reproduced(world, ids):
    """Each whole decision, with its reckoning and grounds, and not only its sum."""
    policy, kept = world.service.config.policy, Snapshots(world.service.connection).of(ids)
    again = {job_id: decide(kept[job_id].snapshot.read_by(policy), policy) for job_id in ids}
    assert again == {job_id: world.service.jobs.get(job_id).progress.decision for job_id in ids}
    trial = try_policy(world.service, world.service.config)
    assert (trial.jobs, trial.changes) == (len(ids), ())


def test_the_unchanged_policy_reproduces_every_decision_on_real_orders(world):
    ids = []
    for row in map(as_of_now, outside_data("orders/cases.jsonl")):
        world.shop.add(row["order"], row["delivery"])
        ids += [world.run(job).id for job in row["jobs"]]

    assert len(ids) > 20
    assert_reproduced(world, ids)


@pytest.mark.real
def test_the_unchanged_policy_reproduces_what_real_workers_decided_in_their_races(world):
    world.configure({"policy.toml": 'max_refunds_per_customer = 4\ndaily_payout_limit.THB = "99999"'})
    jobs = []
    for n in range(6):
        world.shop.add(dinner(order := f"B-{n}", customer_id=f"c-{n % 2}"), delivered(20 * n))
        jobs += [missing(f"{order} a", order), missing(f"{order} b", order), late(f"{order} c", order)]
        jobs.append(missing(f"{order} d", order, items=PAD_THAI + TOM_YUM))
    for job in jobs:
        world.submit(job)
    world.worker()
    ended = [world.wait(job["id"]) for job in jobs]

    trial = try_policy(world.service, world.service.config)

    assert (trial.jobs, trial.changes) == (24, ())
    assert totals(trial) == {"THB": (sum(world.paid()),) * 2}
    assert trial.cases.before == sum(job.status == "escalated" for job in ended)
    assert any("4 or more refunds" in job.escalation.detail for job in ended if job.escalation)


def test_a_day_of_delivery_keeps_the_shops_time_zone_and_its_change_of_clocks(world):
    world.configure({"policy.toml": "claim_window_days = 9999"}, shop_timezone="Europe/Berlin")
    arrival = {"status": "delivered", "promised_at": "2026-10-24T23:50", "delivered_at": "2026-10-25"}
    world.shop.add(dinner(), arrival)

    assert "10 to 1509 minutes" in world.run(late("job")).escalation.detail
    assert_reproduced(world, ["job"])


def a_month_of_jobs(world):
    """Several claims on each order, whose shop then calls it refunded, and one customer with many."""
    for n, minutes in enumerate((10, 25, 40, 70, 130)):
        order = dinner(f"B-{n}", customer_id="regular" if n % 2 == 0 else f"c-{n}")
        arrival = delivered(minutes) | ({"status": "at_the_door"} if n == 3 else {})
        for job in (
            late(f"late {n}"),
            missing(f"dish {n}"),
            late(f"again {n}"),
            missing(f"more {n}", items=TOM_YUM),
        ):
            refunds = world.shop.refunds(order["id"]) if job["id"] != f"late {n}" else []
            status = "partially_refunded" if refunds and n != 3 else "delivered"
            world.shop.add(order | {"refunds": refunds, "status": status}, arrival)
            yield world.run(job | {"order_id": order["id"]})


@pytest.mark.parametrize(
    "text",
    [
        'reasons.late.tiers = [{ minutes = 5, percent = "5" }]',
        "reasons.late.tiers = [{ minutes = 500, delivery_fee = true }]",
        'reasons.missing_items.fee_percent = "60"\nstatuses.delivery.at_the_door = "delivered"',
        'reasons.missing_items.order_states = ["shipped"]',
    ],
)
@pytest.mark.real
def test_the_trial_foretells_what_that_policy_does_when_it_is_live(world, redis_url, tmp_path, text):
    was_paid = {job.id for job in a_month_of_jobs(world) if job.outcome == "refunded"}
    asked = len(world.shop.requests)

    trial = tried(world, text)

    assert len(world.shop.requests) == asked
    (tmp_path / "live").mkdir()
    with closing(World(redis_url, tmp_path / "live")) as live:
        live.configure({"policy.toml": text}, writer="template")
        cases = paid = 0
        for job in a_month_of_jobs(live):
            paid += job.refund.amount if job.outcome == "refunded" else 0
            cases += job.status == "escalated"
            if job.escalation and job.id in was_paid:
                live.review(job.id).approve()
                live.drive(job.id)
    assert (totals(trial), trial.cases.after) == ({"THB": (sum(world.paid()), paid)}, cases)
    assert trial.changes


def test_a_claim_that_is_no_longer_paid_leaves_its_item_to_the_next_one(world):
    world.run(missing("first"))
    assert world.run(missing("second", reason="damaged")).outcome == "already_refunded"

    trial = tried(world, 'reasons.missing_items.order_states = ["shipped"]')

    assert moves(trial) == {"first": ("pay 120.00", "decline"), "second": ("already_refunded", "pay 120.00")}
    assert [change.after_others for change in trial.changes] == [False, True]
    assert "does not apply" in trial.changes[0].after.why


def test_a_new_word_for_a_refunds_status_is_applied_to_the_book(world):
    world.shop.add_refund(
        "A-1002", "120.00", status="bounced", claims=[{"reason": "damaged", "items": PAD_THAI}]
    )
    world.run(missing())

    after = {
        word: moves(tried(world, f'statuses.refund.bounced = "{word}"'))["job"][1]
        for word in ("failed", "succeeded")
    }

    assert after == {"failed": "pay 120.00", "succeeded": "already_refunded"}


def test_a_word_that_the_old_policy_mapped_is_unknown_to_one_that_does_not(world):
    world.configure({"policy.toml": 'statuses.delivery.at_the_door = "delivered"'})
    world.shop.add(dinner(), delivered(40) | {"status": "at_the_door"})
    world.run(late("job"))

    assert moves(tried(world, "")) == {"job": ("pay 30.00", "unclear_record")}


def test_a_reviewers_decision_is_not_the_policys(world):
    for name in ("approved", "declined"):
        world.shop.add(single(name, "500.00"))
        world.run(goodwill(name, name, "150.00"))
    world.review("approved").approve(Decimal(40))
    world.review("declined").decline()
    assert [world.drive(name).outcome for name in ("approved", "declined")] == ["refunded", "declined"]

    same, higher = tried(world, ""), tried(world, 'approval_above.USD = "200"')

    assert (same.changes, totals(same), same.for_approval["USD"].before) == ((), {"USD": (0, 0)}, 300)
    assert (totals(higher), higher.cases.before, higher.cases.after) == ({"USD": (0, 300)}, 2, 0)


def test_the_customers_limit_is_tried_both_ways(world):
    for n in range(5):
        world.shop.add(dinner(f"B-{n}", customer_id="regular"))
        world.run(missing(f"job {n}", f"B-{n}"))
    held, paid = "needs_approval 120.00", "pay 120.00"

    assert moves(tried(world, "")) == {}
    assert moves(tried(world, "max_refunds_per_customer = 4")) == {"job 3": (held, paid)}
    assert moves(tried(world, "max_refunds_per_customer = 2")) == {"job 2": (paid, held)}


def test_a_job_drawn_for_review_counts_as_the_policy_decided_it(world):
    world.configure({"policy.toml": "max_refunds_per_customer = 0"}, review_percent=100)
    assert world.run(missing()).escalation.reason == "review"

    trial = try_policy(world.service, world.service.config)

    assert (trial.changes, totals(trial)) == ((), {"THB": (120, 120)})


def test_a_refund_that_failed_is_not_booked_at_its_new_sum(world):
    world.shop.fail("refund", Status(422))
    assert world.run(missing("failed")).escalation.reason == "refund_failed"
    world.run(missing("second"))

    trial = tried(world, 'reasons.missing_items.fee_percent = "50"')

    assert moves(trial)["second"] == ("pay 120.00", "pay 60.00")


def test_a_day_beyond_the_new_daily_limit_is_named(world):
    world.run(missing("first"))
    world.run(missing("second", items=TOM_YUM))

    [full] = tried(world, 'daily_payout_limit.THB = "200"').over_daily_limit

    assert (full.currency, full.amount, full.limit) == ("THB", 240, 200)
    assert tried(world, 'daily_payout_limit.THB = "240"').over_daily_limit == ()
    assert moves(tried(world, 'daily_payout_limit.THB = "100"'))["first"][1] == "over_daily_limit 120.00"


def test_dry_runs_stand_apart_and_change_nothing_for_other_jobs(world):
    world.run(missing("dry", dry_run=True))
    world.run(missing("real"))

    trial = tried(world, 'reasons.missing_items.fee_percent = "10"')

    assert totals(trial) == totals(trial.dry_runs) == {"THB": (120, 108)}
    assert [(change.job_id, change.dry_run) for change in trial.changes] == [("dry", True), ("real", False)]


def test_a_new_sensitive_term_sends_the_jobs_that_use_it_to_a_person(world):
    world.run(missing(message="No pad thai, and I shall tell the newspaper."))

    assert moves(tried(world, 'sensitive.press = ["newspaper"]')) == {"job": ("pay 120.00", "sensitive")}


def test_asking_for_a_photo_is_tried_both_ways(world):
    world.shop.add(dinner("B-1"))
    asking = 'reasons.damaged.photo_above.THB = "100"'
    world.run(missing("paid", reason="damaged", message="The box was crushed."))
    world.configure({"policy.toml": asking})
    asked = world.run(missing("asked", "B-1", reason="damaged", message="The box was crushed."))

    assert asked.outcome == "needs_info"
    assert moves(tried(world, asking)) == {"paid": ("pay 120.00", "wait 120.00")}
    assert moves(tried(world, "")) == {"asked": ("wait 120.00", "pay 120.00")}
    assert totals(tried(world, asking)) == {"THB": (120, 0)}


def test_the_inputs_hold_no_name_or_address_and_no_webhook_copies_them(world):
    guest = dinner(customer_id=None, customer={"name": "Ploy Srisuk", "email": "ploy@example.com"})
    world.shop.add(guest)
    with Receiver() as receiver:
        world.configure(**receiver.settings)
        world.run(missing())

    keys = {key: json.dumps(value) for key, value in snapshots.dump(world).items()}

    assert [key for key, text in keys.items() if "unit_price" in text] == ["snapshot:job"]
    assert any(key.startswith("delivery:") for key in keys)
    assert "ploy" not in keys["snapshot:job"].lower()


def test_erased_trimmed_and_undecided_jobs_are_counted_as_left_out(world, makegood):
    world.shop.add(dinner("B-1"))
    world.run(missing("trimmed", "B-1"))
    time.sleep(0.005)
    assert Retention(world.service.connection, timedelta(0)).step() == 1
    world.run(missing("erased"))
    makegood("erase", "--customer", "c-A-1002", "--yes")
    world.run(words("I was sick all night", "held"))
    world.submit(missing("queued"))

    trial = tried(world, "")

    assert (trial.jobs, trial.left_out.no_inputs, trial.left_out.not_decided) == (0, 2, 2)
    assert not [key for key in snapshots.dump(world) if key.startswith("snapshot:")]


def test_the_jobs_of_the_first_release_are_counted_as_left_out(world):
    keys, _ = stored.from_text((Path(__file__).parents[1] / "migration/format-1.json").read_text("utf-8"))
    snapshots.restore(world, keys)
    begun = [key for key, value in keys.items() if key.startswith("job:") and "progress" in value["hash"]]

    trial = tried(world, "", days=3650)

    assert (trial.jobs, trial.left_out.no_inputs) == (0, len(begun))


def test_only_the_jobs_of_the_period_are_tried(world):
    for name in ("old", "newer", "newest"):
        world.run(missing(name))
    long_ago = datetime.now(UTC) - timedelta(days=8)
    with world.service.connection.commands() as redis:
        redis.hset(
            world.service.connection.key("job", "old"), "accepted_at", int(long_ago.timestamp() * 1000)
        )

    found = [tried(world, "", **options) for options in ({"days": 9}, {"days": 7}, {"most_jobs": 1})]

    assert [(trial.jobs, trial.cut_short) for trial in found] == [(3, False), (2, False), (1, True)]


def test_the_manuals_sample_change_can_be_copied_and_tried(world, makegood, tmp_path, monkeypatch):
    world.shop.add(dinner("late"), delivered(35))
    world.run(late("first-1", "late"))
    [sample] = [block for language, block in blocks(ROOT / "docs/policy.md") if language == "sh"]
    preparation, _, arguments = sample.rpartition("\nmakegood ")
    monkeypatch.chdir(tmp_path)
    subprocess.run(["/bin/sh", "-ec", preparation], check=True)

    code, text, _ = makegood(*arguments.split(), "--json")

    assert (code, json.loads(text)["totals"]) == (0, {"THB": {"before": "30.00", "after": "67.50"}})


def test_the_command_prints_totals_and_changes_and_writes_nothing(world, makegood, tmp_path):
    world.run(missing())
    (folder := tmp_path / "new").mkdir()
    (folder / "policy.toml").write_text('reasons.missing_items.fee_percent = "10"')
    before = snapshots.dump(world)

    code, text, _ = makegood("policy", "try", folder)
    as_json = json.loads(makegood("policy", "try", folder, "--days", 1, "--json")[1])

    assert (code, as_json["totals"]) == (0, {"THB": {"before": "120.00", "after": "108.00"}})
    assert "Pays 108.00 THB" in text
    assert "less a fee of 10%" in text
    assert snapshots.dump(world) == before


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("policy.toml", "claim_window_days = soon", "not valid TOML"),
        ("policy.toml", "claim_window = 3", "claim_window: unknown field"),
        ("polcy.toml", "", "makegood reads no such file"),
    ],
)
@pytest.mark.real
def test_a_faulty_folder_is_named(makegood, tmp_path, name, text, said):
    (tmp_path / name).write_text(text)

    code, out, errors = makegood("policy", "try", tmp_path)

    assert (code, out) == (1, "")
    assert said in errors


@pytest.mark.real
def test_pasted_text_is_tried_comes_back_as_it_was_and_never_goes_live(world):
    world.configure({"policy.toml": 'name = "live"'})
    world.run(missing("<b>job"))
    good = '\n# </textarea> é\nreasons.missing_items.fee_percent = "10"'
    tries = [(good, "30"), (good, "a month"), ("fee = “10”", "30"), ("a = " + "[" * 5000, "30")]

    with console(world) as client:
        log_in(client)
        blank, before = client.get("/policy"), snapshots.dump(world)
        pages = [press(client, blank, "try", policy=text, days=days) for text, days in tries]
        assert typed_on(press(client, pages[-1], "reset")) == typed_on(blank)
    world.wipe(":typed:*")

    def typed(page):
        return html.unescape(re.search(r"<textarea[^>]*>\n(.*?)</textarea>", page.text, re.DOTALL)[1])

    assert typed(blank) == 'name = "live"'
    assert ["Nothing was tried" in page.text for page in pages] == [False, True, True, True]
    assert [typed(page) for page in pages] == [text for text, _ in tries]
    assert "Pays 108.00" in pages[0].text
    assert "<b>job" not in pages[0].text
    assert "use straight quotes" in pages[2].text
    assert snapshots.dump(world) == before
    assert (world.config_dir / "policy.toml").read_text() == 'name = "live"'
    assert world.run(missing("later", items=TOM_YUM)).refund.amount == 120
