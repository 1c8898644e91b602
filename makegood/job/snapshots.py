"""Keeps what a decision saw, for `makegood policy try`."""

from makegood.domain.decisions import Decision, Situation
from makegood.domain.snapshots import Snapshot
from makegood.job.context import Context
from makegood.store.money.snapshots import stage_snapshot


def keep_snapshot(
    ctx: Context, situation: Situation, decision: Decision, *, limited: bool, lacks_photo: bool
) -> None:
    """It goes to Redis with the job's next write. `limited` says whether the customer's limit applies."""
    if situation.approval:
        # That is a reviewer's decision. The policy's own stays on record.
        return
    worker = ctx.worker
    snapshot = Snapshot.of(
        situation,
        decision,
        worker.config.policy,
        zone=worker.settings.shop_timezone,
        refunds_are_the_shops=not worker.payments.separate,
        limited=limited,
        lacks_photo=lacks_photo,
    )
    stage_snapshot(ctx.job.lease, snapshot, situation.book.customer_of(situation.order))
