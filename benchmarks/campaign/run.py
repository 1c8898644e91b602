"""Runs a campaign: feeds the jobs, lets the faults play out, and gathers the evidence."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from makegood.domain.errors import MakegoodError, StoreUnavailable
from makegood.domain.jobs import Status
from makegood.gateways.models.claude import asking
from makegood.operations.intake import submit
from makegood.sandbox import drafts
from makegood.sandbox.faults import Fault
from makegood.sandbox.model import ModelRequest
from makegood.sandbox.process import wait_until
from makegood.sandbox.server import Json

from .deployment import Deployment
from .outages import Span
from .plan import Kind, Trap
from .purchases import Till, job_of
from .saboteur import Death, Saboteur
from .tally import Breach, Evidence, Violation, violations, waits_for_a_reviewer
from .workload import Case

# Twice a worker's threads, so that the broker always has a backlog to lose.
_OPEN_JOBS_PER_WORKER = 32
_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Result:
    evidence: Evidence
    violations: list[Violation]
    landed: Counter[Kind]
    deaths: list[Death]
    outages: list[Span]
    calls: int
    probes: int
    seconds: float


def run(deployment: Deployment, cases: Sequence[Case], traps: Sequence[Trap], workers: int) -> Result:
    shop, model = deployment.shop, deployment.model
    saboteur, till = Saboteur(deployment, traps), Till(deployment)

    def at_the_model(asked: ModelRequest) -> Fault | None:
        fault = saboteur.meet(asked.role or "", asked.order_id, asked.caller)
        till.note(asked, fault)
        return fault

    shop.chaos = lambda asked: saboteur.meet(asked.route, asked.order_id, asked.caller)
    model.chaos = at_the_model
    # The stand-in loads its templates on first use, which would pass for a late reply.
    drafts.write({"messages": asking({"facts": {"locale": "en", "outcome": "needs_info"}})}, ())
    deployment.start_workers(workers)

    started = time.monotonic()
    try:
        # If the jobs stop ending, the tally counts the rest as lost.
        with suppress(_Stalled):
            _feed(deployment, cases, most_open=workers * _OPEN_JOBS_PER_WORKER)
    finally:
        saboteur.finish()
    seconds = time.monotonic() - started
    died = [(Breach.WORKER_DIED, words) for words in deployment.stop_workers()]
    wait_until(lambda: shop.idle and model.idle, what="the last late requests")

    evidence = _gather(deployment, cases, till)
    return Result(
        evidence,
        violations=[*violations(cases, evidence), *died],
        landed=saboteur.landed,
        deaths=saboteur.deaths,
        outages=saboteur.outages.spans,
        calls=len(model.calls),
        probes=sum(job_of(call) is None for call in model.calls),
        seconds=seconds,
    )


class _Stalled(Exception):
    pass


def _feed(deployment: Deployment, cases: Sequence[Case], most_open: int) -> None:
    sent = 0
    for case in cases:
        _await_ended(deployment, sent - most_open)
        deployment.shop.add(case.order, case.delivery)
        deployment.model.plan(case.id, *case.mistakes)
        for job in case.jobs:
            _send(deployment, job)
        sent += len(case.jobs)
    _await_ended(deployment, sent)


def _await_ended(deployment: Deployment, count: int) -> None:
    patience = _PATIENCE_SECONDS + 3 * deployment.pace.key_lifetime
    ended, since = -1, time.monotonic()
    while (now := deployment.at_rest()) < count:
        if now != ended:
            ended, since = now, time.monotonic()
        elif time.monotonic() - since > patience:
            if now + _waiting_for_reviewers(deployment) < count:
                raise _Stalled
            return
        time.sleep(0.05)


def _waiting_for_reviewers(deployment: Deployment) -> int:
    waiting, escalated = (
        [record.report() for record in deployment.service.jobs.many(deployment.ids(status))]
        for status in (Status.WAITING, Status.ESCALATED)
    )
    return sum(waits_for_a_reviewer(job, escalated) for job in waiting)


def _send(deployment: Deployment, job: Json) -> None:
    """As a producer should: again and again until it is accepted, and never after."""
    service = deployment.service

    def accepted() -> bool:
        try:
            submit.submit(service, submit.validate(service, job))
        except StoreUnavailable:
            return False
        return True

    wait_until(accepted, timeout=_PATIENCE_SECONDS + 2 * deployment.pace.lease, what="Redis to accept a job")


def _gather(deployment: Deployment, cases: Sequence[Case], till: Till) -> Evidence:
    store = deployment.service.jobs
    jobs = {record.id: record.report() for record in store.all()}
    billed: dict[str | None, Decimal] = defaultdict(Decimal)
    for call in deployment.model.calls:
        if job_of(call) is None and call.order_id:
            raise MakegoodError(f"a call about {call.order_id} names no job, so the tally would miss it")
        billed[job_of(call)] += call.cost_usd
    refunds: dict[str, list[Json]] = {case.id: list(case.order["refunds"]) for case in cases}
    for refund in deployment.shop.paid:
        refunds[refund["order_id"]].append(refund)
    return Evidence(jobs, {job_id: store.events(job_id) for job_id in jobs}, refunds, billed, till.purchases)
