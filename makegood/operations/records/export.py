"""CSV for spreadsheets, in which everyone's text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple, TextIO

from makegood.domain.jobs import Job
from makegood.operations.service import Service

# A spreadsheet would run a cell that starts like this as a formula.
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]")


class _Result(NamedTuple):
    id: str
    order_id: str | None
    customer_id: str | None
    status: str
    outcome: str | None
    money_moved: str
    amount: Decimal | None
    currency: str | None
    refund_id: str | None
    reply: str | None
    escalation: str | None
    detail: str | None
    cost_usd: Decimal
    updated_at: datetime


def write_csv(out: TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    # Without the mark, Excel reads UTF-8 in the machine's code page.
    out.write("\ufeff")
    writer = csv.writer(out)
    writer.writerow(header)
    writer.writerows([_cell(value) for value in row] for row in rows)


def _cell(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def batch_jobs(service: Service, name: str) -> Iterator[Job]:
    for ids in service.batches.pages(name):
        yield from (record.report() for record in service.jobs.many(ids) if record.readable)


def write_results(out: TextIO, jobs: Iterable[Job]) -> None:
    write_csv(out, _Result._fields, map(_result, jobs))


def _result(job: Job) -> _Result:
    refund, entry, preview = job.refund, job.escalation, job.preview
    money = refund or entry or preview
    told = preview or job
    why = preview or entry
    return _Result(
        id=job.id,
        order_id=job.order_id,
        customer_id=job.customer_id,
        status="dry_run" if preview else job.status,
        outcome=told.outcome,
        money_moved=job.money_moved,
        amount=money.amount if money else None,
        currency=money.currency if money else None,
        refund_id=refund.id if refund else None,
        reply=told.reply,
        escalation=preview.escalation if preview else entry.reason if entry else None,
        detail=why.detail if why else None,
        cost_usd=job.cost_usd,
        updated_at=job.updated_at,
    )
