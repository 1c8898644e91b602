"""A file's jobs, checked and counted before any is submitted.

They are staged in a temporary database, so memory stays flat and what was previewed is what is sent.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from makegood.domain.errors import InvalidInput
from makegood.domain.escalations import MoneyMoved
from makegood.domain.jobs import JobRequest, Status, conflict_over, fingerprint
from makegood.operations import submit
from makegood.operations.service import Service
from makegood.settings.environment import JobLimits
from makegood.store.jobs import Admitted
from makegood.store.records import Record, stored

_CHUNK = 500
_MOST_LISTED = 20


@dataclass
class Listed:
    """How many rows there are of a kind, and the first few in words."""

    count: int = 0
    first: list[str] = field(default_factory=list)

    def add(self, line: str) -> None:
        self.count += 1
        if len(self.first) < _MOST_LISTED:
            self.first.append(line)


@dataclass
class Preview:
    """`totals` are the stated sums of the new jobs. The policy works out the rest, from each order."""

    rows: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    totals: defaultdict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    most_model_usd: Decimal = Decimal(0)
    bad: Listed = field(default_factory=Listed)
    repeated: Listed = field(default_factory=Listed)
    known: Listed = field(default_factory=Listed)
    cancelled: int = 0

    @property
    def new(self) -> int:
        return self.kinds.total()


class Staging:
    def __init__(self, service: Service, *, redo_cancelled: bool = False) -> None:
        self.preview = Preview()
        self._service = service
        self._redo_cancelled = redo_cancelled
        # An empty name gives a file that SQLite removes by itself.
        self._rows = sqlite3.connect("")
        self._rows.execute(
            "CREATE TABLE rows (id TEXT UNIQUE, place, fingerprint, derived, request, new DEFAULT 0)"
        )

    def close(self) -> None:
        self._rows.close()

    def refuse(self, place: str, problem: str) -> None:
        self.preview.rows += 1
        self.preview.bad.add(f"{place}: {problem}")

    def add(self, place: str, request: JobRequest, *, derived_id: bool) -> None:
        try:
            submit.validate(self._service, request)
        except InvalidInput as error:
            self.refuse(place, str(error))
            return
        content = fingerprint(request)
        # With no order to go by, only its words tell one complaint from the next.
        derived_id = derived_id and request.order_id is not None
        twin = self._rows.execute(
            "SELECT place, fingerprint FROM rows WHERE id = ?", (request.id,)
        ).fetchone()
        if twin and not derived_id and twin[1] != content:
            self.refuse(
                place, f"id: {request.id} is used earlier, in {twin[0]}, for another job; give it its own"
            )
            return
        self.preview.rows += 1
        if twin:
            self.preview.repeated.add(f"{place} repeats {twin[0]}")
        else:
            row = (request.id, place, content, derived_id, stored(request))
            self._rows.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, 0)", row)

    def compare(self) -> Preview:
        """Look up which of the rows were submitted before, and add up the rest."""
        limits = self._service.fleet.limits()
        cap = limits.cost_cap_usd if limits else JobLimits.read().model_cap_usd
        for rows in self._chunks("place, fingerprint, derived, request"):
            known = {record.id: record for record in self._service.jobs.many([row[0] for row in rows])}
            for job_id, place, content, derived, text in rows:
                request = JobRequest.model_validate_json(text)
                if self._is_new(request, known.get(job_id), place, content, bool(derived)):
                    self._rows.execute("UPDATE rows SET new = 1 WHERE id = ?", (job_id,))
                    self._count(request, cap)
        return self.preview

    def ids(self) -> Iterator[list[str]]:
        """Every good row's id, new or not."""
        for rows in self._chunks("place", "new >= 0"):
            yield [row[0] for row in rows]

    def submit(self, batch: str | None) -> Iterator[Counter[Admitted]]:
        """Submit the new rows, and yield how each chunk went once it is stored."""
        name = batch and submit.batch_name(batch)
        for rows in self._chunks("request", "new = 1"):
            requests = [JobRequest.model_validate_json(text) for _, text in rows]
            known = self._service.jobs.many([row[0] for row in rows]) if self._redo_cancelled else []
            answers = self._service.jobs.add(
                requests,
                submit.LOCAL_PRODUCER,
                batch=name,
                replacing={record.id: record for record in known if _may_be_redone(record)},
                with_records=False,
            )
            if not batch:
                self._service.broker.wake(record.id for word, record in answers if word is Admitted.NEW)
            yield Counter(word for word, _ in answers)

    def _is_new(
        self, request: JobRequest, known: Record | None, place: str, content: str, derived: bool
    ) -> bool:
        if known is None or (known.dry_run and not request.dry_run):
            return True
        if _may_be_redone(known) and not request.dry_run:
            if self._redo_cancelled:
                return True
            self.preview.cancelled += 1
        # An id that came from the claim stays the same when only the wording is corrected.
        if derived or (known.fields["fingerprint"], known.producer) == (content, submit.LOCAL_PRODUCER):
            self.preview.known.add(
                f"{place} was submitted on {known.accepted_at:%Y-%m-%d %H:%M} UTC: {known.status}"
            )
        else:
            self._rows.execute("UPDATE rows SET new = -1 WHERE id = ?", (request.id,))
            self.preview.bad.add(f"{place}: {conflict_over([request.id])}")
        return False

    def _count(self, request: JobRequest, cap: Decimal) -> None:
        preview = self.preview
        kind = "refund made elsewhere" if request.refund_id else request.reason or "the customer's own words"
        preview.kinds[f"{kind} (dry run)" if request.dry_run else kind] += 1
        if request.amount and request.currency and not request.dry_run:
            preview.totals[request.currency] += request.amount
        preview.most_model_usd += cap if request.cost_cap_usd is None else min(cap, request.cost_cap_usd)

    def _chunks(self, columns: str, condition: str = "1") -> Iterator[list[tuple[str, ...]]]:
        picked = f"SELECT rowid, id, {columns} FROM rows WHERE rowid > ? AND {condition}"
        query = f"{picked} ORDER BY rowid LIMIT {_CHUNK}"
        after = 0
        while rows := self._rows.execute(query, (after,)).fetchall():
            after = rows[-1][0]
            yield [row[1:] for row in rows]


def _may_be_redone(record: Record) -> bool:
    ours = record.readable and not record.stripped and record.producer == submit.LOCAL_PRODUCER
    return ours and record.status is Status.CANCELLED and record.progress.money_moved is MoneyMoved.NO
