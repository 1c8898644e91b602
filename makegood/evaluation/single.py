"""One scenario as a library function, for the evaluation tools that a team already has."""

import os
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from makegood.domain.errors import InvalidInput
from makegood.domain.money import parse_amount
from makegood.evaluation.scenario import Scenario, is_shipped, load, read_scenario, shipped
from makegood.evaluation.settings import TrialSettings
from makegood.settings.environment import ShopKind

if TYPE_CHECKING:
    from makegood.evaluation.trial import Trial


def run_scenario(
    scenario: str | os.PathLike[str] | Mapping[str, Any],
    *,
    setup: str | None = None,
    model: str | None = None,
    config: str | os.PathLike[str] | None = None,
    max_cost_usd: str | int | Decimal = 1,
    stand_in: bool = False,
) -> "Trial":
    """Run a scenario through the real job steps, on a Redis and a shop of its own, and grade it.

    `scenario` is a shipped one's name, a TOML file, or such a file's fields. The options are those of
    `makegood eval`, but the cap is for this call alone. A failed run is a result with `faults`.
    Raises InvalidInput or ConfigError before anything is spent, and MakegoodError if the model is out.
    """
    # Here, so that `from makegood import *` does not load a model's SDK into a producer.
    from makegood.evaluation import experiment, setups
    from makegood.evaluation.lab import open_lab

    # Lessons come from many scenarios, so one alone cannot try them.
    offered = [name for name, method in setups.METHODS.items() if not method.learns]
    if setup is not None and setup not in offered:
        raise InvalidInput(f"setup: must be one of {', '.join(offered)}")
    try:
        cap = parse_amount(str(max_cost_usd))
    except ValueError as error:
        raise InvalidInput(f"max_cost_usd: {error}") from None
    case, settings = _find(scenario), TrialSettings.read()
    [chosen] = setups.build(
        settings,
        [setup] if setup else [],
        [model] if model else [],
        [os.fspath(config)] if config else [],
        None if is_shipped(case) else ShopKind.read(),
    )
    with open_lab(settings, cap, 1, stand_in=stand_in, needs_model=chosen.uses_model) as lab:
        [trial] = experiment.evaluate(lab, [case], [chosen]).runs
    return trial


def _find(scenario: str | os.PathLike[str] | Mapping[str, Any]) -> Scenario:
    if isinstance(scenario, Mapping):
        return read_scenario(scenario.get("name", "scenario"), scenario)
    if isinstance(scenario, str) and scenario in shipped():
        return shipped()[scenario]
    if not (isinstance(scenario, str | os.PathLike) and Path(scenario).is_file()):
        raise InvalidInput("scenario: give a shipped one's name, the path of a TOML file, or its fields")
    return load([Path(scenario)])[0]
