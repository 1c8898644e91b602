"""Orders in the shapes that real shops have, from a job to the shop's own list of what it paid."""

from decimal import Decimal

import pytest

from support.orders import PAD_THAI, TOM_YUM, ago, as_of_now, dinner, missing, outside_data

HIGH_LIMITS = 'approval_above = { USD = "9999", EUR = "9999", IDR = "999999" }'


def test_each_real_order_is_paid_its_right_sum_or_goes_to_a_person(world):
    world.configure({"policy.toml": HIGH_LIMITS}, writer="template")
    rows, wrong = outside_data("orders/cases.jsonl"), {}

    for row in map(as_of_now, rows):
        world.shop.add(row["order"], row["delivery"])
        jobs = [world.run(job) for job in row["jobs"]]
        paid = sum(world.paid(row["order"]["id"]))
        right_sum = row["pays"] is not None and paid == Decimal(row["pays"])
        reasons = {job.escalation and job.escalation.reason for job in jobs}
        to_a_person = not paid and reasons <= {"unclear_record", "needs_approval"}
        if not ((right_sum and reasons == {None}) or (row["person"] and to_a_person)):
            wrong[row["name"]] = (paid, [job.escalation or job.outcome for job in jobs])

    assert rows
    assert wrong == {}


def test_a_new_item_beside_a_refunded_one_is_paid_and_the_message_says_both(world):
    world.configure(writer="template")
    world.shop.add(dinner())
    world.run(missing("first"))

    job = world.run(missing("second", items=PAD_THAI + TOM_YUM))

    assert world.paid() == [120, 120]
    assert world.shop.paid[-1]["claims"] == [{"reason": "missing_items", "items": TOM_YUM}]
    assert "Part of what you reported was already refunded earlier." in job.reply


@pytest.mark.parametrize("locale", ["en", "ru", "th", "zh"])
def test_each_language_can_say_that_a_part_was_refunded_before(world, locale):
    world.configure(writer="template")
    world.shop.add(dinner(locale=locale))

    first = world.run(missing("first"))
    second = world.run(missing("second", items=PAD_THAI + TOM_YUM))

    assert (first.outcome, second.outcome) == ("refunded", "refunded")
    assert len(second.reply) > len(first.reply)


def test_the_message_for_one_lost_parcel_does_not_say_that_the_order_never_came(world):
    world.configure(writer="template")
    parcels = [{"items": PAD_THAI, "status": "delivered"}, {"items": TOM_YUM, "status": "failed"}]
    world.shop.add(dinner(status="shipped"), {"status": "in_transit", "parcels": parcels})

    job = world.run({"id": "job", "order_id": "A-1002", "reason": "not_delivered"})
    again = world.run({"id": "again", "order_id": "A-1002", "reason": "not_delivered"})

    assert (world.paid(), again.outcome) == ([120], "already_refunded")
    assert "part of your order was missing" in job.reply


def test_a_writer_may_give_a_delay_in_its_full_days(world):
    world.configure({"policy.toml": 'extends = "retail"'}, writer="template")
    arrival = {"status": "delivered", "promised_at": ago(days=5, hours=7), "delivered_at": ago(days=1)}
    world.shop.add(dinner(), arrival)
    world.run({"id": "job", "order_id": "A-1002", "reason": "late"})
    facts = world.service.jobs.get("job").progress.facts

    def faults(delay):
        text = f"Sorry that order A-1002 was {delay} late. We refunded ฿30.00. Allow 5-10 business days."
        return [finding.check for finding in world.service.config.verifier.check(text, facts)]

    assert (faults("4 days"), faults("6 days")) == ([], ["duration"])


def test_a_reviewer_pays_their_own_sum_on_an_order_that_does_not_add_up(world):
    world.configure(writer="template")
    world.shop.add(dinner(total_paid="150.00"))

    case = world.run(missing()).escalation
    assert (case.reason, case.amount, world.sends()) == ("unclear_record", None, [])
    world.review().approve(Decimal(60))

    assert (world.drive().outcome, world.paid()) == ("refunded", [60])
