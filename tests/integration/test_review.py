from decimal import Decimal

import pytest

from makegood.domain.errors import ActionRefused
from makegood.operations.review.decisions import Review
from makegood.sandbox.faults import Drop, Status
from makegood.sandbox.model import Mistake, says
from support.orders import TOM_YUM, dinner, goodwill, missing, single, words

RIGHT = "Sorry! We have refunded 120.00 THB for order A-1002. It will reach you in 3-5 business days."


@pytest.fixture
def held(world):
    """A Thai job of 120 THB that needs approval."""
    world.configure({"policy.toml": 'approval_above = { THB = "50" }'})
    world.shop.add(dinner(locale="th"))
    entry = world.run(missing()).escalation
    assert (entry.money_moved, entry.reason, entry.amount) == ("no", "needs_approval", 120)
    assert entry.actions == ("approve", "retry", "decline", "close")


@pytest.fixture
def capped(world):
    """A job that has paid, and cannot afford to write."""
    entry = world.run(missing(cost_cap_usd="0.001")).escalation
    assert (entry.money_moved, entry.actions) == ("yes", ("retry", "send", "close"))


@pytest.fixture
def unknown(world):
    """A job whose one send may have paid."""
    world.configure(max_retries=0)
    world.shop.fail("refund", Drop())
    assert world.run(missing()).escalation.money_moved == "unknown"


def test_an_approval_is_recorded_and_only_a_worker_pays(world, held):
    world.review().approve()
    assert (world.get().status, world.sends()) == ("queued", [])

    job = world.drive()
    assert (job.outcome, job.escalation, world.paid()) == ("refunded", None, [120])
    assert "คืนเงิน" in job.reply
    assert [(e.by, e.detail) for e in world.story().events if e.type == "approved"] == [
        ("reviewer", "120.00 THB")
    ]


def test_another_amount_is_paid_and_the_message_no_longer_cites_the_rule(world, held):
    world.review().approve(Decimal("80"))

    assert "80.00" in world.drive().reply
    story = world.story()
    assert world.paid() == [80] == [sum(line.amount for line in story.decision.reckoning)]
    assert story.facts.rules == ("Our team reviewed the claim and set the amount.",)


@pytest.mark.parametrize("amount", ["0", "270.01", "1.005"])
def test_an_amount_that_cannot_be_paid_is_refused(world, held, amount):
    with pytest.raises(ActionRefused):
        world.review().approve(Decimal(amount))
    assert world.get().status == "escalated"


def test_an_approval_is_void_if_the_refunds_change(world, held):
    world.shop.add_refund("A-1002", "10.00")
    world.review().approve()

    entry = world.drive().escalation
    assert (entry.reason, "void" in entry.detail) == ("possible_duplicate", True)
    assert world.paid() == []
    world.review().approve()
    assert world.drive().refund.amount == 120


def test_two_approved_tickets_for_one_item_pay_once(world, held):
    world.run(missing("second"))
    for job_id in ("job", "second"):
        world.review(job_id).approve()

    assert [world.drive(job_id).outcome for job_id in ("job", "second")] == ["refunded", "already_refunded"]


def test_an_approval_never_clears_the_balance(world):
    world.shop.add(single("G-1", "100.00"))
    world.shop.add_refund("G-1", "99.00")
    assert world.run(goodwill("job", "G-1", "50")).escalation.reason == "exceeds_balance"

    for amount in (None, Decimal("1.01")):
        with pytest.raises(ActionRefused, match=r"at most 1\.00 USD"):
            world.review().approve(amount)
    world.review().approve(Decimal(1))
    assert (world.drive().outcome, world.paid()) == ("refunded", [1])


def test_an_approval_clears_a_possible_duplicate(world):
    world.shop.add_refund("A-1002", "120.00")
    assert world.run(missing()).escalation.reason == "possible_duplicate"

    world.review().approve()
    assert (world.drive().outcome, world.paid()) == ("refunded", [120])


def test_a_retry_is_no_approval(world, held):
    world.review().retry()

    assert (world.drive().escalation.reason, world.paid()) == ("needs_approval", [])


def test_two_reviewers_cannot_both_act(world, held):
    first, second = world.review(), world.review()
    first.retry()
    world.drive()

    with pytest.raises(ActionRefused, match="has changed"):
        second.approve()


