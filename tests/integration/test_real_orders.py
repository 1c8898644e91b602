"""Orders in the shapes that real shops have, from a job to the shop's own list of what it paid."""

import json
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from support.orders import outside_data

WRITTEN_AT = datetime(2026, 12, 25, 12, tzinfo=UTC)
HIGH_LIMITS = 'approval_above = { USD = "9999", EUR = "9999", IDR = "999999" }'


def as_of_now(row):
    """Times move by as much as has passed since the row was written, and dates by the whole days of it."""
    now = datetime.now(UTC)

    def moved(found):
        written = datetime.fromisoformat(found[0])
        if "T" in found[0]:
            return (written + (now - WRITTEN_AT)).isoformat()
        return (written.date() + timedelta(days=(now.date() - WRITTEN_AT.date()).days)).isoformat()

    def by_days(found):
        return moved(re.match(r"[\d-]+", found[0])) + found[0][10:]

    # A time beside a date must stay on its day.
    has_dates = re.search(r'"\d{4}-\d\d-\d\d"', text := json.dumps(row))
    return json.loads(re.sub(r"\d{4}-\d\d-\d\d(T[\d:]+Z?)?", by_days if has_dates else moved, text))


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
