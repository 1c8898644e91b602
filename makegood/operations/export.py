"""CSV for spreadsheets, in which everyone's text stays text."""

import csv
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import TextIO

from makegood.domain.jobs import Job
from makegood.operations.service import Service

_RESULT_COLUMNS = (
    *("id", "order_id", "customer_id", "status", "outcome", "money_moved", "amount", "currency", "refund_id"),
    *("reply", "escalation", "detail", "cost_usd", "updated_at"),
)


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
    # A spreadsheet would run these as a formula.
    formula = text.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) or text.startswith(
        ("\t", "\r")
    )
    return f"'{text}" if formula else text


def batch_jobs(service: Service, name: str) -> Iterator[Job]:
    for ids in service.batches.pages(name):
        yield from (record.report() for record in service.jobs.many(ids) if record.readable)


def write_results(out: TextIO, jobs: Iterable[Job]) -> None:
    write_csv(out, _RESULT_COLUMNS, map(_result, jobs))


def _result(job: Job) -> tuple[object, ...]:
    refund, entry, preview = job.refund, job.escalation, job.preview
    money = refund or entry or preview
    return (
        *(job.id, job.order_id, job.customer_id, "dry_run" if preview else job.status),
        *(preview.outcome if preview else job.outcome, job.money_moved),
        *(money and money.amount, money and money.currency, refund and refund.id),
        preview.reply if preview else job.reply,
        *(
            (preview.escalation, preview.detail)
            if preview
            else (entry and entry.reason, entry and entry.detail)
        ),
        *(job.cost_usd, job.updated_at),
    )
