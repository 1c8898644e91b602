import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from makegood.job.endings import End
from makegood.job.runner import run_job
from makegood.sandbox.faults import Delay, Drop, Garbage, Hold, LoseReply, Status
from makegood.sandbox.process import wait_until
from support.orders import PAD_THAI, TOM_YUM, dinner, goodwill, missing, single


@pytest.fixture(autouse=True)
def _no_model(world):
    world.configure(writer="template")


def test_a_stated_reason_is_paid_under_one_key_that_is_also_the_reference(world):
    job = world.run(missing())

    [send] = world.sends()
    assert json.loads(send.body) == {
        "amount": "120.00",
        "currency": "THB",
        "reference": send.key,
        "claims": [{"reason": "missing_items", "items": PAD_THAI}],
    }
    assert (job.outcome, job.refund.amount, job.refund.status) == ("refunded", 120, "succeeded")
    assert job.refund.id == world.shop.refunds("A-1002")[0]["id"]
    assert (job.cost_usd, world.model.requests) == (0, [])


@pytest.mark.parametrize(
    ("fault", "keeps_references"),
    [(Status(500, after=True), True)]
    + [
        (fault, keeps_references)
        for fault in (LoseReply(), Garbage(), Drop(), Status(503), Status(409), Status(302))
        for keeps_references in (True, False)
    ],
    ids=repr,
)
def test_an_unknown_outcome_ends_in_one_refund(world, fault, keeps_references):
    world.shop.keeps_references = keeps_references
    world.shop.fail("refund", fault)

    assert world.run(missing()).outcome == "refunded"
    assert world.paid() == [120]
    assert len({(send.key, send.body) for send in world.sends()}) == 1
    assert world.story().order.left == 150


def test_a_reply_that_comes_too_late_ends_in_one_refund(world):
    world.configure(shop_timeout_seconds=0.5)
    world.shop.fail("refund", Delay(2))

    assert world.run(missing()).outcome == "refunded"
    assert world.paid() == [120]


def test_a_full_refund_whose_reply_is_lost_is_not_blocked_by_itself(world):
    world.shop.keeps_references = False
    world.shop.add(dinner(status="cancelled"))
    world.shop.fail("refund", LoseReply())

    assert world.run({"id": "job", "order_id": "A-1002", "reason": "cancelled"}).outcome == "refunded"
    assert world.paid() == [270]


def test_a_refund_is_found_by_reference_after_the_shop_forgot_its_keys(world):
    world.shop.fail("refund", LoseReply())
    world.submit(missing())
    assert world.once().end is End.RETRY
    world.shop.forget_keys()

    assert world.drive().outcome == "refunded"
    assert (world.paid(), len(world.sends())) == ([120], 1)


def test_nothing_is_sent_again_once_the_key_may_have_been_forgotten(world):
    world.shop.fail("refund", Drop())
    world.submit(missing())
    world.once()
    world.configure(shop_key_lifetime_seconds=0.001)

    entry = world.drive().escalation
    assert (entry.reason, entry.money_moved, entry.actions) == (
        "unverified",
        "unknown",
        ("retry", "paid", "not-paid"),
    )
    assert len(world.sends()) == 1


@pytest.mark.parametrize("fault", [Status(503), Drop()], ids=repr)
@pytest.mark.parametrize("by_hand", ["270.00", "120.00"])
def test_a_refund_by_hand_between_two_tries_stops_the_second(world, fault, by_hand):
    world.shop.fail("refund", fault)
    world.submit(missing())
    world.once()
    world.shop.add_refund("A-1002", by_hand)

    assert world.drive().escalation.reason == "unverified"
    assert world.paid() == []


def test_an_intent_that_was_never_taken_is_decided_again_when_the_order_ships(world):
    world.shop.add(dinner(status="pending"))
    world.shop.fail("refund", Status(429))
    world.submit({"id": "job", "order_id": "A-1002", "reason": "cancelled"})
    world.once()
    world.shop.add(dinner(status="delivered"))

    assert (world.drive().outcome, world.paid()) == ("declined", [])


def test_already_refunded_names_the_refund_that_covered_the_claim_or_none(world):
    first = world.run(missing("first"))
    world.run(missing("second", items=TOM_YUM))
    world.shop.add_refund("A-1002", "30.00")

    assert world.run(missing("again")).refund == first.refund
    whole = world.run({"id": "whole", "order_id": "A-1002", "reason": "not_delivered"})
    assert (whole.outcome, whole.refund, "THB" in whole.reply) == ("already_refunded", None, False)


def test_with_redis_wiped_a_held_job_still_says_that_it_paid(world):
    job = missing(message="It gave me a rash.")
    world.run(job)
    world.review().retry()
    world.drive()
    world.wipe()

    entry = world.run(job).escalation
    assert (entry.reason, entry.money_moved) == ("sensitive", "yes")


