"""The shop does not stand still while a job waits, and does not always mean what it answers."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from makegood.domain.errors import ActionRefused
from makegood.domain.facts import Arrangement
from makegood.job.endings import End
from makegood.job.reconcile import reconcile
from makegood.job.runner import run_job
from makegood.sandbox.faults import Drop, Hold, Status
from makegood.sandbox.process import wait_until
from makegood.sandbox.replies import calls
from support.orders import PAD_THAI, TOM_YUM, ago, delivered, dinner, line, missing, on_its_way, single, words

LATE = {"id": "job", "order_id": "A-1002", "reason": "late"}
LOST = {"id": "job", "order_id": "A-1002", "reason": "not_delivered"}
THING = [{"id": "thing", "quantity": 1}]


@pytest.fixture(autouse=True)
def _no_model(world):
    world.configure(writer="template")


def ending(job):
    return job.escalation.reason if job.escalation else job.outcome


def after_a_first_try(world, job, fault):
    world.shop.fail("refund", fault)
    world.submit(job)
    assert world.once().end in (End.WAITING, End.RETRY)


def differences(world):
    found = reconcile(world.runtime, datetime.now(UTC) - timedelta(days=1)).differences
    return [(one.job_id, one.reason, one.detail) for one in found]


def echoing(world, order_id):
    """The shop finds the order however its id is spelt, and answers with the id as it was asked."""
    serve = world.shop._serve

    def lenient(request, incoming):
        if request.order_id.casefold().lstrip("#") != order_id.casefold():
            return serve(request, incoming)
        response = serve(type(request)(**vars(request) | {"order_id": order_id}), incoming)
        if request.route != "order":
            return response
        return type(response)(200, json.dumps(json.loads(response.body) | {"id": request.order_id}).encode())

    world.shop._serve = lenient


@pytest.mark.parametrize("dated", [{}, {"placed_at": ago(days=1)}], ids=["undated", "dated"])
def test_three_tickets_at_once_under_three_spellings_are_one_refund(world, dated):
    world.shop.add(single("K-7", "80.00", **dated))
    echoing(world, "K-7")
    ids = [world.submit(missing(f"as {name}", name, items=THING)).id for name in ("K-7", "k-7", "#K-7")]
    holds = [Hold() for _ in ids]
    for hold in holds:
        world.shop.fail("delivery", hold)
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(run_job, world.runtime, job_id) for job_id in ids]
        wait_until(lambda: all(hold.reached.is_set() for hold in holds))
        for hold in holds:
            hold.release()

    assert End.INTERRUPTED not in [run.result().end for run in runs]
    assert sorted(world.drive(job_id).outcome for job_id in ids) == ["already_refunded"] * 2 + ["refunded"]
    assert (world.paid(), differences(world)) == ([80], [])


@pytest.mark.parametrize(
    "unlike",
    [
        {"customer_id": "another"},
        {"placed_at": ago(days=2)},
        {"items": [line("thing", "30.00", 2)], "total_paid": "60.00"},
    ],
    ids=["customer", "time", "contents"],
)
@pytest.mark.parametrize("ids", [("aB3", "Ab3"), ("0042", "42")])
def test_two_orders_that_the_shop_keeps_apart_never_share_a_book(world, ids, unlike):
    first, second = ids
    world.shop.add(single(first, "30.00", customer_id="c"))
    world.shop.add(single(second, "30.00", customer_id="c") | unlike)

    assert [world.run(missing(name, name, items=THING)).outcome for name in ids] == ["refunded"] * 2
    assert (world.paid(first), world.paid(second), differences(world)) == ([30], [30], [])


def test_a_second_order_that_cannot_be_told_from_the_first_goes_to_a_person_who_can_pay(world):
    for name in ("aB3", "Ab3"):
        world.shop.add(single(name, "30.00", customer_id="c"))
    world.run(missing("first", "aB3", items=THING))

    assert ending(world.run(missing("job", "Ab3", items=THING))) == "possible_duplicate"
    world.review().approve()
    assert (world.drive().outcome, world.paid("Ab3")) == ("refunded", [30])


def calls_before_the_refund(world):
    made = [(one.route, one.order_id) for one in world.shop.requests if one.route != "delivery"]
    return made[: [route for route, _ in made].index("refund")]


def test_an_order_that_the_model_chose_is_read_again_after_its_lookalike_too(world):
    world.shop.add(single("aB3", "30.00", customer_id="another"))
    world.run(missing("first", "aB3", items=THING))
    world.configure(writer="model")
    world.shop.lists_orders = False
    world.shop.add(single("Ab3", "30.00", customer_id="c-1"))
    world.shop.requests.clear()
    claims = [{"reason": "missing_items", "items": THING}]
    world.model.script("investigator", calls(("issueRefund", {"order_id": "Ab3", "claims": claims})))

    world.run({"id": "job", "customer_id": "c-1", "message": "The thing was missing"})
    assert calls_before_the_refund(world)[-1] == ("order", "Ab3")


def test_a_lookalike_that_appears_during_the_second_read_leads_to_a_third(world):
    for name in ("Ab3", "aB3", "AB3"):
        world.shop.add(single(name, "30.00", customer_id=name))
    world.run(missing("first", "aB3", items=THING))
    world.shop.requests.clear()

    def meanwhile(request):
        if (request.route, request.order_id) == ("order", "aB3"):
            world.service.books.note_choice("AB3", Arrangement.CREDIT, "other")

    world.shop.chaos = meanwhile
    world.run(missing("job", "Ab3", items=THING))
    assert [name for _, name in calls_before_the_refund(world)] == ["Ab3", "aB3", "Ab3", "AB3", "Ab3"]


def test_reconcile_finds_an_order_that_was_paid_under_two_spellings(world):
    world.shop.add(dinner("K-7"))
    echoing(world, "K-7")
    world.run(missing("first", "K-7"))
    # As the first release left it, which kept no list of spellings.
    world.wipe(":spellings:*")
    world.run(missing("second", "k-7", items=TOM_YUM))

    [(job_id, reason, detail)] = differences(world)
    assert (job_id, reason, "also paid under the spelling K-7" in detail) == ("second", "mismatch", True)
    assert world.get("second").status == "escalated"


@pytest.mark.parametrize(
    ("job", "before", "after", "ends", "paid"),
    [
        (LOST, (dinner(status="shipped"), on_its_way(400)), (dinner(), delivered(200)), "needs_approval", []),
        (LATE, (dinner(), delivered(90)), (dinner(), delivered(40)), "refunded", [30]),
        (LATE, (dinner(), delivered(90)), (dinner(), delivered(0)), "declined", []),
        (
            missing(),
            (dinner(),),
            (dinner(items=[line("tom-yum", "120.00")], total_paid="150.00"),),
            "invalid_claim",
            [],
        ),
    ],
    ids=["it arrives", "less late", "not late", "struck off"],
)
def test_an_intent_that_was_turned_away_is_decided_again(world, job, before, after, ends, paid):
    world.shop.add(*before)
    after_a_first_try(world, job, Status(429))
    assert world.get().money_moved == "no"
    world.shop.add(*after)

    assert (ending(world.drive()), world.paid()) == (ends, paid)


def test_an_intent_that_was_turned_away_is_decided_again_under_a_new_policy(world):
    after_a_first_try(world, missing(), Status(429))
    world.configure({"policy.toml": 'reasons.missing_items.fee_percent = "25"'})

    assert (world.drive().outcome, world.paid()) == ("refunded", [90])


def test_an_unsent_intent_in_yen_is_not_paid_in_dollars(world):
    world.shop.add(single("J-1", "3000", "JPY"))
    after_a_first_try(world, missing(order_id="J-1", items=THING), Status(429))
    world.shop.add(single("J-1", "3000", "USD"))

    entry = world.drive().escalation
    assert (entry.reason, entry.currency, entry.money_moved, world.paid()) == (
        "needs_approval",
        "USD",
        "no",
        [],
    )


def test_an_intent_that_may_have_been_sent_never_goes_out_in_another_currency(world):
    world.shop.add(single("J-1", "90", "JPY"))
    after_a_first_try(world, missing(order_id="J-1", items=THING), Drop())
    world.shop.add(single("J-1", "90", "USD"))

    entry = world.drive().escalation
    assert (entry.reason, entry.amount, entry.currency, len(world.sends())) == ("unverified", 90, "JPY", 1)


@pytest.mark.parametrize(("minutes", "ends", "paid"), [(90, "refunded", [30]), (0, "unverified", [])])
def test_an_intent_that_may_have_been_sent_goes_again_unchanged_or_not_at_all(world, minutes, ends, paid):
    world.shop.add(dinner(), delivered(40))
    after_a_first_try(world, LATE, Drop())
    world.shop.add(dinner(), delivered(minutes))

    assert (ending(world.drive()), world.paid()) == (ends, paid)
    assert len({send.body for send in world.sends()}) == 1


def test_reconcile_finds_a_refund_in_the_wrong_currency(world):
    world.shop.add(single("J-1", "90", "JPY"))
    world.run(missing(order_id="J-1", items=THING))
    [refund] = world.shop.refunds("J-1")
    world.shop.add(single("J-1", "90", "JPY", refunds=[refund | {"currency": "USD"}]))

    [(_, reason, detail)] = differences(world)
    assert (reason, "90 JPY" in detail, "90.00 USD" in detail) == ("mismatch", True, True)


@pytest.mark.parametrize("status", ["succeeded", "pending"])
def test_a_refund_that_staff_voided_is_never_announced_and_a_person_can_pay(world, status):
    world.shop.add_refund("A-1002", "270.00", status=status)
    world.submit(missing("earlier"))
    world.once("earlier")
    world.shop.add(dinner())

    entry = world.run(missing()).escalation
    assert (entry.reason, entry.amount, world.story().order.left) == ("possible_duplicate", 120, 270)
    world.review().approve()
    assert (world.drive().outcome, world.paid()) == ("refunded", [120])


@pytest.mark.parametrize("status", [400, 403, 429])
def test_a_refund_that_was_paid_and_then_refused_is_found_and_confirmed(world, status):
    world.shop.fail("refund", Status(status, after=True))
    world.submit(missing())

    assert (world.once().end, world.get().money_moved) == (End.DONE, "yes")
    assert (world.paid(), len(world.sends())) == ([120], 1)


def test_a_refusal_that_cannot_be_held_against_the_order_does_not_say_that_no_money_moved(world):
    def refuse_and_go_down(request):
        if world.sends():
            return Status(400, after=True) if request.route == "refund" else Status(500)
        return None

    world.shop.chaos = refuse_and_go_down
    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved) == ("unverified", "unknown")

    world.shop.chaos = None
    world.review().retry()
    assert (world.drive().outcome, world.paid()) == ("refunded", [120])


@pytest.mark.parametrize("kept_one_before", [False, True])
def test_a_refusal_beside_a_new_refund_with_no_reference_is_for_a_person_to_name(world, kept_one_before):
    if kept_one_before:
        world.run(missing("earlier", items=TOM_YUM))
    world.shop.keeps_references = False
    world.shop.fail("refund", Status(400, after=True))

    assert world.run(missing()).escalation.money_moved == "unknown"
    world.review().paid(*world.review().candidates, "It is in the shop's log.")
    assert (world.drive().outcome, world.paid()) == ("refunded", [120] * (1 + kept_one_before))


def test_a_shop_that_ignores_keys_is_never_sent_a_refund_twice(world):
    world.configure(shop_idempotent=False, shop_timeout_seconds=1)
    world.shop.key_lifetime_seconds = 0
    after_a_first_try(world, missing(), hold := Hold(after=False))
    assert world.once().end is End.RETRY
    hold.release()
    wait_until(world.paid)

    assert (world.drive().outcome, world.paid(), len(world.sends())) == ("refunded", [120], 1)


def test_if_such_a_refund_never_shows_a_person_finds_out(world):
    world.configure(shop_idempotent=False)
    world.shop.fail("refund", Drop())

    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved, len(world.sends())) == ("unverified", "unknown", 1)


def test_a_refund_that_is_answered_as_queued_is_waited_for(world):
    world.shop.new_status = "Queued"
    world.submit(missing())
    assert (world.once().end, world.get().waiting_for) == (End.WAITING, "refund re_1 is pending")

    world.shop.set_status("A-1002", "re_1", "completed")
    assert (world.drive().outcome, len(world.sends())) == ("refunded", 1)


def test_a_refund_with_an_unknown_status_goes_to_a_person_at_once(world):
    world.shop.new_status = "limbo"
    world.submit(missing())
    world.once()

    entry = world.get().escalation
    assert (entry.reason, entry.money_moved, "'limbo'" in entry.detail) == ("unverified", "unknown", True)


@pytest.mark.parametrize("name", ["#2210", "2210", "ord_9"])
@pytest.mark.parametrize("number", ["2210", "#2210"])
def test_an_order_is_found_by_its_number_and_the_message_calls_it_that(world, name, number):
    world.shop.add(dinner("ord_9", number=number))

    job = world.run(missing(order_id=name))
    assert (world.paid("ord_9"), "2210" in job.reply, "ord_9" in job.reply) == ([120], True, False)
    assert world.run(missing("again", "ord_9")).outcome == "already_refunded"


@pytest.mark.parametrize("guest", [0, "0", "", None])
def test_guests_are_not_one_customer(world, guest):
    for n in range(5):
        world.shop.add(dinner(f"G-{n}", customer_id=guest))

    jobs = [world.run(missing(f"job-{n}", f"G-{n}", customer_id=guest or None)) for n in range(5)]
    assert [(job.outcome, job.customer_id) for job in jobs] == [("refunded", guest or None)] * 5


def test_a_guest_is_known_by_their_address(world):
    for n, email in enumerate(["guest@example.com", "Guest@Example.com"] * 2):
        world.shop.add(dinner(f"G-{n}", customer_id=None, customer={"email": email}))

    jobs = [world.run(missing(f"job-{n}", f"G-{n}", customer_id="guest@example.com")) for n in range(4)]
    assert [ending(job) for job in jobs] == ["refunded"] * 3 + ["needs_approval"]
    assert ending(world.run(missing("other", "G-0", customer_id="other@example.com"))) == "wrong_customer"


def test_the_id_that_all_guests_share_opens_no_guests_order(world):
    world.configure(writer="model")
    world.shop.add(dinner("G-77", customer_id=0))

    job = world.run(words("The pad thai was missing. Order G-77.", order_id=None, customer_id="0"))
    assert (job.outcome, world.paid(), world.story().order) == ("needs_info", [], None)


@pytest.mark.parametrize("job", [missing(), words("The pad thai was missing.")], ids=["stated", "own words"])
def test_an_order_with_an_unreadable_line_goes_to_a_person_at_once_who_can_pay(world, job):
    world.configure(writer="model")
    world.shop.add(dinner(items=[line("pad-thai", "120,00")]))
    world.submit(job)
    world.once()

    entry = world.get().escalation
    assert (entry.reason, "items[0].unit_price" in entry.detail, "investigator" in world.roles()) == (
        "unclear_record",
        True,
        False,
    )
    world.review().approve(world.story().order.left - 150)
    assert (world.drive().outcome, world.paid()) == ("refunded", [120])


def test_an_order_with_no_readable_total_goes_to_a_person_at_once_who_is_told_the_field(world):
    world.shop.add(dinner(total_paid="270 THB"))

    entry = world.run(missing()).escalation
    assert (entry.reason, "total_paid" in entry.detail, len(world.shop.requests)) == ("shop_error", True, 1)


def test_a_claim_by_hand_that_another_job_saw_first_is_no_doubt(world):
    world.submit(missing())
    world.shop.fail("order", hold := Hold())
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_job, world.runtime, "job")
        wait_until(hold.reached.is_set)
        world.shop.add_refund("A-1002", "120.00", claims=[{"reason": "damaged", "items": PAD_THAI}])
        world.run(missing("other"))
        hold.release()

    assert (running.result().end, world.get().outcome) == (End.DONE, "already_refunded")


@pytest.mark.parametrize(
    ("refund_to", "items", "method", "days"),
    [
        ("card", PAD_THAI, "card", (3, 5)),
        ("gift_card", PAD_THAI, "gift_card", None),
        ("card", PAD_THAI + TOM_YUM, None, None),
    ],
)
def test_a_message_promises_the_time_of_the_payment_that_the_refund_went_to(
    world, refund_to, items, method, days
):
    world.configure({"policy.toml": f'refund_to = ["{refund_to}", "gift_card"]'})
    parts = [{"id": kind, "method": kind, "amount": "135.00"} for kind in ("card", "gift_card")]
    world.shop.add(dinner(payments=parts))

    assert world.run(missing(items=items)).outcome == "refunded"
    assert (world.story().facts.payment_method, world.story().facts.arrives_in_days) == (method, days)
    assert json.loads(world.sends()[0].body)["payments"][0]["id"] == refund_to


def test_a_claim_that_does_not_fit_a_weighed_line_says_why_and_a_reviewer_can_pay(world):
    world.shop.add(single("W-1", "25.00", items=[line("ham", "10.00", "2.5")]))

    entry = world.run(missing(order_id="W-1", items=[{"id": "ham", "quantity": 2}])).escalation
    assert (entry.reason, "weighed" in entry.detail) == ("invalid_claim", True)
    world.review().approve(Decimal(20))
    assert (world.drive().outcome, world.paid()) == ("refunded", [20])


def test_a_reviewer_cannot_approve_a_fraction_of_a_currency_that_is_paid_in_whole_units(world):
    world.shop.add(single("H-1", "2900", "HUF"))
    world.run(missing(order_id="H-1", items=THING))

    with pytest.raises(ActionRefused, match="whole HUF"):
        world.review().approve(Decimal("965.50"))
    world.review().approve(Decimal(965))
    assert (world.drive().outcome, world.paid()) == ("refunded", [965])