def test_a_decline_is_told_in_the_customers_language_at_no_cost(world, held):
    world.review().decline()

    job = world.drive()
    assert (job.outcome, job.refund, job.cost_usd, world.sends()) == ("declined", None, 0, [])
    assert "คืนเงิน" in job.reply


def test_a_decline_is_not_sent_if_the_order_was_refunded_meanwhile(world, held):
    world.review().decline()
    world.shop.add_refund("A-1002", "270.00")
    assert world.drive().escalation.reason == "order_changed"

    world.review().retry()
    assert world.drive().outcome == "already_refunded"


def test_closing_needs_no_worker_and_sends_nothing(world, held):
    world.review().close("Phoned them.")

    job = world.get()
    assert (job.status, job.outcome, job.reply, job.refund) == ("done", "handled_elsewhere", None, None)
    with pytest.raises(ActionRefused, match="not escalated"):
        world.review()


def test_a_higher_cap_resumes_at_the_message(world, capped):
    world.review().retry(Decimal("0.25"))

    assert world.drive().outcome == "refunded"
    assert (len(world.sends()), world.roles()) == (1, ["writer", "judge"])


def test_a_retry_gives_fresh_rounds_and_remembers_the_old(world):
    world.model.plan("A-1002", *[Mistake.WRONG_AMOUNT] * 4)
    assert world.run(missing()).escalation.reason == "max_rounds"

    world.review().retry()
    assert world.drive().outcome == "refunded"
    assert len(world.prompts("writer")[-1]["earlier_drafts"]) == 4


def test_once_money_moved_nobody_can_decline_or_approve(world, capped):
    for action in ("decline", "approve"):
        with pytest.raises(ActionRefused, match="the money has moved"):
            getattr(world.review(), action)()


def test_a_reviewers_text_is_checked_like_any_other(world, capped):
    with pytest.raises(ActionRefused, match=r"210\.00"):
        world.review().send(RIGHT.replace("120", "210"))

    world.review().send(RIGHT)
    assert (world.drive().reply, world.model.requests) == (RIGHT, [])


def test_sending_against_a_finding_takes_a_recorded_reason(world, capped):
    text = f"{RIGHT} Call us on 02 555 0100."
    world.review().send(text, override="Our real number.")

    assert world.drive().reply == text
    assert next(e.detail for e in world.story().events if e.type == "sent").endswith(": Our real number.")


def test_a_reviewers_text_is_not_sent_if_the_refund_has_since_failed(world, capped):
    world.review().send(RIGHT)
    world.shop.set_status("A-1002", world.shop.paid[0]["id"], "failed")

    job = world.drive()
    assert (job.escalation.reason, job.escalation.money_moved, job.reply) == ("refund_failed", "no", None)


def test_a_reviewer_can_answer_about_an_unknown_order_but_not_claim_a_refund(world):
    world.run(missing(order_id="Z-1"))
    with pytest.raises(ActionRefused):
        world.review().send("We have refunded 120.00 THB for order Z-1.")

    world.review().send("Sorry, we cannot find order Z-1. Could you check the number?")
    assert world.drive().outcome == "answered"


def test_a_reviewer_can_pay_a_sensitive_case_a_sum_of_their_own(world):
    world.run(words("The tom yum made me sick."))
    with pytest.raises(ActionRefused, match="name one"):
        world.review().approve()

    world.review().approve(Decimal(120))
    assert (world.drive().outcome, world.paid()) == ("refunded", [120])
    assert world.run(missing("later", items=TOM_YUM)).escalation.reason == "possible_duplicate"


def test_a_sensitive_case_goes_on_by_the_policy_when_a_person_says_so(world):
    world.run(missing(items=TOM_YUM, message="I am allergic to prawns."))

    world.review().retry()
    assert (world.drive().outcome, world.paid()) == ("refunded", [120])


def test_a_sensitive_message_about_a_refund_made_elsewhere_says_that_money_moved(world):
    world.shop.add_refund("A-1002", "50.00", id="re_hand")

    entry = world.run(words("My lawyer will call.", refund_id="re_hand")).escalation
    assert (entry.reason, entry.money_moved) == ("sensitive", "yes")


def test_while_the_outcome_is_unknown_a_reviewer_can_only_look_or_vouch(world, unknown):
    for action in (
        lambda r: r.approve(),
        lambda r: r.decline(),
        lambda r: r.close(),
        lambda r: r.send(RIGHT),
    ):
        with pytest.raises(ActionRefused, match="not known"):
            action(world.review())


