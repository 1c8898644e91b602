"""Runs every scenario under every set-up, on a Redis of its own."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from makegood.domain.base import digest
from makegood.evaluation.lab import Lab
from makegood.evaluation.learning import Shelf, derive
from makegood.evaluation.report import Report, summarise
from makegood.evaluation.scenario import Scenario
from makegood.evaluation.setups import Setup
from makegood.evaluation.trial import CUT_OFF, run_trial
from makegood.sandbox.drafts import Mistake
from makegood.sandbox.model import StandInModel
from makegood.sandbox.redis import LocalRedis

_DERIVED = (
    "No --lessons file was given, so {count} lessons were derived from a first pass without lessons. "
    "They are tested on the scenarios that taught them, which flatters them."
)
_CANNOT_READ = (
    "The stand-in reads by keywords, so it cannot pass the scenarios in the group `reading` on merit. "
    "It failed {failed} of {runs} such runs. `--skip reading` leaves them out."
)
_ONE_ORDER_IN = 4


def count_runs(
    scenarios: Sequence[Scenario], setups: Sequence[Setup], repeats: int, shelf: Shelf | None
) -> int:
    first_passes = sum(setup.method.learns and shelf is None for setup in setups)
    return len(scenarios) * (len(setups) * repeats + first_passes)


def evaluate(
    lab: Lab,
    scenarios: Sequence[Scenario],
    setups: Sequence[Setup],
    *,
    repeats: int = 1,
    shelf: Shelf | None = None,
    threshold: float | None = None,
    caveats: Sequence[str] = (),
    advance: Callable[[], None] = lambda: None,
) -> Report:
    notices = [*lab.notices, *caveats]
    shelves: dict[str, Shelf] = {}
    if lab.stand_in:
        _plan_mistakes(lab.stand_in, scenarios)
    with (
        TemporaryDirectory(prefix="makegood-eval-") as folder,
        LocalRedis(Path(folder), options=["--appendonly", "no"]) as redis,
    ):
        trial = partial(run_trial, lab, redis.url)
        for setup in setups:
            if not setup.method.learns:
                shelves[setup.name] = ()
            elif shelf is not None:
                shelves[setup.name] = shelf
            else:
                first = lab.run([partial(trial, one, setup, 0, ()) for one in scenarios], advance)
                shelves[setup.name] = derive([run.findings for run in first])
                notices.append(_DERIVED.format(count=len(shelves[setup.name])))
        # Set-ups take turns, so that neither the cap nor a slow hour falls on one of them alone.
        work = [
            partial(trial, scenario, setup, repeat, shelves[setup.name])
            for repeat in range(1, repeats + 1)
            for scenario in scenarios
            for setup in setups
        ]
        trials = lab.run(work, advance)

    stand_in = lab.stand_in is not None
    summaries = [summarise(setup, setups[0], scenarios, trials, stand_in=stand_in) for setup in setups]
    to_read = {one.name for one in scenarios if "reading" in one.groups}
    if stand_in and (read := [run.success for run in trials if run.scenario in to_read]):
        notices.append(_CANNOT_READ.format(failed=read.count(False), runs=len(read)))
    if cut_off := sum(run.ended == CUT_OFF for run in trials):
        notices.append(f"The spending cap cut off {cut_off} of {len(trials)} runs. They count as failures.")
    return Report(
        scenarios=len(scenarios),
        success_rate=summaries[0].success.value,
        stand_in=stand_in,
        notices=tuple(dict.fromkeys(notices)),
        repeats=repeats,
        cut_off=cut_off,
        spent_usd=lab.budget.spent_usd,
        cap_usd=lab.budget.cap_usd,
        threshold=threshold,
        at=datetime.now(UTC),
        lessons=tuple(dict.fromkeys(lesson.text for each in shelves.values() for lesson in each)),
        setups=tuple(summaries),
        runs=tuple(trials),
    )


def _plan_mistakes(model: StandInModel, scenarios: Sequence[Scenario]) -> None:
    """Some first drafts go wrong, or all set-ups would look alike."""
    for order_id in (str(order["id"]) for scenario in scenarios for order in scenario.orders):
        if (drawn := int(digest(order_id), 16) % (_ONE_ORDER_IN * len(Mistake))) < len(Mistake):
            model.plan(order_id, list(Mistake)[drawn])
