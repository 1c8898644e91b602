"""Printing. Customers' and models' text is shown as text, never as markup or escape codes."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from makegood.domain.base import M
from makegood.domain.jobs import Job, Status

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_STYLES = {Status.DONE: "green", Status.ESCALATED: "yellow", Status.WAITING: "cyan", Status.CANCELLED: "dim"}
# Into a pipe, nothing is wrapped or cut, so that a line can be searched for.
_PIPE_WIDTH = 10_000


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return Console(
        file=stream,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if stream.isatty() else _PIPE_WIDTH,
    )


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def plain(value: object, style: str = "") -> Text:
    return (
        value if isinstance(value, Text) else Text(harmless("" if value is None else str(value)), style=style)
    )


def say(line: str) -> None:
    print(harmless(line), file=sys.stderr, flush=True)


def complain(line: str) -> None:
    say(f"makegood: {' '.join(line.splitlines())}")


def print_json(model: BaseModel) -> None:
    print(harmless(model.model_dump_json()))


def print_list(
    items: Iterable[M],
    as_json: bool,
    headers: Iterable[str],
    row: Callable[[M], Iterable[object]],
    *,
    if_empty: str | None = None,
) -> None:
    """As JSON Lines, each as soon as it is read; or else as a table."""
    if as_json:
        for item in items:
            print_json(item)
    elif rows := [row(item) for item in items]:
        console().print(table(headers, rows))
    elif if_empty:
        say(if_empty)


def table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*map(plain, row))
    return grid


def fields(rows: Iterable[tuple[str, object]]) -> Table:
    """Labelled values, one under the other. Empty ones are left out."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in rows:
        if value:
            grid.add_row(label, plain(value))
    return grid


def status(job: Job) -> Text:
    return plain(job.status, _STYLES.get(job.status, ""))


def result(job: Job) -> str:
    """What came of a job, in a few words."""
    if preview := job.preview:
        amount = f" {preview.amount:f} {preview.currency}" if preview.amount else ""
        return f"dry run: {preview.outcome or preview.escalation}{amount}"
    if job.escalation:
        return f"{job.escalation.reason}, money moved: {job.escalation.money_moved}"
    if job.status is Status.CANCELLED:
        return f"money moved: {job.money_moved}"
    refund = f" {job.refund.amount:f} {job.refund.currency}" if job.refund else ""
    return f"{job.outcome}{refund}" if job.outcome else job.waiting_for or ""


def age(since: datetime) -> str:
    seconds = max(0, int((datetime.now(UTC) - since).total_seconds()))
    units = (("d", 86400), ("h", 3600), ("min", 60))
    return next((f"{seconds // size} {unit}" for unit, size in units if seconds >= size), f"{seconds} s")


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that says how far the work is. Off a terminal, it shows nothing."""
    screen = console(stderr=True)
    columns = (TextColumn(label), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
