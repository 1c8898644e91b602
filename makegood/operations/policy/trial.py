"""What another policy would have done with past jobs. It asks neither shop nor model, and writes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from itertools import islice, takewhile
from typing import Generic, TypeVar

from pydantic import AwareDatetime

from makegood.domain.base import Frozen
from makegood.domain.decisions import Ruling
from makegood.domain.money import Amount, exact
from makegood.domain.policy import Policy
from makegood.domain.snapshots import Verdict
from makegood.operations.policy.replay import Replay, Replayed
from makegood.operations.service import Service
from makegood.settings.config import Config
from makegood.store.jobs.audit import Trail
from makegood.store.jobs.records import Record
from makegood.store.money.snapshots import Snapshots

DAYS = 30
MOST_DAYS = 3650
_PAGE = 500

T = TypeVar("T")


class Compared(Frozen, Generic[T]):
    before: T
    after: T


class Sums(Frozen):
    """`totals` is what the policy pays with no person. `for_approval` is what it proposes in the `cases`."""

    jobs: int
    totals: dict[str, Compared[Amount]]
    cases: Compared[int]
    for_approval: dict[str, Compared[Amount]]


class Change(Frozen):
    job_id: str
    order_id: str
    decided_at: AwareDatetime
    currency: str
    dry_run: bool
    before: Verdict
    after: Verdict
    # An earlier job on its order, or of its customer, changed too, and this one was decided in that light.
    after_others: bool


class FullDay(Frozen):
    """The new policy pays `amount` on this day, so some refunds would have waited for the next."""

    day: date
    currency: str
    amount: Amount
    limit: Amount


class LeftOut(Frozen):
    """`no_inputs`: stored by an earlier release, erased or trimmed. `not_decided`: no policy ruled on it."""

    no_inputs: int
    not_decided: int


class Trial(Sums):
    """Its own sums are of real jobs. Dry runs paid nothing, and stand apart."""

    days: int
    policy: str
    extends: str
    # How many of the jobs each earlier policy decided.
    decided_by: dict[str, int]
    dry_runs: Sums
    left_out: LeftOut
    # The period holds more jobs than were looked at.
    cut_short: bool
    over_daily_limit: tuple[FullDay, ...]
    changes: tuple[Change, ...]


class _Adder:
    def __init__(self) -> None:
        self._jobs = 0
        self._cases = Counter[str]()
        self._currencies: set[str] = set()
        self._sums: defaultdict[tuple[Ruling, str, str], Decimal] = defaultdict(Decimal)

    def add(self, job: Replayed) -> None:
        self._jobs += 1
        self._currencies.add(currency := job.situation.order.currency)
        for side, verdict in (("before", job.before), ("after", job.after)):
            self._cases[side] += verdict.ruling is Ruling.ESCALATE
            self._sums[verdict.ruling, currency, side] += verdict.amount or 0

    def sums(self) -> Sums:
        def by_currency(ruling: Ruling) -> dict[str, Compared[Amount]]:
            return {
                code: Compared[Amount](
                    **{side: exact(self._sums[ruling, code, side], code) for side in ("before", "after")}
                )
                for code in sorted(self._currencies)
            }

        return Sums(
            jobs=self._jobs,
            totals=by_currency(Ruling.PAY),
            cases=Compared[int](before=self._cases["before"], after=self._cases["after"]),
            for_approval=by_currency(Ruling.ESCALATE),
        )


def try_policy(service: Service, config: Config, days: int = DAYS, most_jobs: int | None = None) -> Trial:
    """On the jobs that were accepted in those days, or the latest `most_jobs` of them."""
    policy, replay, snapshots = config.policy, Replay(config), Snapshots(service.connection)
    ids, left_out, cut_short = _decided_jobs(service, days, most_jobs)
    real, dry, versions, changes = _Adder(), _Adder(), Counter[str](), []
    by_day: defaultdict[tuple[date, str], Decimal] = defaultdict(Decimal)
    for first in range(0, len(ids), _PAGE):
        page = ids[first : first + _PAGE]
        found = snapshots.of(page)
        for record in service.jobs.many(page):
            if (kept := found.get(record.id)) is None or kept.snapshot.verdict.is_yet_to_come:
                left_out["not_decided" if kept else "no_inputs"] += 1
                continue
            job = replay.next(record, kept)
            (dry if record.dry_run else real).add(job)
            versions[kept.snapshot.policy_version] += 1
            if job.after.ruling is Ruling.PAY and not record.dry_run:
                by_day[job.situation.now.date(), job.situation.order.currency] += job.after.amount or 0
            if not job.after.is_like(job.before):
                changes.append(_change(record, job))
    return Trial(
        **dict(real.sums()),
        days=days,
        policy=policy.version,
        extends=policy.extends,
        decided_by=dict(versions),
        dry_runs=dry.sums(),
        left_out=LeftOut(no_inputs=left_out["no_inputs"], not_decided=left_out["not_decided"]),
        cut_short=cut_short,
        over_daily_limit=_full_days(by_day, policy),
        changes=tuple(changes),
    )


def _decided_jobs(service: Service, days: int, most: int | None) -> tuple[list[str], Counter[str], bool]:
    """The ids of those with a snapshot, in the order of deciding; the others' count; whether more remain."""
    since, snapshots = service.queue.now() - timedelta(days=days), Snapshots(service.connection)
    recent = takewhile(lambda job: job[0].accepted_at >= since, _newest_first(service, snapshots))
    decided, left_out = [], Counter[str]()
    for age, (record, at) in enumerate(islice(recent, most)):
        if at and record.readable:
            decided.append((at, -age, record.id))
        else:
            left_out["no_inputs" if _lacks_inputs(record) else "not_decided"] += 1
    return [job_id for *_, job_id in sorted(decided)], left_out, next(recent, None) is not None


def _newest_first(service: Service, snapshots: Snapshots) -> Iterator[tuple[Record, int | None]]:
    for ids in Trail(service.connection).newest_first():
        times = snapshots.times(ids)
        yield from ((record, times.get(record.id)) for record in service.jobs.many(ids))


def _lacks_inputs(record: Record) -> bool:
    if record.stripped or not record.readable:
        return True
    if record.fields["format"] == "1":
        return "progress" in record.fields
    # An earlier release decided it, and this one finished it.
    return bool(record.progress.decision and not record.progress.approval)


def _change(record: Record, job: Replayed) -> Change:
    return Change(
        job_id=record.id,
        order_id=job.situation.order.id,
        decided_at=job.situation.now,
        currency=job.situation.order.currency,
        dry_run=record.dry_run,
        before=job.before,
        after=job.after,
        after_others=job.after_others,
    )


def _full_days(paid: dict[tuple[date, str], Decimal], policy: Policy) -> tuple[FullDay, ...]:
    return tuple(
        FullDay(day=day, currency=code, amount=amount, limit=exact(limit, code))
        for (day, code), amount in sorted(paid.items())
        if (limit := policy.daily_payout_limit.get(code)) is not None and amount > limit
    )


def in_words(verdict: Verdict, amount: str | None) -> str:
    """`amount` is the verdict's, as it is to be shown."""
    return {
        Ruling.PAY: f"Pays {amount}",
        Ruling.ESCALATE: f"To a person, for {amount}" if amount else "To a person",
        Ruling.DECLINE: "Declines",
        Ruling.ALREADY_REFUNDED: "Already refunded",
        Ruling.WAIT: "Asks for a photo" if verdict.asks_for_photo else "Waits",
    }[verdict.ruling]
