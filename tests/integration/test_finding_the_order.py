"""A message that names no order is held against the customer's own, and nobody else's."""

import pytest

from makegood.domain.mail import Mail
from makegood.operations.records import erase, owners
from makegood.sandbox.faults import Status
from support.orders import line
from support.threads import ADDRESS, PHOTO, ByMail, Talk, goods, strangers


@pytest.fixture(autouse=True)
def _orders(world):
    world.shop.add(goods("A-900", line("rug", "80.00"), days_ago=200))
    world.shop.add(goods("A-1005"))
    world.shop.add(strangers("A-1007"))


def reply_to(world, job_id):
    return world.service.jobs.get(job_id).progress.reply_to


@pytest.mark.parametrize("who", [{}, {"customer_id": None, "email": "Mika@Example.com"}])
def test_the_only_recent_order_is_taken(world, who):
    job = Talk(world, **who).say("My kettle arrived broken")
    assert (job.order_id, world.paid("A-1005")) == ("A-1005", [40])


@pytest.mark.parametrize("wording", ["mixed", "approved", "free"])
@pytest.mark.parametrize("answer", ["A-1005", "the one with the kettle"])
def test_of_several_the_customer_is_asked_which_by_date_and_items(world, wording, answer):
    world.configure(wording=wording)
    world.shop.add(goods("A-1006", line("lamp", "25.00"), placed_at=None))
    world.shop.add(goods("A-1005", placed_at="2099-03-04T10:00:00Z"))
    talk = Talk(world)

    reply = talk.say("My kettle arrived broken").reply
    assert "A-1005 (March 4, 2099): 1 × Kettle and 2 × Mug" in reply
    assert "A-1006: 1 × Lamp" in reply
    assert ("A-900" in reply, "A-1007" in reply, "investigator" in world.roles()) == (False, False, False)
    world.shop.add(goods("A-1005"))
    assert (talk.say(answer).outcome, world.paid("A-1005")) == ("refunded", [40])


def test_an_order_that_is_named_outranks_the_recent_one_and_the_threads(world):
    talk = Talk(world)
    talk.say("My kettle arrived broken")
    assert talk.say("Where is order A-900?").order_id == "A-900"


def test_a_message_about_two_orders_goes_to_a_person(world):
    entry = Talk(world).say("The kettle of A-1005 and the rug of A-900 are broken, and I am sick").escalation
    assert (entry.urgent, "several orders" in entry.detail, "illness" in entry.detail) == (True, True, True)


def test_anothers_order_and_no_order_at_all_get_the_same_answer(world):
    replies = [
        Talk(world, thread=name).say(f"The kettle in {name} is broken", id=name).reply
        for name in ("A-1007", "A-4242")
    ]
    assert replies[0] == replies[1]
    assert ("which order" in replies[0], "Vase" in str(world.model.requests), world.paid()) == (
        True,
        False,
        [],
    )


def test_a_shop_that_lists_everyones_orders_gives_none_of_them_away(world, monkeypatch):
    monkeypatch.setattr(world.shop, "_orders_of", lambda asked: [strangers("A-1007"), goods("A-1005")])
    assert Talk(world).say("My kettle arrived broken").order_id == "A-1005"


def test_a_shop_that_fails_on_the_list_still_serves_a_job_of_the_first_release(world):
    world.shop.fail("orders", Status(500), times=100)
    job = world.run({"id": "job", "customer_id": "c-1", "message": "The kettle of A-1005 is broken"})
    assert (job.outcome, "retry" in world.events()) == ("refunded", False)


class TestMail:
    def test_the_reply_is_for_the_orders_own_address(self, world):
        assert ByMail(world).say("My kettle arrived broken", email="MIKA@example.com").outcome == "refunded"
        assert reply_to(world, "m1") == ADDRESS

    @pytest.mark.parametrize(
        ("message", "changes", "detail"),
        [
            ("My kettle is broken", {"email": "nobody@example.com"}, "no order with the address"),
            ("The vase of A-1007 is broken", {}, "does not have the address"),
            ("The kettle of A-4242 is broken", {}, "has no order A-4242"),
            ("My kettle is broken", {"mail": Mail(vouched=False)}, "does not vouch"),
            ("Thanks", {"mail": Mail(vouched=True, doubt="it is too large")}, "too large"),
            ("Please find my job application", {}, "not about an order"),
        ],
    )
    def test_what_is_in_doubt_gets_a_person_and_neither_refund_nor_reply(
        self, world, message, changes, detail
    ):
        entry = ByMail(world).say(message, **changes).escalation
        assert (detail in entry.detail, entry.holding_message, world.paid()) == (True, None, [])

    def test_a_reviewer_is_told_of_a_doubtful_sender_whatever_else_holds_the_mail(self, world):
        entry = ByMail(world).say("A-900 and A-1005 made me sick", mail=Mail(vouched=False)).escalation
        assert ("does not vouch" in entry.detail, entry.urgent, entry.holding_message) == (True, True, None)

    def test_a_customer_whose_case_goes_to_a_person_is_told_so(self, world):
        assert ByMail(world).say("The kettle made me sick").escalation.holding_message
        assert reply_to(world, "m1") == ADDRESS

    @pytest.mark.parametrize(("vouched", "address"), [(True, "nobody@example.com"), (False, None)])
    def test_a_reviewer_can_answer_an_unknown_sender_only_if_they_are_vouched_for(
        self, world, vouched, address
    ):
        ByMail(world).say("My kettle is broken", email="nobody@example.com", mail=Mail(vouched=vouched))
        world.review("m1").send("Could you tell us under which address you ordered?")
        assert (world.drive("m1").status, reply_to(world, "m1")) == ("done", address)

    def test_a_reply_with_no_address_to_go_to_reaches_a_person(self, world):
        world.shop.add(goods("A-1005", customer=None))
        job = Talk(world).say("My kettle is broken", reply_by="email")
        assert ("address" in job.escalation.detail, job.escalation.draft is not None, world.paid()) == (
            True,
            True,
            [40],
        )

    @pytest.mark.parametrize("named", [ADDRESS, "c-1"])
    def test_erasure_takes_the_whole_thread_and_the_address(self, world, named):
        world.shop.add(goods("A-1006", line("lamp", "25.00")))
        talk = ByMail(world)
        talk.say("My kettle arrived broken", attachments=PHOTO)
        talk.say("A-1005")
        talk.say("Thank you", email=None)
        ByMail(world).say("The vase is broken", id="other", thread="u", email="other@example.com")

        found = owners.belongings(world.service, named)
        assert set(erase.erase(world.service, found, "admin").jobs) == {"m1", "m2", "m3"}
        ours = str([dict(record.fields) for record in world.service.jobs.many(["m1", "m2", "m3"])])
        assert [word for word in ("mika", "kettle.jpg", "arrived", "Lamp", "Thank") if word in ours] == []
        assert world.service.jobs.get("other").request.email == "other@example.com"
