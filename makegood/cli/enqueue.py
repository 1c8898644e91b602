"""`makegood enqueue`."""

import hashlib
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from makegood.cli import batches, terminal
from makegood.cli.options import AsJson, connect, source_name
from makegood.domain.errors import InvalidInput, JobConflict, JobNotFound
from makegood.domain.jobs import Job
from makegood.domain.money import show
from makegood.domain.policy import ItemsRule
from makegood.importers.headers import read_named
from makegood.importers.jobs import Hints, JobRow, read_jobs
from makegood.importers.rows import UnclearColumns
from makegood.operations.intake import submit
from makegood.operations.intake.polling import Polling
from makegood.operations.intake.staging import FilePreview, Listed, Staging
from makegood.operations.service import Service
from makegood.store.jobs.job_store import Admitted

# A JSON file with more jobs than this is bulk work, like any spreadsheet.
_MOST_LIVE_JOBS = 100


def _for_sheets(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=help, rich_help_panel="Spreadsheets")
    return option


def enqueue(
    file: Annotated[str, typer.Argument(help="JSON, JSON Lines, CSV, TSV or xlsx; - is standard input.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Show the preview, and submit nothing.")] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Submit the good rows though some are bad.")
    ] = False,
    batch: Annotated[str | None, typer.Option(help="Run in the bulk lane, under this name.")] = None,
    redo_cancelled: Annotated[
        bool,
        typer.Option("--redo-cancelled", help="Submit again the rows that were cancelled before paying."),
    ] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for the results. Exits with 1 if a job escalates.")
    ] = False,
    timeout: Annotated[
        float | None, typer.Option(min=0, help="With --wait: give up after this many seconds.")
    ] = None,
    as_json: AsJson = False,
    encoding: Annotated[str | None, _for_sheets("Such as cp874, if it cannot be told.")] = None,
    decimal: Annotated[
        Literal[".", ","] | None, _for_sheets("The decimal mark, if it cannot be told.")
    ] = None,
    sheet: Annotated[str | None, _for_sheets("The sheet of a workbook.")] = None,
    column: Annotated[
        list[str] | None, _for_sheets("FIELD=HEADER says what a column is; note=HEADER keeps it as metadata.")
    ] = None,
    reason: Annotated[str | None, _for_sheets("For rows that have none.")] = None,
    currency: Annotated[str | None, _for_sheets("For rows that have none.")] = None,
    locale: Annotated[str | None, _for_sheets("For rows that have none.")] = None,
) -> None:
    """Submit jobs. A bad row stops the whole file, and sending a file again pays nothing twice."""
    given = {"reason": reason, "currency": currency, "locale": locale}
    defaults, named = {name: value for name, value in given.items() if value}, read_named(column or ())
    asks = not (yes or preview) and file != "-" and sys.stdin.isatty()
    with ExitStack() as stack:
        service = stack.enter_context(connect())
        staging = stack.enter_context(closing(Staging(service, redo_cancelled=redo_cancelled)))
        offered = service.config.policy.offered
        item_reasons = frozenset(name for name, rule in offered.items() if isinstance(rule, ItemsRule))
        hints = Hints(encoding, decimal, sheet, defaults, named, item_reasons)
        path = _on_disk(file, stack)
        is_table, notes = _stage(staging, path, hints, source_name(file))
        found = staging.compare()
        if batch or is_table or found.rows > _MOST_LIVE_JOBS:
            batch = submit.batch_name(batch or _name_for(path, "stdin" if file == "-" else path.stem))

        if asks or preview or batch:
            _show(found, notes, batch)
        _stop_at_bad_rows(staging, source_name(file), skip=skip_bad, asks=asks)
        if preview:
            return
        if asks and found.new:
            typer.confirm(f"Submit {found.new}? Refunds that are owed will be paid.", abort=True, err=True)
        _submit(staging, batch)

        escalated = False
        if batch:
            # There is no such batch if none of the rows was ever new under its name.
            with suppress(JobNotFound):
                escalated = batches.report(service, batch, as_json, watch=wait, timeout=timeout)
        else:
            escalated = _report(service, staging, as_json, Polling(timeout) if wait else None)
    if wait and escalated:
        raise typer.Exit(1)


def _on_disk(file: str, stack: ExitStack) -> Path:
    """The readers go over a file twice, which a pipe does not allow."""
    if file != "-" and not Path(file).is_fifo():
        return Path(file)
    source = sys.stdin.buffer if file == "-" else stack.enter_context(Path(file).open("rb"))  # noqa: SIM115
    copy = stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(source, copy)
    copy.flush()
    return Path(copy.name)


