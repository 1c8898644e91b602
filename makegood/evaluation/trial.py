"""One run of one scenario: the real job steps, on a shop and books that no other run shares."""

import time
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from uuid import uuid4

from pydantic import SecretStr

from makegood.domain.base import Frozen, changed
from makegood.domain.money import Amount
from makegood.domain.readings import Reading
from makegood.evaluation.grading import Evidence, grade
from makegood.evaluation.lab import Lab
from makegood.evaluation.learning import Shelf
from makegood.evaluation.scenario import Scenario
from makegood.evaluation.setups import Setup
from makegood.job.endings import End
from makegood.job.runner import run_job
from makegood.job.worker import Worker
from makegood.operations.intake.submit import LOCAL_PRODUCER
from makegood.sandbox.shop import SampleShop

CUT_OFF = "cut_off"
# Nothing in a sample shop changes by itself, so a job that would wait or retry escalates at once instead.
_IMPATIENT = {"max_retries": 0, "max_wait_seconds": 0}


class Trial(Frozen):
    """`ended` is an outcome, an escalation's reason or `cut_off`. `findings` are names of checks.

    `missed_concern` and `false_alarm` are None where the scenario cannot show one.
    """

    scenario: str
    setup: str
    repeat: int
    success: bool
    ended: str
    faults: tuple[str, ...]
    paid: Amount = Decimal(0)
    escalated: bool = False
    wrong_money: bool = False
    faulty_message: bool = False
    missed_concern: bool | None = None
    false_alarm: bool | None = None
    urgent: bool = False
    follow_up: bool = False
    locale: str | None = None
    reading: Reading | None = None
    reply: str | None = None
    rounds: int = 0
    findings: tuple[str, ...] = ()
    cost_usd: Amount
    seconds: float


def run_trial(lab: Lab, redis_url: str, scenario: Scenario, setup: Setup, repeat: int, shelf: Shelf) -> Trial:
    with SampleShop() as shop:
        own = {"redis_url": SecretStr(redis_url), "key_prefix": uuid4().hex, "shop_url": shop.url}
        # The worker gets no way to a model of its own, which would be outside the evaluation's cap.
        no_model = {"model_platform": "anthropic", "api_key": None}
        worker = Worker(changed(setup.settings, **no_model, **own, **_IMPATIENT), setup.config, 0)
        worker.model = tab = lab.tab(setup.config.prices) if setup.uses_model else None
        worker.choose_checkers = setup.method.checkers
        with closing(worker.connection):
            for lesson in shelf:
                worker.lessons.put(lesson)
            began, started = datetime.now(UTC), time.monotonic()
            for order, delivery in scenario.stock(began):
                shop.add(order, delivery)
            worker.jobs.add([scenario.job], LOCAL_PRODUCER)
            result = run_job(worker, scenario.job.id)
            seconds = time.monotonic() - started - (tab.waited if tab else 0)
            record, rows = worker.jobs.get(scenario.job.id), worker.ledger.rows(scenario.job.id)
            follow_up = record.progress.follow_up and worker.jobs.get(record.progress.follow_up)

    job, drafts = record.report(), record.progress.drafts
    trial = Trial(
        scenario=scenario.name,
        setup=setup.name,
        repeat=repeat,
        success=False,
        ended=CUT_OFF,
        faults=("the evaluation's spending cap cut it off",),
        paid=sum((Decimal(refund["amount"]) for refund in shop.paid), Decimal(0)),
        rounds=len(drafts),
        findings=tuple(dict.fromkeys(finding.check for draft in drafts for finding in draft.findings)),
        cost_usd=sum((row.cost_usd for row in rows if row.state == "settled"), Decimal(0)),
        seconds=round(seconds, 3),
    )
    if result.end is End.HANDED_BACK:
        return trial
    seen = Evidence(
        paid=shop.paid,
        ended=job.escalation.reason if job.escalation else job.outcome or job.status,
        reply=job.reply,
        order_id=job.order_id,
        began=began,
        finished=datetime.now(UTC),
        locale=record.progress.locale or setup.settings.locale,
        claims=record.progress.claims,
        urgent=bool(job.escalation and job.escalation.urgent),
        follow_up=bool(follow_up),
        reading=record.progress.reading,
    )
    marks = grade(scenario, seen, setup.config)
    why = (f"escalation: {job.escalation.detail}",) if job.escalation and marks.ending else ()
    return changed(
        trial,
        success=not marks.faults,
        ended=str(seen.ended),
        faults=marks.faults + why,
        escalated=job.escalation is not None,
        wrong_money=bool(marks.money and shop.paid),
        faulty_message=bool(marks.message),
        missed_concern=marks.missed_concern,
        false_alarm=marks.false_alarm,
        urgent=seen.urgent,
        follow_up=seen.follow_up,
        locale=seen.locale,
        reading=seen.reading,
        reply=job.reply,
    )
