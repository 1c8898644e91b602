"""`makegood report`."""

from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, connect
from makegood.operations.reports import report as reports


def report(
    days: Annotated[int, typer.Option(min=1, max=3650, help="Over the jobs of this many days.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Show what each round of refining cost and gained, on your real jobs."""
    with connect() as service:
        found = reports.report(service, datetime.now(UTC) - timedelta(days=days))
    if as_json:
        terminal.print_json(found)
        return
    if not found.jobs:
        terminal.say(f"No model wrote a draft in the last {days} days.")
        return
    so_far = accumulate(one.passed for one in found.rounds)
    rounds = [
        (
            one.number,
            _share(one.passed, one.drafts),
            _share(total, found.jobs),
            f"${one.cost_usd:.4f}",
            f"${one.cost_usd / one.passed:.4f}" if one.passed else "no gain",
        )
        for one, total in zip(found.rounds, so_far, strict=True)
    ]
    reviewed = _share(found.judge_passes_changed, found.judge_passes_reviewed)
    rest = [
        ("A later draft was worse", _share(found.later_drafts_worse, found.later_drafts)),
        (
            "Reviewers changed the judge's passes",
            reviewed if found.judge_passes_reviewed else "none was reviewed; see MAKEGOOD_REVIEW_PERCENT",
        ),
        (
            "Commonest findings",
            ", ".join(f"{check} ({count})" for check, count in found.commonest_findings.items()),
        ),
    ]
    out = terminal.console()
    out.print(
        terminal.table(("Round", "Drafts passed", "Jobs passed so far", "Cost", "Cost per pass"), rounds)
    )
    out.print("", terminal.fields(rest))


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "0 of 0"
