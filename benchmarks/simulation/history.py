"""One history: a few jobs on one or two orders, from one seed, until all is quiet."""

import json
from base64 import b64decode
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import Any

from greenlet import getcurrent

from makegood.domain.errors import StoreUnavailable
from makegood.job.runner import run_job
from makegood.job.worker import Worker
from makegood.store.fleet.workers import Limits
from makegood.store.jobs.broker import Lane
from makegood.store.jobs.records import Record, pairs
from makegood.store.jobs.sweeper import Sweeper

from . import workload
from .deployment import LEASE_SECONDS, Deployment
from .entitlement import USUAL
from .evidence import Consent, Run
from .faults import Dice, Fault
from .oracle import Breach, Oracle
from .people import ACTS, People
from .scheduler import Killed, Scheduler
from .shop import Shop, described
from .staff import CHANGES, Staff

_MIDNIGHT = int(datetime(2027, 3, 1, tzinfo=UTC).timestamp())
_LONGEST_SECONDS = 3 * 24 * 3600
_MOST_RUNS = 600
_REFUSALS = ("fenced", "stale", "shut")
_OF_REDIS = (Fault.SCRIPT_REPEATED, Fault.SCRIPT_LATE, Fault.REDIS_AWAY)


@dataclass
class Process:
    """Each run has a worker process to itself, so that it can die or freeze alone."""

    worker: Worker
    run: Run
    frozen: bool = False


