"""Plays one history after another, and adds up what happened in them."""

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from .deployment import Deployment
from .history import History
from .oracle import Breach


@dataclass(frozen=True)
class Failure:
    seed: int
    promise: str
    breach: str
    story: list[str]


@dataclass
class Tally:
    totals: Counter[str] = field(default_factory=Counter)
    endings: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    limits: Counter[str] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.totals += other.totals
        self.endings += other.endings
        self.faults += other.faults
        self.limits += other.limits
        self.failures += other.failures


def story(history: History) -> list[str]:
    return [f"{at / 1000:9.3f}  {who:9}  {what}" for at, who, what in history.scheduler.story]


def search(deployment: Deployment, seeds: Iterable[int], jobs: int, *, keep_going: bool = False) -> Tally:
    """Until that many jobs have run, or a promise is broken."""
    tally = Tally()
    for seed in seeds:
        history = History(deployment, seed)
        try:
            history.play()
        except Breach as breach:
            tally.failures.append(Failure(seed, breach.promise, str(breach), story(history)))
            if keep_going:
                print(f"--seed {seed}: {breach}", file=sys.stderr)
        except BaseException as error:
            error.add_note(f"in the history of seed {seed}")
            raise
        _count(tally, history)
        if tally.totals["jobs"] >= jobs or (tally.failures and not keep_going):
            break
    return tally


def _count(tally: Tally, history: History) -> None:
    oracle = history.oracle
    tally.totals.update(
        histories=1,
        jobs=len(history.tickets),
        runs=history.runs,
        moves=history.moves,
        refunds=len(oracle.paid),
    )
    tally.faults.update(history.dice.struck)
    tally.limits.update(oracle.excused)
    for job in oracle.jobs.values():
        if report := job.report:
            tally.endings["dry run" if report.dry_run else report.outcome or report.status] += 1
        else:
            tally.endings["ended, then wiped"] += 1
