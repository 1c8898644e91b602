"""A thread under strain: strangers and forgers in it, a model that fails, and others acting at once."""

from decimal import Decimal

import pytest

from makegood.domain.facts import Arrangement
from makegood.domain.mail import Mail, Photo
from makegood.job.breakers import ORDERS
from makegood.job.runner import run_job
from makegood.operations.intake import submit
from makegood.operations.intake.cancel import cancel
from makegood.operations.records import erase, owners
from makegood.operations.review.bulk import Bulk, perform_all
from makegood.operations.review.conversation import Arranging, Asking, reopen
from makegood.sandbox.faults import Status
from makegood.sandbox.replies import says
from makegood.store.fleet.gates import Passage, Shut
from support.orders import delivered, line
from support.threads import ByMail, Talk, goods, strangers

WANTS_ANOTHER = "The kettle is broken, I want a replacement"
OTHER = "other@example.com"


@pytest.fixture
def talk(world):
    world.shop.add(goods("A-1005"), delivered(0))
    world.shop.add(strangers("A-1007"))
    return Talk(world)


@pytest.fixture
def mail(world, talk):
    return ByMail(world)


def unreadable(world):
    world.model.script("reader", says("?"), says("?"))


class TestOtherWriters:
    def test_a_later_job_cannot_name_an_order_that_is_not_the_threads_customers(self, world, talk):
        talk.say("Not happy")
        job = talk.say("The vase is broken", customer_id=None, order_id="A-1007")
        assert (job.escalation and job.escalation.reason, world.paid()) == ("wrong_customer", [])

    def test_a_second_writer_gets_nothing_of_the_firsts_name_or_words(self, world, mail):
        mail.say("The kettle is broken. Regards, Mikaela")
        before = len(world.model.requests)
        assert "another customer" in mail.say("The vase of A-1007 is broken", email=OTHER).escalation.detail
        world.review("m2").retry()
        job = world.drive("m2")
        assert (job.outcome, "Mikaela" in job.reply) == ("refunded", False)
        assert [word for word in ("Mikaela", "A-1005") if word in str(world.model.requests[before:])] == []

    def test_a_second_writers_claim_does_not_vanish_into_the_firsts_case(self, mail):
        mail.say(WANTS_ANOTHER)
        job = mail.say("The vase of A-1007 is broken", email=OTHER)
        assert (job.status, job.order_id) == ("escalated", "A-1007")
        assert (mail.say("Any news?").joined, mail.say("Well?", email=OTHER).joined) == ("m1", "m2")

    def test_a_forged_mail_that_joined_a_case_is_not_paid_when_the_case_is_retried(self, world, mail):
        mail.say("I want a replacement")
        assert mail.say("The kettle is broken", mail=Mail(vouched=False)).joined == "m1"
        world.review("m1").retry()
        assert (world.drive("m1").outcome, world.paid()) == ("needs_info", [])

    def test_a_forged_mails_photo_does_not_count(self, world, mail):
        world.configure({"policy.toml": '[reasons.damaged]\nphoto_above = { USD = "30" }'})
        mail.say(WANTS_ANOTHER)
        mail.say("Look", mail=Mail(vouched=False, photos=(Photo(name="a.jpg"),)))
        world.review("m1").retry()
        assert (world.drive("m1").outcome, world.paid()) == ("needs_info", [])


class TestUrgency:
    def test_a_message_that_could_not_be_read_makes_the_case_that_it_joins_urgent(self, world, talk):
        talk.say(WANTS_ANOTHER)
        unreadable(world)
        assert (talk.say("My son is poorly").joined, world.get("m1").escalation.urgent) == ("m1", True)

    def test_a_message_that_could_not_be_read_is_urgent_whatever_else_holds_it(self, world, mail):
        unreadable(world)
        entry = mail.say("My son is poorly", mail=Mail(vouched=False)).escalation
        assert (entry.urgent, "could not read" in entry.detail) == (True, True)

    def test_an_unknown_senders_answer_in_an_urgent_case_is_urgent(self, world, mail):
        mail.say("The kettle made me sick", email="nobody@example.com")
        Asking(world.service, "m1", "reviewer").ask("Under which address did you order?")
        world.drive("m1")
        entry = mail.say("Under my wife's", email="nobody@example.com").escalation
        assert (entry.reason, entry.urgent) == ("order_not_found", True)

    def test_a_reviewer_hears_of_a_forged_sender_who_names_anothers_order(self, mail):
        entry = mail.say("The vase of A-1007 is broken", mail=Mail(vouched=False)).escalation
        assert (entry.reason, "does not vouch" in entry.detail) == ("wrong_customer", True)

    def test_illness_does_not_wait_behind_a_batchs_job_that_has_not_begun(self, world, talk):
        job = {"id": "old", "thread": "t", "customer_id": "c-1", "message": "The kettle is broken"}
        world.service.jobs.add([submit.validate(world.service, job)], "local", batch="backlog")
        run_job(world.runtime, talk.send("It leaked and my son is injured"))
        assert (world.get("old").status, world.get("m1").status) == ("queued", "escalated")

    def test_illness_with_no_order_named_does_not_wait_for_a_shop_that_is_down(self, world, talk):
        with pytest.raises(Shut):
            world.service.gates.failed(
                ORDERS, "it is down", trip=True, first=True, trial_by=Passage.PROBE, retry_after=600
            )
        world.once(talk.send("The kettle made me sick", thread=None))
        entry = world.get("m1").escalation
        assert (entry.reason, entry.urgent, "could not be read" in entry.detail) == ("sensitive", True, True)


