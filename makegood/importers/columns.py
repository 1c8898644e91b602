"""What each column of a table stands for, and all that is unclear about that."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from makegood.importers import headers
from makegood.importers.cells import Cell, GridRow, column_letter, quote
from makegood.importers.exports import Export, recognise
from makegood.importers.headers import NOTE, Named, field_of, key_of

_MOST_OTHERS = 1000
_CODES = re.compile(r"sku$|(id|no|nr|num|number|#|ref|reference|code)$")


@dataclass
class Columns:
    """`names` are the headers as spelled. `fields` and `others`, which go into metadata, say where each is.

    `export_fields` are those that the export's own columns give. `counts` are the others that may be a
    quantity. `problems` stop the import, and concern the fields `in_doubt`.
    """

    names: list[str]
    named: Named
    export: Export | None
    fields: dict[str, int] = field(default_factory=dict)
    others: dict[int, str] = field(default_factory=dict)
    export_fields: set[str] = field(default_factory=set)
    counts: list[int] = field(default_factory=list)
    currency_mark: str | None = None
    problems: list[str] = field(default_factory=list)
    in_doubt: set[str] = field(default_factory=set)

    @cached_property
    def lists_lines(self) -> bool:
        """Whether an order may take a row for each of its lines, as in Shopify's export with any headers."""
        return bool(self.export) or any(key_of(name).startswith("lineitem") for name in self.names)

    @cached_property
    def lists_codes(self) -> bool:
        """Whether the column of items is headed as one of codes, which may end in a number."""
        return "items" in self.fields and bool(_CODES.search(key_of(self.names[self.fields["items"]])))

    def label(self, field: str) -> str:
        return f"column {quote(self.names[self.fields[field]])}" if field in self.fields else field

    def has_header(self, index: int) -> bool:
        return index < len(self.names) and bool(self.names[index])

    def repeated_by(self, cells: Sequence[Cell]) -> bool:
        own = self._meanings
        found = {_meaning(text): index for index, text in enumerate(map(str, cells)) if text}
        return own == {one: index for one, index in found.items() if isinstance(one, tuple) or one in own}

    @cached_property
    def _meanings(self) -> dict[object, int]:
        read = set(self.fields.values())
        return {_meaning(name): i for i, name in enumerate(self.names) if field_of(name)[0] or i in read}


def _meaning(header: str) -> object:
    """The same for two spellings of one field."""
    return field_of(header) if field_of(header)[0] else key_of(header)


def option(field: str, header: str) -> str:
    """The option that gives a column this meaning, ready to paste into a shell."""
    return "--column " + shlex.quote(f"{field}={''.join(filter(str.isprintable, header[:100]))}")


def read_header(line: GridRow, named: Named) -> Columns:
    # A header that is clear as it stands is never taken for an export: that could change its jobs' ids.
    export = recognise([key_of(str(cell)) for cell in line.cells])
    return _read(line, named, export if export and _read(line, {}, None).problems else None)


def _read(line: GridRow, named: Named, export: Export | None) -> Columns:
    columns = Columns([" ".join(str(cell).split()) for cell in line.cells], named, export)
    keys = [key_of(name) for name in columns.names]
    own, kept = {}, set()
    for index, (name, key) in enumerate(zip(columns.names, keys, strict=True)):
        meant, mark = field_of(name)
        if key in named:
            meant = named[key]
            mark = mark or headers.currency_in(name)
        elif export and key not in own and export.owns(key):
            own[key] = index
            continue
        elif meant in named.values():
            meant = None
        if meant in columns.fields:
            _clash(columns, meant, index)
        elif meant and meant != NOTE:
            columns.fields[meant] = index
            columns.currency_mark = mark if meant == "amount" else columns.currency_mark
        elif name:
            columns.others[index] = f"{name} ({column_letter(index)})" if name in kept else name
            kept.add(name)
    for meant, choices in export.fields.items() if export else ():
        found = [own[key] for key in choices.split() if key in own]
        # What was bought is no count of the items that someone has listed beside it.
        stray = meant == "quantity" and "items" not in columns.export_fields
        if found and meant not in columns.fields and not stray:
            columns.fields[meant] = found[0]
            columns.export_fields.add(meant)
    if len(columns.others) > _MOST_OTHERS:
        columns.problems = [f"over {_MOST_OTHERS} columns are no field of a job; delete those"]
    else:
        _doubt_the_others(columns, keys)
    columns.problems = [f"row {line.number}: {problem}" for problem in columns.problems]
    return columns


def _clash(columns: Columns, meant: str, index: int) -> None:
    first, names = columns.fields[meant], columns.names
    alike = key_of(names[first]) == key_of(names[index])
    columns.in_doubt.add(meant)
    columns.problems.append(
        f"columns {column_letter(first)} {quote(names[first])} and {column_letter(index)} "
        f"{quote(names[index])} both stand for {meant}; "
        + ("remove or rename one" if alike else f"choose one, as with {option(meant, names[first])}")
    )


def _doubt_the_others(columns: Columns, keys: list[str]) -> None:
    named, stated = columns.named, columns.fields.keys() - columns.export_fields
    for index in columns.others:
        name = columns.names[index]
        if keys[index] in named:
            continue
        meant = field_of(name)[0] or headers.might_be(name, stated)
        if meant and meant not in named.values():
            columns.in_doubt.add(meant)
            columns.problems.append(
                f"column {quote(name)} might be meant as {meant}; "
                f"add {option(meant, name)} if it is, or else {option(NOTE, name)}"
            )
        elif "quantity" not in named.values() and headers.might_count(name):
            columns.counts.append(index)
    for key in sorted(named.keys() - keys):
        columns.in_doubt.add(named[key])
        columns.problems.append(f"--column {named[key]}: no header is {quote(key)}, in any case or spacing")
    if not (columns.fields.keys() | columns.in_doubt) & {"order_id", "customer_id"}:
        columns.in_doubt.add("order_id")
        columns.problems.append("no column is the order; name it with --column order_id=HEADER")
