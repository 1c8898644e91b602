"""Stores a job in every status and at every step, and every other kind of key, in `format-N.json`.

    PYTHONPATH=tests .venv/bin/python tests/migration/make_fixture.py

The file of a released format stands for data in the field, and is never rewritten.
"""

import sys
import tempfile
import time
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path
from unittest import mock

from makegood.domain.roles import Role
from makegood.operations.intake import submit
from makegood.operations.intake.cancel import cancel
from makegood.operations.records.erase import erase
from makegood.operations.records.owners import belongings
from makegood.operations.reports.counting import count_next
from makegood.operations.review import assignments, lessons
from makegood.operations.review.decisions import Review
from makegood.operations.review.reviewers import Reviewers
from makegood.sandbox.faults import LoseReply, Status
from makegood.sandbox.model import Mistake
from makegood.sandbox.process import wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.store.fleet.gates import Pause
from makegood.store.fleet.workers import Limits
from makegood.store.formats import FORMAT
from makegood.store.jobs.retention import Retention
from makegood.store.review.typed import TypedStore, scope_of_case
from makegood.web.console.forms import Kept
from support import snapshots, stored
from support.console import PASSWORD, add_reviewer
from support.crashes import Boundaries, Crash
from support.mail.messages import send_all, written
from support.mail.stand_ins import Inbox, SmtpServer
from support.orders import PAD_THAI, TOM_YUM, dinner, goodwill, line, missing, words
from support.world import World

# Raise this when a release has stored a newer format.
_RELEASED_FORMAT = 2
# Dated well in the past, so that moving its times forward is put to the test from the first day.
_AGE_DAYS = 1000


class Stage:
    """Each job has an order of its own. Orders bear no dates, which a saved conversation would pin."""

    def __init__(self, world):
        self.world = world
        self.orders = {}
        self._boundaries = Boundaries(world)

    def order(self, **changes):
        order = dinner(f"F-{101 + len(self.orders)}", **changes)
        self.orders[order["id"]] = order
        self.world.shop.add(order)
        return order["id"]

    def dear_order(self):
        return self.order(items=[line("pad-thai", "4000.00")], total_paid="4030.00")

    def once(self, job):
        self.world.submit(job)
        self.world.once(job["id"])

    def killed(self, job, boundary, times=1):
        self.world.submit(job)
        fatal = self._boundaries.crashing(lambda passed: passed.count(boundary) == times)
        with suppress(Crash), fatal:
            self.world.once(job["id"])
        assert self.world.get(job["id"]).status == "running", job


def stripped(stage):
    world, order = stage.world, stage.order
    world.run(words("The pad thai was missing.", "trimmed", order()))
    wait_until(Retention(world.service.connection, timedelta(0)).step, what="a job to be trimmed")
    world.run(words("The pad thai was missing.", "erased", forgotten := order()))
    erase(world.service, belongings(world.service, f"c-{forgotten}"), "operator")


def ended(stage):
    world, order = stage.world, stage.order
    world.run(missing("done", paid := order(locale="th"), metadata={"ticket": 81}))
    world.run(words("The pad thai was missing.", "done-duplicate", paid))
    world.run(words("Not happy.", "done-needs-info", order()))
    world.run(missing("done-dry-run", order(), dry_run=True))
    world.submit(missing("cancelled", order()))
    cancel(world.service, "cancelled", "operator")


def escalated(stage):
    world, order = stage.world, stage.order
    world.run(missing("needs-approval", stage.dear_order()))
    world.run(words("The pad thai was missing, and I got sick.", "sensitive", order()))
    world.run(missing("cost-cap", order(), cost_cap_usd="0.001"))

    world.shop.add_refund(by_hand := order(), "100.00")
    world.run(missing("possible-duplicate", by_hand))
    world.shop.add_refund(by_hand := order(), "269.00")
    world.run(goodwill("exceeds-balance", by_hand, "50", "THB"))
    world.model.plan(stubborn := order(), Mistake.WRONG_AMOUNT, Mistake.RUDE, Mistake.WRONG_ARRIVAL)
    world.run(missing("max-rounds", stubborn))
    world.shop.fail("refund", Status(422), order_id=(refused := order()))
    world.run(missing("refund-failed", refused))
    for fault in (Status(500), Status(422)):
        world.shop.fail("refund", fault)
    world.run(missing("unverified", order()))

    world.run(missing("approved", stage.dear_order()))
    world.review("approved").approve()
    world.run(missing("declined", stage.dear_order()))
    world.review("declined").decline()


def reviewed(stage):
    """The agent's first approval counts against their limit on the order, so the second goes to a lead."""
    world, service = stage.world, stage.world.service
    reviewers = Reviewers(service)
    for name in ("lead", "agent"):
        add_reviewer(world, name)
    reviewers.set_role("agent", Role(limits={"THB": 5000}))
    with mock.patch("secrets.token_urlsafe", return_value="a-session"):
        reviewers.log_in("lead", PASSWORD, "127.0.0.1")

    feast = stage.order(items=[line("pad-thai", "4000.00"), line("tom-yum", "4000.00")], total_paid="8030.00")
    for job in (missing("approved-by-agent", feast), missing("referred", feast, items=TOM_YUM)):
        world.run(job)
        Review(service, job["id"], "agent").approve()
        world.drive(job["id"])

    world.run(missing("taken", stage.dear_order()))
    assignments.take(service, "taken", "lead")
    typed = Kept(texts={"note.text": "Asked the kitchen"})
    TypedStore(service.connection).put(scope_of_case("taken"), "lead", typed.model_dump_json())
    service.queue.pass_over("lead", "needs-approval", 3600)
    lessons.add(service, "Be brief.", "lead", language=None, reason=None)
    world.runtime.alerts.find(["team"], timedelta(days=1))


