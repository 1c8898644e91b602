"""A report's figures as text, the same in the terminal and on the page."""

from collections.abc import Callable

from makegood.evaluation.report import Cost, Report, Summary
from makegood.evaluation.statistics import Estimate

LEGEND = (
    "In brackets: 95% intervals over scenarios. A run succeeds if the shop paid what was owed, the job ended "
    "as expected, with the right urgency, language and follow-up, and its message passes the checks in code. "
    "Tone is not graded."
)


def percent(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return "-"
    return f"{estimate.value:{sign}.1%} ({estimate.low:{sign}.0%} to {estimate.high:{sign}.0%})"


def number(estimate: Estimate | None) -> str:
    return f"{estimate.value:.2f} ({estimate.low:.2f} to {estimate.high:.2f})" if estimate else "-"


def dollars(cost: Cost | None) -> str:
    return f"${cost.value:.5f} ({cost.low:.5f} to {cost.high:.5f})" if cost else "-"


def headline(report: Report) -> str:
    size = f"Scenarios: {report.scenarios}. Runs of each in each set-up: {report.repeats}"
    spent = "Priced at" if report.stand_in else "Spent"
    return f"{size}. {spent} ${report.spent_usd:.4f} of a cap of ${report.cap_usd:f}."


def misread(report: Report) -> dict[str, list[str]]:
    """The scenarios in which the first set-up missed a concern, or raised a false alarm."""
    runs = [run for run in report.runs if run.setup == report.setups[0].name]
    found = {
        "Missed concerns": [run.scenario for run in runs if run.missed_concern],
        "False alarms": [run.scenario for run in runs if run.false_alarm],
    }
    return {title: list(dict.fromkeys(names)) for title, names in found.items() if names}


def rows(report: Report) -> list[list[str]]:
    """Each figure's label, and its value for each set-up. A figure that none has is left out."""
    k = report.repeats
    figures: dict[str, Callable[[Summary], str]] = {
        "success": lambda setup: percent(setup.success),
        f"against {report.setups[0].name}": lambda setup: percent(setup.against_first, "+"),
        f"pass^{k}": lambda setup: percent(setup.pass_hat[k] if k > 1 else None),
        "missed concerns": lambda setup: percent(setup.missed_concerns),
        "false alarms": lambda setup: percent(setup.false_alarms),
        "wrong refunds": lambda setup: percent(setup.wrong_money),
        "faulty messages sent": lambda setup: percent(setup.faulty_messages),
        "escalated": lambda setup: percent(setup.escalated),
        "escalated wrongly": lambda setup: percent(setup.needlessly_escalated),
        "sent back on rubric": lambda setup: percent(setup.sent_back_on_the_rubric),
        "drafts a message": lambda setup: number(setup.rounds),
        "cost a job": lambda setup: dollars(setup.cost_usd),
        "seconds a job": lambda setup: number(setup.seconds),
        "cut off": lambda setup: f"{setup.cut_off} of {setup.runs}" if setup.cut_off else "-",
        "wording": lambda setup: setup.wording,
        "reader": lambda setup: setup.reader_model or "-",
        "model": lambda setup: setup.model or "-",
        "judge": lambda setup: setup.judge_model or "-",
        "policy": lambda setup: f"{setup.policy_extends}: {setup.policy}",
    }
    table = [[label, *map(figure, report.setups)] for label, figure in figures.items()]
    return [row for row in table if set(row[1:]) != {"-"}]
