"""Turns one row of a table into a job."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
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
from makegood.importers.columns import Columns, option
from makegood.importers.derived_ids import derive_id
from makegood.importers.headers import NOTE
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
_CLAIM = ("reason", "items", "amount", "currency")
# A field is not read once one that it depends on has failed.
_DEPENDS_ON = {"items": {"quantity"}, "amount": {"reason", "refund_id", "currency"}}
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
            told = [f"{self.columns.label(field)}: {problem}" for field, problem in problems]
            also = self._also_wrong(job, {field for field, _ in problems})
            return JobRow(place, problem="; ".join([*told, *also]), reason=job.get("reason"))
        if derived := "id" not in job:
            job["id"] = derive_id(job | self._items_in_id(line, job))
        try:
            request = read_request(job)
        except InvalidInput as error:
            problem = _FIELD_IN_ERROR.sub(self._as_column, str(error))
            return JobRow(place, problem=problem, reason=job.get("reason"))
        order_line = bool(request.items) and "items" in self.columns.export_fields
        return JobRow(place, request, derived_id=derived, order_line=order_line)

    def _items_in_id(self, line: GridRow, job: dict[str, Any]) -> dict[str, Any]:
        """Ids have always taken "Poster 12 x 18" for 18 units. If they did not, a rerun would pay again."""
        fields = self.columns.fields
        if "items" in job and self.columns.lists_codes and "items" not in self.columns.export_fields:
            cell = line.cells[fields["items"]]
            if isinstance(cell, str) and job["items"] == [{"id": cell, "quantity": 1}]:
                with suppress(ValueError):
                    return {"items": _listed(values.read_items(cell, None, "items" in self.intact_ids))}
        return {}

    def _also_wrong(self, job: dict[str, Any], failed: set[str]) -> list[str]:
        """What the job's own rules say of the fields that could be read."""
        try:
            read_request({"id": "-", "order_id": "-", "message": "-"} | job | dict.fromkeys(_CLAIM))
        except InvalidInput as error:
            wrong = (one for one in error.args if one.partition(":")[0] not in failed)
            return [_FIELD_IN_ERROR.sub(self._as_column, one) for one in wrong]
        return []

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
        for field, index in self._wanted(row).items():
            cell = row[index] if index < len(row) else ""
            if isinstance(cell, Unusable):
                problems.append((field, cell.why))
            elif isinstance(cell, str) and values.ERROR.fullmatch(cell):
                problems.append((field, f"holds the spreadsheet error {quote(cell)}; put the value there"))
            elif isinstance(cell, Number) or (cell and cell.lower() not in values.PLACEHOLDERS):
                cells[field] = cell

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
                if field in cells and not any(failed in _DEPENDS_ON.get(field, ()) for failed, _ in problems):
                    read(cells, job)
            except ValueError as error:
                problems.append((field, str(error)))
        if job.pop("quantity", None) and "items" not in cells and all(one != "items" for one, _ in problems):
            where = f" in {self.columns.label('items')}" if "items" in self.columns.fields else ""
            problems.append(("quantity", f"has no item to go with; name the item{where}, or empty the cell"))
        if not {*job, *(failed for failed, _ in problems)} & {"reason", "refund_id", "message"}:
            problems.append(("reason", "is missing; give one or the customer's message, or use --reason"))
        problems += self._other_counts(row, job)
        if metadata := self._metadata(row, cells.get("metadata")):
            job["metadata"] = metadata
        return job, problems

    def _wanted(self, row: list[Cell]) -> Mapping[str, int]:
        """An export lists what was bought, which is claimed only under a reason that concerns items."""
        fields, own = self.columns.fields, self.columns.export_fields
        if "items" not in own:
            return fields
        given = str(row[fields["reason"]]) if fields.get("reason", len(row)) < len(row) else ""
        stated = given and given.lower() not in values.PLACEHOLDERS
        if (
            values.read_reason(given) if stated else self.hints.defaults.get("reason")
        ) in self.hints.item_reasons:
            return fields
        return {name: index for name, index in fields.items() if name not in own & {"items", "quantity"}}

    def _items(self, cells: _Cells, job: dict[str, Any]) -> None:
        cell, quantity, intact = cells["items"], job.get("quantity"), "items" in self.intact_ids
        if "items" in self.columns.export_fields:
            if quantity is None and "quantity" in self.columns.fields:
                raise ValueError(f"has no number in {self.columns.label('quantity')}; fill it in")
            job["items"] = _listed([(values.read_id(cell, intact), quantity or 1)])
        elif self.columns.lists_codes or quantity:
            job["items"] = _listed(values.read_code(cell, quantity, intact))
        else:
            job["items"] = _listed(values.read_items(cell, quantity, intact))

    def _other_counts(self, row: list[Cell], job: dict[str, Any]) -> list[tuple[str, str]]:
        """The columns that may be the quantity, where they disagree with the one that was read."""
        units, problems = sum(item["quantity"] for item in job.get("items", ())), []
        for index in self.columns.counts if units else ():
            if index < len(row) and values.count_in(row[index]) not in (None, units):
                name = self.columns.names[index]
                fix = f"add {option('quantity', name)} if it is, or else {option(NOTE, name)}"
                problems.append(
                    (f"column {quote(name)}", f"might be the quantity, and is not the one read; {fix}")
                )
        return problems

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


def _listed(items: list[tuple[str, int]]) -> list[dict[str, object]]:
    return [{"id": name, "quantity": quantity} for name, quantity in items]
