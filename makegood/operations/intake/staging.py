"""A file's jobs, checked and counted before any is submitted.

They are staged in a temporary database, so memory stays flat and what was previewed is what is sent.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from makegood.domain.errors import InvalidInput
from makegood.domain.escalations import MoneyMoved
from makegood.domain.jobs import JobRequest, Status, conflict_over, fingerprint
from makegood.operations.intake import repeats, submit
from makegood.operations.service import Service
from makegood.settings.environment import JobLimits
from makegood.store.jobs.job_store import Admitted
from makegood.store.jobs.records import Record, stored

_CHUNK = 500
_MOST_LISTED = 20
_NEW_WORDS = (
    "was submitted before with other words, so nobody will read these; "
    "to send them, use a row with a new id, the order, the message and no reason"
)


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
class FilePreview:
    """`totals` are the stated sums of the new jobs. The policy works out the rest, from each order."""

    rows: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    totals: defaultdict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    most_model_usd: Decimal = Decimal(0)
    bad: int = 0
    repeated: Listed = field(default_factory=Listed)
    known: Listed = field(default_factory=Listed)
    cancelled: int = 0

    @property
    def new(self) -> int:
        return self.kinds.total()


class _Standing(StrEnum):
    NEW = "new"
    KNOWN = "known"
    CONFLICT = "conflict"


class _Row(NamedTuple):
    id: str
    place: str
    fingerprint: str
    derived_id: bool
    request: str
    standing: str = _Standing.NEW


class Staging:
    def __init__(self, service: Service, *, redo_cancelled: bool = False) -> None:
        self.preview = FilePreview()
        self._service = service
        self._redo_cancelled = redo_cancelled
        # An empty name gives a file that SQLite removes by itself.
        self._rows = sqlite3.connect("")
        self._rows.execute(
            "CREATE TABLE rows (id TEXT UNIQUE, place, fingerprint, derived_id, request, standing)"
        )
        self._rows.execute("CREATE TABLE remarks (bad, place, text)")

    def close(self) -> None:
        self._rows.close()

    def refuse(self, place: str, problem: str, reason: str | None = None) -> None:
        """Given the row's `reason`, it says as well if there is no such reason."""
        self.preview.rows += 1
        try:
            if reason:
                submit.validate(self._service, {"id": "-", "order_id": "-", "reason": reason})
        except InvalidInput as error:
            problem = "; ".join([problem, *(one for one in error.args if one.startswith("reason: must be"))])
        self._remark(place, problem, bad=True)

    def add(self, place: str, request: JobRequest, *, derived_id: bool, order_line: bool = False) -> None:
        try:
            submit.validate(self._service, request)
        except InvalidInput as error:
            self.refuse(place, str(error))
            return
        content = fingerprint(request)
        # With no order to go by, only its words tell one complaint from the next.
        derived_id = derived_id and request.order_id is not None
        found = self._rows.execute("SELECT * FROM rows WHERE id = ?", (request.id,)).fetchone()
        twin = _Row(*found) if found else None
        self.preview.rows += 1
        if twin is None:
            row = _Row(request.id, place, content, derived_id, stored(request))
            self._rows.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?)", row)
        elif derived_id:
            self._join(twin, place, request, order_line)
        elif twin.fingerprint == content:
            self.preview.repeated.add(f"{place} repeats {twin.place}")
        else:
            problem = f"id: {request.id} is used earlier, in {twin.place}, for another job; give it its own"
            self._remark(place, problem, bad=True)

    def _join(self, twin: _Row, place: str, repeat: JobRequest, order_line: bool) -> None:
        first = JobRequest.model_validate_json(twin.request)
        try:
            both = repeats.joined(first, repeat)
        except InvalidInput as error:
            self._remark(place, f"repeats {twin.place}, and together they are too long: {error}", bad=True)
            return
        # Even if the row is bad: it may be skipped, and its words may be why the first must not be paid.
        update = "UPDATE rows SET request = ?, fingerprint = ? WHERE id = ?"
        self._rows.execute(update, (stored(both), fingerprint(both), twin.id))
        if doubt := repeats.doubt(first, repeat, order_line=order_line):
            self._remark(place, f"repeats the claim of {twin.place}, but {doubt}", bad=True)
            return
        self.preview.repeated.add(
            f"{place} repeats {twin.place}" + ", which gets its words" * (both != first)
        )
        if fields := repeats.left_out(first, repeat):
            self._remark(place, f"is one job with {twin.place}, whose {' and '.join(fields)} that job has")

    def _remark(self, place: str, text: str, *, bad: bool = False) -> None:
        self.preview.bad += bad
        self._rows.execute("INSERT INTO remarks VALUES (?, ?, ?)", (bad, place, text))

    def remarks(self, *, bad: bool) -> Iterator[tuple[str, str]]:
        """Every problem of the bad rows, or else all that is left out of good ones, with its places."""
        query = (
            "SELECT text, place FROM (SELECT text, place, rowid AS number, "
            "min(rowid) OVER (PARTITION BY text) AS first FROM remarks WHERE bad = ?) ORDER BY first, number"
        )
        for text, found in groupby(self._rows.execute(query, (bad,)), itemgetter(0)):
            yield _in_spans(place for _, place in found), text

    def compare(self) -> FilePreview:
        """Look up which of the rows were submitted before, and add up the rest."""
        limits = self._service.fleet.limits()
        cap = limits.cost_cap_usd if limits else JobLimits.read().model_cap_usd
        for rows in self._chunks(_Standing.NEW):
            known = {record.id: record for record in self._service.jobs.many([row.id for row in rows])}
            for row in rows:
                request = JobRequest.model_validate_json(row.request)
                if (standing := self._hold_against(row, request, known.get(row.id))) is _Standing.NEW:
                    self._count(request, cap)
                else:
                    self._rows.execute("UPDATE rows SET standing = ? WHERE id = ?", (standing, row.id))
        return self.preview

    def ids(self) -> Iterator[list[str]]:
        """Every good row's id, new or not."""
        for rows in self._chunks(_Standing.NEW, _Standing.KNOWN):
            yield [row.id for row in rows]

    def submit(self, batch: str | None) -> Iterator[Counter[Admitted]]:
        """Submit the new rows, and yield how each chunk went once it is stored."""
        name = batch and submit.batch_name(batch)
        for rows in self._chunks(_Standing.NEW):
            requests = [JobRequest.model_validate_json(row.request) for row in rows]
            known = self._service.jobs.many([row.id for row in rows]) if self._redo_cancelled else []
            answers = self._service.jobs.add(
                requests,
                submit.LOCAL_PRODUCER,
                batch=name,
                replacing={record.id: record for record in known if _may_be_redone(record)},
                with_records=False,
            )
            yield Counter(word for word, _ in answers)

    def _hold_against(self, row: _Row, request: JobRequest, known: Record | None) -> _Standing:
        """`known` is the stored job that has the row's id."""
        if known is None or (known.dry_run and not request.dry_run):
            return _Standing.NEW
        if _may_be_redone(known) and not request.dry_run:
            if self._redo_cancelled:
                return _Standing.NEW
            self.preview.cancelled += 1
        same = known.fields["fingerprint"] == row.fingerprint and known.producer == submit.LOCAL_PRODUCER
        # An id that came from the claim stays the same when only the wording is corrected.
        if same or row.derived_id:
            when = f"{known.accepted_at:%Y-%m-%d %H:%M} UTC"
            self.preview.known.add(f"{row.place} was submitted on {when}: {known.status}")
            if not same and _has_new_words(request, known):
                self._remark(row.place, _NEW_WORDS)
            return _Standing.KNOWN
        self._remark(row.place, conflict_over([row.id]), bad=True)
        return _Standing.CONFLICT

    def _count(self, request: JobRequest, cap: Decimal) -> None:
        preview = self.preview
        kind = "refund made elsewhere" if request.refund_id else request.reason or "the customer's own words"
        preview.kinds[f"{kind} (dry run)" if request.dry_run else kind] += 1
        if request.amount and request.currency and not request.dry_run:
            preview.totals[request.currency] += request.amount
        preview.most_model_usd += cap if request.cost_cap_usd is None else min(cap, request.cost_cap_usd)

    def _chunks(self, *standings: _Standing) -> Iterator[list[_Row]]:
        """In the file's order. Each is a query of its own, so rows may be updated in between."""
        query = "SELECT rowid, * FROM rows WHERE rowid > ? ORDER BY rowid LIMIT ?"
        after = 0
        while found := self._rows.execute(query, (after, _CHUNK)).fetchall():
            after = found[-1][0]
            rows = (_Row(*columns) for _, *columns in found)
            if wanted := [row for row in rows if row.standing in standings]:
                yield wanted


def _in_spans(places: Iterable[str]) -> str:
    """Places like "row 2", as in "row 2-5, 9"."""
    spans: list[list[int]] = []
    for place in places:
        kind, number = place.split()
        if spans and spans[-1][1] == int(number) - 1:
            spans[-1][1] += 1
        else:
            spans.append([int(number)] * 2)
    return f"{kind} " + ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)


def _has_new_words(request: JobRequest, known: Record) -> bool:
    sent = known.request.message if known.readable and not known.stripped else None
    return any(words not in (sent or "") for words in (request.message or "").split("\n\n"))


def _may_be_redone(record: Record) -> bool:
    ours = record.readable and not record.stripped and record.producer == submit.LOCAL_PRODUCER
    return ours and record.status is Status.CANCELLED and record.progress.money_moved is MoneyMoved.NO
