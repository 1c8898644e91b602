"""A campaign's result, as text."""

import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from .outages import Span, seconds_up
from .plan import Trap
from .run import Result
from .tally import Breach, ending

_EXAMPLES = 20


def lines(result: Result, traps: Sequence[Trap]) -> Iterator[str]:
    evidence, purchases = result.evidence, result.evidence.purchases
    jobs = evidence.jobs.values()
    planned = Counter(trap.kind for trap in traps)
    events = Counter(event.type for trail in evidence.events.values() for event in trail)
    found = Counter(breach for breach, _ in result.violations)

    yield f"{len(jobs)} jobs and {result.landed.total()} faults in {result.seconds:.0f} s"
    yield from _table("Faults that landed", {k: f"{result.landed[k]} of {n}" for k, n in planned.items()})
    yield from _table("Done", dict(Counter(ending(j) for j in jobs if j.status == "done").most_common()))
    yield from _table("Escalated", dict(Counter(ending(j) for j in jobs if j.escalation).most_common()))
    yield from _table("Still open", dict(Counter(str(j.status) for j in jobs if not j.status.at_rest)))
    yield from _table(
        "Work",
        {
            "leases that expired": events["lease_expired"],
            "longest wait for a first start, s": round(max(_seconds_to_start(result), default=0), 1),
            "retries": events["retry"],
            "refunds sent": events["refund_sent"],
            "refunds found by reference": events["refund_found"],
            "model calls billed": result.calls,
            "  breaker probes": result.probes,
            "  for a reply that was never saved": purchases.repeated.total()
            - purchases.saved.total()
            - purchases.stale.total(),
            "  by a worker past its lease": purchases.stale.total(),
            "model bill, USD": f"{sum(evidence.billed.values(), Decimal(0)):.2f}",
        },
    )
    if spans := list(_kill_to_resume(result)):
        waits = [(end - start).total_seconds() for start, end in spans]
        summary = {
            "jobs": len(waits),
            "median, s": statistics.median(waits),
            "longest, s": max(waits),
            "longest less total outages, s": max(seconds_up(span, result.outages) for span in spans),
        }
        yield from _table("Killed workers' jobs resumed", {k: round(v, 1) for k, v in summary.items()})
    yield from _table("Violations", {breach: found[breach] for breach in Breach})
    yield from (f"{breach}: {detail}" for breach, detail in result.violations[:_EXAMPLES])


def _table(title: str, rows: Mapping[str, object]) -> Iterator[str]:
    if rows:
        yield f"\n{title}"
        yield from (f"  {name:<36}{value!s:>10}" for name, value in rows.items())


def _seconds_to_start(result: Result) -> Iterator[float]:
    """A wake-up that was lost, or died with its worker, shows here."""
    for trail in result.evidence.events.values():
        if len(trail) > 1:
            yield (trail[1].at - trail[0].at).total_seconds()


def _kill_to_resume(result: Result) -> Iterator[Span]:
    """From the kill to the job's next start on another worker."""
    for death in result.deaths:
        for job_id in death.jobs:
            after = [event for event in result.evidence.events[job_id] if event.at >= death.at]
            types = [event.type for event in after]
            if "lease_expired" in types and "started" in types[(swept := types.index("lease_expired")) :]:
                yield death.at, after[types.index("started", swept)].at
