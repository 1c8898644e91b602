"""makegood pays a customer's refund once, and writes them a message that is true."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

__all__ = [
    "AccessDenied",
    "ActionRefused",
    "AsyncClient",
    "CheckResult",
    "Client",
    "ConfigError",
    "Facts",
    "InvalidInput",
    "Job",
    "JobConflict",
    "JobNotFound",
    "JobRequest",
    "MakegoodError",
    "StoreUnavailable",
    "WaitTimeout",
    "check",
    "run_scenario",
]

if TYPE_CHECKING:
    from makegood.checking import CheckResult, check
    from makegood.client.asynchronous import AsyncClient
    from makegood.client.sync import Client
    from makegood.domain.errors import (
        AccessDenied,
        ActionRefused,
        ConfigError,
        InvalidInput,
        JobConflict,
        JobNotFound,
        MakegoodError,
        StoreUnavailable,
        WaitTimeout,
    )
    from makegood.domain.facts import Facts
    from makegood.domain.jobs import Job, JobRequest
    from makegood.evaluation.single import run_scenario
else:
    # Loaded at first use: this file runs before the command line can take charge of Ctrl-C.
    _SOURCES = (
        "domain.errors",
        "domain.facts",
        "domain.jobs",
        "checking",
        "client.sync",
        "client.asynchronous",
        "evaluation.single",
    )

    def __getattr__(name: str) -> object:
        if name in __all__:
            for source in _SOURCES:
                if found := getattr(_import_module(f"{__name__}.{source}"), name, None):
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__"))]
