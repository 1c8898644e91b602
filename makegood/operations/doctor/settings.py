"""The doctor's checks of the environment and the config files."""

import importlib
import os
import pkgutil
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import partial
from typing import Any

from pydantic import ValidationError

import makegood.settings
from makegood.domain.errors import ConfigError
from makegood.operations.doctor.checks import Area, Check
from makegood.settings.config import Config
from makegood.settings.environment import PREFIX, Environment, WorkerSettings

SETTINGS, CONFIG = Area("settings"), Area("config")

# These only let the other settings be read. Whatever needs one is skipped.
_STAND_INS = {"redis_url": "rediss://unset.invalid", "shop_url": "https://unset.invalid"}
# The command line and the client read these, outside makegood.settings.
_READ_ELSEWHERE = {"REVIEWER", "API_URL", "API_KEY"}
_CONFIG_PARTS = ("policy", "rubric", "prices", "prompts", "verifier")


def read_settings() -> tuple[WorkerSettings, dict[str, str]]:
    """The settings with each bad one set aside, and those ones' faults by variable."""
    fields = {
        str(field.validation_alias or name): field for name, field in WorkerSettings.model_fields.items()
    }
    replaced: dict[str, Any] = {}
    faults: dict[str, str] = {}
    for _ in fields:
        try:
            return WorkerSettings(**replaced), faults
        except ValidationError as error:
            for problem in error.errors():
                name = str(problem["loc"][0])
                fault = problem["msg"].removeprefix("Value error, ")
                variable = name if name.isupper() else PREFIX + name.upper()
                faults[variable] = " is not set" if problem["type"] == "missing" else f": {fault}"
                replaced[name] = _STAND_INS.get(name, fields[name].default)
    raise ConfigError("; ".join(variable + fault for variable, fault in faults.items()))


def check_settings(settings: WorkerSettings, faults: dict[str, str]) -> Iterator[Check]:
    problems = [
        SETTINGS.failure(variable + fault, f"Set {variable} to a valid value; no worker starts until then.")
        for variable, fault in faults.items()
    ]
    problems += _unknown_variables()
    yield from problems or [SETTINGS.ok("every setting is known and valid")]
    if settings.dry_run:
        yield SETTINGS.warning(
            "every job is a dry run, and pays nothing", "Unset MAKEGOOD_DRY_RUN to go live."
        )


def _unknown_variables() -> Iterator[Check]:
    for module in pkgutil.iter_modules(makegood.settings.__path__):
        importlib.import_module(f"makegood.settings.{module.name}")
    known = {
        variable.removeprefix(PREFIX) for variable in _variables(Environment) if variable.startswith(PREFIX)
    }
    known |= _READ_ELSEWHERE
    for variable in sorted(os.environ):
        name = variable.upper().removeprefix(PREFIX)
        if not variable.upper().startswith(PREFIX) or name in known:
            continue
        ignored = f"{variable} is no setting, and is ignored"
        # A misspelt limit or dry run would leave its default in force without a word.
        if meant := get_close_matches(name, known, n=1, cutoff=0.8):
            yield SETTINGS.failure(ignored, f"Rename it {PREFIX}{meant[0]}.")
        else:
            yield SETTINGS.warning(ignored, "Unset it, or check its name.")


def _variables(settings: type[Environment]) -> Iterator[str]:
    for name, field in settings.model_fields.items():
        yield field.validation_alias if isinstance(field.validation_alias, str) else PREFIX + name.upper()
    for subclass in settings.__subclasses__():
        yield from _variables(subclass)


def check_config(settings: WorkerSettings) -> tuple[Config | None, list[Check]]:
    """Each file by itself. The config is None if any of them is faulty."""
    try:
        config = Config.of(settings)
    except ConfigError as error:
        return None, [CONFIG.failure(str(error), "Name a folder that exists, or unset it.")]
    loads: list[Callable[[], object]] = [partial(getattr, config, part) for part in _CONFIG_PARTS]
    faults = []
    for load in (config.validate, *loads):
        try:
            load()
        except ConfigError as error:
            faults.append(str(error))
    if faults:
        mend = "Correct the file, or remove it to use the shipped one."
        return None, [CONFIG.failure(fault, mend) for fault in dict.fromkeys(faults)]
    whose = f"the files in {settings.config_dir}" if settings.config_dir else "the shipped files"
    return config, [CONFIG.ok(f"{whose} are valid; the policy is {config.policy.version}")]
