"""`makegood eval`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from makegood.cli.options import JobId, amount, connect, read_rows, source_name
from makegood.cli.terminal import console, harmless, plain, print_json, progress_bar, say, table
from makegood.domain.errors import InvalidInput, MakegoodError

if TYPE_CHECKING:
    from makegood.evaluation.calibration import Calibration
    from makegood.evaluation.report import Report

app = typer.Typer(invoke_without_command=True)

Scenarios = Annotated[
    list[Path] | None, typer.Option(help="A scenario, or a folder of them. Default: the shipped ones.")
]
Only = Annotated[list[str] | None, typer.Option(help="A scenario's name or group; * matches all.")]
Skip = Annotated[list[str] | None, typer.Option(help="A name or group to leave out.")]
StandIn = Annotated[
    bool, typer.Option("--stand-in", help="Use the stand-in model, which says nothing about Claude.")
]
Cap = Annotated[str, typer.Option("--max-cost-usd", metavar="USD", help="Never spend more than this.")]
Concurrency = Annotated[int, typer.Option(min=1, max=64, help="How many run at once.")]
AsObject = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_SETUPS = (
    "approved, mixed, mixed-lessons, free, template, one-shot, self-critique, checks, judge, lessons or all. "
    "Default: as configured."
)
_FAILURES_SHOWN = 15
# Set-ups that do not fit side by side at this width go into another table.
_COLUMN_WIDTH = 24


@app.callback()
def evaluate(
    context: typer.Context,
    scenarios: Scenarios = None,
    only: Only = None,
    skip: Skip = None,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Runs of each scenario, for pass^k.")] = 1,
    setup: Annotated[list[str] | None, typer.Option(help=_SETUPS)] = None,
    model: Annotated[list[str] | None, typer.Option(help="In place of MAKEGOOD_MODEL.")] = None,
    config: Annotated[
        list[str] | None, typer.Option(help="A folder in place of MAKEGOOD_CONFIG_DIR, or `shipped`.")
    ] = None,
    lessons: Annotated[
        str | None, typer.Option(metavar="FILE", help="What `makegood lessons list --json` printed.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="Fail if the first set-up's success rate is lower.")
    ] = None,
    html: Annotated[Path | None, typer.Option(dir_okay=False, help="Write a page with charts.")] = None,
    junit: Annotated[Path | None, typer.Option(dir_okay=False, help="Write JUnit XML.")] = None,
    as_json: AsObject = False,
    max_cost_usd: Cap = "5",
    concurrency: Concurrency = 8,
    stand_in: StandIn = False,
) -> None:
    """Run scenarios on your model, against a sandbox shop. Repeat --setup, --model or --config to compare."""
    if context.invoked_subcommand:
        # Dropped in silence, a cap or --stand-in would cost money.
        if any(
            (source := context.get_parameter_source(n)) and source.name != "DEFAULT" for n in context.params
        ):
            raise typer.BadParameter(f"put options after `{context.invoked_subcommand}`")
        return
    from makegood.evaluation import experiment, lab, learning, scenario, settings, setups
    from makegood.evaluation.junit import as_junit
    from makegood.evaluation.page import as_html
    from makegood.settings.environment import ShopKind

    cap = _cap(max_cost_usd)
    # Typer's own bounds let nan through.
    if threshold is not None and not 0 <= threshold <= 1:
        raise typer.BadParameter("must be from 0 to 1", param_hint="--threshold")
    if unknown := [name for name in setup or () if name not in ("all", *setups.METHODS)]:
        raise typer.BadParameter(f"there is no {unknown[0]}; use {_SETUPS}", param_hint="--setup")
    own, kind = settings.TrialSettings.read(), ShopKind.read()
    methods = setup or ([setups.CONFIGURED, setups.WITH_LESSONS] if lessons else [])
    compared = setups.build(own, methods, model or (), config or (), kind if scenarios else None)
    caveats = [] if scenarios else setups.misfits(compared, kind)
    if lessons and not any(one.method.learns for one in compared):
        raise typer.BadParameter("add --setup lessons or --setup mixed-lessons", param_hint="--lessons")
    shelf = learning.read_lessons(read_rows(lessons), source_name(lessons)) if lessons else None
    cases = scenario.load(scenarios or (), only or (), skip or ())
    outputs = [(path, render) for path, render in ((html, as_html), (junit, as_junit)) if path]
    needs_model = any(one.uses_model for one in compared)

    with (
        lab.open_lab(own, cap, concurrency, stand_in=stand_in, needs_model=needs_model) as opened,
        _progress(experiment.count_runs(cases, compared, repeats, shelf)) as advance,
    ):
        # Before any money is spent. It also clears an old report, which a failed run must not leave behind.
        for path, _ in outputs:
            _write(path, "")
        report = experiment.evaluate(
            opened,
            cases,
            compared,
            repeats=repeats,
            shelf=shelf,
            threshold=threshold,
            caveats=caveats,
            advance=advance,
        )
    if as_json:
        print_json(report)
    else:
        _show(report)
    for path, render in outputs:
        _write(path, render(report))
    if report.objection:
        raise MakegoodError(report.objection)


@app.command()
def judge(
    file: Annotated[
        str | None, typer.Argument(help='JSON Lines of {"text" or "added", "facts", "acceptable"}.')
    ] = None,
    as_json: AsObject = False,
    max_cost_usd: Cap = "5",
    concurrency: Concurrency = 8,
    stand_in: StandIn = False,
) -> None:
    """Calibrate the judge on labelled drafts."""
    from makegood.evaluation import calibration, lab, settings, setups

    cap, own = _cap(max_cost_usd), settings.TrialSettings.read()
    [judged] = setups.build(own, ["judge"])
    drafts = calibration.read_drafts(read_rows(file), source_name(file)) if file else None
    with (
        lab.open_lab(own, cap, concurrency, stand_in=stand_in) as opened,
        _progress(len(calibration.shipped_drafts() if drafts is None else drafts)) as advance,
    ):
        found = calibration.calibrate(opened, judged.config, drafts, advance)
    if as_json:
        print_json(found)
    else:
        _show_calibration(found)
    if found.cut_off:
        raise MakegoodError(f"the cap of ${cap:f} cut off {found.cut_off} verdicts; raise --max-cost-usd")


@app.command()
def export(
    job_id: JobId,
    remove: Annotated[list[str] | None, typer.Option(help="Words to take out too, such as a name.")] = None,
) -> None:
    """Print a real job as a scenario, with personal details removed. Changes nothing."""
    from makegood.evaluation import export
    from makegood.gateways.shops.connected import ConnectedShop
    from makegood.settings.environment import WorkerSettings

    own = WorkerSettings.read()
    with connect() as service:
        shop = ConnectedShop(own, service.config.policy)
        print(harmless(export.export(service, shop, job_id, own.locale, remove or ())), end="")
    say(export.WARNING)


@app.command()
def samples(
    scenarios: Scenarios = None,
    only: Only = None,
    skip: Skip = None,
    items: Annotated[
        bool, typer.Option("--items", help='Put each under "item", for the hosted API.')
    ] = False,
) -> None:
    """Print scenarios as the JSON Lines that OpenAI Evals takes."""
    from makegood.evaluation import scenario, settings, setups
    from makegood.evaluation.samples import as_sample
    from makegood.settings.environment import ShopKind

    kind = ShopKind.read() if scenarios else None
    [setup] = setups.build(settings.TrialSettings.read(), ["template"], kind=kind)
    cases = scenario.load(scenarios or (), only or (), skip or ())
    for sample in [as_sample(one, setup.config.policy) for one in cases]:
        print(json.dumps({"item": sample} if items else sample))


def _cap(text: str) -> Decimal:
    return amount(text, "--max-cost-usd") or Decimal(0)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    done = count(1)
    with progress_bar("Evaluating", total) as show:
        yield lambda: show(next(done))


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", errors="replace")
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None


def _show(report: "Report") -> None:
    from makegood.evaluation import figures

    screen, rows = console(), figures.rows(report)
    if failed := [run for run in report.runs if not run.success and run.setup == report.setups[0].name]:
        faults, misread = {run.scenario: run.faults[0] for run in failed}, figures.misread(report)
        others = [row for row in faults.items() if not any(row[0] in names for names in misread.values())]
        if others:
            screen.print(table(["failed", f"with {report.setups[0].name}"], others[:_FAILURES_SHOWN]))
        for title, missed in misread.items():
            screen.print(plain(f"{title}: {', '.join(missed)}", "red"))
        screen.print(f"Scenarios failed: {len(faults)}. --html and --json give every fault.\n")
    across = max(1, screen.width // _COLUMN_WIDTH - 1)
    for start in range(0, len(report.setups), across):
        names = [setup.name for setup in report.setups[start : start + across]]
        cells = [[row[0], *row[1 + start : 1 + start + across]] for row in rows]
        screen.print(table(["", *map(harmless, names)], cells), "")
    screen.print(f"{figures.headline(report)}\n{figures.LEGEND}")
    for notice in report.notices:
        screen.print(plain(notice, "yellow"))


def _show_calibration(found: "Calibration") -> None:
    from makegood.evaluation.figures import percent

    rows = [
        [f"{label}, {wording}", f"{share.count} of {share.of}", percent(share.rate), ""]
        for wording, errors in found.by_wording.items()
        for label, share in (("false passes", errors.false_passes), ("false refusals", errors.false_refusals))
    ] + [
        [f"changed when asked {way}", f"{each.count} of {each.of}", percent(each.rate), str(each.to_pass)]
        for way, each in found.changed_when.items()
    ]
    screen = console()
    screen.print(table(["", "drafts", "rate (95% interval)", "to a pass"], rows), "")
    money = f"{'Priced at' if found.stand_in else 'Spent'} ${found.spent_usd:.4f}"
    screen.print(plain(f"Judge: {found.judge_model}. Unreadable answers: {found.unreadable}. {money}."))
    for notice in found.notices:
        screen.print(plain(notice, "yellow"))
