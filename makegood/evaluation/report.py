"""What an evaluation found. `--json` prints this, and the other outputs are views of it."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import AwareDatetime

from makegood.domain.base import Frozen
from makegood.domain.cost import picodollars, usd
from makegood.domain.money import Amount
from makegood.evaluation import statistics
from makegood.evaluation.lab import model_label
from makegood.evaluation.scenario import Scenario
from makegood.evaluation.setups import Setup
from makegood.evaluation.statistics import Estimate
from makegood.evaluation.trial import CUT_OFF, Trial

T = TypeVar("T")


class Cost(Frozen):
    value: Amount
    low: Amount
    high: Amount


class Count(Frozen):
    successes: int
    runs: int


class Summary(Frozen):
    """One set-up. A run that was cut off fails `success` and `pass_hat`, and is in no other figure."""

    name: str
    about: str
    wording: str
    reader_model: str | None
    model: str | None
    judge_model: str | None
    policy: str
    policy_extends: str
    runs: int
    cut_off: int
    success: Estimate
    against_first: Estimate | None
    pass_hat: dict[int, Estimate]
    escalated: Estimate | None
    needlessly_escalated: Estimate | None
    wrong_money: Estimate | None
    missed_concerns: Estimate | None
    false_alarms: Estimate | None
    faulty_messages: Estimate | None
    sent_back_on_the_rubric: Estimate | None
    rounds: Estimate | None
    cost_usd: Cost | None
    seconds: Estimate | None
    escalations: dict[str, int]
    groups: dict[str, Count]


class Report(Frozen):
    """`success_rate` is the first set-up's, and so is what the threshold is held against."""

    scenarios: int
    success_rate: float
    stand_in: bool
    notices: tuple[str, ...]
    repeats: int
    cut_off: int
    spent_usd: Amount
    cap_usd: Amount
    threshold: float | None
    at: AwareDatetime
    lessons: tuple[str, ...]
    setups: tuple[Summary, ...]
    runs: tuple[Trial, ...]

    @property
    def objection(self) -> str | None:
        """Why this must not pass a gate."""
        if self.cut_off:
            cap = f"the spending cap of ${self.cap_usd:f}"
            return f"{cap} cut off {self.cut_off} of {len(self.runs)} runs; raise --max-cost-usd"
        if self.threshold is not None and self.success_rate < self.threshold:
            return f"the success rate of {self.success_rate:.4g} is below the threshold of {self.threshold:g}"
        return None


def summarise(
    setup: Setup, first: Setup, scenarios: Sequence[Scenario], trials: Sequence[Trial], *, stand_in: bool
) -> Summary:
    own = _by_scenario(setup, scenarios, trials)
    finished = [[trial for trial in group if trial.ended != CUT_OFF] for group in own]

    def each(value: Callable[[Trial], T], groups: list[list[Trial]] = finished) -> list[list[T]]:
        return [[value(trial) for trial in group] for group in groups]

    def named(model: str, used: bool) -> str | None:
        return model_label(model, stand_in=stand_in) if used else None

    def where_graded(value: Callable[[Trial], bool | None]) -> Estimate | None:
        return statistics.rate([[hit for hit in group if hit is not None] for group in each(value)])

    wins = each(lambda trial: trial.success, own)
    first_wins = each(lambda trial: trial.success, _by_scenario(first, scenarios, trials))
    success = statistics.rate(wins)
    assert success
    hats = {k: statistics.pass_hat(wins, k) for k in range(2, len(own[0]) + 1)}
    sent = [[trial for trial in group if trial.reply is not None] for group in finished]
    drafted = [[trial for trial in group if trial.rounds] for group in finished]
    return Summary(
        name=setup.name,
        about=setup.method.about,
        wording=setup.wording,
        reader_model=named(setup.settings.judge_model, setup.uses_model),
        model=named(setup.settings.model, setup.uses_model),
        judge_model=named(setup.settings.judge_model, setup.wording != "approved" and setup.settings.judge),
        policy=setup.config.policy.version,
        policy_extends=setup.config.policy.extends,
        runs=sum(map(len, own)),
        cut_off=sum(map(len, own)) - sum(map(len, finished)),
        success=success,
        against_first=None if setup is first else statistics.difference(wins, first_wins),
        pass_hat={1: success} | {k: hat for k, hat in hats.items() if hat},
        escalated=statistics.rate(each(lambda trial: trial.escalated)),
        needlessly_escalated=statistics.rate(each(lambda trial: trial.escalated and not trial.success)),
        wrong_money=statistics.rate(each(lambda trial: trial.wrong_money)),
        missed_concerns=where_graded(lambda trial: trial.missed_concern),
        false_alarms=where_graded(lambda trial: trial.false_alarm),
        faulty_messages=statistics.rate(each(lambda trial: trial.faulty_message, sent)),
        sent_back_on_the_rubric=statistics.rate(each(_failed_the_rubric, drafted)),
        rounds=statistics.estimate(each(lambda trial: trial.rounds, drafted)),
        cost_usd=_cost(each(lambda trial: picodollars(trial.cost_usd))),
        seconds=statistics.estimate(each(lambda trial: round(trial.seconds * 1000)), per=1000),
        escalations=dict(Counter(t.ended for group in finished for t in group if t.escalated).most_common()),
        groups=_by_group(scenarios, wins),
    )


def _cost(spent: list[list[int]]) -> Cost | None:
    if (found := statistics.mean(spent)) is None:
        return None
    value, low, high = (usd(round(each)) for each in found)
    return Cost(value=value, low=low, high=high)


def _by_group(scenarios: Sequence[Scenario], wins: list[list[bool]]) -> dict[str, Count]:
    groups: dict[str, list[bool]] = {}
    for scenario, runs in zip(scenarios, wins, strict=True):
        for group in scenario.groups:
            groups.setdefault(group, []).extend(runs)
    return {name: Count(successes=sum(runs), runs=len(runs)) for name, runs in sorted(groups.items())}


def _failed_the_rubric(trial: Trial) -> bool:
    return any(check.startswith("judge.") for check in trial.findings)


def _by_scenario(setup: Setup, scenarios: Sequence[Scenario], trials: Sequence[Trial]) -> list[list[Trial]]:
    groups: dict[str, list[Trial]] = {scenario.name: [] for scenario in scenarios}
    for trial in trials:
        if trial.setup == setup.name:
            groups[trial.scenario].append(trial)
    return list(groups.values())