def mailed(stage):
    """Sara's mail has been answered, and the reply to Tom's waits in the outbox."""
    world, inbox = stage.world, Inbox()
    inbox.read_into(world)
    for name in ("sara", "tom"):
        send_all(world)
        address = f"{name}@customer.example"
        text = f"The pad thai was missing from my order {stage.order(customer={'email': address})}."
        inbox.mails.append(written(text, sender=address, Message_ID=f"<{name}@customer.example>"))
        inbox.read_into(world)
        *_, newest = world.service.jobs.all()
        assert world.drive(newest.id).outcome == "refunded"


def running(stage):
    world, order = stage.world, stage.order
    stage.killed(missing("at-screen", order()), "after acquire")
    unnamed = order()
    talk = words(
        f"The pad thai was missing. {unnamed}.", "mid-conversation", None, customer_id=f"c-{unnamed}"
    )
    # With no list of the customer's orders, the investigator has to ask for this one.
    with mock.patch.object(world.shop, "lists_orders", False):
        stage.killed(talk, "before model", times=3)
    stage.killed(words("The pad thai was missing.", "at-decide", order()), "before intend")
    stage.killed(missing("intent-saved", order()), "after intend")
    stage.killed(missing("in-doubt-unpaid", order()), "before refund")
    stage.killed(missing("in-doubt-paid", order()), "after refund")
    stage.killed(missing("at-confirm", order()), "after merge_book")
    world.model.plan(mended := order(), Mistake.WRONG_AMOUNT)
    stage.killed(missing("between-drafts", mended), "before model", times=2)
    stage.killed(missing("draft-unjudged", order()), "before model", times=2)
    stage.killed(missing("orphaned", order()), "after acquire")


def waiting(stage):
    world, order = stage.world, stage.order
    stage.killed(words("The pad thai was missing.", "thread-first", order(), thread="t"), "after acquire")
    stage.once(words("The tom yum was missing too.", "thread-second", None, thread="t"))
    world.shop.fail("refund", LoseReply())
    stage.once(missing("cancelling", order()))
    cancel(world.service, "cancelling", "operator")
    world.shop.new_status = "pending"
    stage.once(missing("refund-pending", order()))
    world.shop.new_status = "succeeded"
    world.shop.fail("order", Status(503))
    stage.once(missing("retrying", order()))
    world.model.fail("judge", Status(429, {"retry-after": "600"}))
    stage.once(missing("parked-at-breaker", order()))
    world.service.gates.pause(Pause.PAYOUTS, "payouts are paused")
    stage.once(missing("parked-at-pause", order()))


def queued(stage):
    world, order = stage.world, stage.order
    with world.service.connection.commands() as redis:
        # Its lease runs out now, ahead of the others.
        redis.zadd(world.service.connection.key("status", "running"), {"orphaned": 0})
    assert "orphaned" in world.sweep()
    world.submit(missing("queued", order()))
    world.submit(missing("queued-dry-run", order(), dry_run=True))
    world.shop.add_refund(
        by_hand := order(), "120.00", id="re_hand", claims=[{"reason": "damaged", "items": PAD_THAI}]
    )
    world.submit({"id": "queued-made-elsewhere", "order_id": by_hand, "refund_id": "re_hand"})


def in_line(stage):
    """Nobody has taken a wake-up, so the live lane is full."""
    service = stage.world.service
    for producer, count, batch in (("flood", 3, None), ("few", 1, None), ("importer", 2, "recall")):
        jobs = [missing(f"{producer}-{number + 1}", stage.order()) for number in range(count)]
        submit.submit_all(service, submit.validate_all(service, jobs), producer, batch)


def housekeeping(stage):
    world, runtime = stage.world, stage.world.runtime
    limits = Limits(cost_cap_usd=runtime.settings.cost_cap_usd, daily_payout_limit={})
    runtime.fleet.report_in(runtime.name, 0, limits, webhooks=True, lease_seconds=600)
    world.submit(missing("announced", stage.order()))
    cancel(world.service, "announced", "operator")
    runtime.jobs.announce_reasons(runtime.config.policy.reasons)
    [delivery] = runtime.outbox.take(1, 600)
    runtime.outbox.failed(delivery, "receiver answered 500", None)
    count_next(runtime.connection)


def make(world, smtp):
    world.configure(lease_seconds=600, **smtp.settings)
    with mock.patch("socket.gethostname", return_value="worker"), mock.patch("os.getpid", return_value=1):
        assert world.runtime.name == "worker:1"
    stage = Stage(world)
    for part in (stripped, ended, escalated, reviewed, mailed, running):
        part(stage)
    # From here on nothing may come due, or a sweep would queue it again.
    with mock.patch("makegood.job.endings.backoff", return_value=600):
        waiting(stage)
    for part in (queued, in_line, housekeeping):
        part(stage)
    orders = [order | {"refunds": world.shop.refunds(order["id"])} for order in stage.orders.values()]
    return stored.to_text(time.time_ns() // 10**6, snapshots.dump(world), orders)


def main():
    path = Path(__file__).with_name(f"format-{FORMAT}.json")
    if FORMAT <= _RELEASED_FORMAT:
        sys.exit(f"{path.name} is of a released format, and must stay as it is")
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalRedis(Path(folder) / "redis") as redis,
        closing(World(redis.url, Path(folder))) as world,
        SmtpServer() as smtp,
    ):
        path.write_text(stored.shifted(make(world, smtp), -_AGE_DAYS), "utf-8")


if __name__ == "__main__":
    main()