def test_an_intent_that_was_never_taken_is_decided_again_when_the_order_changes(world):
    world.shop.fail("refund", Status(429))
    world.submit(missing())
    world.once()
    world.shop.add_refund("A-1002", "120.00")

    entry = world.drive().escalation
    assert (entry.reason, entry.money_moved, world.paid()) == ("possible_duplicate", "no", [])


def test_a_final_refusal_frees_the_intent_and_the_next_try_has_a_new_key(world):
    world.shop.fail("refund", Status(422))
    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved, world.story().order.left) == ("refund_failed", "no", 270)

    world.review().retry()
    assert world.drive().outcome == "refunded"
    assert len({send.key for send in world.sends()}) == 2


def test_a_final_refusal_after_an_unknown_try_frees_nothing(world):
    world.shop.fail("refund", Status(500))
    world.shop.fail("refund", Status(422))

    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved, entry.amount) == ("unverified", "unknown", 120)
    world.submit(missing("second"))
    assert world.once("second").end is End.WAITING


def test_a_pending_refund_gets_no_message_until_it_succeeds(world):
    world.shop.new_status = "pending"
    world.submit(missing())
    assert [world.once().end for _ in range(8)] == [End.WAITING] * 8
    assert (world.get().reply, world.get().refund) == (None, None)

    world.shop.set_status("A-1002", world.shop.paid[0]["id"], "succeeded")
    assert world.drive().outcome == "refunded"
    assert len(world.sends()) == 1


def test_a_pending_refund_that_fails_is_never_announced(world):
    world.shop.new_status = "pending"
    world.submit(missing())
    world.once()
    world.shop.set_status("A-1002", world.shop.paid[0]["id"], "failed")

    job = world.drive()
    assert (job.escalation.reason, job.escalation.money_moved) == ("refund_failed", "no")
    assert (job.reply, job.refund, job.escalation.draft) == (None, None, None)


def test_a_refund_that_stays_pending_goes_to_a_person_who_can_only_look_again(world):
    world.configure(max_wait_seconds=0.05)
    world.shop.new_status = "pending"

    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved, entry.actions) == ("unverified", "unknown", ("retry",))


def test_a_200_is_not_confirmation(world):
    world.shop.shows_refunds = False

    job = world.run(missing())
    assert (job.escalation.reason, job.escalation.money_moved, job.reply) == ("unverified", "unknown", None)
    assert len(world.sends()) == 1


def test_a_refund_of_another_sum_than_was_asked_goes_to_a_person(world):
    world.shop.fail("refund", Drop())
    world.submit(missing())
    world.once()
    world.shop.add_refund("A-1002", "12.00", reference=world.sends()[0].key)

    entry = world.drive().escalation
    assert (entry.reason, entry.money_moved, entry.amount) == ("unverified", "yes", 12)
    assert "12.00" in entry.template


def test_a_reply_that_names_an_older_refund_is_not_taken_for_this_one(world):
    first = world.run(missing("first", items=TOM_YUM))
    body = {"id": first.refund.id, "amount": "120.00", "status": "succeeded"}
    world.shop.fail("refund", Status(200, body=json.dumps(body).encode()))

    assert world.run(missing()).escalation.reason == "unverified"


def test_one_item_under_two_job_ids_is_paid_once(world):
    chat, mail = world.run(missing("chat")), world.run(missing("mail", reason="wrong_items"))

    assert (mail.outcome, mail.refund, world.paid()) == ("already_refunded", chat.refund, [120])


def test_two_spellings_of_an_order_share_one_book(world):
    world.shop.keeps_references = False
    world.run(missing("first"))
    shown = dinner(refunds=[])
    world.shop.fail("order", Status(200, body=json.dumps(shown).encode()), order_id="a-1002", times=None)

    assert world.run(missing("second", "a-1002")).outcome == "already_refunded"


def test_a_second_ticket_waits_while_the_first_is_being_paid(world):
    world.shop.fail("refund", hold := Hold(after=False))
    world.submit(missing("first"))
    world.submit(missing("second"))
    with ThreadPoolExecutor() as pool:
        pool.submit(run_job, world.runtime, "first")
        wait_until(hold.reached.is_set)
        assert world.once("second").end is End.WAITING
        hold.release()

    assert world.drive("second").outcome == "already_refunded"
    assert world.paid() == [120]


def test_jobs_that_race_for_one_balance_pay_it_once(world):
    world.shop.add(single("G-1", "100.00"))
    ids = [world.submit(goodwill(f"job-{n}", "G-1", "60")).id for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run_job, [world.runtime] * 8, ids))

    jobs = [world.drive(job_id) for job_id in ids]
    assert world.paid() == [60]
    assert sorted(job.outcome or job.escalation.reason for job in jobs) == ["exceeds_balance"] * 7 + [
        "refunded"
    ]


