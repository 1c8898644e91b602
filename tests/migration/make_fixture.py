"""Stores a job in every status and at every step, as this release does, in `format-N.json`.

    PYTHONPATH=tests python tests/migration/make_fixture.py

Run it once for each new format. A file that exists stands for data in the field, and is never rewritten.
"""

import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from unittest import mock

from makegood.operations.intake.cancel import cancel
from makegood.sandbox.faults import LoseReply, Status
from makegood.sandbox.model import Mistake
from makegood.sandbox.redis import LocalRedis
from makegood.store.fleet.gates import Pause
from makegood.store.formats import FORMAT
from support import snapshots, stored
from support.crashes import Boundaries, Crash
from support.orders import PAD_THAI, dinner, goodwill, line, missing, words
from support.world import World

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


def running(stage):
    world, order = stage.world, stage.order
    stage.killed(missing("at-screen", order()), "after acquire")
    unnamed = order()
    talk = words(
        f"The pad thai was missing. {unnamed}.", "mid-conversation", None, customer_id=f"c-{unnamed}"
    )
    stage.killed(talk, "before model", times=3)
    stage.killed(words("The pad thai was missing.", "at-decide", order()), "before intend")
    stage.killed(missing("intent-saved", order()), "after intend")
    stage.killed(missing("in-doubt-unpaid", order()), "before refund")
    stage.killed(missing("in-doubt-paid", order()), "after refund")
    stage.killed(missing("at-confirm", order()), "after merge_book")
    world.model.plan(mended := order(), Mistake.WRONG_AMOUNT)
    stage.killed(missing("between-drafts", mended), "before model", times=2)
    stage.killed(missing("draft-unjudged", order()), "before model", times=2)


def waiting(stage):
    world, order = stage.world, stage.order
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
    world.submit(missing("queued", order()))
    world.submit(missing("queued-dry-run", order(), dry_run=True))
    world.shop.add_refund(
        by_hand := order(), "120.00", id="re_hand", claims=[{"reason": "damaged", "items": PAD_THAI}]
    )
    world.submit({"id": "queued-made-elsewhere", "order_id": by_hand, "refund_id": "re_hand"})


def make(world):
    world.configure(lease_seconds=600)
    with mock.patch("socket.gethostname", return_value="worker"), mock.patch("os.getpid", return_value=1):
        assert world.runtime.name == "worker:1"
    stage = Stage(world)
    for part in (ended, escalated, running):
        part(stage)
    # From here on nothing may come due, or a sweep would queue it again.
    with mock.patch("makegood.job.endings.backoff", return_value=600):
        waiting(stage)
    queued(stage)
    orders = [order | {"refunds": world.shop.refunds(order["id"])} for order in stage.orders.values()]
    return stored.to_text(time.time_ns() // 10**6, snapshots.dump(world), orders)


def main():
    path = Path(__file__).with_name(f"format-{FORMAT}.json")
    if path.exists():
        sys.exit(f"{path.name} exists, and must stay as it is")
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalRedis(Path(folder) / "redis") as redis,
        closing(World(redis.url, Path(folder))) as world,
    ):
        path.write_text(stored.shifted(make(world), -_AGE_DAYS), "utf-8")


if __name__ == "__main__":
    main()
