"""`makegood policy`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, connect
from makegood.domain.decisions import Ruling
from makegood.domain.money import show
from makegood.domain.snapshots import Verdict
from makegood.operations.policy import trial as trials
from makegood.operations.policy.trial import Change, Sums, Trial
from makegood.settings.config import Config

app = typer.Typer(help="Try a policy on past jobs, before it is live.", no_args_is_help=True)

_MOST_LISTED = 50


@app.command("try")
def try_policy(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="DIR", exists=True, file_okay=False, help="A config folder, as for MAKEGOOD_CONFIG_DIR."
        ),
    ],
    days: Annotated[
        int, typer.Option(min=1, max=trials.MOST_DAYS, help="On the jobs of this many days.")
    ] = trials.DAYS,
    as_json: AsJson = False,
) -> None:
    """Decide past jobs again under that folder's policy. Nothing is paid, stored or sent."""
    with connect() as service:
        config = Config(folder, shop=service.settings.shop, provider=service.settings.provider).validate()
        trial = trials.try_policy(service, config, days)
    if as_json:
        terminal.print_json(trial)
        return
    out = terminal.console()
    out.print(terminal.fields(_about(trial)))
    for title, sums in (("Real jobs", trial), ("Dry runs", trial.dry_runs)):
        if sums.jobs:
            out.print("", terminal.table((f"{title}: {sums.jobs}", "Before", "After"), _rows(sums)))
    if trial.changes:
        headers = ("Job", "Before", "After", "Why")
        out.print("", terminal.table(headers, map(_change, trial.changes[:_MOST_LISTED])))
    if len(trial.changes) > _MOST_LISTED:
        out.print(f"These are the first {_MOST_LISTED} changes. --json has them all.")


def _about(trial: Trial) -> Iterator[tuple[str, str]]:
    left_out = trial.left_out
    yield "Tried", f"{trial.policy}, on the {trial.extends} rules, over {trial.days} days"
    yield "Before", ", ".join(f"{version} ({jobs})" for version, jobs in trial.decided_by.items())
    yield "Changes", f"{len(trial.changes)} of {trial.jobs + trial.dry_runs.jobs} jobs"
    yield (
        "Left out",
        f"{left_out.no_inputs} stored without inputs, {left_out.not_decided} that no policy decided",
    )
    for full in trial.over_daily_limit:
        amount, limit = show(full.amount, full.currency), show(full.limit, full.currency)
        yield "Daily limit", f"{full.day} would pay {amount} of {limit}, so some refunds would wait"


def _rows(sums: Sums) -> Iterator[tuple[object, ...]]:
    for currency, total in sums.totals.items():
        yield "Paid with no person", show(total.before, currency), show(total.after, currency)
    yield "Cases for people", sums.cases.before, sums.cases.after
    for currency, total in sums.for_approval.items():
        if total.before or total.after:
            yield "Proposed in those cases", show(total.before, currency), show(total.after, currency)


def _change(change: Change) -> tuple[str, ...]:
    def said(verdict: Verdict) -> str:
        return trials.in_words(verdict, show(verdict.amount, change.currency) if verdict.amount else None)

    why = change.after.why + " (an earlier job changes too)" * change.after_others
    if change.after.ruling is Ruling.PAY and change.before.ruling is not Ruling.PAY:
        why += f". Before: {change.before.why}"
    return change.job_id + " (dry run)" * change.dry_run, said(change.before), said(change.after), why
