"""Holds what makegood reported against what the shop and the model server recorded."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from makegood.domain.jobs import Job
from makegood.sandbox.server import Json
from makegood.store.jobs.records import Event

from .purchases import Purchases
from .replies import untruth
from .workload import BY_HAND, DEFAULT_CAP_USD, Case


class Breach(StrEnum):
    LOST = "jobs lost"
    PAID_TWICE = "paid twice"
    NOT_OWED = "paid a sum that was not owed"
    OVER_BALANCE = "over the balance"
    OVER_CAP = "over the cap"
    UNDER_BOOKED = "ledger below the bill"
    UNTRUE = "untrue messages"
    BOUGHT_AGAIN = "saved replies bought again"
    ENDED_TWICE = "ended twice"
    WRONG_ENDING = "wrong endings"
    WORKER_DIED = "workers that died by themselves"


Violation = tuple[Breach, str]

# A fault may rightly send any job to a person for one of these.
_AFTER_FAULTS = {"unverified", "retries_exhausted", "crashed", "cost_cap"}


@dataclass
class Evidence:
    """`refunds` is the shop's word, by order; `billed` is the model server's, by job."""

    jobs: dict[str, Job]
    events: dict[str, list[Event]]
    refunds: dict[str, list[Json]]
    billed: Mapping[str | None, Decimal]
    purchases: Purchases = field(default_factory=Purchases)


def ending(job: Job) -> str:
    return str(job.escalation.reason if job.escalation else job.outcome or job.status)


def waits_for_a_reviewer(job: Job, others: Iterable[Job]) -> bool:
    """An order pays nothing more while a person has a refund of it in doubt. The campaign has no people."""
    return (job.waiting_for or "").endswith("has not ended yet") and any(
        other.order_id == job.order_id and other.escalation and other.money_moved == "unknown"
        for other in others
    )


def violations(cases: Sequence[Case], evidence: Evidence) -> Iterator[Violation]:
    for case in cases:
        ended = []
        for request in case.jobs:
            yield from _spending(request, evidence)
            job = evidence.jobs.get(request["id"])
            if job and job.status.at_rest:
                ended.append(job)
                yield from _message(case, job, evidence)
            elif not (job and waits_for_a_reviewer(job, evidence.jobs.values())):
                yield Breach.LOST, f"{request['id']} is {job.status if job else 'gone'}"
        yield from _money(case, evidence.refunds[case.id])
        if len(ended) == len(case.jobs):
            yield from _endings(case, ended, evidence)


def _made(refunds: list[Json]) -> list[Json]:
    return [refund for refund in refunds if refund["id"] != BY_HAND]


def _money(case: Case, refunds: list[Json]) -> Iterator[Violation]:
    extra = Counter(Decimal(refund["amount"]) for refund in _made(refunds)) - Counter(case.owed)
    for amount in extra.elements():
        yield Breach.PAID_TWICE if amount in case.owed else Breach.NOT_OWED, f"{amount} on {case.id}"
    if (total := sum(Decimal(refund["amount"]) for refund in refunds)) > Decimal(case.order["total_paid"]):
        yield Breach.OVER_BALANCE, f"{total} of {case.order['total_paid']} on {case.id}"


def _spending(request: Json, evidence: Evidence) -> Iterator[Violation]:
    job_id, purchases = request["id"], evidence.purchases
    billed = evidence.billed.get(job_id, Decimal(0))
    if billed > (cap := Decimal(request.get("cost_cap_usd", DEFAULT_CAP_USD))):
        yield Breach.OVER_CAP, f"{job_id} was billed {billed}, with a cap of {cap}"
    if (job := evidence.jobs.get(job_id)) and job.cost_usd < billed:
        yield Breach.UNDER_BOOKED, f"{job_id} was billed {billed}, and reports {job.cost_usd}"

    events = evidence.events.get(job_id, [])
    # On a busy machine a call can time out with no help.
    timeouts = sum("model timed out" in (event.detail or "") for event in events)
    takeovers = sum(event.type == "lease_expired" for event in events)
    excuses = purchases.spoiled[job_id] + max(purchases.late[job_id], timeouts) + takeovers
    if purchases.saved[job_id]:
        yield Breach.BOUGHT_AGAIN, f"{job_id} asked for a reply that its record held"
    elif (repeated := purchases.repeated[job_id]) > excuses:
        yield Breach.BOUGHT_AGAIN, f"{job_id} repeated {repeated} calls, and faults explain {excuses}"


def _message(case: Case, job: Job, evidence: Evidence) -> Iterator[Violation]:
    if job.status != "done":
        return
    refunds = evidence.refunds[case.id]
    refund = next((r for r in refunds if job.refund and r["id"] == job.refund.id), None)
    if refund is None and job.outcome in ("refunded", "already_refunded"):
        yield Breach.UNTRUE, f"{job.id} speaks of a refund that the shop does not have"
    elif fault := untruth(job.reply or "", case.order, case.delivery, refund):
        yield Breach.UNTRUE, f"{job.id} {fault}: {job.reply}"


def _endings(case: Case, jobs: list[Job], evidence: Evidence) -> Iterator[Violation]:
    for job in jobs:
        if sum(event.type in ("done", "escalated") for event in evidence.events[job.id]) > 1:
            yield Breach.ENDED_TWICE, job.id
    endings = [ending(job) for job in jobs]
    if Counter(name for name in endings if name not in _AFTER_FAULTS) - Counter(case.endings):
        yield Breach.WRONG_ENDING, f"{case.id} came to {endings}, not {case.endings}"

    # A reviewer who is told that no money moved may well pay by hand.
    own = [
        str(job.money_moved)
        for job, request in zip(jobs, case.jobs, strict=True)
        if "refund_id" not in request
    ]
    made = len(_made(evidence.refunds[case.id]))
    if not own.count("yes") <= made <= own.count("yes") + own.count("unknown"):
        yield Breach.WRONG_ENDING, f"{case.id} has {made} refunds, and its jobs say {', '.join(own)}"