class History:
    def __init__(self, deployment: Deployment, seed: int) -> None:
        self.deployment, self.seed = deployment, seed
        self.dice = dice = Dice(seed)
        # Some histories cross midnight, when the day's limit starts afresh.
        self.scheduler = Scheduler(1000 * (_MIDNIGHT - round(dice.delay(5, 80_000))))
        traits = workload.traits(dice)
        orders = workload.orders(dice, traits, self.scheduler.moment)
        self.shop = Shop(self.scheduler, traits, orders)
        self.tickets = workload.tickets(dice, traits, orders)
        self.fleet = workload.fleet(dice)
        self.terms = USUAL
        self.oracle = Oracle(self.scheduler, self.shop, self.tickets, self.fleet)
        self.staff = Staff(self.scheduler, dice, self.shop, self.oracle.shop_changed)
        self.people = People(self)
        self.offered: dict[tuple[str, str], Consent] = {}
        self.runs = self.moves = 0
        self._processes: dict[object, Process] = {}
        self._calm: set[object] = set()

    def play(self) -> None:
        """Raises `Breach`."""
        scheduler, dice = self.scheduler, self.dice
        self.deployment.begin(self)
        scheduler.tell(f"{self.shop.traits}, {self.fleet} workers")
        for order in self.shop.orders.values():
            scheduler.tell(f"{described(order)}{'' if order.placed_at else ', undated'}")
        self._report_in()
        if self.strike(0.4, Fault.BY_HAND):
            self.staff.make(Fault.BY_HAND)
        span = dice.choice((0.05, 1, 30, 2000))
        # While a deployment only makes dry runs, its producers are being tried out too.
        for ticket in self.tickets * (2 if self.fleet == "dry" else 1):
            self.people.start("producer", partial(self.people.submit, ticket), span * dice.random())
        self._until_quiet()
        dice.left = 0
        self.people.start("operator", self.people.reconcile)
        self._until_quiet()
        self.oracle.ended(self._intents_of_nobody())

    def strike(self, probability: float, *faults: Fault) -> Fault | None:
        return self.dice.strike(self.scheduler, probability, *faults)

    def worker(self, *, dry_run: bool) -> Worker:
        return self.deployment.worker(f"worker{self.runs}", self.shop.traits, self.terms, dry_run=dry_run)

    def run_under_way(self) -> Run | None:
        process = self._processes.get(getcurrent())
        return process.run if process else None

    def current_run(self) -> Run:
        return self._processes[getcurrent()].run

    def meanwhile(self, probability: float) -> None:
        if change := self.strike(probability, *CHANGES):
            self.staff.make(change)
        if act := self.strike(probability / 2, *ACTS):
            self.people.make(act)

    def boundary(self, longest: float) -> None:
        """Before and after every script and call: others move, and anything may happen."""
        self.moves += 1
        self.meanwhile(0.005)
        self.scheduler.sleep(self.dice.delay(0.001, longest))
        if process := self._processes.get(getcurrent()):
            match self.strike(0.006, Fault.CRASH, Fault.FREEZE, Fault.STOP):
                case Fault.CRASH:
                    raise Killed
                case Fault.FREEZE:
                    process.frozen = True
                    self.scheduler.sleep(self.dice.delay(LEASE_SECONDS, 5000))
                    process.frozen = False
                case Fault.STOP:
                    process.worker.draining.set()

    def script(self, name: str, arguments: dict[str, Any]) -> list[Any]:
        """Stands in for the network between makegood and Redis."""
        if getcurrent() in self._calm or not getcurrent().parent:
            return self.deployment.execute(name, arguments)
        self.boundary(0.03)
        match self.strike(0.012, *_OF_REDIS):
            case Fault.SCRIPT_REPEATED:
                self._execute(name, arguments)
                self.scheduler.sleep(self.dice.delay(0.25, 6))
            case Fault.SCRIPT_LATE:
                self.scheduler.start(
                    "network", partial(self._execute, name, arguments), self.dice.delay(0.01, 30)
                )
            case Fault.REDIS_AWAY:
                if self.dice.chance(0.5):
                    self._execute(name, arguments)
                raise StoreUnavailable("Redis does not answer")
        answer = self._execute(name, arguments)
        self.boundary(0.03)
        return answer

    def wipe(self) -> None:
        self.deployment.command("FLUSHDB")
        self.oracle.wiped()
        self._report_in()

    def deliver(self, lane: Lane = Lane.LIVE) -> None:
        """Stands in for Celery, which takes the wake-ups from the broker."""
        messages = self.deployment.command("RPOP", self.deployment.service.broker.lanes[lane], 100) or ()
        for job_id in sorted(json.loads(b64decode(json.loads(one)["body"]))[0][0] for one in messages):
            fault = self.strike(0.08, Fault.WAKE_UP_LOST, Fault.WAKE_UP_TWICE)
            for _ in range(1 if fault is None else 2 if fault is Fault.WAKE_UP_TWICE else 0):
                self.runs += 1
                name = f"{job_id}/{self.runs}"
                self.scheduler.start(name, partial(self._run, job_id), self.dice.delay(0.001, 0.3))

    def _run(self, job_id: str) -> None:
        dry_run = self.fleet == "dry" or (self.fleet == "mixed" and self.dice.chance(0.5))
        worker = self.worker(dry_run=dry_run)
        worker.draining = _Draining(self.scheduler)  # type: ignore[assignment]
        self._processes[getcurrent()] = Process(worker, Run(self.oracle.jobs[job_id].ticket, self.terms))
        try:
            result = run_job(worker, job_id)
        finally:
            del self._processes[getcurrent()]
        if result.end in ("SKIPPED", "INTERRUPTED"):
            self.scheduler.tell(f"{result.end} {result.summary}")
            self.deliver()

    def _execute(self, name: str, arguments: dict[str, Any]) -> list[Any]:
        answer = self.deployment.execute(name, arguments)
        events = [*(arguments.get("events") or ()), *filter(None, [arguments.get("event")])]
        if events or answer[0] not in ("ok", "shaky", "trial"):
            told = "; ".join(f"{event['type']} {event.get('detail', '')}".strip() for event in events)
            self.scheduler.tell(f"{name} {arguments.get('id', '')} -> {answer[0]}: {told}")
        if name == "pause":
            self.people.resume(arguments["gate"])
        if name == "intervene" and arguments["reviewer"] and answer[0] == "ok":
            job = self.oracle.jobs[arguments["id"]]
            job.reviewer_ends_it |= arguments["move"] in ("declined", "sent")
            if arguments["move"] == "confirmed_not_paid":
                job.written_off.add(json.loads(arguments["progress"])["intent"]["reference"])
            if arguments["move"] == "approved":
                job.consent = self.offered[arguments["id"], arguments["reviewer"]]
        if name == "submit":
            self._observe(arguments["jobs"][0]["id"])
        elif answer[0] not in _REFUSALS and (arguments.get("progress") or name in ("release", "strip")):
            self._observe(arguments["id"])
        return answer

    def _observe(self, job_id: str) -> None:
        """What a producer who asked just now would be told."""
        fields = pairs(
            self.deployment.command("HGETALL", self.deployment.service.connection.key("job", job_id))
        )
        if not fields:
            return
        if "erased_at" in fields and any(workload.PRIVATE_WORDS in value for value in fields.values()):
            raise Breach("erasure", f"{job_id} holds the customer's words again")
        before, report = self.oracle.jobs[job_id].report, Record(job_id, fields).report()
        if report.escalation and not (before and before.escalation):
            self.scheduler.tell(f"money_moved={report.money_moved}: {report.escalation.detail}")
            self.people.escalated(job_id)
        self.oracle.reported(report, self.run_under_way())

    def _intents_of_nobody(self) -> set[str | None]:
        """Each would hold up the next claim on its order."""
        service, prefix = self.deployment.service, self.deployment.service.connection.key("book", "")
        books = [
            self.deployment.command("HGET", key, "entries")
            for key in self.deployment.command("KEYS", f"{prefix}*")
        ]
        entries = (entry for book in books for entry in json.loads(book or "[]"))
        if not (intended := {entry["reference"] for entry in entries if entry["status"] == "intended"}):
            return set()
        intents = (record.progress.intent for record in service.jobs.many(list(self.oracle.jobs)))
        return intended - {intent.reference for intent in intents if intent}

    def _report_in(self) -> None:
        limits = partial(Limits, cost_cap_usd=Decimal(0), daily_payout_limit={})
        for dry_run in {"live": (), "mixed": (False, True), "dry": (True,)}[self.fleet]:
            arguments = {"worker": f"dry-{dry_run}", "jobs": 0, "webhooks": False, "dry_run": dry_run}
            arguments |= {"limits": limits().model_dump_json(), "gone_after_ms": 1000 * _LONGEST_SECONDS}
            self.deployment.execute("report_in", arguments)

    def _until_quiet(self) -> None:
        self.scheduler.start("sweeper", self._keep)
        self.scheduler.run()

    def _keep(self) -> None:
        """The heartbeats and the sweeper. They look less often while nothing happens, to save time."""
        service, scheduler, rest = self.deployment.service, self.scheduler, 1.0
        self._calm.add(getcurrent())
        sweeper = Sweeper(service.connection, LEASE_SECONDS)
        while True:
            scheduler.sleep(rest)
            rest = min(2 * rest, 600)
            jobs = self.oracle.jobs.values()
            if not (
                unended := [job.ticket.id for job in jobs if job.report and not job.report.status.at_rest]
            ):
                if not scheduler.sleepers:
                    return
                continue
            if self.runs > _MOST_RUNS or scheduler.now - scheduler.began > 1000 * _LONGEST_SECONDS:
                raise Breach("every job ends", f"{', '.join(unended)} did not")
            for process in self._processes.values():
                if not process.frozen:
                    process.worker.leases.renew(deadline_seconds=_LONGEST_SECONDS)
            for lane, ids in zip(Lane, sweeper.sweep(), strict=True):
                service.broker.wake(ids, lane)
                if ids or lane is Lane.LIVE:
                    self.deliver(lane)
                rest = 2 if ids else rest


class _Draining:
    """A `threading.Event` that waits in simulated time."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.wait = scheduler.sleep
        self._set = False

    def set(self) -> None:
        self._set = True

    def is_set(self) -> bool:
        return self._set