def _stage(staging: Staging, path: Path, hints: Hints, source: str) -> tuple[bool, tuple[str, ...]]:
    try:
        jobs = read_jobs(path, hints)
        _add(staging, jobs)
    except InvalidInput as error:
        for problem in error.args:
            terminal.complain(f"{source}: {problem}")
        in_doubt = error.in_doubt if isinstance(error, UnclearColumns) else set()
        if isinstance(error, UnclearColumns):
            _add(staging, error.rows)
        for places, problem in staging.remarks(bad=True):
            # A row that lacks such a field may be fine once its column is named.
            if not any(f"; {field}: " in f"; {problem}" for field in in_doubt):
                terminal.complain(f"{source}: {places}: {problem}")
        raise typer.Exit(1) from None
    if not staging.preview.rows:
        raise InvalidInput(f"{source}: holds no jobs")
    return jobs.kind == "table", jobs.notes


def _add(staging: Staging, rows: Iterable[JobRow]) -> None:
    for row in rows:
        if row.request:
            staging.add(row.place, row.request, derived_id=row.derived_id, order_line=row.order_line)
        else:
            staging.refuse(row.place, row.problem or "", row.reason)


def _name_for(path: Path, stem: str) -> str:
    """The same for the same file, so that a run that was cut short goes on in its own batch."""
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()[:6]
    return f"{''.join(c if c.isalnum() else '-' for c in stem[:60])}-{content}"


def _show(found: FilePreview, notes: tuple[str, ...], batch: str | None) -> None:
    def listed(rows: Listed, *more: str) -> str | None:
        rest = [f"and {rows.count - len(rows.first)} more"] if rows.count > len(rows.first) else []
        return "\n".join([str(rows.count), *rows.first, *rest, *more]) if rows.count else None

    redo = (
        [f"{found.cancelled} were cancelled; --redo-cancelled submits those again"] if found.cancelled else []
    )
    totals = ", ".join(show(total, currency) for currency, total in sorted(found.totals.items()))
    unstated = found.new - found.kinds["goodwill"]
    rows = [
        ("Batch", batch),
        ("Read as", "\n".join(notes)),
        ("Rows", str(found.rows)),
        ("New", ", ".join(f"{count} {kind}" for kind, count in found.kinds.most_common()) or "0"),
        ("Bad", str(found.bad)),
        ("Repeated", listed(found.repeated)),
        ("Submitted before", listed(found.known, *redo)),
        ("Stated sums", totals),
        ("Other sums", unstated and f"the policy works them out for {unstated}"),
        ("Model cost", f"at most ${found.most_model_usd:,.2f}"),
    ]
    terminal.console(stderr=True).print(terminal.fields(rows))


def _stop_at_bad_rows(staging: Staging, source: str, *, skip: bool, asks: bool) -> None:
    found = staging.preview
    for bad in (False, True):
        for places, remark in staging.remarks(bad=bad):
            terminal.complain(f"{source}: {places}: {remark}")
    if not found.bad or skip:
        return
    if asks and found.new and typer.confirm(f"Skip the {found.bad} bad and go on?", err=True):
        return
    if found.rows > 1:
        terminal.say(
            f"Nothing was submitted: {found.bad} of {found.rows} are bad. Mend them, or use --skip-bad."
        )
    raise typer.Exit(1)


def _submit(staging: Staging, batch: str | None) -> None:
    found = staging.preview
    answers: Counter[Admitted] = Counter()
    with terminal.progress_bar("Submitting", found.new) as advance_to:
        try:
            for chunk in staging.submit(batch):
                answers += chunk
                advance_to(answers.total())
        except BaseException:
            if answers:
                terminal.say(
                    f"Stopped after {answers.total()} of {found.new}. Run it again to send the rest."
                )
            raise
    if known := found.known.count + answers[Admitted.SAME]:
        terminal.say(f"{answers[Admitted.NEW]} new, {known} submitted before.")
    if lost := answers[Admitted.CONFLICT] + answers[Admitted.NEWER]:
        raise JobConflict(f"{lost} of the ids were taken by other jobs meanwhile; run it again to see which")


def _report(service: Service, staging: Staging, as_json: bool, polling: Polling | None) -> bool:
    """Print each job. True if any has escalated."""
    escalated = False
    for record in (record for ids in staging.ids() for record in service.jobs.many(ids)):
        job = record.require_readable().report()
        if polling and not job.status.at_rest:
            job = polling.until_at_rest(lambda job_id: service.jobs.get(job_id).report(), job.id)
        _print(job, as_json)
        if polling and job.escalation:
            terminal.complain(f"job {job.id} escalated, {job.escalation.reason}: {job.escalation.detail}")
            escalated = True
    return escalated


def _print(job: Job, as_json: bool) -> None:
    if as_json:
        terminal.print_json(job)
        return
    print(f"{job.id}\t{job.status}\t{terminal.result(job)}".rstrip())
    if reply := job.reply or (job.preview and job.preview.reply):
        print("\n".join(f"    {line}" for line in terminal.harmless(reply).splitlines()))
