"""Counts the jobs that have come to rest into the days' tallies, a few at a time."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from enum import StrEnum

from pydantic import ValidationError

from makegood.domain.decisions import RefundLine
from makegood.domain.errors import NewerFormat
from makegood.domain.escalations import MoneyMoved
from makegood.domain.facts import Outcome
from makegood.domain.jobs import Status
from makegood.domain.money import nearest_minor
from makegood.domain.states import Move
from makegood.operations.records.audit import RefundRow, refunds_of
from makegood.store.jobs.audit import Trail
from makegood.store.jobs.job_store import JobStore
from makegood.store.jobs.records import Event, Record
from makegood.store.money.books import Books
from makegood.store.money.tallies import Counts, Name, Tallies
from makegood.store.redis.connection import Connection

STEP = 500
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
# A reply is counted under the first of these that it did not exceed, or else under `LONGER`.
REPLY_SECONDS = (
    *(1, 2, 5, 10, 20, 30),
    *(_MINUTE * n for n in (1, 2, 5, 10, 20, 30)),
    *(_HOUR * n for n in (1, 2, 4, 8, 12, 24)),
    *(_DAY * n for n in (2, 3, 5, 7, 14)),
)
LONGER = "longer"
_LONGEST_NAME = 80


class Count(StrEnum):
    """The first word of a count's name. They are short, since each job keeps its own."""

    REFUNDS = "n"  # then the currency
    PAID = "paid"  # then the currency and the reason
    ITEM = "item"  # then the currency and the item
    UNITS = "units"  # the same
    ENDED = "ended"  # then `Handled`
    REPLIED = "reply"  # then `Handled` and the seconds


class Handled(StrEnum):
    ALONE = "alone"
    BY_A_PERSON = "person"


def count_next(connection: Connection, limit: int = STEP) -> None:
    """Any number of processes may do this at once."""
    tallies = Tallies(connection)
    for status, up_to, ids in tallies.uncounted(limit):
        tallies.put(_counted(connection, ids), status, up_to)


def recount(connection: Connection, ids: list[str]) -> None:
    """After an erasure, which takes the names of these jobs' items."""
    Tallies(connection).put(_counted(connection, ids))


def _counted(connection: Connection, ids: list[str]) -> list[tuple[Record, Counts]]:
    records, books, found = JobStore(connection).many(ids), Books(connection), []
    for record, events in zip(records, Trail(connection).of_jobs([r.id for r in records]), strict=True):
        with suppress(NewerFormat, ValidationError):
            found.append((record, _counts(record.require_readable(), events, books)))
    return found


def _counts(record: Record, events: Sequence[Event], books: Books) -> Counts:
    counts: defaultdict[date, Counter[Name]] = defaultdict(Counter)
    if record.dry_run:
        return counts
    for row in refunds_of(record, events, books):
        if row.money_moved is MoneyMoved.YES:
            counts[row.sent_at.date()] += _of_refund(row)
    # A cancelled job's id may have been used again.
    events = [event for event in events if event.at >= record.accepted_at]
    ends = [event for event in events if event.type in (Move.FINISH, Move.CLOSE)]
    escalated = any(event.type == Move.ESCALATE for event in events)
    silent = record.progress.outcome is Outcome.HANDLED_ELSEWHERE
    # Thanks, and a message that joined a case, were nobody's work and would flatter the share.
    if record.status is Status.DONE and ends and (escalated or not silent):
        handled, of_day = Handled.BY_A_PERSON if escalated else Handled.ALONE, counts[ends[-1].at.date()]
        of_day[Count.ENDED, handled] += 1
        if not silent and (record.progress.reply or record.stripped):
            place = bisect_left(REPLY_SECONDS, (ends[0].at - record.accepted_at).total_seconds())
            of_day[Count.REPLIED, handled, str((*REPLY_SECONDS, LONGER)[place])] += 1
    return counts


def _of_refund(row: RefundRow) -> Counter[Name]:
    counts = Counter[Name]({(Count.REFUNDS, row.currency): 1})
    for line in row.lines or (RefundLine(reason=row.reason.replace(" ", " and "), amount=row.amount),):
        minor = nearest_minor(line.amount, row.currency)
        counts[Count.PAID, row.currency, line.reason] += minor
        if item := line.name or line.sku or line.item:
            counts[Count.ITEM, row.currency, item[:_LONGEST_NAME]] += minor
            counts[Count.UNITS, row.currency, item[:_LONGEST_NAME]] += line.quantity
    return counts
