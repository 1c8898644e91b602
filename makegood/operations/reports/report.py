"""Is the loop worth its cost? The answer from the jobs that really ran."""

from collections import Counter, defaultdict
from datetime import datetime
from decimal import Decimal
from itertools import pairwise

from makegood.domain.base import Frozen
from makegood.domain.money import Amount
from makegood.loop.refining import merit
from makegood.operations.reports.draft_history import written_since
from makegood.operations.service import Service
from makegood.store.jobs.records import LedgerRow

_COMMONEST = 10


class Round(Frozen):
    """Of this round's `drafts`, `passed` got through every check. The cost includes the judge's."""

    number: int
    drafts: int
    passed: int
    cost_usd: Amount


class Report(Frozen):
    jobs: int
    rounds: tuple[Round, ...]
    later_drafts: int
    later_drafts_worse: int
    # By the number of drafts that had each.
    commonest_findings: dict[str, int]
    judge_passes_reviewed: int
    judge_passes_changed: int


def report(service: Service, since: datetime) -> Report:
    reached, passed, findings = Counter[int](), Counter[int](), Counter[str]()
    worse = reviewed = edited = 0
    cost: defaultdict[int, Decimal] = defaultdict(Decimal)
    for job in written_since(service, since):
        rounds = len(job.drafts)
        reached.update(range(1, rounds + 1))
        passed[rounds] += job.passed is not None
        for number, amount in _cost_by_round(service.ledger.rows(job.id), rounds):
            cost[number] += amount
        findings.update(
            check for draft in job.drafts for check in {finding.check for finding in draft.findings}
        )
        worse += sum(merit(later) < merit(earlier) for earlier, later in pairwise(job.drafts))
        if job.judged and job.sent:
            reviewed += 1
            edited += job.edited_from is not None
    return Report(
        jobs=reached[1],
        rounds=tuple(
            Round(number=n, drafts=reached[n], passed=passed[n], cost_usd=cost[n]) for n in sorted(reached)
        ),
        later_drafts=reached.total() - reached[1],
        later_drafts_worse=worse,
        commonest_findings=dict(sorted(findings.items(), key=lambda item: (-item[1], item[0]))[:_COMMONEST]),
        judge_passes_reviewed=reviewed,
        judge_passes_changed=edited,
    )


def _cost_by_round(rows: list[LedgerRow], rounds: int) -> list[tuple[int, Decimal]]:
    """A round is a writer's reply, the failed tries before it, and the judging after it."""
    costs, replies = [], 0
    for row in rows:
        if row.step in ("write", "judge"):
            costs.append((min(replies + (row.step == "write"), rounds), row.cost_usd))
            replies += row.step == "write" and row.state == "settled"
    return costs
