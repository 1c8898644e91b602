"""A report as one HTML file, with its charts inline and no script."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from makegood.evaluation import figures
from makegood.evaluation.report import Cost, Report, Summary
from makegood.evaluation.statistics import Estimate


@dataclass(frozen=True)
class Bar:
    """`value`, `low` and `high` are in hundredths of the chart's width."""

    name: str
    colour: int
    text: str
    value: str
    low: str
    high: str


def as_html(report: Report) -> str:
    source = (files("makegood.evaluation") / "page.html").read_text("utf-8")
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    charts = {
        "Success": _bars(report, lambda setup: setup.success, figures.percent, whole=True),
        "Missed concerns": _bars(report, lambda setup: setup.missed_concerns, figures.percent, whole=True),
        "False alarms": _bars(report, lambda setup: setup.false_alarms, figures.percent, whole=True),
        "Faulty messages sent": _bars(
            report, lambda setup: setup.faulty_messages, figures.percent, whole=True
        ),
        "Escalated": _bars(report, lambda setup: setup.escalated, figures.percent, whole=True),
        "Cost a job": _bars(report, lambda setup: setup.cost_usd, figures.dollars),
        "Drafts a message": _bars(report, lambda setup: setup.rounds, figures.number),
        "Seconds a job": _bars(report, lambda setup: setup.seconds, figures.number),
    }
    return jinja.from_string(source).render(
        report=report,
        headline=figures.headline(report),
        legend=figures.LEGEND,
        rows=figures.rows(report),
        misread=figures.misread(report),
        charts={title: bars for title, bars in charts.items() if bars},
        failed=[run for run in report.runs if not run.success],
    )


def _bars(
    report: Report,
    figure: Callable[[Summary], Estimate | Cost | None],
    text: Callable[..., str],
    *,
    whole: bool = False,
) -> list[Bar]:
    found = [(place, setup, each) for place, setup in enumerate(report.setups) if (each := figure(setup))]
    widest = 1 if whole else max((each.high for _, _, each in found), default=0) or 1
    return [
        Bar(
            setup.name,
            place,
            text(each),
            *(f"{100 * end / widest:.1f}" for end in (each.value, each.low, each.high)),  # type: ignore[operator]
        )
        for place, setup, each in found
    ]