def test_with_redis_wiped_a_job_adopts_its_own_refund(world):
    world.shop.add(single("G-1", "100.00"))
    world.shop.fail("refund", Status(422))
    world.run(goodwill("job", "G-1", "30"))
    world.review().retry()
    before = world.drive()
    world.wipe()
    world.shop.forget_keys()

    after = world.run(goodwill("job", "G-1", "30"))
    assert (after.outcome, after.refund, world.paid()) == ("refunded", before.refund, [30])


def test_json_numbers_are_exact(world):
    order = json.dumps(single("N-1", "145.05", "EUR", status="cancelled")).replace('"145.05"', "145.05")
    world.configure({"policy.toml": 'approval_above = { EUR = "200" }'})
    world.shop.add(single("N-1", "145.05", "EUR", status="cancelled"))
    world.shop.fail("order", Status(200, body=order.encode()))

    world.run({"id": "job", "order_id": "N-1", "reason": "cancelled"})
    assert json.loads(world.sends()[0].body)["amount"] == "145.05"


def test_yen_have_no_decimals(world):
    world.shop.add(single("J-1", "500.00", "JPY", status="cancelled"))

    job = world.run({"id": "job", "order_id": "J-1", "reason": "cancelled"})
    assert (
        json.loads(world.sends()[0].body)["amount"]
        == job.model_dump(mode="json")["refund"]["amount"]
        == "500"
    )
    assert "500" in job.reply
    assert "500.0" not in job.reply


@pytest.mark.parametrize("order_id", ["#W1/2?x=1", "..", "007", "คำสั่ง 1"])
def test_any_order_id_reaches_the_shop_whole(world, order_id):
    world.shop.add(dinner(order_id))

    assert world.run(missing(order_id=order_id)).refund.amount == 120
    assert world.paid(order_id) == [120]


def test_a_customers_fourth_refund_needs_approval(world):
    for n in range(4):
        world.shop.add(dinner(f"C-{n}", customer_id="regular"))
    jobs = [world.run(missing(f"job-{n}", f"C-{n}")) for n in range(4)]

    assert [job.outcome for job in jobs] == ["refunded"] * 3 + [None]
    assert (jobs[3].escalation.reason, jobs[3].escalation.amount) == ("needs_approval", 120)
    world.review("job-3").approve()
    assert world.drive("job-3").outcome == "refunded"


def test_over_the_daily_limit_a_job_waits_and_a_failed_refund_gives_its_share_back(world):
    world.configure({"policy.toml": 'daily_payout_limit = { THB = "200" }'})
    world.shop.fail("refund", Status(422))
    assert world.run(missing("refused")).escalation.reason == "refund_failed"
    assert world.run(missing("first")).outcome == "refunded"

    world.submit(missing("second", items=TOM_YUM))
    result = world.once("second")
    assert (result.end, world.paid()) == (End.WAITING, [Decimal(120)])
    assert "payout limit" in result.summary


def test_a_message_for_a_refund_made_elsewhere_pays_nothing(world):
    world.shop.add_refund("A-1002", "55.50", id="re_hand")

    job = world.run({"id": "job", "order_id": "A-1002", "refund_id": "re_hand"})
    assert (job.outcome, job.refund.id, world.sends()) == ("refunded", "re_hand", [])
    assert "55.50" in job.reply


@pytest.mark.parametrize(("status", "reason"), [(None, "unverified"), ("failed", "refund_failed")])
def test_a_refund_made_elsewhere_must_be_on_the_order_and_paid(world, status, reason):
    if status:
        world.shop.add_refund("A-1002", "55.50", id="re_hand", status=status)

    entry = world.run({"id": "job", "order_id": "A-1002", "refund_id": "re_hand"}).escalation
    assert entry.money_moved == ("no" if status else "unknown")
    assert (entry.reason, entry.actions, world.sends()) == (reason, ("retry", "send", "close"), [])


def test_a_dry_run_touches_nothing_and_gives_way_to_the_real_job(world):
    dry = world.run(missing(dry_run=True))
    assert (dry.status, dry.refund, dry.reply, world.sends()) == ("done", None, None, [])
    assert (dry.preview.outcome, dry.preview.amount) == ("refunded", 120)
    assert "120.00" in dry.preview.reply
    assert world.runtime.books.get("A-1002").entries == ()

    real = world.run(missing())
    assert (real.outcome, real.preview, world.paid()) == ("refunded", None, [120])


def test_a_dry_run_stays_out_of_the_human_queue(world):
    job = world.run(missing(order_id="nowhere", dry_run=True))

    assert (job.status, job.preview.escalation) == ("done", "order_not_found")


def test_once_a_shop_has_kept_a_reference_no_stranger_is_taken_for_our_refund(world):
    world.shop.add(dinner("B-1"))
    world.run(missing("earlier", "B-1"))

    def by_hand_meanwhile(request):
        if request.route == "refund":
            world.shop.chaos = None
            world.shop.add_refund("A-1002", "120.00")
            return Drop()
        return None

    world.shop.chaos = by_hand_meanwhile
    assert (world.run(missing()).escalation.reason, world.paid("A-1002")) == ("unverified", [])