def test_confirmed_not_paid_pays_afresh_under_a_new_key(world, unknown):
    world.review().not_paid("Not in the provider's dashboard.")

    assert (world.drive().outcome, world.paid()) == ("refunded", [120])
    assert len({send.key for send in world.sends()}) == 2
    assert "confirmed_not_paid" in world.events()


def test_the_shop_outranks_a_reviewer_who_says_not_paid(world, unknown):
    world.shop.add_refund("A-1002", "120.00", reference=world.sends()[0].key)
    world.review().not_paid("Did not see it.")

    assert (world.drive().outcome, len(world.sends())) == ("refunded", 1)


def test_a_failed_refund_can_be_declined(world):
    world.shop.fail("refund", Status(422))
    world.run(missing())

    world.review().decline()
    assert world.drive().outcome == "declined"


def test_an_approval_can_name_the_revision_that_was_shown(world, held):
    shown = world.story().revision
    world.review().retry()
    world.drive()

    with pytest.raises(ActionRefused, match="has changed"):
        Review(world.service, "job", "reviewer", shown)


def test_a_reviewer_can_say_which_unlabelled_refund_is_the_jobs(world):
    world.shop.keeps_references = False
    world.shop.fail("refund", Status(500, after=True))
    assert world.run(missing()).escalation.money_moved == "unknown"
    with pytest.raises(ActionRefused, match=f"it could be {world.shop.paid[0]['id']}"):
        world.review().paid("re_other", "A guess.")

    world.review().paid(world.shop.paid[0]["id"], "Our key is in the provider's log.")
    assert (world.drive().outcome, len(world.sends()), world.story().order.left) == ("refunded", 1, 150)


def test_a_pending_refund_that_vanished_can_be_written_off(world):
    world.shop.new_status = "pending"
    world.submit(missing())
    world.once()
    world.shop.add(dinner())
    world.shop.new_status = "succeeded"
    assert world.drive().escalation.reason == "unverified"

    world.review().not_paid("The provider dropped it.")
    assert (world.drive().outcome, world.story().order.left) == ("refunded", 150)


def test_an_unknown_outcome_can_be_written_off_though_the_order_is_gone(world, unknown):
    world.shop.reset()
    world.review().not_paid("Nothing at the provider.")

    entry = world.drive().escalation
    assert (entry.reason, entry.money_moved) == ("order_not_found", "no")


def test_word_that_a_refund_is_pending_is_not_sent_once_it_has_succeeded(world):
    world.configure(max_rounds=1)
    world.shop.add_refund("A-1002", "120.00", id="re_old", status="pending")
    world.model.script("writer", says("?"))
    entry = world.run(words("Where is my refund?")).escalation
    world.review().send(entry.template)
    world.shop.set_status("A-1002", "re_old", "succeeded")

    assert world.drive().escalation.reason == "order_changed"


def test_an_unfinished_not_paid_does_not_bind_the_next_reviewer(world, unknown):
    world.review().not_paid("Did not see it.")
    world.shop.fail("order", Status(500), order_id="A-1002")
    assert world.drive().escalation.money_moved == "unknown"

    world.review().retry()
    assert (world.drive().outcome, len({send.key for send in world.sends()})) == ("refunded", 1)


def test_an_approval_lapses_when_the_case_comes_back_unpaid(world, held):
    world.review().approve(Decimal(270))
    world.shop.fail("order", Status(400), order_id="A-1002")
    assert world.drive().escalation.amount == 120

    world.review().retry()
    assert (world.drive().escalation.reason, world.paid()) == ("needs_approval", [])


def test_illness_is_urgent_whatever_stopped_the_job_first(world):
    world.run(missing("earlier", "nowhere"))

    entry = world.run(words("I am in hospital.", order_id="mistyped")).escalation
    assert (entry.reason, entry.urgent, world.get("earlier").escalation.urgent) == (
        "order_not_found",
        True,
        False,
    )


def test_another_jobs_refund_is_no_candidate_for_an_unknown_one(world):
    world.configure(max_retries=0)
    world.run(missing("earlier", items=TOM_YUM))
    world.shop.fail("refund", Drop())
    world.run(missing())

    assert world.review().candidates == []