class TestCancelling:
    def test_a_message_that_joined_a_case_outlives_its_cancellation(self, world, talk):
        talk.say(WANTS_ANOTHER)
        talk.say("It also made me sick")
        assert cancel(world.service, "m1", "helpdesk").status == "cancelled"

        [left] = [one.id for one in world.service.jobs.all() if one.progress.follow_up_of == "m1"]
        entry = world.drive(left).escalation
        assert (entry.urgent, "m2" in entry.detail, entry.amount, world.paid()) == (True, True, None, [])

    def test_erasure_opens_no_such_case_and_leaves_no_text(self, world, talk):
        talk.say(WANTS_ANOTHER)
        talk.say("It also made me sick")
        erase.erase(world.service, owners.belongings(world.service, "c-1"), "admin")
        assert {one.id: one.request.message for one in world.service.jobs.all()} == dict.fromkeys(
            ("m1", "m2"), "[removed]"
        )

    def test_a_job_is_woken_although_the_one_between_was_cancelled(self, world, talk):
        world.configure(retry_base_seconds=1e6, retry_ceiling_seconds=1e6)
        first, second, third = (talk.send("The kettle is broken") for _ in range(3))
        cancel(world.service, second, "helpdesk")
        run_job(world.runtime, third)
        run_job(world.runtime, first)
        assert third in world.sweep()


class TestReviewers:
    def test_a_sum_of_their_own_is_not_booked_against_a_claim_that_was_declined_before(self, world, talk):
        assert talk.say("It came late").outcome == "declined"
        talk.say(WANTS_ANOTHER)
        world.review("m2").approve(Decimal(20))
        assert world.drive("m2").outcome == "refunded"
        Talk(world, thread="u").say("The kettle is broken", id="again")
        assert world.paid() == [20]

    def test_what_their_own_sum_may_have_covered_is_not_paid_again(self, world, talk):
        world.shop.add(goods("A-1005", line("kettle", "400.00"), line("mug", "10.00", 2)))
        talk.say("The kettle is broken")
        talk.say("One mug is cracked")
        world.review("m1").approve(Decimal(410))
        world.drive("m1")
        assert (talk.say("What about the cracked mug?").status, world.paid()) == ("escalated", [410])

    def test_a_case_that_a_message_has_joined_is_not_decided_unopened(self, world, talk):
        talk.say(WANTS_ANOTHER)
        talk.say("One mug is cracked too")
        bulk = Bulk(action="close", cases=[{"id": "m1", "revision": world.story("m1").revision}])
        [result] = perform_all(world.service, "reviewer", bulk).results
        assert ("written again" in (result.refused or ""), world.get("m1").status) == (True, "escalated")

    def test_their_decline_still_binds_the_thread_once_its_text_is_gone(self, world, talk):
        talk.say(WANTS_ANOTHER)
        world.review("m1").decline()
        world.drive("m1")
        erase.erase(world.service, owners.belongings(world.service, "c-1"), "admin")
        assert (talk.say("The kettle is broken").status, world.paid()) == ("escalated", [])

    def test_a_reopened_job_does_not_wait_behind_a_refund_that_waits(self, world, talk):
        talk.say("It came late")
        world.shop.fail("refund", Status(429))
        world.once(talk.send("The kettle is broken"))
        run_job(world.runtime, case := reopen(world.service, "m1", "lead", "she phoned"))
        assert (world.get("m2").status, world.get(case).status) == ("waiting", "escalated")


class TestArrangements:
    def arrange(self, world):
        Arranging(world.service, "m1", "reviewer").of(Arrangement.REPLACEMENT).arrange()

    def test_one_stops_a_refund_that_was_turned_away_and_has_yet_to_go_out(self, world, talk):
        talk.say(WANTS_ANOTHER)
        world.shop.fail("refund", Status(429))
        world.once(talk.send("The kettle is broken", thread="u"))
        self.arrange(world)
        assert (world.drive("m2").status, world.paid()) == ("escalated", [])

    def test_one_stops_a_refund_that_is_being_decided(self, world, talk):
        talk.say(WANTS_ANOTHER)

        def meanwhile(request):
            if request.route == "delivery" and world.get("m1").escalation:
                self.arrange(world)

        world.shop.chaos = meanwhile
        job = talk.say(None, thread="u", order_id="A-1005", reason="damaged", items=[{"id": "kettle"}])
        assert (job.status, world.paid()) == ("escalated", [])
