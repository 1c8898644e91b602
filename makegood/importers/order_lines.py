"""Rows of an order export that are no job: it has one for every line of every order."""

from makegood.importers.cells import GridRow
from makegood.importers.columns import Columns
from makegood.importers.rows import Hints

_FURTHER_LINE = "the further lines of an order"
_UNMARKED = "the rows with no reason or message"


def adds_no_claim(line: GridRow, above: GridRow | None, columns: Columns, hints: Hints) -> str | None:
    """What the row is, if it is no job. `above` is the last row that was one."""
    cells, earlier = _filled(line, columns), _filled(above, columns) if above else {}
    if not columns.export:
        # Only an order's first line has its Id, which is then the job's.
        differing = {name for name, _ in cells.items() ^ earlier.items()}
        further = "id" in differing and differing <= {"id", "currency"} - cells.keys()
        return _FURTHER_LINE if further and "items" not in cells else None
    if cells.keys() - columns.export_fields - {"order_id"} or any(map(line.text, columns.counts)):
        return None
    reason = hints.defaults.get("reason")
    if not reason and columns.fields.keys() & {"reason", "message", "refund_id"}:
        return _UNMARKED
    claims_items = reason in hints.item_reasons and cells.keys() & {"items", "quantity"}
    same_order = "order_id" in cells and cells["order_id"] == earlier.get("order_id")
    return _FURTHER_LINE if same_order and not claims_items and not _has_words(line, above, columns) else None


def _filled(line: GridRow, columns: Columns) -> dict[str, str]:
    return {name: text for name, index in columns.fields.items() if (text := line.text(index))}


def _has_words(line: GridRow, above: GridRow | None, columns: Columns) -> bool:
    return any(line.text(index) not in ("", above and above.text(index)) for index in columns.others)
