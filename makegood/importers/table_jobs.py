"""Turns one row of a table into a job."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from makegood.domain.currency_marks import meanings
from makegood.domain.errors import InvalidInput
from makegood.domain.jobs import GOODWILL, read_request
from makegood.domain.money import exact, parse_amount
from makegood.domain.sums import DecimalMark
from makegood.importers import amounts, currencies, values
from makegood.importers.cells import Cell, GridRow, Number, Unusable, column_letter, quote
from makegood.importers.derived_ids import derive_id
from makegood.importers.headers import Columns
from makegood.importers.rows import Hints, JobRow, add_defaults

ID_FIELDS = ("id", "order_id", "customer_id", "refund_id")
SUM_FIELDS = ("amount", "cost_cap_usd")
_PLAIN: dict[str, Callable[[str | Number], object]] = {
    "message": str,
    "ticket_url": str,
    "reason": values.read_reason,
    "locale": values.read_locale,
    "dry_run": values.read_yes_or_no,
    "quantity": values.read_quantity,
}
_FIELD_IN_ERROR = re.compile(r"(?:^|(?<=; ))([a-z_]+)[\w.\[\]]*: ")
_CENTS = re.compile(r"[0-9]{1,3}(\.[0-9]+)?( ?\D{1,4})?")

_Cells = dict[str, str | Number]


@dataclass(frozen=True)
class RowReader:
    """`decimal_marks` and `intact_ids` are what whole columns have shown, by field."""

    columns: Columns
    hints: Hints
    separator: str | None
    decimal_marks: Mapping[str, DecimalMark]
    intact_ids: frozenset[str]

    def read(self, line: GridRow) -> JobRow:
        place = f"row {line.number}"
        if problem := self.misshapen(line):
            return JobRow(place, problem=problem)
        job, problems = self._fields(line.cells)
        if problems:
            return JobRow(place, problem="; ".join(f"{self.columns.label(f)}: {p}" for f, p in problems))
        if derived := "id" not in job:
            job["id"] = derive_id(job)
        try:
            return JobRow(place, read_request(job), derived_id=derived)
        except InvalidInput as error:
            return JobRow(place, problem=_FIELD_IN_ERROR.sub(self._as_column, str(error)))

    def _as_column(self, found: re.Match[str]) -> str:
        return f"{self.columns.label(found[1])}: "

    def misshapen(self, line: GridRow) -> str | None:
        """Why the row's cells cannot be trusted to stand under their headers, or to be meant at all."""
        if line.hidden:
            return "the row is hidden or filtered out; show it to submit it, or delete it"
        cells, names = line.cells, self.columns.names
        if self.separator is None:
            return None
        if any(cells[len(names) :]):
            return (
                f"the row has {len(cells)} cells and the header {len(names)}; "
                f"put quotes around a value that holds {self.separator!r}"
            )
        for field in SUM_FIELDS if self.separator == "," else ():
            after = self.columns.fields.get(field, len(cells)) + 1
            if (
                after < len(cells)
                and (len(cells) != len(names) or not names[after])
                and str(cells[after - 1])[-1:].isdigit()
                and _CENTS.fullmatch(str(cells[after]))
            ):
                joined = quote(f"{cells[after - 1]},{cells[after]}")
                return f"{self.columns.label(field)}: {joined} seems split at its comma; put quotes around it"
        return None

    def _fields(self, row: list[Cell]) -> tuple[dict[str, Any], list[tuple[str, str]]]:
        job: dict[str, Any] = {}
        problems: list[tuple[str, str]] = []
        cells: _Cells = {}
        for field, index in self.columns.fields.items():
            cell = row[index] if index < len(row) else ""
            if isinstance(cell, Unusable):
                problems.append((field, cell.why))
            elif isinstance(cell, Number):
                cells[field] = cell
            elif cell and cell.lower() not in values.PLACEHOLDERS:
                if values.ERROR.fullmatch(cell):
                    problems.append(
                        (field, f"holds the spreadsheet error {quote(cell)}; put the value there")
                    )
                cells[field] = cell
        if problems:
            return job, problems

        for field, value in cells.items():
            try:
                if field in _PLAIN:
                    job[field] = _PLAIN[field](value)
                elif field in ID_FIELDS and (text := values.read_id(value, field in self.intact_ids)):
                    job[field] = text
            except ValueError as error:
                problems.append((field, str(error)))
        add_defaults(job, self.hints.defaults)
        for field, read in (
            ("items", self._items),
            ("currency", self._currency),
            ("amount", self._amount),
            ("cost_cap_usd", self._cost_cap),
        ):
            try:
                if field in cells and not problems:
                    read(cells, job)
            except ValueError as error:
                problems.append((field, str(error)))
        if job.pop("quantity", None) and "items" not in cells:
            problems.append(("quantity", "has no item to go with; name the item, or empty the cell"))
        if not problems and not job.keys() & {"reason", "refund_id", "message"}:
            problems.append(("reason", "is missing; give one or the customer's message, or use --reason"))
        if metadata := self._metadata(row, cells.get("metadata")):
            job["metadata"] = metadata
        return job, problems

    def _items(self, cells: _Cells, job: dict[str, Any]) -> None:
        items = values.read_items(cells["items"], job.get("quantity"), "items" in self.intact_ids)
        job["items"] = [{"id": name, "quantity": quantity} for name, quantity in items]

    def _currency(self, cells: _Cells, job: dict[str, Any]) -> None:
        # Sheets fill this column all the way down, so without an amount it says nothing.
        if "amount" in cells and not meanings(str(cells["currency"])):
            raise ValueError(f"{quote(cells['currency'])} is not a currency; write a code such as USD")

    def _amount(self, cells: _Cells, job: dict[str, Any]) -> None:
        if "refund_id" in job:
            raise ValueError("a refund that was already made takes no amount; empty the cell")
        if "reason" not in job:
            raise ValueError("needs the reason goodwill; put it in the row, or use --reason goodwill")
        if job["reason"] != GOODWILL:
            raise ValueError(
                f"only a goodwill refund names an amount, and the reason is {quote(job['reason'])}; "
                "empty the cell, or make the reason goodwill"
            )
        cell = cells["amount"]
        beside = [str(mark) for mark in (cells.get("currency"), self.columns.currency_mark) if mark]
        marks = [*amounts.read_written(cell).currency_marks, *beside]
        currency = currencies.settle(marks, self.hints.defaults.get("currency"))
        in_column = self.decimal_marks.get("amount")
        amount = parse_amount(amounts.choose(cell, currency, self.hints.decimal, in_column))
        try:
            job["amount"], job["currency"] = exact(amount, currency), currency
        except ValueError as error:
            raise ValueError(f"{error}; round it") from None

    def _cost_cap(self, cells: _Cells, job: dict[str, Any]) -> None:
        cell = cells["cost_cap_usd"]
        currencies.settle([*amounts.read_written(cell).currency_marks, "USD"], None)
        in_column = self.decimal_marks.get("cost_cap_usd")
        job["cost_cap_usd"] = amounts.choose(cell, None, self.hints.decimal, in_column)

    def _metadata(self, row: list[Cell], own: str | Number | None) -> dict[str, object]:
        others = self.columns.others
        metadata: dict[str, object] = {}
        for index, cell in enumerate(row):
            if cell and (index in others or not self.columns.has_header(index)) and (text := str(cell)):
                metadata[others.get(index) or f"column {column_letter(index)}"] = text
        if own is None:
            return metadata
        try:
            given = json.loads(str(own), parse_float=Decimal)
        except (ValueError, ArithmeticError, RecursionError):
            given = None
        if isinstance(given, dict) and not given.keys() & metadata.keys():
            return given | metadata
        return {"metadata": str(own)} | metadata
